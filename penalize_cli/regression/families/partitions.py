"""Regression on one x by pieces: `regressogram`, `haar` and `piecewise-polynomial`."""

from collections.abc import Iterable, Sequence

import numpy as np

from penalize_cli.data.arrays import Array, thinned_range
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.data.progress import track
from penalize_cli.data.text import plural
from penalize_cli.losses import ExponentialFamily
from penalize_cli.losses.response import Response
from penalize_cli.models.curves import Pieces
from penalize_cli.models.path import ModelPath
from penalize_cli.regression.families.deviances import Candidates, Functions
from penalize_cli.regression.families.pooling import CurveNodes
from penalize_cli.regression.solvers.paths import Step, successive_fits
from penalize_cli.selection.family import Family, FamilyOptions
from penalize_cli.solvers.design import Design
from penalize_cli.solvers.matrix import Matrix

# A value on an edge belongs to the cell on its right, even if rounding has put it just short.
EDGE = 1e-9
EXACT_ROWS = 100_000  # distinct x, up to which a pass over them for each partition takes under a second in all


def regular_edges(bins: int) -> Array:
    """The left edge of each cell."""
    return np.arange(bins) / bins - EDGE


def haar_edges(count: int) -> Array:
    """The cells on which the first Haar functions are constant: each function halves one more cell."""
    j = np.arange(1, count)
    level = 2 ** np.floor(np.log2(j))
    return np.sort(np.r_[0, (j - level + 0.5) / level]) - EDGE


def bin_counts(largest: int, dyadic: bool, dense: int = 150) -> Array:
    return 2 ** np.arange(largest.bit_length()) if dyadic else thinned_range(1, largest, dense)


def _occupied(design: Design, edges: Array) -> tuple[Array, Array]:
    """The first node and the left edge of each cell that has rows. An empty cell joins the one before it."""
    starts = np.searchsorted(design.u, edges)
    filled = np.diff(starts, append=len(design)) > 0
    return starts[filled], edges[filled]


def _in_order(
    data: Data,
    design: Design,
    labels: list[str],
    fits: Sequence[Step],
    parameters: list[dict[str, int]],
    model: Functions,
    variance: Functions,
) -> ModelPath:
    """Empty cells do not count, so more bins need not mean more coefficients: sort by the latter."""
    order = np.argsort([fit.freedom for fit in fits], kind="stable").tolist()
    return Candidates(
        data,
        [labels[i] for i in order],
        [fits[i] for i in order],
        lambda i: parameters[order[i]],
        lambda i: model(order[i]),
        lambda i: variance(order[i]),
        is_full=fits[order[-1]].freedom == len(design) and not design.pooled,
        doubts=design.doubts,
    ).nested_path()


def _piecewise_constant(data: Data, partitions: Sequence[Array], noun: str) -> ModelPath:
    nodes = CurveNodes.of(data)
    design = nodes.design
    cells = [_occupied(design, edges) for edges in partitions]
    finest = np.unique(np.concatenate([starts for starts, _ in cells]))
    common = nodes.response.pooled(finest)  # so that no partition passes over the rows again
    fits = nodes.estimable(_cell_means(common.pooled(finest.searchsorted(starts))) for starts, _ in cells)

    def steps(i: int, values: Array) -> Pieces:
        return Pieces(design.origin, design.span, np.r_[cells[i][1], 1], values[:, None])

    def model(i: int) -> Pieces:
        return steps(i, fits[i].coefficients[0] + design.centre)

    labels = [plural(len(edges), noun) for edges in partitions]
    parameters = [{"bins": len(edges)} for edges in partitions]
    return _in_order(data, design, labels, fits, parameters, model, lambda i: steps(i, fits[i].coefficients[1]))


def _cell_means(cells: Response) -> Step:
    """Its coefficients are two rows: each cell's level, and the variance of that."""
    means, pure = cells.cell_means(cells.weights * cells.y, cells.weights)
    levels = np.array([cells.loss.link(means) - cells.offset, 1 / cells.information(means)])
    count = len(means)
    dispersion = cells.dispersion(means, count)
    return Step(levels, cells.deviance(means), dispersion, cells.informative(means), count, count, 0, bool(pure.any()))


