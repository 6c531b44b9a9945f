"""Regression on one x by pieces: `regressogram`, `haar` and `piecewise-polynomial`."""

from collections.abc import Sequence

import numpy as np

from penalize_cli.data.arrays import Array, thinned_range
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.data.progress import track
from penalize_cli.data.text import plural
from penalize_cli.losses.response import Response
from penalize_cli.models.curves import Pieces
from penalize_cli.models.path import ModelPath
from penalize_cli.regression.families.curves import CELLS, through_nodes
from penalize_cli.regression.families.deviances import curve_path, until_spent
from penalize_cli.regression.families.least_squares import Functions, projections
from penalize_cli.regression.families.pooling import DENSE, ESTIMABLE, pooled, successive_fits, variance_at_nodes
from penalize_cli.regression.solvers.paths import Step
from penalize_cli.selection.family import Family, FamilyOptions
from penalize_cli.selection.family_options import BinOptions, PieceOptions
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
    labels, fits = [labels[i] for i in order], [fits[i] for i in order]
    functions = lambda i: parameters[order[i]], lambda i: model(order[i]), lambda i: variance(order[i])
    complete = fits[-1].freedom == len(design) and not design.pooled
    if data.likelihood != "gaussian":
        return curve_path(data, labels, fits, *functions, complete).noting(*design.doubts)
    dimension, rss = np.array([fit.freedom for fit in fits]), np.array([fit.deviance for fit in fits])
    return projections(design.n, labels, dimension, rss, *functions, complete).noting(*design.doubts)


def _piecewise_constant(data: Data, partitions: Sequence[Array], noun: str) -> ModelPath:
    """The coefficients of a fit are two rows: each cell's level, and its variance."""
    design, response = (Design.of(data), None) if data.likelihood == "gaussian" else pooled(data)
    cells = [_occupied(design, edges) for edges in partitions]

    def least_squares(starts: Array) -> Step:
        weights, sums = np.diff(running[:, np.r_[starts, len(design)]])
        levels, rss = np.array([sums / weights + design.centre, 1 / weights]), total - sums @ (sums / weights)
        return Step.of_least_squares(levels, rss, design.n, len(starts), len(starts))

    def steps(i: int, row: int) -> Pieces:
        return Pieces(design.origin, design.span, np.r_[cells[i][1], 1], fits[i].coefficients[row][:, None])

    if response:
        fits = until_spent((_cell_means(response.pooled(starts)) for starts, _ in cells), len(design), ESTIMABLE)
    else:
        running = np.pad(np.cumsum([design.weight, design.weight * design.y], axis=1), ((0, 0), (1, 0)))
        total = design.rss(np.zeros(1))
        fits = [least_squares(starts) for starts, _ in cells]
    labels, parameters = [plural(len(e), noun) for e in partitions], [{"bins": len(edges)} for edges in partitions]
    return _in_order(data, design, labels, fits, parameters, lambda i: steps(i, 0), lambda i: steps(i, 1))


def _cell_means(cells: Response) -> Step:
    (means, pure), law = cells.cell_means(cells.weights * cells.y, cells.weights), cells.likelihood
    levels = np.array([law.link(means), 1 / (cells.weights * law.variance(means))])
    sums = cells.deviance(means), cells.pearson(means), cells.informative(means)
    return Step(levels, *sums, len(means), len(means), separated=bool(pure.any()))


def regressogram(data: Data, size: int, options: BinOptions) -> ModelPath:
    return _piecewise_constant(data, [regular_edges(b) for b in bin_counts(size, options.dyadic)], "bin")


