"""Lists of curves at the nodes of one predictor, under any loss. Least squares has each of them in closed form."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.progress import track
from penalize_cli.losses.response import Response
from penalize_cli.models.curves import Pieces
from penalize_cli.regression.solvers.design import Design
from penalize_cli.regression.solvers.paths import (
    NULL,
    SPENT,
    Step,
    refits,
    shrinkage_path,
    spectral_path,
    strengths_for,
)
from penalize_cli.solvers.matrix import Information, Matrix
from penalize_cli.solvers.newton import Newton, Solution


def orthogonal_path(functions: Array, response: Response) -> Iterable[Step]:
    """The fits of the first 1, 2, … functions, which are orthogonal under the weights, each with a mean square of 1."""
    counts = range(1, len(functions) + 1)
    if not response.loss.is_quadratic:
        return refits(Newton(Matrix.of(functions), response), track(map(np.arange, counts), len(counts), "fits"))
    total = response.weights.sum()
    beta = functions @ (response.weights * response.y) / total
    rss = response.deviance(beta @ functions) + total * np.r_[np.cumsum(beta[:0:-1] ** 2)[::-1], 0]
    firsts = np.tril(beta)
    return [Step.of_least_squares(firsts[d - 1], rss[d - 1], response.n, d) for d in counts]


def smoothing_path(functions: Array, eigenvalues: Array, response: Response) -> Iterator[Step]:
    """The `spline_modes`, under a ridge on all but the two lines."""
    if response.loss.is_quadratic:
        lines, modes = np.split(functions, [2])
        line = lines @ (response.weights * response.y) / (lines**2 @ response.weights)
        roots = np.sqrt(eigenvalues)
        coordinates = modes @ (response.weights * (response.y - line @ lines)) / roots
        rest = response.deviance(line @ lines + (coordinates / roots) @ modes)
        for step in spectral_path(eigenvalues, coordinates, rest, response.n, 2, strengths_for(eigenvalues)):
            yield step._replace(coefficients=np.r_[line, roots * step.coefficients])
        return
    newton = Newton(Matrix.of(functions), response)
    separated = newton.separates(np.arange(2), newton.null.coefficients)  # then no penalty keeps the fit finite
    for step in shrinkage_path(newton.softened(np.arange(2)) if separated else newton, free=2):
        if separated:
            fit = replace(newton.at(step.coefficients), separated=True)
            step = Step.of(response, fit, step.freedom, step.square, step.strength)
        yield step
        if step.freedom > SPENT * step.informative > 2:
            return


def successive_fits(matrices: Iterable[Matrix], response: Response) -> Iterator[Step]:
    """The maximum-likelihood fit of each matrix, started from the curve before."""
    mean = np.full(len(response.y), response.mean)
    for matrix in matrices:
        newton = Newton(matrix, response)
        fit = newton.maximum_likelihood(np.arange(matrix.columns), newton.nearest(mean))
        mean = fit.mean
        yield Step.of(response, fit, matrix.columns)


def variances(matrix: Matrix, coefficients: Array, response: Response, strengths: Array | float = 0.0) -> Array:
    """Of a fit at the nodes, on the scale of the link and over the dispersion. Under a ridge, the posterior's."""
    mean = response.loss.mean(matrix.times(coefficients) + response.offset)
    return Information(matrix, response.information(mean)).variances(np.arange(matrix.columns), strengths)


def orthogonal_variances(functions: Array, step: Step, response: Response) -> Array:
    """The same, of functions that are orthogonal under the weights. A ridge spares the first two."""
    strengths = step.strength * (np.arange(len(functions)) > 1)
    if not response.loss.is_quadratic:
        return variances(Matrix.of(functions), step.coefficients[: len(functions)], response, strengths)
    squares = functions**2
    return 1 / (squares @ response.weights + strengths) @ squares


def spline_modes(design: Design, most: int) -> tuple[Array, Array]:
    """Two lines, and then natural splines, the smoothest first, whose ∫ f″² is the sum of their squared coefficients.

    Beside lines, the penalty's kernel is |u − v|³ / 12, and these are its eigenvectors (Demmler and Reinsch). They
    are orthogonal under the weights, and their squares sum to the eigenvalues, which come second.
    """
    u = design.u
    weights = design.response.weights
    root = np.sqrt(weights)
    lines = np.array([np.ones(len(u)), u - np.average(u, weights=weights)])
    unit = (lines * root).T / np.sqrt(lines**2 @ weights)
    distances = np.abs(u[:, None] - u)
    kernel = distances**2 * distances * root[:, None] * (root / 12)  # numpy's cube is several times slower
    kernel -= unit @ (unit.T @ kernel)
    kernel -= (kernel @ unit) @ unit.T
    eigenvalues, vectors = np.linalg.eigh(kernel)
    kept = np.flatnonzero(eigenvalues > NULL * eigenvalues[-1])[::-1][:most]
    modes = vectors.T[kept] * np.sqrt(eigenvalues[kept, None]) / root
    return np.vstack([lines, modes]), eigenvalues[kept]