def regressogram(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    return _piecewise_constant(data, [regular_edges(b) for b in bin_counts(size, options.dyadic)], "bin")


def haar(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    return _piecewise_constant(data, [haar_edges(d) for d in thinned_range(1, size)], "Haar function")


class _Powers:
    """Powers of the position among each cell's own nodes. A cell has no more coefficients than nodes."""

    def __init__(self, design: Design, bins: int, terms: int) -> None:
        self.design = design
        self.starts, self.left = _occupied(design, regular_edges(bins))
        self.sizes = np.diff(self.starts, append=len(design))
        self.low = design.u[self.starts]
        self.high = design.u[self.starts + self.sizes - 1]
        widths = np.maximum(self.high - self.low, 1e-300).repeat(self.sizes)
        self.values = np.vander((design.u - self.low.repeat(self.sizes)) / widths, terms, increasing=True)
        self.used = np.arange(terms) < self.sizes[:, None]

    def inverse_grams(self, weights: Array) -> Array:
        """Entry (i, j) of a cell's Gram matrix is Σ w u^(i + j). The powers that it does not use count as zero."""
        weighted = self.values.T * weights
        sums = np.add.reduceat(np.vstack([weighted, weighted[1:] * self.values[:, -1]]), self.starts, axis=1)
        k = np.arange(self.values.shape[1])
        grams = sums.T[:, k[:, None] + k] * self.used[:, None] * self.used[:, :, None]
        return np.linalg.pinv(grams, 1e-13, hermitian=True)

    def least_squares(self) -> Step:
        design = self.design
        moments = np.add.reduceat(self.values * (design.weight * design.y)[:, None], self.starts)
        table = np.einsum("kij,kj->ki", self.inverse_grams(design.weight), moments)
        rss = design.rss(np.zeros(1)) - np.vdot(table, moments)
        return Step.of_least_squares(table[self.used], rss, design.n, int(self.used.sum()))

    def matrix(self) -> Matrix:
        from scipy.sparse import csr_array

        used = self.used.repeat(self.sizes, axis=0)
        columns = self.by_cell(np.arange(self.used.sum())).repeat(self.sizes, axis=0)
        return Matrix.of(csr_array((self.values[used], (columns[used], np.nonzero(used)[0]))))

    def by_cell(self, coefficients: Array) -> Array:
        table = np.zeros(self.used.shape, coefficients.dtype)
        table[self.used] = coefficients
        return table

    def curve(self, coefficients: Array) -> Pieces:
        """It is level before a cell's first row, and after its last."""
        table = self.by_cell(coefficients)
        table[:, 0] += self.design.centre
        pieces = np.zeros((len(table), 3, table.shape[1]))
        pieces[:, 0, 0] = table[:, 0]
        pieces[:, 1] = table
        pieces[:, 2, 0] = table.sum(axis=1)
        breaks = np.r_[np.column_stack([self.left, self.low, self.high]).ravel(), 1]
        return Pieces(self.design.origin, self.design.span, breaks, pieces.reshape(-1, table.shape[1]))

    def variances(self, coefficients: Array, response: Response) -> Array:
        predictor = np.sum(self.values * self.by_cell(coefficients).repeat(self.sizes, axis=0), axis=1)
        inverses = self.inverse_grams(response.information(response.loss.mean(predictor + response.offset)))
        return np.einsum("ni,nij,nj->n", self.values, inverses.repeat(self.sizes, axis=0), self.values)


def piecewise_polynomial(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """A polynomial of `degree` on each cell of a regular partition; a lower one where rows are few."""
    degree = 1 if options.degree is None else options.degree
    rows = CurveNodes.of(data)
    if len(rows) <= degree + 1:
        raise InputError(
            f"x has only {len(rows)} distinct values, and one piece of degree {degree} passes through "
            "them all; lower `degree` or use `family=polynomial`"
        )
    bins = bin_counts(max(2, size // (degree + 1)), options.dyadic, rows.dense).tolist()
    # Rows are pooled only between the edges of all the partitions, so that each piece keeps its own rows.
    cuts = np.unique(np.r_[np.concatenate([regular_edges(count) for count in bins]), 1])
    by_cell = data.loss.is_quadratic  # the fast path solves all the cells at once, and can afford every row
    nodes = rows if by_cell and len(rows) <= EXACT_ROWS else rows.pooled(size, lambda cells: cuts)

    def powers(i: int) -> _Powers:
        return _Powers(nodes.design, bins[i], degree + 1)

    def model(i: int) -> Pieces:
        if by_cell:
            exact = _Powers(rows.design, bins[i], degree + 1)
            return exact.curve(exact.least_squares().coefficients)
        return powers(i).curve(fits[i].coefficients)

    def variance(i: int) -> Pieces:
        return nodes.through(powers(i).variances(fits[i].coefficients, nodes.response))

    bases = track(map(powers, range(len(bins))), len(bins), "fits")
    path: Iterable[Step] = map(_Powers.least_squares, bases)
    fits = nodes.estimable(path if by_cell else successive_fits(map(_Powers.matrix, bases), nodes.response))
    labels = [f"{plural(count, 'piece')} of degree {degree}" for count in bins]
    parameters = [{"bins": count, "degree": degree} for count in bins]
    return _in_order(data, nodes.design, labels, fits, parameters, model, variance)


FAMILIES = {
    "regressogram": Family(regressogram, "curve", form="rigid", cap=5000, limit=100_000, losses=ExponentialFamily),
    "haar": Family(haar, "curve", form="rigid", start=256, cap=4096, limit=100_000, losses=ExponentialFamily),
    "piecewise-polynomial": Family(
        piecewise_polynomial, "curve", form="rigid", cap=1200, limit=5000, losses=ExponentialFamily
    ),
}
