"""Lists of fits to one matrix under any loss, each started from the one before.

The first column of the matrix is the intercept. Each list is lazy, so its reader decides where it ends.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.progress import track
from penalize_cli.losses.response import Response
from penalize_cli.regression.solvers.sweep import Sweep
from penalize_cli.solvers.matrix import Matrix, inverse_root, solve
from penalize_cli.solvers.newton import Newton, Solution
from penalize_cli.solvers.penalties import Lasso, Ridge

LASSO_STEP = 0.88  # between strengths; the criterion is flat over a far wider range
WEAKEST = 1e-9  # of the first strength: beyond it, rounding error would pass for signal
TRACE_DRIFT = 0.1  # a trace is read from an information no staler than this


class Step(NamedTuple):
    """What is kept of a fit: nothing that grows with the rows."""

    coefficients: Array
    deviance: float
    dispersion: float
    informative: float  # rows
    freedom: float  # Tr A, or a count of coefficients
    square: float  # Tr AᵀA
    strength: float = 0.0
    separated: bool = False
    optimism: float | None = None  # of the deviance, where leaving rows out has measured it

    @property
    def ridge(self) -> float:
        """The strength, unless it is a lasso's, which adds nothing to the information."""
        return 0.0 if self.square == self.freedom else self.strength

    @classmethod
    def of(
        cls, newton: Newton, fit: Solution, freedom: float, square: float | None = None, strength: float = 0.0
    ) -> "Step":
        square = freedom if square is None else square
        dispersion = newton.response.dispersion(fit.mean, 2 * freedom - square)
        informative = newton.response.informative(fit.mean)
        return cls(fit.coefficients, fit.deviance, dispersion, informative, freedom, square, strength, fit.separated)

    @classmethod
    def of_least_squares(cls, coefficients: Array, rss: float, n: int, freedom: float, square: float = 0) -> "Step":
        square = square or freedom
        return cls(coefficients, rss, max(rss / max(n - 2 * freedom + square, 1), 1e-300), n, freedom, square)


