"""One predictor and its response, reduced to weighted nodes on the unit interval."""

from dataclasses import dataclass, replace

import numpy as np

from penalize_cli.data.arrays import Array, run_starts
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note


@dataclass(frozen=True)
class Design:
    """Distinct sorted positions `u`, each with the weight of its rows and their mean response less `centre`.

    The residual sum of squares of a function f is `within + Σ weight × (y − f(u))²`. The weights sum to `n`.
    """

    u: Array
    weight: Array
    y: Array
    within: float
    n: int
    centre: float
    origin: float
    span: float
    pooled: bool = False

    @classmethod
    def of(cls, data: Data) -> "Design":
        data = data.sorted()
        x = data.x[0].values
        weight = np.ones(data.n) if data.mass is None else data.mass
        centre = float(np.average(data.response.values, weights=data.mass))
        y = data.response.values - centre
        within = 0.0 if data.within is None else float(weight @ data.within)
        if (x[1:] == x[:-1]).any():
            starts = run_starts(x)
            y, deviations = _about_means(y, weight, starts)
            within += float(weight @ deviations**2)
            weight = np.add.reduceat(weight, starts)
            x = x[starts]
        span = float(x[-1] - x[0])
        return cls((x - x[0]) / span, weight, y, within, data.size, centre, float(x[0]), span)

    def __len__(self) -> int:
        return len(self.u)

    def unit(self, x: Array) -> Array:
        """Positions on the unit interval. Beyond the data a fit is held at its last value."""
        return np.clip((x - self.origin) / self.span, 0, 1)

    def rss(self, fitted: Array) -> float:
        return self.within + float(self.weight @ (self.y - fitted) ** 2)

    def pool(self, cells: int, cuts: Array | None = None) -> "Design":
        """At most about 4 × `cells` nodes that any smooth function fits as it fits the rows.

        The interval is cut both at quantiles and at `cuts` (by default evenly), so that cells are narrow where rows
        are many and where they are few. A cell becomes two nodes, at its mean ± its standard deviation, on its own
        least-squares line. That is exact for a function that is linear across the cell.
        """
        if len(self) <= 4 * cells:
            return self
        cuts = np.linspace(0, 1, cells + 1) if cuts is None else cuts
        by_count = np.rint(np.linspace(0, len(self), cells + 1)).astype(int)
        starts = np.union1d(np.searchsorted(self.u, cuts[:-1] - 1e-12), by_count[:-1])
        total = np.add.reduceat(self.weight, starts)
        u, du = _about_means(self.u, self.weight, starts)
        y, dy = _about_means(self.y, self.weight, starts)
        spread = np.sqrt(np.add.reduceat(self.weight * du**2, starts) / total)
        spread[spread < 1e-15] = 0  # a lone position, but for rounding
        rise = np.add.reduceat(self.weight * du * dy, starts) / total / np.where(spread > 0, spread, np.inf)
        within = self.within + max(float(self.weight @ dy**2 - total @ rise**2), 0)
        nodes, index = np.unique(np.r_[u - spread, u + spread].clip(0, 1), return_inverse=True)
        halves = np.r_[total, total] / 2
        weight = np.bincount(index, halves)
        means = np.bincount(index, halves * np.r_[y - rise, y + rise]) / weight
        return replace(self, u=nodes, weight=weight, y=means, within=within, pooled=True)

    @property
    def doubts(self) -> list[Doubt]:
        return [note("binned", nodes=len(self))] if self.pooled else []


def _about_means(values: Array, weight: Array, starts: Array) -> tuple[Array, Array]:
    """The mean of each run, and each value's deviation from its own."""
    means = np.add.reduceat(weight * values, starts) / np.add.reduceat(weight, starts)
    return means, values - means.repeat(np.diff(starts, append=len(values)))
