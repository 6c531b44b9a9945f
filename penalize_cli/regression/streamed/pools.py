"""Statistics of a bounded size that a family fits as it would the rows: cells along a curve, or a table's moments."""

from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array, blocks, evenly
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.moments import Moments
from penalize_cli.losses import ExponentialFamily
from penalize_cli.models.function import at_rows
from penalize_cli.models.intervals import row_sizes
from penalize_cli.noise.curves import curve_fences, ties_shuffled
from penalize_cli.noise.estimate import table_fences, unshared
from penalize_cli.noise.far import MOST
from penalize_cli.noise.model import Noise
from penalize_cli.noise.neighbours import running_median
from penalize_cli.noise.pilot import SAMPLE, Pilot
from penalize_cli.solvers.least_squares import Triangle
from penalize_cli.terms.coding import ModelMatrix

CELL_ROWS = 8  # of the sample in a cell, which makes 32,768 cells
RUN = 12  # wild rows among twice as many are a peak. Of outliers at a rate of 7%, one in 500,000 starts such a run


class CurvePool:
    """Sums over the rows in each cell of x. Cells are narrow where rows are many, and also where they are few."""

    def __init__(self, sample: Data, noise: Noise, n: int) -> None:
        x = sample.x[0].values
        distinct = np.unique(x)
        by_rank = distinct[evenly(len(distinct), sample.n // CELL_ROWS)]
        self.cuts = np.unique(np.r_[by_rank, np.linspace(x[0], x[-1], 1024), distinct[:MOST], distinct[-MOST:]])
        self.ranks = np.searchsorted(x, self.cuts) * (n / sample.n)
        sample = ties_shuffled(sample)
        self.fences = curve_fences(sample, noise, n)
        # The medians at a cell's edges and just beyond them span any jump or slope within it.
        medians = running_median(sample.response.values, 7)
        starts = np.searchsorted(x, self.cuts)
        ends = np.r_[starts[1:], sample.n]
        levels = medians[np.clip([starts - 4, starts + 3, ends - 4, ends + 3], 0, sample.n - 1)]
        self.low = levels.min(axis=0)
        self.high = levels.max(axis=0)
        self.sums = np.zeros((7, len(self.cuts)))

    def _cells(self, rows: Data) -> Array:
        """The rows are sorted."""
        starts = np.searchsorted(rows.x[0].values, self.cuts[1:])
        return np.repeat(np.arange(len(self.cuts)), np.diff(starts, prepend=0, append=rows.n))

    def residuals(self, rows: Data) -> Array:
        cells = self._cells(rows)
        return rows.response.values - np.clip(rows.response.values, self.low[cells], self.high[cells])

    def unexplained(self, wild: Data) -> Array:
        """Which wild rows are no peak that is narrower than a cell. Any number of rows may tie in x."""
        ranks = np.interp(wild.x[0].values, self.cuts, self.ranks)
        spans = ranks[RUN - 1 :] - ranks[: 1 - RUN]
        return ~np.isin(np.arange(wild.n), np.flatnonzero((spans > 0) & (spans < 2 * RUN))[:, None] + np.arange(RUN))

    def add(self, rows: Data) -> None:
        cells = self._cells(rows)
        sizes = row_sizes(rows)
        dx = rows.x[0].values - self.cuts[cells]
        dy = rows.response.values - self.low[cells]
        terms = [None, rows.weights.values if rows.weights else None, sizes, sizes * dx, sizes * dy, sizes * dy**2]
        if isinstance(rows.loss, ExponentialFamily) and rows.loss.has_link:  # without a link, the squares say as much
            terms.append(sizes * rows.loss.conjugate(rows.response.values))
        for total, term in zip(self.sums, terms, strict=False):
            total += np.bincount(cells, term, len(total))

    def merge(self, other: "CurvePool") -> None:
        self.sums += other.sums

    def pooled(self, sample: Data, size: int) -> Data:
        """An entry for each cell, at its rows' means. Together they count as `size` rows."""
        filled = np.flatnonzero(self.sums[0])
        counts, weights, sizes = self.sums[:3, filled]
        dx, dy, squares, conjugates = self.sums[3:, filled] / sizes
        loss = sample.loss
        assert isinstance(loss, ExponentialFamily)
        y = np.clip(self.low[filled] + dy, *loss.support)
        scatter = np.maximum(squares - dy**2, 0)
        return Data(
            (sample.x[0].holding(self.cuts[filled] + dx),),
            (Column(sample.response.name, y),),
            weights=sample.weights and sample.weights.holding(weights / counts),
            counts=Column("count", counts * ((size + 0.5) / counts.sum())),
            trials=sample.trials and sample.trials.holding(sizes / weights),
            exposure=sample.exposure and sample.exposure.holding(sizes / weights),
            loss=loss,
            scatter=scatter,
            within=loss.deviance_about(y, scatter, conjugates),
        )


class LinearPool:
    """The triangle of the QR factorisation of an intercept, every number, every level and the response."""

    def __init__(self, sample: Data, noise: Noise, n: int) -> None:
        self.noise = noise
        self.pilot = Pilot.of(sample.take(evenly(sample.n, SAMPLE)))
        self.fences = table_fences(self.pilot, noise, n)
        self.coding = ModelMatrix(sample, "all").coding
        self.centre = float(np.median(sample.response.values))
        self.triangle = Triangle(np.empty((0, len(self.coding) + 2)))

    def residuals(self, rows: Data) -> Array:
        return rows.response.values - at_rows(self.pilot.function, rows)

    def unexplained(self, wild: Data) -> Array:
        return unshared(self.pilot, wild, self.residuals(wild))

    def add(self, rows: Data) -> None:
        precision = self.noise.precision(rows)
        for some in blocks(rows.n, len(self.coding), max(1 << 17, 4 * len(self.coding) ** 2)):
            x = np.pad(self.coding(rows.block(some)), ((0, 0), (1, 0)), constant_values=1)
            self.triangle = self.triangle.update(x, rows.response.values[some] - self.centre, precision[some])

    def merge(self, other: "LinearPool") -> None:
        self.triangle = self.triangle.merge(other.triangle)

    def pooled(self, sample: Data, size: int) -> Data:
        """The sample, counting as `size` rows, with the moments of them all."""
        coding = self.coding
        unit = self.triangle.rows[:, 1:] / self.triangle.rows[0, 0] * np.r_[coding.scales, 1]
        keys = tuple(zip(coding.owners.tolist(), coding.levels.tolist(), strict=True))
        moments = Moments(keys, unit[0] + np.r_[coding.means, self.centre], unit[1:])
        return replace(sample, counts=Column("count", np.full(sample.n, (size + 0.5) / sample.n)), moments=moments)
