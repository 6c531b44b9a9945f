"""One predictor and its response, reduced to weighted nodes on the unit interval."""

from dataclasses import dataclass, replace

import numpy as np

from penalize_cli.data.arrays import Array, run_starts
from penalize_cli.data.doubts import Message


@dataclass(frozen=True)
class Design:
    """Distinct sorted positions `u`, each with its count of rows and their mean response less `centre`.

    The residual sum of squares of a function f is `within + Σ weight × (y − f(u))²`.
    """

    u: Array
    weight: Array
    y: Array
    within: float
    centre: float
    origin: float
    span: float
    pooled: bool = False

    @classmethod
    def of(cls, x: Array, y: Array) -> "Design":
        order, centre = np.argsort(x), float(y.mean())
        x, y = x[order], y[order] - centre
        origin, span = float(x[0]), float(x[-1] - x[0])
        starts = run_starts(x)
        if len(starts) == len(x):
            return cls((x - origin) / span, np.ones(len(x)), y, 0.0, centre, origin, span)
        counts = np.diff(starts, append=len(x))
        means = np.add.reduceat(y, starts) / counts
        within = float(np.sum((y - np.repeat(means, counts)) ** 2))
        return cls((x[starts] - origin) / span, counts * 1.0, means, within, centre, origin, span)

    def __len__(self) -> int:
        return len(self.u)

    def unit(self, x: Array) -> Array:
        """Positions on the unit interval. Beyond the data a fit is held at its last value."""
        return np.clip((x - self.origin) / self.span, 0, 1)

    def rss(self, fitted: Array) -> float:
        return self.within + float(self.weight @ (self.y - fitted) ** 2)

    def local_variance(self) -> float:
        """The noise variance as neighbouring rows show it, with no model for the signal."""
        steps = np.diff(self.y) ** 2 / (1 / self.weight[1:] + 1 / self.weight[:-1])
        return float((self.within + steps.sum()) / (self.weight.sum() - 1))

    def pool(self, cells: int, cuts: Array | None = None) -> "Design":
        """At most about 4 × `cells` nodes that any smooth function fits as it fits the rows.

        The interval is cut both at quantiles and at `cuts` (by default evenly), so that cells are narrow
        where rows are many and where they are few. A cell is replaced by two nodes, at its mean ± its
        standard deviation, on its own least-squares line: exact for a function linear across the cell.
        """
        if len(self) <= 4 * cells:
            return self
        cuts = np.linspace(0, 1, cells + 1) if cuts is None else cuts
        by_count = np.rint(np.linspace(0, len(self), cells + 1)).astype(int)
        starts = np.union1d(np.searchsorted(self.u, cuts[:-1] - 1e-12), by_count[:-1])
        sizes = np.diff(starts, append=len(self))
        weight = np.add.reduceat(self.weight, starts)

        def mean(values: Array) -> Array:
            return np.add.reduceat(self.weight * values, starts) / weight

        u, y = mean(self.u), mean(self.y)
        du, dy = self.u - np.repeat(u, sizes), self.y - np.repeat(y, sizes)
        spread = np.where(sizes > 1, np.sqrt(mean(du * du)), 0)
        slope = mean(du * dy) / np.where(spread > 0, spread**2, np.inf)
        within = self.within + float(self.weight @ (dy - np.repeat(slope, sizes) * du) ** 2)
        nodes, index = np.unique(np.r_[u - spread, u + spread].clip(0, 1), return_inverse=True)
        halves = np.r_[weight, weight] / 2
        merged = np.bincount(index, halves)
        responses = np.bincount(index, halves * np.r_[y - slope * spread, y + slope * spread]) / merged
        return replace(self, u=nodes, weight=merged, y=responses, within=within, pooled=True)

    def notes(self) -> list[Message]:
        text = f"Neighbouring rows were pooled into {len(self):,} nodes, which changes a smooth fit very little."
        return [Message("binned", text)] if self.pooled else []
