"""Lists of fits to one matrix under any loss, each started from the one before.

The first column of the matrix is the intercept. Each list is lazy, so its reader decides where it ends.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.progress import track
from penalize_cli.losses.response import Response
from penalize_cli.models.path import EXACT
from penalize_cli.solvers.matrix import inverse_root, solve
from penalize_cli.solvers.newton import Newton, Solution
from penalize_cli.solvers.penalties import Lasso, Ridge

LASSO_STEP = 0.88  # between strengths; the criterion is flat over a far wider range
WEAKEST = 1e-9  # of the first strength: beyond it, rounding error would pass for signal
SMALLEST_ALPHA = 1e-12  # of the largest eigenvalue, for the same reason
NULL = 1e-15  # of it, an eigenvalue is zero
SPENT = 0.9  # df/m at which a list ends: a degree of freedom then costs a hundred times its usual price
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
    resolution: float | None = None  # as a `ModelPath` has it: a fit by iteration is never perfect

    @property
    def ridge(self) -> float:
        """The strength, unless it is a lasso's, which adds nothing to the information."""
        return 0.0 if self.square == self.freedom else self.strength

    @classmethod
    def of(cls, response: Response, fit: Solution, freedom: float, square: float = 0, strength: float = 0) -> "Step":
        square = square or freedom
        if response.loss.is_quadratic:
            return cls.of_least_squares(fit.coefficients, fit.deviance, response.n, freedom, square, strength)
        dispersion = response.dispersion(fit.mean, 2 * freedom - square)
        informative = response.informative(fit.mean)
        return cls(fit.coefficients, fit.deviance, dispersion, informative, freedom, square, strength, fit.separated)

    @classmethod
    def of_least_squares(
        cls, coefficients: Array, rss: float, n: int, freedom: float, square: float = 0, strength: float = 0
    ) -> "Step":
        square = square or freedom
        variance = max(rss / max(n - 2 * freedom + square, 1), 1e-300)
        return cls(coefficients, rss, variance, n, freedom, square, strength, resolution=EXACT)


def until_spent(steps: Iterable[Step], most: float = np.inf, share: float = SPENT) -> list[Step]:
    """The fits up to `most` degrees of freedom, until one uses this share of its informative rows."""
    kept = list[Step]()
    for step in steps:
        if step.freedom > most + 1e-6 and len(kept) > 1:
            break
        kept.append(step)
        if step.freedom > share * step.informative and len(kept) > 1:
            break
    return kept


def while_rougher(steps: Sequence[Step]) -> list[Step]:
    """Those that have more freedom, and a larger minimal shape, than all before them."""
    sizes = np.array([(step.freedom, 2 * step.freedom - step.square) for step in steps])
    rising = np.all(sizes[1:] > np.maximum.accumulate(sizes)[:-1] * (1 + 1e-6), axis=1)
    return [step for step, rises in zip(steps, np.r_[True, rising], strict=True) if rises]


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
        yield Step.of(newton.response, fit, len(support) * newton.loss.rank)


def forward_path(newton: Newton) -> Iterator[Step]:
    """Each step adds the column with the largest score statistic, which is the fall in deviance to second order."""
    fit = newton.null
    support = np.zeros(1, int)
    while True:
        yield Step.of(newton.response, fit, len(support) * newton.loss.rank)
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
    newton: Newton, penalty: Ridge, multiples: Array, start: Solution, drift: float = TRACE_DRIFT, stride: int = 1
) -> Iterator[Step]:
    """The fits under falling multiples of a penalty. It takes a `stride` among them while freedom pays tenfold."""
    fit = start
    before = None
    skips = 0
    for multiple in track(multiples, len(multiples), "fits"):
        if skips and multiple != multiples[-1]:
            skips -= 1
            continue
        scaled = Ridge(penalty.columns, multiple * penalty.strengths)
        fit = newton.fit(scaled, fit)
        hat = scaled.shrinkage(newton.information(fit.mean, drift))
        step = Step.of(newton.response, fit, np.trace(hat), float(np.sum(hat * hat.T)), multiple)
        pays = before and before.deviance - step.deviance > 20 * step.dispersion * (step.freedom - before.freedom)
        if pays and step.informative > 20 * step.freedom:  # with fewer rows, freedom has a higher price
            skips = stride - 1
        before = step
        yield step


