"""One predictor and its response, reduced to weighted nodes on the unit interval."""

from dataclasses import dataclass, replace

import numpy as np

from penalize_cli.data.arrays import Array, run_starts
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.solvers.moments import BinnedMoments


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
        x, y, mass = data.x[0].values, data.y[0].values, data.mass
        centre, origin, span = float(np.average(y, weights=mass)), float(x[0]), float(x[-1] - x[0])
        y, weight, within = y - centre, np.ones(len(x)) if mass is None else mass, 0.0
        if data.within is not None:
            within = float(weight @ data.within)
        if (x[1:] == x[:-1]).any():
            starts = run_starts(x)
            total = np.add.reduceat(weight, starts)
            means = np.add.reduceat(weight * y, starts) / total
            within += float(weight @ (y - np.repeat(means, np.diff(starts, append=len(x)))) ** 2)
            x, y, weight = x[starts], means, total
        return cls((x - origin) / span, weight, y, within, data.size, centre, origin, span)

    def __len__(self) -> int:
        return len(self.u)

    def unit(self, x: Array) -> Array:
        """Positions on the unit interval. Beyond the data a fit is held at its last value."""
        return np.clip((x - self.origin) / self.span, 0, 1)

    def rss(self, fitted: Array) -> float:
        return self.within + float(self.weight @ (self.y - fitted) ** 2)

    def pool(self, cells: int, cuts: Array | None = None) -> "Design":
        """At most about 4 × `cells` nodes that any smooth function fits as it fits the rows.

        The interval is cut both at quantiles and at `cuts` (by default evenly), so that cells are narrow
        where rows are many and where they are few.
        """
        if len(self) <= 4 * cells:
            return self
        cuts = np.linspace(0, 1, cells + 1) if cuts is None else cuts
        by_count = np.rint(np.linspace(0, len(self), cells + 1)).astype(int)
        starts = np.union1d(np.searchsorted(self.u, cuts[:-1] - 1e-12), by_count[:-1])
        u, weight, y, within = BinnedMoments.empty(self.u[starts]).update(self.u, self.y, self.weight).nodes()
        return replace(self, u=u, weight=weight, y=y, within=self.within + within, pooled=True)

    @property
    def doubts(self) -> list[Doubt]:
        return [note("binned", nodes=len(self))] if self.pooled else []