def occupied(design: Design, edges: Array) -> tuple[Array, Array]:
    """The first node and the left edge of each cell that has rows. An empty cell joins the one before it."""
    starts = np.searchsorted(design.u, edges)
    filled = np.diff(starts, append=len(design)) > 0
    return starts[filled], edges[filled]


def cell_means(partitions: Sequence[Array], response: Response) -> Iterator[Step]:
    """From the first node of each cell. The coefficients are two rows: each cell's level, and the variance of that."""
    finest = np.unique(np.concatenate(partitions))
    common = response.pooled(finest).without_offset()  # so that no partition passes over the rows again
    sums = np.array([common.weights * common.y, common.weights])
    for starts in map(finest.searchsorted, partitions):
        totals, weights = np.add.reduceat(sums, starts, axis=1)
        means, pure = common.cell_means(totals, weights)
        levels = np.array([common.loss.link(means), 1 / (weights * common.loss.information(means, means))])
        mean = means.repeat(np.diff(starts, append=len(finest)))
        yield Step.of(common, Solution(levels, mean, common.deviance(mean), levels, bool(pure.any())), len(means))


class Powers:
    """Powers of the position among each cell's own nodes. A cell has no more coefficients than nodes."""

    def __init__(self, design: Design, edges: Array, terms: int) -> None:
        self.design = design
        self.starts, self.left = occupied(design, edges)
        self.sizes = np.diff(self.starts, append=len(design))
        self.low = design.u[self.starts]
        self.high = design.u[self.starts + self.sizes - 1]
        widths = np.maximum(self.high - self.low, 1e-300).repeat(self.sizes)
        self.values = np.vander((design.u - self.low.repeat(self.sizes)) / widths, terms, increasing=True)
        self.used = np.arange(terms) < self.sizes[:, None]

    def _inverse_grams(self, weights: Array) -> Array:
        """Entry (i, j) of a cell's Gram matrix is Σ w u^(i + j). The powers that it does not use count as zero."""
        weighted = self.values.T * weights
        sums = np.add.reduceat(np.vstack([weighted, weighted[1:] * self.values[:, -1]]), self.starts, axis=1)
        k = np.arange(self.values.shape[1])
        grams = sums.T[:, k[:, None] + k] * self.used[:, None] * self.used[:, :, None]
        return np.linalg.pinv(grams, 1e-13, hermitian=True)

    def least_squares(self) -> Step:
        response = self.design.response
        moments = np.add.reduceat(self.values * (response.weights * response.y)[:, None], self.starts)
        table = np.einsum("kij,kj->ki", self._inverse_grams(response.weights), moments)
        rss = response.deviance(np.zeros(1)) - np.vdot(table, moments)
        return Step.of_least_squares(table[self.used], rss, response.n, int(self.used.sum()))

    def matrix(self) -> Matrix:
        from scipy.sparse import csr_array

        used = self.used.repeat(self.sizes, axis=0)
        columns = self._by_cell(np.arange(self.used.sum())).repeat(self.sizes, axis=0)
        return Matrix.of(csr_array((self.values[used], (columns[used], np.nonzero(used)[0]))))

    def _by_cell(self, coefficients: Array) -> Array:
        table = np.zeros(self.used.shape, coefficients.dtype)
        table[self.used] = coefficients
        return table

    def curve(self, coefficients: Array) -> Pieces:
        """It is level before a cell's first node, and after its last."""
        table = self._by_cell(coefficients)
        table[:, 0] += self.design.centre
        pieces = np.zeros((len(table), 3, table.shape[1]))
        pieces[:, 0, 0] = table[:, 0]
        pieces[:, 1] = table
        pieces[:, 2, 0] = table.sum(axis=1)
        breaks = np.r_[np.column_stack([self.left, self.low, self.high]).ravel(), 1]
        return Pieces(self.design.origin, self.design.span, breaks, pieces.reshape(-1, table.shape[1]))

    def variances(self, coefficients: Array) -> Array:
        response = self.design.response
        predictor = np.sum(self.values * self._by_cell(coefficients).repeat(self.sizes, axis=0), axis=1)
        inverses = self._inverse_grams(response.information(response.loss.mean(predictor + response.offset)))
        return np.einsum("ni,nij,nj->n", self.values, inverses.repeat(self.sizes, axis=0), self.values)


def piecewise_path(bases: Iterable[Powers], response: Response) -> Iterator[Step]:
    if response.loss.is_quadratic:
        return map(Powers.least_squares, bases)
    return successive_fits(map(Powers.matrix, bases), response)