def shrinkage_path(newton: Newton, free: int) -> Iterator[Step]:
    """The ridge path of all columns but the first few, at strengths that spread its degrees of freedom."""
    places = np.arange(newton.size)
    is_shrunk = places >= free * newton.loss.width
    alphas = strengths_for(np.linalg.eigvalsh(newton.information(newton.null.mean).among(places[is_shrunk])))
    # Near full freedom a step spans decades of α, along which a separated fit keeps changing.
    alphas = np.union1d(alphas[::2], np.geomspace(alphas[-2], alphas[-1], 12)[1:])[::-1]
    return ridge_path(newton, Ridge(places, 1.0 * is_shrunk), alphas, newton.null, stride=3)


def strengths_for(eigenvalues: Array) -> Array:
    """Falling values of α whose degrees of freedom, Σ s / (s + α), cover their range evenly and geometrically."""
    top = eigenvalues.max()
    s = eigenvalues[eigenvalues > NULL * top]
    trial = np.geomspace(1e3 * s.sum(), max(s.min() / 1e3, SMALLEST_ALPHA * top), 300)
    freedom = np.sum(s / (s + trial[:, None]), axis=1)
    low = np.geomspace(freedom[-1] / 4 + 1, 1 + freedom[0], 60)[:0:-1] - 1
    wanted = np.r_[low, np.linspace(freedom[-1] / 4, freedom[-1], 31)]
    return np.exp(np.interp(wanted, freedom, np.log(trial)))


def spectral_path(
    eigenvalues: Array, coordinates: Array, rest: float, n: int, free: int, alphas: Array, share: Array | float = 1
) -> Iterator[Step]:
    """Least squares that shrinks y's coordinate on each eigenvector by s / (s + α): one decomposition serves every α.

    `free` more dimensions are not shrunk, and the sum of squares `rest` is never fitted. The `share` of each
    eigenvector that lies outside the free ones counts in the traces. The coefficients are the coordinates over s + α.
    """
    s = np.where(eigenvalues > NULL * eigenvalues.max(), eigenvalues, 0)
    factors = s / (s + alphas[:, None])
    traces = free + np.sum(share * factors, axis=1)
    squares = free + np.sum(share * factors**2, axis=1)
    sums = rest + (1 - factors) ** 2 @ coordinates**2
    for alpha, trace, square, rss in zip(alphas, traces, squares, sums, strict=True):
        yield Step.of_least_squares((s > 0) * coordinates / (s + alpha), rss, n, trace, square, alpha)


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
    yield Step.of(newton.response, fit, newton.loss.rank, strength=strongest)
    ratio = LASSO_STEP
    strength = strongest * ratio
    while strength > WEAKEST * strongest:
        before = fit.deviance
        fit = newton.fit(Lasso(strength * is_shrunk), fit)
        count = newton.loss.rank + int(np.count_nonzero(fit.coefficients[is_shrunk]))
        yield Step.of(newton.response, fit, count, strength=strength)
        gain = (before - fit.deviance) * np.log(LASSO_STEP) / np.log(ratio)
        price = 2 * fit.deviance / newton.response.n * count  # of all that are in
        # Stride where no criterion would stop: while a step gains more than that, and once it gains little.
        ratio = LASSO_STEP ** (1 if 0.01 * price < gain < price else 8 if gain < 1e-3 * price else 3)
        strength *= ratio


def lasso_supports(newton: Newton) -> Iterator[Array]:
    """The columns after the intercept that are in, from 0. Those that enter in one step come singly, largest first."""
    before = np.empty(0, int)
    yield before
    for step in lasso_path(Newton(newton.matrix, newton.response)):  # a solver keeps the information of its last fit
        sizes = np.abs(step.coefficients).reshape(newton.matrix.columns, -1).sum(axis=1)[1:]
        support = np.flatnonzero(sizes)
        entered = sorted(np.setdiff1d(support, before), key=lambda column: -sizes[column])
        for count in range(1, len(entered) + 1):
            yield np.union1d(np.intersect1d(before, support), entered[:count])
        if len(support) == len(sizes):
            return
        before = support
