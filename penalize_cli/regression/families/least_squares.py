"""The fast path of linear models: least squares, whose every fit follows from one triangle of the rows."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.regression.families.deviances import SPARE_ROWS
from penalize_cli.regression.families.linear import LinearFits
from penalize_cli.regression.solvers.paths import Step, first_best
from penalize_cli.regression.solvers.sweep import Sweep
from penalize_cli.solvers.least_squares import COLLINEAR, GrowingFit
from penalize_cli.solvers.newton import Newton
from penalize_cli.terms.coding import ModelMatrix


def linear_fits(matrix: ModelMatrix) -> LinearFits:
    return LeastSquaresFits(matrix) if matrix.data.loss.is_quadratic else LinearFits(matrix)


class LeastSquaresFits(LinearFits):
    """An unpenalized step keeps only its columns, in place of coefficients: few of them are ever solved for."""

    @cached_property
    def newton(self) -> Newton:
        return self._solver(self.triangle.rows)

    def _solver(self, rows: Array) -> Newton:
        rows = np.pad(rows, ((1, 0), (1, 0)))
        rows[0, 0] = np.sqrt(self.data.size)  # the intercept is orthogonal to the centred columns
        return Newton.of_least_squares(rows, self.data.size)

    @cached_property
    def full_variance(self) -> float | None:
        """From the model with every column, if that leaves enough rows."""
        x = self.triangle.x
        if self.data.size - x.shape[1] - 1 < min(SPARE_ROWS, x.shape[1]):
            return None
        beta, _, rank, _ = np.linalg.lstsq(x, self.triangle.y, rcond=COLLINEAR)
        return float(np.sum((self.triangle.y - x @ beta) ** 2) / (self.data.size - rank - 1))

    def searched_size(self, size: int) -> int:
        return min(size, len(self.matrix), self.data.size if self.full_variance else self.data.size // 2)

    def searched_dispersion(self, steps: Sequence[Step], is_full: bool) -> float:
        """Without a full model, from the one at which the search stops finding more than noise would offer.

        Among p idle columns, the best lowers n log(RSS) by about 2 log p. Further on a search eats the noise itself.
        """
        if self.full_variance:
            return self.full_variance
        n = self.data.size
        log_p = np.log(max(len(self.matrix), 3))
        early = [step for step in steps if step.freedom - 1 <= max(1, n / log_p / 1.5)]
        sizes = np.array([step.freedom - 1 for step in early])
        shares = np.array([max(step.deviance / steps[0].deviance, 1e-300) for step in early])
        return early[np.argmin((n - sizes) * np.log(shares) + 2 * log_p * sizes)].dispersion

    def _step(self, fit: GrowingFit, count: int) -> Step:
        return Step.of_least_squares(np.array(fit.columns[:count], int), fit.rss[count], self.data.size, count + 1)

    def nested(self, fit: GrowingFit, counts: Sequence[int]) -> Iterator[Step]:
        return (self._step(fit, count) for count in counts)

    def refits(self, supports: Iterable[Array]) -> Iterator[Step]:
        room = min(self.triangle.x.shape)
        fit = GrowingFit(self.triangle, room)
        for support in supports:
            if not set(fit.columns) <= set(support):  # a column has left: start afresh
                fit = GrowingFit(self.triangle, room)
            for column in np.setdiff1d(support, fit.columns):
                fit.add(column)
            yield self._step(fit, len(fit))

    def forward(self) -> Iterator[Step]:
        x = self.triangle.x
        fit = GrowingFit(self.triangle, min(x.shape))
        unexplained = np.full(x.shape[1], float(self.data.size))  # each column's squared length outside the fit
        yield self._step(fit, 0)
        while (free := unexplained > 1e-10 * self.data.size).any():
            best = first_best(np.where(free, (fit.residual @ x) ** 2 / np.where(free, unexplained, 1), -1))
            unexplained[best] = 0
            if fit.add(best):
                unexplained -= (fit.basis[len(fit) - 1] @ x) ** 2
                yield self._step(fit, len(fit))

    def ridge(self) -> Iterator[Step]:
        """In the singular vectors of the columns, each coefficient is shrunk by itself."""
        n = self.data.size
        right, singular, left = np.linalg.svd(self.triangle.x.T, full_matrices=False)  # thrice as quick when tall
        coordinates = left @ self.triangle.y
        rest = float(np.sum((self.triangle.y - coordinates @ left) ** 2))
        self.rotation = right.T
        self.newton = self._solver(np.column_stack([np.diag(singular), coordinates]))
        sweep = Sweep.of(singular**2)
        if n > 2 * (len(singular) + 1):  # the rows that are left tell the noise
            sweep = sweep.down_to_noise(singular**2, coordinates, rest / (n - len(singular) - 1))
        for alpha, trace, square, rss in zip(sweep.alphas, *sweep.sums(coordinates, rest, fixed=1), strict=True):
            beta = np.r_[0, coordinates * singular / (singular**2 + alpha)]
            yield Step.of_least_squares(beta, rss, n, trace, square)._replace(strength=alpha)

    def _coefficients(self, step: Step) -> tuple[Array, Array]:
        if step.strength:
            columns, beta = super()._coefficients(step)
            return columns, np.r_[self.matrix.centre, beta[1:]]
        columns = step.coefficients
        r = np.asarray(np.linalg.qr(self.triangle.rows[:, np.r_[columns, -1]], mode="r"))[: len(columns)]
        return columns, np.r_[self.matrix.centre, np.linalg.solve(r[:, :-1], r[:, -1])]

    def _information(self, step: Step, columns: Array) -> Array:
        x = self.triangle.x[:, columns]
        information = np.pad(x.T @ x, (1, 0))
        information[0, 0] = self.data.size
        return information
