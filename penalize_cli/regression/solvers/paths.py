"""Lists of fits to one matrix under any likelihood, each started from the one before.

The first column of the matrix is the intercept. Each list is lazy, so its reader decides where it ends.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.progress import track
from penalize_cli.solvers.matrix import solve
from penalize_cli.solvers.newton import Newton, Solution
from penalize_cli.solvers.penalties import Lasso, Ridge

LASSO_STEP = 0.88  # between strengths; the criterion is flat over a far wider range
WEAKEST = 1e-9  # of the first strength: beyond it, rounding error would pass for signal
LASSO_STEPS = int(np.log(WEAKEST) / np.log(LASSO_STEP)) + 2  # at most
TRACE_DRIFT = 0.1  # a trace is read from an information no staler than this


class Step(NamedTuple):
    """What is kept of a fit: nothing that grows with the rows."""

    coefficients: Array
    deviance: float
    pearson: float
    informative: float  # rows
    freedom: float  # Tr A, or a count of coefficients
    square: float  # Tr AᵀA
    strength: float = 0.0
    separated: bool = False

    @classmethod
    def of(
        cls, newton: Newton, fit: Solution, freedom: float, square: float | None = None, strength: float = 0.0
    ) -> "Step":
        sums = fit.deviance, newton.response.pearson(fit.mean), newton.response.informative(fit.mean)
        return cls(fit.coefficients, *sums, freedom, freedom if square is None else square, strength, fit.separated)

    @classmethod
    def of_least_squares(cls, coefficients: Array, rss: float, n: int, freedom: float, square: float) -> "Step":
        return cls(coefficients, rss, rss, n, freedom, square)


def ridge_path(newton: Newton, penalty: Ridge, multiples: Array, start: Solution) -> Iterator[Step]:
    """The fits under multiples of a penalty."""
    fit = start
    for multiple in track(multiples, len(multiples), "fits"):
        scaled = Ridge(penalty.columns, multiple * penalty.strengths)
        fit = newton.fit(scaled, fit)
        hat = scaled.shrinkage(newton.information(fit.mean, TRACE_DRIFT))
        yield Step.of(newton, fit, np.trace(hat), float(np.sum(hat * hat.T)), multiple)


def lasso_path(newton: Newton) -> Iterator[Step]:
    """From the strength at which the first column enters. The count of coefficients is the lasso's freedom."""
    fit, shrunken = newton.null, np.r_[0, np.ones(newton.matrix.columns - 1)]
    strength = strongest = np.abs(fit.score[1:]).max()
    yield Step.of(newton, fit, 1, strength=strength)
    ratio = LASSO_STEP
    while (strength := strength * ratio) > WEAKEST * strongest:
        before, fit = fit, newton.fit(Lasso(strength * shrunken), fit)
        count = 1 + int(np.count_nonzero(fit.coefficients[1:]))
        yield Step.of(newton, fit, count, strength=strength)
        gain = (before.deviance - fit.deviance) * np.log(LASSO_STEP) / np.log(ratio)
        price = 2 * fit.deviance / newton.response.n * count  # of all that are in
        # Stride where no criterion would stop: while a step gains far more than that, and once it gains nothing.
        ratio = LASSO_STEP ** (3 if gain > 5 * price else 8 if gain < 1e-4 * price else 1)


def lasso_supports(path: Iterable[Step]) -> Iterator[Array]:
    """The columns that are in, along a path. Those that entered within one step come one by one, largest first."""
    before = np.zeros(1, int)
    yield before
    for step in path:
        support = np.union1d(0, np.flatnonzero(step.coefficients))
        stayed, entered = np.intersect1d(before, support), np.setdiff1d(support, before)
        entered = entered[np.argsort(-np.abs(step.coefficients[entered]), kind="stable")]
        for count in range(1, len(entered) + 1):
            yield np.union1d(stayed, entered[:count])
        before = support


def refits(newton: Newton, supports: Iterable[Array]) -> Iterator[Step]:
    """The maximum-likelihood fit of each set of columns."""
    fit, before = newton.null, np.zeros(1, int)
    for support in supports:
        # Columns that separate the response still do so among more.
        fit = newton.maximum_likelihood(support, fit, fit.separated and bool(np.isin(before, support).all()))
        before = support
        yield Step.of(newton, fit, len(support))


def forward_path(newton: Newton) -> Iterator[Step]:
    """Each step adds the column with the largest score statistic, which is the fall in deviance to second order."""
    fit, support = newton.null, np.zeros(1, int)
    while True:
        yield Step.of(newton, fit, len(support))
        information = newton.information(fit.mean)
        rows, sizes = information.rows(support), information.diagonal()
        explained = solve(rows[:, support], rows)
        unexplained = sizes - np.sum(rows * explained, axis=0)
        if not (free := unexplained > 1e-9 * sizes).any():
            return
        gains = np.where(free, (fit.score - fit.score[support] @ explained) ** 2 / np.where(free, unexplained, 1), -1)
        support = np.append(support, np.argmax(gains >= gains.max() * (1 - 1e-9)))  # of equal columns, the first
        fit = newton.maximum_likelihood(support, fit, fit.separated)