def support_of(newton: Newton, coefficients: Array) -> Array:
    """The columns that are in."""
    return np.union1d(0, np.flatnonzero(coefficients) // newton.loss.width)


def refits(newton: Newton, supports: Iterable[Array]) -> Iterator[Step]:
    """The maximum-likelihood fit of each set of columns."""
    fit = newton.null
    before = np.zeros(1, int)
    for support in supports:
        # Columns that separate the response still do so among more.
        fit = newton.maximum_likelihood(support, fit, fit.separated and bool(np.isin(before, support).all()))
        before = support
        yield Step.of(newton, fit, len(support) * newton.loss.rank)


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


def successive_fits(matrices: Iterable[Matrix], response: Response) -> Iterator[Step]:
    """The maximum-likelihood fit of each matrix, started from the curve before."""
    mean = np.full(len(response.y), response.mean)
    for matrix in matrices:
        newton = Newton(matrix, response)
        fit = newton.maximum_likelihood(np.arange(matrix.columns), newton.nearest(mean))
        mean = fit.mean
        yield Step.of(newton, fit, matrix.columns)


def forward_path(newton: Newton) -> Iterator[Step]:
    """Each step adds the column with the largest score statistic, which is the fall in deviance to second order."""
    fit = newton.null
    support = np.zeros(1, int)
    while True:
        yield Step.of(newton, fit, len(support) * newton.loss.rank)
        places = newton.places(support)
        information = newton.information(fit.mean)
        rows = information.rows(places)
        sizes = information.diagonal()
        explained = solve(rows[:, places], rows)
        unexplained = sizes - np.sum(rows * explained, axis=0)
        free = unexplained > 1e-9 * sizes
        if not free.any():
            return
        gains = np.where(free, (fit.score - fit.score[places] @ explained) ** 2 / np.where(free, unexplained, 1), -1)
        support = np.append(support, first_best(gains.reshape(newton.matrix.columns, -1).sum(axis=1)))
        fit = newton.maximum_likelihood(support, fit, fit.separated)


def first_best(gains: Array) -> int:
    """Of gains that are equal but for rounding, the first."""
    return int(np.argmax(gains >= gains.max() - 1e-9 * abs(gains.max())))


def ridge_path(
    newton: Newton, penalty: Ridge, multiples: Array, start: Solution, drift: float = TRACE_DRIFT
) -> Iterator[Step]:
    """The fits under multiples of a penalty."""
    fit = start
    for multiple in track(multiples, len(multiples), "fits"):
        scaled = Ridge(penalty.columns, multiple * penalty.strengths)
        fit = newton.fit(scaled, fit)
        hat = scaled.shrinkage(newton.information(fit.mean, drift))
        yield Step.of(newton, fit, np.trace(hat), float(np.sum(hat * hat.T)), multiple)


def shrinkage_path(newton: Newton, free: int) -> Iterator[Step]:
    """The ridge path of all columns but the first few, at strengths that spread its degrees of freedom."""
    places = np.arange(newton.size)
    is_shrunk = places >= free * newton.loss.width
    gram = newton.information(newton.null.mean).among(places[is_shrunk])
    alphas = Sweep.of(np.linalg.eigvalsh(gram)).alphas
    # Near full freedom a step of the sweep spans decades of α, along which a separated fit keeps changing.
    alphas = np.union1d(alphas[::2], np.geomspace(alphas[-2], alphas[-1], 12)[1:])[::-1]
    return ridge_path(newton, Ridge(places, 1.0 * is_shrunk), alphas, newton.null)


def left_out_deviance(newton: Newton, step: Step) -> float:
    """Under a ridge on all but the intercept, with each row left out of its own fit by one Newton step."""
    response = newton.response
    width = newton.loss.width
    strengths = step.strength * (np.arange(newton.size) >= width)
    predictor = newton.predictor(step.coefficients)
    mean = newton.loss.mean(predictor)
    root = inverse_root(newton.information(mean, TRACE_DRIFT).among(np.arange(newton.size)), strengths)
    hessians = newton.loss.hessians(response.y, mean)
    scores = newton.loss.score(response.y, mean).reshape(-1, width, 1)
    for rows, block in newton.matrix:
        spread = np.tensordot(block, root.reshape(len(block), width, -1), (0, 0))
        variances = spread @ spread.mT * (response.weights / response.counts)[rows, None, None]
        kept = np.eye(width) - hessians[rows] @ variances
        predictor[rows] -= (variances @ np.linalg.solve(kept, scores[rows])).reshape(predictor[rows].shape)
    return response.deviance(newton.loss.mean(predictor))


def lasso_path(newton: Newton) -> Iterator[Step]:
    """From the strength at which the first column enters. The count of coefficients is the lasso's freedom."""
    fit = newton.null
    is_shrunk = np.arange(newton.size) >= newton.loss.width
    strongest = np.abs(fit.score[is_shrunk]).max()
    yield Step.of(newton, fit, newton.loss.rank, strength=strongest)
    ratio = LASSO_STEP
    strength = strongest * ratio
    while strength > WEAKEST * strongest:
        before = fit.deviance
        fit = newton.fit(Lasso(strength * is_shrunk), fit)
        count = newton.loss.rank + int(np.count_nonzero(fit.coefficients[is_shrunk]))
        yield Step.of(newton, fit, count, strength=strength)
        gain = (before - fit.deviance) * np.log(LASSO_STEP) / np.log(ratio)
        price = 2 * fit.deviance / newton.response.n * count  # of all that are in
        # Stride where no criterion would stop: while a step gains far more than that, and once it gains nothing.
        ratio = LASSO_STEP ** (3 if gain > 5 * price else 8 if gain < 1e-4 * price else 1)
        strength *= ratio


def lasso_supports(newton: Newton) -> Iterator[Array]:
    """The columns that are in, along the path. Those that entered within one step come one by one, largest first."""
    before = np.zeros(1, int)
    yield before
    for step in lasso_path(newton):
        support = support_of(newton, step.coefficients)
        sizes = np.abs(step.coefficients).reshape(newton.matrix.columns, -1).sum(axis=1)
        entered = sorted(np.setdiff1d(support, before), key=lambda column: -sizes[column])
        for count in range(1, len(entered) + 1):
            yield np.union1d(np.intersect1d(before, support), entered[:count])
        if len(support) == newton.matrix.columns:
            return
        before = support
