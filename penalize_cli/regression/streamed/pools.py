"""Rows pooled into moments, and handed back as a few weighted rows that least squares fits as it fits them all.

Each pool takes the rows in the bulk of the sample's predictors. It also knows where their responses should lie, so that
outliers can be kept out. The rows beyond the bulk are held as they are, since a fit may turn on any one of them.
"""

from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array, evenly, run_starts
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.models.function import Function
from penalize_cli.noise.leverage import GAP
from penalize_cli.noise.survey import NeedsAllRowsError
from penalize_cli.regression.recipe import means_of
from penalize_cli.solvers.moments import BinnedMoments, StratifiedMoments

CELL_ROWS = 8  # of the sample in a cell, whose median y is then a fair guide; that makes 32,768 cells
OUTER_ROWS = 64  # of the sample at each end of a curve, where its cells would be wide
OUTER_CELLS = 1024  # over the whole range, of which those at the ends pool the outer rows
FAMILIAR = 4  # rows of the sample that must bear a level, or lie beyond a value, for the pilot to be trusted there
MOST_STRATA_VALUES = 1 << 21


class CurvePool:
    def __init__(self, sample: Data) -> None:
        """The sample is sorted."""
        x, y = sample.x[0].values, sample.y[0].values
        self.low, self.high = x[OUTER_ROWS], x[-1 - OUTER_ROWS]
        if self.low == self.high:
            raise NeedsAllRowsError("nearly all its rows have the same x")
        inner = ~self.is_outer(sample)
        u, y = (x[inner] - self.low) / (self.high - self.low), y[inner]
        # Cells hold equally many distinct values, since knots go by those. Values that often repeat have one each.
        distinct = run_starts(u)
        starts = distinct[evenly(len(distinct), len(u) // CELL_ROWS + 1)]
        starts = starts[:-1] if len(u) - starts[-1] < CELL_ROWS // 2 else starts
        sizes = np.diff(starts, append=len(u))
        y = y[np.lexsort((y, np.arange(len(sizes)).repeat(sizes)))]
        medians = np.pad((y[starts + (sizes - 1) // 2] + y[starts + sizes // 2]) / 2, 1, "reflect", reflect_type="odd")
        self.levels = np.sort([medians[:-2], medians[1:-1], medians[2:]], axis=0)[::2]
        self.moments = BinnedMoments.empty(u[starts])

    def is_outer(self, rows: Data) -> Array:
        return (rows.x[0].values < self.low) | (rows.x[0].values > self.high)

    def _unit(self, rows: Data) -> Array:
        return (rows.x[0].values - self.low) / (self.high - self.low)

    def expected(self, rows: Data) -> tuple[Array, Array]:
        """The least and greatest median of each row's cell and its neighbours, which span any jump."""
        cells = (np.searchsorted(self.moments.cuts, self._unit(rows), "right") - 1).clip(0)
        return self.levels[0, cells], self.levels[1, cells]

    def update(self, rows: Data, weight: Array) -> None:
        """The rows are sorted."""
        self.moments = self.moments.update(self._unit(rows), rows.y[0].values, weight)

    def merge(self, other: "CurvePool") -> None:
        self.moments = self.moments.merge(other.moments)

    def as_rows(self, outer: Data, weight: Array, n: int) -> Data:
        """Two rows at each node, above and below it by as much as leaves the same sum of squares."""
        pools = [(self.low, self.high, self.moments)]
        if outer.n:
            order = np.argsort(outer.x[0].values)
            x, y = outer.x[0].values[order], outer.y[0].values[order]
            low, high = min(x[0], self.low), max(x[-1], self.high)
            u, gap = (x - low) / (high - low), (np.array([self.low, self.high]) - low) / (high - low)
            by_rank = u[evenly(len(u), 2 * OUTER_ROWS // CELL_ROWS)]
            cuts = np.unique(np.r_[np.linspace(0, 1, OUTER_CELLS + 1), by_rank, gap, u[:2]])  # the last and first alone
            pools.append((low, high, BinnedMoments.empty(cuts).update(u, y, weight[order])))
        nodes = [moments.nodes() for _, _, moments in pools]
        x = np.concatenate([low + (high - low) * node[0] for (low, high, _), node in zip(pools, nodes, strict=True)])
        mass, y = (np.concatenate([node[k] for node in nodes]) for k in (1, 2))
        spread, order = np.sqrt(sum(node[3] for node in nodes) / mass.sum()), np.argsort(x)
        y = (y[order, None] + [-spread, spread]).ravel()
        return _standing_for(outer, np.array([x[order].repeat(2), y]), mass[order].repeat(2) / 2, n)


class LinearPool:
    def __init__(self, sample: Data, pilot: Function | None) -> None:
        self.pilot, self.text = pilot, np.array([column.kind == "text" for column in (*sample.x, *sample.y)])
        values = _values(sample)
        self.origin = values[~self.text, :1]  # so that a constant column stays exactly that
        ends = np.sort(values[:-1], axis=1)[:, [FAMILIAR, -1 - FAMILIAR]]
        self.bounds = ends + np.diff(ends) * [-GAP, GAP]  # a row that is any nearer cannot be a far one
        self.rare = {j: np.bincount(values[j].astype(int)) < FAMILIAR for j in np.flatnonzero(self.text).tolist()}
        self.moments = StratifiedMoments.empty(len(self.rare), len(self.origin))

    def is_outer(self, rows: Data) -> Array:
        outer = np.zeros(rows.n, bool)
        for j, (column, (low, high)) in enumerate(zip(rows.x, self.bounds, strict=True)):
            values = column.values
            outer |= self.rare[j][values.astype(int)] if self.text[j] else (values < low) | (values > high)
        return outer

    def expected(self, rows: Data) -> tuple[Array, Array]:
        assert self.pilot
        fitted = means_of(self.pilot, rows)
        return fitted, fitted

    def _of(self, rows: Data, weight: Array) -> StratifiedMoments:
        values = _values(rows)
        return StratifiedMoments.of(values[self.text], values[~self.text] - self.origin, weight)

    def _add(self, moments: StratifiedMoments) -> None:
        self.moments = self.moments.merge(moments)
        if len(self.moments.weight) * len(self.text) > MOST_STRATA_VALUES:
            raise NeedsAllRowsError("its levels come in too many combinations")

    def update(self, rows: Data, weight: Array) -> None:
        self._add(self._of(rows, weight))

    def merge(self, other: "LinearPool") -> None:
        self._add(other.moments)

    def as_rows(self, outer: Data, weight: Array, n: int) -> Data:
        keys, numbers, mass = self.moments.merge(self._of(outer, weight)).points()
        values = np.empty((len(self.text), len(mass)))
        values[self.text], values[~self.text] = keys, numbers + self.origin
        return _standing_for(outer, values, mass, n)


def _values(rows: Data) -> Array:
    return np.array([column.values for column in (*rows.x, *rows.y)])


def _standing_for(like: Data, values: Array, mass: Array, n: int) -> Data:
    """Rows whose counts add up to n (and a half, against rounding), and whose weight is the mean of those n."""
    *x, y = (column.holding(line) for column, line in zip((*like.x, *like.y), values, strict=True))
    counts = Column("count", mass * ((n + 0.5) / mass.sum()))
    return Data(tuple(x), (y,), replace(counts, name="weight", values=np.full(len(mass), mass.sum() / n)), counts)
