"""The lists of linear models that a family can ask for: by Newton's method, or for least squares from one triangle."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.errors import InputError
from penalize_cli.data.progress import track
from penalize_cli.losses.response import Response
from penalize_cli.models.path import FROM_RESIDUALS
from penalize_cli.regression.solvers import paths
from penalize_cli.regression.solvers.paths import Step
from penalize_cli.solvers.least_squares import GrowingFit, Triangle
from penalize_cli.solvers.matrix import Matrix
from penalize_cli.solvers.newton import Newton
from penalize_cli.terms.coding import ModelMatrix

MOST_COEFFICIENTS = 2000  # where each of some 50 fits factorises a matrix of this size several times
MOST_LEFT_OUT = 500  # coefficients, up to which leaving rows out adds less than half to the time


def solver_of(matrix: ModelMatrix) -> "LinearSolver":
    return LeastSquaresSolver(matrix) if matrix.data.loss.is_quadratic else LinearSolver(matrix)


class LinearSolver:
    """Column 0 is the intercept. The others are the coded columns or, with a `rotation`, its rows' sums of them."""

    def __init__(self, matrix: ModelMatrix) -> None:
        self.matrix = matrix
        self.data = matrix.data
        self.rotation: Array | None = None
        if self.data.loss.width > 1:
            self._require_few(len(matrix))

    def _require_few(self, columns: int) -> None:
        most = MOST_COEFFICIENTS // self.data.loss.width
        if columns > most:
            raise InputError(
                f"this family takes {most:,} columns under this {self.data.loss.name} loss, a text predictor's levels "
                f"included, and there are {columns:,}; name fewer in `x`, or try `family=boosting`"
            )

    @cached_property
    def newton(self) -> Newton:
        def build(rows: slice) -> Array:
            block = self.matrix.rows(rows).T
            return np.vstack([np.ones(block.shape[1]), block if self.rotation is None else self.rotation @ block])

        columns = len(self.matrix if self.rotation is None else self.rotation)
        return Newton(Matrix(build, self.data.n, 1 + columns), Response.of(self.data))

    @cached_property
    def triangle(self) -> Triangle:
        return Triangle.of(self.matrix)

    def solved(self, step: Step) -> Array:
        return step.coefficients

    def nested(self, fit: GrowingFit, counts: Sequence[int]) -> list[Step]:
        """Of the first so many of some independent columns."""
        supports = (np.array(fit.columns[:count], int) for count in counts)
        return paths.until_spent(self.refits(track(supports, len(counts), "fits")))

    def refits(self, supports: Iterable[Array]) -> Iterator[Step]:
        """The unpenalized fit of each set of coded columns."""
        return paths.refits(self.newton, (np.r_[0, support + 1] for support in supports))

    def forward(self) -> Iterator[Step]:
        return paths.forward_path(self.newton)

    def ridge(self) -> Iterator[Step]:
        self._require_few(min(len(self.matrix), self.data.n))
        if len(self.matrix) > self.data.n:  # the coefficients lie in the span of the rows
            self.rotation = np.linalg.qr(self.matrix.rows().T).Q.T
        loss = self.data.loss
        can_separate = np.isin(loss.as_fitted(self.data.response.values), loss.ends).any()
        for step in paths.shrinkage_path(self.newton, free=1):
            # Near separation a count of informative rows is a poor guide, and leaving rows out a good one.
            if can_separate and step.informative < 20 * step.freedom and self.newton.size <= MOST_LEFT_OUT:
                step = step._replace(optimism=paths.left_out_deviance(self.newton, step) - step.deviance)
            yield step


class LeastSquaresSolver(LinearSolver):
    """It fits y less its mean. An unpenalized step keeps only its columns, since few are ever `solved` for."""

    @cached_property
    def newton(self) -> Newton:
        x = self.triangle.x if self.rotation is None else self.triangle.x @ self.rotation.T
        rows = np.pad(np.column_stack([x, self.triangle.y]), ((1, 0), (1, 0)))
        rows[0, 0] = np.sqrt(self.data.size)  # the intercept is orthogonal to the centred columns
        return Newton.of_least_squares(rows, self.data.size)

    def solved(self, step: Step) -> Array:
        if step.strength:
            return np.r_[self.matrix.centre, step.coefficients[1:]]
        columns = step.coefficients
        r = np.asarray(np.linalg.qr(self.triangle.rows[:, np.r_[columns, -1]], mode="r"))[: len(columns)]
        beta = np.r_[self.matrix.centre, np.zeros(len(self.matrix))]
        beta[columns + 1] = np.linalg.solve(r[:, :-1], r[:, -1])
        return beta

    def _step(self, fit: GrowingFit, count: int) -> Step:
        step = Step.of_least_squares(np.array(fit.columns[:count], int), fit.rss[count], self.data.size, count + 1)
        return step._replace(resolution=FROM_RESIDUALS)

    def nested(self, fit: GrowingFit, counts: Sequence[int]) -> list[Step]:
        return [self._step(fit, count) for count in counts]

    def refits(self, supports: Iterable[Array]) -> Iterator[Step]:
        fit = GrowingFit(self.triangle)
        for support in supports:
            if not set(fit.columns) <= set(support):  # a column has left: start afresh
                fit = GrowingFit(self.triangle)
            for column in np.setdiff1d(support, fit.columns):
                fit.add(column)
            yield self._step(fit, len(fit))

    def forward(self) -> Iterator[Step]:
        x = self.triangle.x
        fit = GrowingFit(self.triangle)
        unexplained = np.full(x.shape[1], float(self.data.size))  # each column's squared length outside the fit
        yield self._step(fit, 0)
        while (free := unexplained > 1e-10 * self.data.size).any():
            best = paths.first_best(np.where(free, (fit.residual @ x) ** 2 / np.where(free, unexplained, 1), -1))
            unexplained[best] = 0
            if fit.add(best):
                unexplained -= (fit.basis[len(fit) - 1] @ x) ** 2
                yield self._step(fit, len(fit))

    def ridge(self) -> Iterator[Step]:
        """In the singular vectors of the columns, each coefficient is shrunk by itself."""
        right, singular, left = np.linalg.svd(self.triangle.x.T, full_matrices=False)  # thrice as quick when tall
        if len(self.matrix) > self.data.n:
            self.rotation = right.T
        coordinates = left @ self.triangle.y
        rest = float(np.sum((self.triangle.y - coordinates @ left) ** 2))
        alphas = paths.strengths_for(singular**2)
        alphas[-1] = paths.SMALLEST_ALPHA * singular[0] ** 2  # with little noise, any more would be all bias
        for step in paths.spectral_path(singular**2, coordinates, rest, self.data.size, 1, alphas):
            beta = singular * step.coefficients
            yield step._replace(coefficients=np.r_[0, right @ beta if self.rotation is None else beta])
