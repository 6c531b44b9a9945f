"""A sample as its distinct rows, and the binned sample that stands in for it when they are too many."""

from dataclasses import replace
from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.scales import robust_scale
from penalize_cli.data.ties import as_rounded, distinct, fine_step, rounding_step

# By dimension: the cells in one robust scale, and along the dense part of the lattice. A smooth density's bandwidth
# then spans six cells or more up to 10⁸ rows.
CELLS_PER_SCALE = {1: 8192, 2: 128}
DENSE_CELLS = {1: 1 << 18, 2: 1024}


def row_sums(data: Data, rows: slice = slice(None)) -> Array:
    """What each row adds to a frequency table's counts, mass and square: one line if no weights set them apart."""
    counts = data.counts.values[rows] if data.counts else np.ones(len(data.x[0].values[rows]))
    return counts * data.weights.values[rows] ** np.arange(3)[:, None] if data.weights else counts[None]


@datatype
class FrequencyTable:
    """Distinct points in lexical order."""

    x: Array  # a line for each variable
    counts: Array  # of the rows at each point
    mass: Array  # the sum of their weights
    square: Array  # the sum of their squared weights
    spacing: Array | float = 0.0  # of the lattice on which they were binned, if they were

    @classmethod
    def of(cls, data: Data) -> Self:
        if len(data.x) == 1 and not (data.weights or data.counts):  # sorting is quicker than finding the order
            values, counts = distinct(data.x[0].values)
            return cls(values[None], counts, counts, counts)
        return cls.summing(np.array([as_rounded(column.values) for column in data.x]), row_sums(data))

    @classmethod
    def summing(cls, x: Array, sums: Array) -> Self:
        x, sums = summed_by_point(x, sums)
        return cls(x, *np.broadcast_to(sums, (3, x.shape[1])))

    def margin(self, j: int) -> tuple[Array, Array, Array, Array]:
        """A variable's distinct values, their counts and masses, and which of them each point has."""
        if len(self.x) == 1:
            return self.x[0], self.counts, self.mass, np.arange(len(self.mass))
        values, index = np.unique(self.x[j], return_inverse=True)
        return values, np.bincount(index, self.counts), np.bincount(index, self.mass), index

    def thinned(self, share: Array) -> Self:
        return replace(self, counts=self.counts * share, mass=self.mass * share, square=self.square * share)

    def moved(self, x: Array) -> Self:
        """With its points at other places."""
        return replace(self.summing(x, np.array([self.counts, self.mass, self.square])), spacing=self.spacing)


def summed_by_point(x: Array, sums: Array) -> tuple[Array, Array]:
    """The distinct columns of x in lexical order, and the total of `sums` over each."""
    order = np.lexsort(x[::-1]) if len(x) > 1 else np.argsort(x[0])
    x = x[:, order]
    starts = np.flatnonzero(np.r_[len(order) > 0, (x[:, 1:] != x[:, :-1]).any(axis=0)])
    return x[:, starts], np.add.reduceat(sums[:, order], starts, axis=1)


class BinnedSample:
    """One or two variables, rounded to a lattice far finer than any bandwidth or bin. Nothing is sorted.

    Cells near the median are an array. Those beyond are kept only if they hold a row, so that an outlier or a
    distant cluster coarsens nothing. Blocks must be complete, and parts to be merged must start as copies.
    """

    def __init__(self, sample: Data, ranges: Array | None = None) -> None:
        """An empty lattice for rows like `sample`. `ranges` has each variable's least and greatest value."""
        d = len(sample.x)
        x = sample.matrix.T
        x = x if ranges is None else np.hstack([x, ranges])
        self.origin, self.spacing = np.array([_lattice(values, d) for values in x]).T[:, :, None]
        self.first = np.rint((np.median(x, axis=1, keepdims=True) - self.origin) / self.spacing) - DENSE_CELLS[d] // 2
        self.dense = np.zeros((3 if sample.weights else 1, *[DENSE_CELLS[d]] * d))
        self.far_cells = np.empty((d, 0))
        self.far_sums = np.empty((len(self.dense), 0))
        self.low = np.full(d, np.inf)
        self.high = np.full(d, -np.inf)

    def update(self, block: Data) -> None:
        side = self.dense.shape[1]
        far_rows = []
        for rows in blocks(block.n, cells=1 << 15):  # small enough to stay in cache
            x = block.block(rows).T
            sums = row_sums(block, rows)
            self._widen(x.min(axis=1), x.max(axis=1))
            cells = np.rint((x - self.origin) * (1 / self.spacing)) - self.first
            if cells.min() < 0 or cells.max() >= side:
                far = ((cells < 0) | (cells >= side)).any(axis=0)
                far_rows.append((cells[:, far], sums[:, far]))
                cells = cells.clip(0, side - 1)
                sums = sums * ~far
            index = (cells[0] if len(x) == 1 else cells[0] * side + cells[1]).astype(np.intp)
            for total, line in zip(self.dense, sums, strict=True):
                np.add.at(total.reshape(-1), index, line)
        if far_rows:
            self._add_far(*map(np.hstack, zip(*far_rows, strict=True)))

    def merge(self, other: "BinnedSample") -> None:
        self.dense += other.dense
        self._add_far(other.far_cells, other.far_sums)
        self._widen(other.low, other.high)

    def table(self) -> FrequencyTable:
        held = np.nonzero(self.dense[0])
        cells = np.hstack([held, self.far_cells])
        sums = np.hstack([self.dense[:, self.dense[0] != 0], self.far_sums])
        x = (self.origin + self.spacing * (cells + self.first)).clip(self.low[:, None], self.high[:, None])
        return replace(FrequencyTable.summing(x, sums), spacing=self.spacing[:, 0])

    def _add_far(self, cells: Array, sums: Array) -> None:
        cells = np.hstack([self.far_cells, cells])
        sums = np.hstack([self.far_sums, sums])
        self.far_cells, self.far_sums = summed_by_point(cells, sums)

    def _widen(self, low: Array, high: Array) -> None:
        self.low = np.minimum(self.low, low)
        self.high = np.maximum(self.high, high)


def _lattice(sample: Array, d: int) -> tuple[float, float]:
    """A point of the lattice and its spacing. The point is the commonest value, so the largest heap stays exact."""
    values, counts = distinct(sample)
    scale = robust_scale(values, np.ones(len(values)))
    tail = len(values) // 100
    occupied = np.diff(values[tail : len(values) - tail]).clip(max=10 * scale).sum()  # empty stretches cost nothing
    spacing = max(scale / CELLS_PER_SCALE[d], occupied / DENSE_CELLS[d])
    if step := rounding_step(values, counts) or fine_step(values):  # each cell must catch as many steps as the next
        spacing = step * (2 * (spacing // (2 * step)) + 1) if spacing > step else step / np.rint(step / spacing)
    return values[counts.argmax() if counts.max() > 1 else len(values) // 2], spacing
