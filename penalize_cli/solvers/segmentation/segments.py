"""One segmentation's fit: the level, the slope and the spread of each column in each segment."""

from dataclasses import dataclass

import numpy as np

from penalize_cli.data.arrays import Array


@dataclass(frozen=True)
class Segments:
    """Arrays have a row for each column of the series."""

    starts: Array
    ends: Array
    levels: Array
    slopes: Array
    leverage: Array  # Σ (position − its mean)² in each segment
    fitted: Array
    spreads: Array

    @classmethod
    def of(cls, y: Array, positions: Array, ends: Array, sloped: bool) -> "Segments":
        starts = np.r_[0, ends[:-1]]
        sizes = ends - starts

        def sums(values: Array) -> Array:
            return np.add.reduceat(values, starts, axis=-1)

        def spread_out(values: Array) -> Array:
            return np.repeat(values, sizes, axis=-1)

        levels, t = sums(y) / sizes, positions - spread_out(sums(positions) / sizes)
        fitted, leverage = spread_out(levels), sums(t * t)
        slopes = sums((y - fitted) * t) / np.maximum(leverage, 1e-9)
        if sloped:
            fitted += spread_out(slopes) * t
        return cls(starts, ends, levels, slopes, leverage, fitted, np.sqrt(sums((y - fitted) ** 2) / sizes))

    @property
    def jumps(self) -> Array:
        """From the end of the segment before; NaN for the first."""
        steps = self.fitted[:, self.starts[1:]] - self.fitted[:, self.starts[1:] - 1]
        return np.column_stack([np.full(len(steps), np.nan), steps])
