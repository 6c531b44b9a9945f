"""Newton's method for any loss and penalty, warm-started along a path.

A fit minimises deviance/2 + penalty, and its information is XᵀWX, with W the loss's curvature. That costs p times
more than a gradient, so it is kept for as long as W has hardly moved: the optimum is the same, and a whole path needs
only a few of them. For least squares W never moves, and one step is exact.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.losses import GAUSSIAN
from penalize_cli.losses.response import Response
from penalize_cli.solvers.matrix import Information, JointInformation, Matrix, inverse_root, solve
from penalize_cli.solvers.penalties import Lasso, Ridge

DRIFT = 0.5  # the information is renewed once a row's log W has moved this far; a step then still gains a digit
CONVERGED = 1e-8  # of the deviance, as in R's glm
MANY_ROWS = 100_000  # or of the deviance of this many rows, so that it stays far below the 2 that a parameter costs
MOST_STEPS = 50
HALVINGS = 30


@datatype
class Solution:
    coefficients: Array
    mean: Array  # the fitted values
    deviance: float
    score: Array  # the gradient of −deviance/2 in the coefficients
    separated: bool = False  # the likelihood has no finite maximum, and this is that of the softened response


class Newton:
    """Fits of one matrix to one response. Column 0 is the intercept, and `offset` may be changed between fits.

    A column has a coefficient for each entry of the predictor. They lie side by side in one vector, at its `places`,
    by which penalties and the information are indexed.
    """

    def __init__(self, matrix: Matrix, response: Response) -> None:
        self.matrix = matrix
        self.response = response
        self.loss = response.loss
        self.offset = response.offset
        self.size = matrix.columns * self.loss.width
        self._information: Information | None = None

    @classmethod
    def of_least_squares(cls, rows: Array, n: int) -> "Newton":
        """From a few rows of X and y, the last column, that have the same least squares as n rows have."""
        ones = np.ones(len(rows))
        return cls(Matrix.of(rows[:, :-1].T.copy()), Response(GAUSSIAN, rows[:, -1], ones, ones * n / len(rows)))

    def reduced(self) -> "Newton":
        """For least squares, the same fits from a square root of the Gram matrix, with no more passes over the rows."""
        if not self.loss.is_quadratic or self.matrix.rows <= self.size:
            return self
        start = self.at(np.zeros(self.size))
        gram = self.information(start.mean).among(np.arange(self.size))
        root = inverse_root(gram)
        # The least sum of squares is taken from the rows, since the Gram matrix would lose half of its digits.
        least = self.response.deviance(self.predictor(root @ (start.score @ root)))
        last_row = np.r_[np.zeros(self.size), np.sqrt(least)]
        rows = np.vstack([root.T @ np.column_stack([gram, start.score]), last_row])
        return Newton.of_least_squares(rows, self.response.n)

    def places(self, columns: Array) -> Array:
        return (columns[:, None] * self.loss.width + np.arange(self.loss.width)).ravel()

    def by_column(self, coefficients: Array) -> Array:
        """With an entry for each column: a number, or a row of them."""
        return coefficients if self.loss.width == 1 else coefficients.reshape(-1, self.loss.width)

    def predictor(self, coefficients: Array) -> Array:
        return self.matrix.times(self.by_column(coefficients)) + self.offset

    def at(self, coefficients: Array) -> Solution:
        """In one pass over the matrix, which may have to be built again for each."""
        beta = self.by_column(coefficients)
        mean = np.zeros((self.matrix.rows, *beta.shape[1:])) + self.offset
        score = np.zeros(beta.shape)
        for rows, block in self.matrix:
            mean[rows] = self.loss.mean(mean[rows] + (beta.T @ block).T)
            score += block @ self.response.scores(mean[rows], rows)
        return Solution(coefficients, mean, self.response.deviance(mean), score.ravel())

    @cached_property
    def null(self) -> Solution:
        """The fit of the intercept alone."""
        intercept = self.places(np.arange(1))
        coefficients = np.zeros(self.size)
        coefficients[intercept] = self.loss.link(np.asarray(self.response.mean))
        return self.fit(Ridge.free(intercept), self.at(coefficients))

    def nearest(self, mean: Array) -> Solution:
        """A start from the means of a fit to other columns, or from the overall mean where that does better."""
        if self.loss.is_quadratic:  # any start is one step away
            return self.at(np.zeros(self.size))
        for target in mean, np.full(len(mean), self.response.mean):
            information = self.information(target)
            sums = self.matrix.sums(information.weights * (self.loss.link(target) - self.offset))
            start = self.at(solve(information.among(np.arange(self.size)), sums))
            if start.deviance <= self.response.null_deviance:
                break
        return start

    def information(self, mean: Array, drift: float = DRIFT) -> Information:
        weights = self.response.information(mean)
        if self._information is None or np.abs(np.log(weights / self._information.weights)).max() > drift:
            if self.loss.width == 1:
                self._information = Information(self.matrix, weights)
            else:
                self._information = JointInformation(self.matrix, self.response, mean)
        return self._information

    def fit(self, penalty: Ridge | Lasso, start: Solution) -> Solution:
        """Each step minimises the penalty plus a quadratic expansion of the loss, and is halved until it descends."""
        allowed = penalty.restrict(start.coefficients) if isinstance(penalty, Ridge) else start.coefficients
        fit = start if np.array_equal(allowed, start.coefficients) else self.at(allowed)
        n = self.response.n
        for taken in range(MOST_STEPS):
            step = self._step(penalty, fit)
            paid = penalty(fit.coefficients)
            promised = fit.score @ step + paid - penalty(fit.coefficients + step)
            tolerance = CONVERGED * (self.response.null_deviance / n + fit.deviance * min(1, MANY_ROWS / n))
            if taken and promised <= tolerance:
                break
            before = fit.deviance / 2 + paid
            for _ in range(HALVINGS):
                trial = self.at(fit.coefficients + step)
                gained = before - trial.deviance / 2 - penalty(trial.coefficients)
                if gained >= -1e-10 * before:
                    break
                step /= 2
            else:
                break
            fit = trial
            if self.loss.is_quadratic or gained <= tolerance / 10:
                break
        return fit

    def _step(self, penalty: Ridge | Lasso, fit: Solution) -> Array:
        return penalty.minimum(fit.coefficients, fit.score, self.information(fit.mean)) - fit.coefficients

    def maximum_likelihood(self, columns: Array, start: Solution, separated: bool = False) -> Solution:
        """Of the given columns. Where that is infinite, or known to be, the fit to the softened response."""
        free = Ridge.free(self.places(columns))
        if not separated:
            fit = self.fit(free, start)
            if not self._diverges(free, fit):
                return fit
        softened = self.softened(columns)
        fit = softened.fit(free, softened.at(start.coefficients))
        return replace(self.at(fit.coefficients), separated=True)

    def softened(self, columns: Array) -> "Newton":
        """The solver of a response that these columns cannot separate."""
        leverage = self.response.weights * Information(self.matrix, self.response.weights).variances(columns)
        return Newton(self.matrix, replace(self.response.softened(leverage), offset=self.offset))

    def separates(self, columns: Array, coefficients: Array) -> bool:
        """Whether the likelihood of these columns has no finite maximum, sought from nearby coefficients."""
        free = Ridge.free(self.places(columns))
        return bool(self.loss.ends) and self._diverges(free, self.fit(free, self.at(free.restrict(coefficients))))

    def _diverges(self, penalty: Ridge, fit: Solution) -> bool:
        """Under separation the deviance settles, while each step still moves some logit or log rate by about 1."""
        if not self.loss.ends:
            return False
        step = self.by_column(self._step(penalty, fit))
        return bool(np.max(self.matrix.extents @ np.abs(step)) > 0.5 and np.abs(self.matrix.times(step)).max() > 0.5)