def haar(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    return _piecewise_constant(data, [haar_edges(d) for d in thinned_range(1, size)], "Haar function")


class _Powers:
    """Powers of the position among each cell's own nodes. A cell has no more coefficients than nodes."""

    def __init__(self, design: Design, bins: int, terms: int) -> None:
        self.design, (self.starts, self.left) = design, _occupied(design, regular_edges(bins))
        self.sizes = sizes = np.diff(self.starts, append=len(design))
        self.low, self.high = design.u[self.starts], design.u[self.starts + sizes - 1]
        local = (design.u - self.low.repeat(sizes)) / np.maximum(self.high - self.low, 1e-300).repeat(sizes)
        self.values, self.used = np.vander(local, terms, increasing=True), np.arange(terms) < sizes[:, None]

    def inverse_grams(self) -> Array:
        weighted, k = self.values.T * self.design.weight, np.arange(self.values.shape[1])
        sums = np.add.reduceat(np.vstack([weighted, weighted[1:] * self.values[:, -1]]), self.starts, axis=1)
        return np.linalg.pinv(sums.T[:, k[:, None] + k], 1e-13, hermitian=True)  # entry (i, j) is Σ w u^(i + j)

    def least_squares(self) -> Step:
        design, count = self.design, int(self.used.sum())
        moments = np.add.reduceat(self.values * (design.weight * design.y)[:, None], self.starts)
        coefficients = np.einsum("kij,kj->ki", self.inverse_grams(), moments)
        rss = design.rss(np.zeros(1)) - np.vdot(coefficients, moments)
        return Step.of_least_squares(coefficients, rss, design.n, count, count)

    def matrix(self) -> Matrix:
        from scipy.sparse import csr_array

        used, columns = (table.repeat(self.sizes, axis=0) for table in (self.used, self.spread(None)))
        return Matrix.of(csr_array((self.values[used], (columns[used].astype(int), np.nonzero(used)[0]))))

    def spread(self, coefficients: Array | None) -> Array:
        """The coefficients of `matrix`, or else their numbers, with a row for each cell."""
        table = np.zeros(self.used.shape)
        table[self.used] = np.arange(self.used.sum()) if coefficients is None else coefficients
        return table

    def curve(self, coefficients: Array) -> Pieces:
        design, terms = self.design, coefficients.shape[1]
        pieces = np.zeros((len(coefficients), 3, terms))  # level before a cell's first row, and after its last
        pieces[:, 1] = coefficients + np.eye(1, terms) * design.centre
        pieces[:, 0, 0], pieces[:, 2, 0] = pieces[:, 1, 0], pieces[:, 1].sum(axis=1)
        breaks = np.r_[np.column_stack([self.left, self.low, self.high]).ravel(), 1]
        return Pieces(design.origin, design.span, breaks, pieces.reshape(-1, terms))


def piecewise_polynomial(data: Data, size: int, options: PieceOptions) -> ModelPath:
    """A polynomial of `degree` on each cell of a regular partition; a lower one where rows are few."""
    rows, terms = Design.of(data), options.degree + 1
    if len(rows) <= terms:
        raise InputError(
            f"x has only {len(rows)} distinct values, and one piece of degree {options.degree} passes through "
            "them all; lower `degree` or use `family=polynomial`"
        )
    bins = bin_counts(max(2, size // terms), options.dyadic, 150 if data.likelihood == "gaussian" else DENSE).tolist()
    # Rows are pooled only between the edges of all the partitions, so that each piece keeps its own rows.
    cuts, cells = np.unique(np.r_[np.concatenate([regular_edges(count) for count in bins]), 1]), max(CELLS, 5 * size)
    cells = cells if len(rows) > EXACT_ROWS or data.likelihood != "gaussian" else len(rows)
    design, response = (rows.pool(cells, cuts), None) if data.likelihood == "gaussian" else pooled(data, cells, cuts)

    def powers(i: int) -> _Powers:
        return _Powers(design, bins[i], terms)

    def model(i: int) -> Pieces:
        if response:
            return powers(i).curve(powers(i).spread(fits[i].coefficients))
        exact = _Powers(rows, bins[i], terms)
        return exact.curve(exact.least_squares().coefficients)

    def variance(i: int) -> Pieces:
        basis = powers(i)
        if response:
            return through_nodes(design, variance_at_nodes(response, basis.matrix(), fits[i]))
        inverses = basis.inverse_grams().repeat(basis.sizes, axis=0)
        return through_nodes(design, np.einsum("ni,nij,nj->n", basis.values, inverses, basis.values))

    if response:
        matrices = (powers(i).matrix() for i in track(range(len(bins)), len(bins), "fits"))
        fits = until_spent(successive_fits(response, matrices), max(size, 2 * terms), ESTIMABLE)
    else:
        fits = [powers(i).least_squares() for i in range(len(bins))]
    labels = [f"{plural(count, 'piece')} of degree {options.degree}" for count in bins]
    parameters = [{"bins": count, "degree": options.degree} for count in bins]
    return _in_order(data, design, labels, fits, parameters, model, variance)


FAMILIES = {
    "regressogram": Family(regressogram, "curve", BinOptions, cap=5000, limit=100_000, any_likelihood=True),
    "haar": Family(haar, "curve", start=256, cap=4096, limit=100_000, any_likelihood=True),
    "piecewise-polynomial": Family(
        piecewise_polynomial, "curve", PieceOptions, cap=1200, limit=5000, any_likelihood=True
    ),
}
