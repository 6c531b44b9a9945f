"""One variable in standard units: centred, divided by a robust scale, and with its wide gaps closed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array


@dataclass(frozen=True)
class Axis:
    """A gap wider than any kernel's reach can be narrowed to that reach without changing any norm."""

    scale: float
    step: float  # of the rounding, in standard units; 0 if there is none
    firsts: Array  # the first and the last value of each stretch between wide gaps
    lasts: Array
    origins: Array  # where each stretch starts in standard units
    gap: float
    lower: float  # the bounds in standard units, infinite where they are absent or out of reach
    upper: float
    period: float  # likewise
    turn: float  # the period in the data's units, or 0

    @classmethod
    def of(cls, values: Array, scale: float, step: float, gap: float, low: float, high: float, periodic: bool) -> Self:
        """From the sorted distinct values. `gap` is the widest one left open, in standard units."""
        gap = np.ceil(gap * scale / step) * step / scale if step else gap
        before = np.flatnonzero(np.diff(values) > gap * scale * (1 + 1e-9))
        firsts = values[np.r_[0, before + 1]]
        lasts = values[np.r_[before, -1]]
        origins = np.r_[0, np.cumsum((lasts - firsts) / scale + gap)]
        below = (values[0] - low) / scale
        above = (high - values[-1]) / scale
        end = origins[-1] - gap
        if periodic:
            ends = -np.inf, np.inf, end + below + above if below + above < gap else np.inf, high - low
        else:
            ends = -below if below < gap else -np.inf, end + above if above < gap else np.inf, np.inf, 0.0
        return cls(scale, step / scale, firsts, lasts, origins[:-1], gap, *ends)

    def standard(self, values: Array) -> Array:
        """Values in standard units; those far from every row are held a whole gap from the nearest."""
        stretch, offsets = self._placed(values)
        return self.origins[stretch] + offsets.clip(-self.gap, self._lengths[stretch] + self.gap)

    def original(self, z: Array) -> Array:
        stretch = np.searchsorted(self.origins[1:] - self.gap / 2, z)
        return self.firsts[stretch] + (z - self.origins[stretch]) * self.scale

    @property
    def _lengths(self) -> Array:
        return (self.lasts - self.firsts) / self.scale

    def _placed(self, values: Array) -> tuple[Array, Array]:
        """The stretch nearest to each value, and the value's distance from its start."""
        if self.turn:
            values = values - self.turn * np.rint((values - (self.firsts[0] + self.lasts[-1]) / 2) / self.turn)
        stretch = np.searchsorted((self.lasts[:-1] + self.firsts[1:]) / 2, values)
        return stretch, (values - self.firsts[stretch]) / self.scale
