"""Penalized iteratively reweighted least squares, warm-started along a path.

Every fit minimises deviance/2 + penalty under a canonical link, so its information is XᵀWX, with W the weight times
the variance. That costs p times more than a gradient, so it is kept for as long as W has hardly moved: the optimum
is the same, and a whole path needs only a few of them. For least squares W never moves, and one step is exact.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.losses import GAUSSIAN
from penalize_cli.losses.response import Response
from penalize_cli.solvers.matrix import Information, Matrix, inverse_root, solve
from penalize_cli.solvers.penalties import Penalty, Ridge

DRIFT = 0.5  # the information is renewed once a row's log W has moved this far; a step then still gains a digit
CONVERGED = 1e-8  # of the deviance, as in R's glm
MANY_ROWS = 100_000  # or of the deviance of this many rows, so that it stays far below the 2 that a parameter costs
MOST_STEPS = 50
HALVINGS = 30


@dataclass(frozen=True)
class Fit:
    coefficients: Array
    mean: Array
    deviance: float
    score: Array  # Xᵀ w (y − mean), the gradient of −deviance/2
    separated: bool = False  # the likelihood has no finite maximum, and this is that of the softened response


class Irls:
    """Fits of one matrix to one response."""

    def __init__(self, matrix: Matrix, response: Response) -> None:
        self.matrix, self.response = matrix, response
        self._information: Information | None = None

    @classmethod
    def of_least_squares(cls, rows: Array, n: int) -> "Irls":
        """From a few rows of X and y, the last column, that have the same least squares as n rows have."""
        ones = np.ones(len(rows))
        return cls(Matrix.of(rows[:, :-1].T.copy()), Response(GAUSSIAN, rows[:, -1], ones, ones * n / len(rows)))

    def reduced(self) -> "Irls":
        """For least squares, the same fits from a square root of the Gram matrix, with no more passes over the rows."""
        response, count = self.response, self.matrix.columns
        if response.likelihood is not GAUSSIAN or self.matrix.rows <= count:
            return self
        sums = self.matrix.sums(response.weights * response.y)
        gram = self.matrix.gram(response.weights, np.arange(count))
        root = inverse_root(gram)
        # The least sum of squares is taken from the rows, since the Gram matrix would lose half of its digits.
        least = response.deviance(self.matrix.times(root @ (sums @ root)))
        rows = np.vstack([root.T @ np.column_stack([gram, sums]), np.eye(1, count + 1, count) * np.sqrt(least)])
        return Irls.of_least_squares(rows, response.n)

    def at(self, coefficients: Array) -> Fit:
        response, mean, score = self.response, np.empty(self.matrix.rows), np.zeros(len(coefficients))
        for rows, block in self.matrix:
            mean[rows] = response.likelihood.mean(coefficients @ block)
            score += block @ (response.weights[rows] * (response.y[rows] - mean[rows]))
        return Fit(coefficients, mean, response.deviance(mean), score)

    @cached_property
    def null(self) -> Fit:
        """The fit of the first column alone, where that is the intercept."""
        coefficients = np.zeros(self.matrix.columns)
        if self.response.likelihood.is_bounded:
            coefficients[0] = self.response.likelihood.link(np.array(self.response.mean))
            return self.at(coefficients)
        return self.fit(Ridge.free(np.arange(1)), self.at(coefficients))

    def nearest(self, mean: Array) -> Fit:
        """A start from the means of a fit to other columns, or from the overall mean where that does better."""
        response, fits = self.response, []
        for target in mean, np.full(len(mean), response.mean):
            information = self.information(target)
            sums = self.matrix.sums(information.weights * response.likelihood.link(target))
            fits.append(self.at(solve(information.among(np.arange(self.matrix.columns)), sums)))
            if fits[0].deviance <= response.deviance(np.full(len(mean), response.mean)):
                break
        return fits[-1]

    def information(self, mean: Array, drift: float = DRIFT) -> Information:
        weights = self.response.weights * self.response.likelihood.variance(mean)
        if self._information is None or np.abs(np.log(weights / self._information.weights)).max() > drift:
            self._information = Information(self.matrix, weights)
        return self._information

    def fit(self, penalty: Penalty, start: Fit) -> Fit:
        """Newton's method, with a step that is halved until it descends."""
        fit = start if penalty.allows(start.coefficients) else self.at(penalty.restrict(start.coefficients))
        for taken in range(MOST_STEPS):
            step = self._step(penalty, fit)
            paid = penalty(fit.coefficients)
            promised = fit.score @ step + paid - penalty(fit.coefficients + step)
            tolerance = CONVERGED * (1 + fit.deviance * min(1, MANY_ROWS / self.response.n))
            if taken and promised <= tolerance:
                break
            for _ in range(HALVINGS):
                trial = self.at(fit.coefficients + step)
                if trial.deviance / 2 + penalty(trial.coefficients) <= (fit.deviance / 2 + paid) * (1 + 1e-10):
                    break
                step /= 2
            else:
                break
            fit, gained = trial, fit.deviance / 2 + paid - trial.deviance / 2 - penalty(trial.coefficients)
            if not self.response.likelihood.is_bounded or gained <= tolerance / 10:
                break
        return fit

    def _step(self, penalty: Penalty, fit: Fit) -> Array:
        return penalty.minimum(fit.coefficients, fit.score, self.information(fit.mean)) - fit.coefficients

    def maximum_likelihood(self, columns: Array, start: Fit, separated: bool = False) -> Fit:
        """Of the given columns. Where that is infinite, or known to be, the fit to the softened response."""
        free = Ridge.free(columns)
        if not separated and not self._diverges(free, fit := self.fit(free, start)):
            return fit
        softened = self.softened(columns)
        fit = softened.fit(free, softened.at(start.coefficients))
        return replace(self.at(fit.coefficients), separated=True)

    def softened(self, columns: Array) -> "Irls":
        """The solver of a response that these columns cannot separate."""
        leverage = self.response.weights * Information(self.matrix, self.response.weights).variances(columns)
        return Irls(self.matrix, self.response.softened(leverage))

    def separates(self, columns: Array, coefficients: Array) -> bool:
        """Whether the likelihood of these columns has no finite maximum, sought from nearby coefficients."""
        free = Ridge.free(columns)
        if not self.response.likelihood.is_bounded:
            return False
        return self._diverges(free, self.fit(free, self.at(free.restrict(coefficients))))

    def _diverges(self, penalty: Penalty, fit: Fit) -> bool:
        """Under separation the deviance settles, while each step still moves some logit or log rate by about 1."""
        step = self._step(penalty, fit)
        return bool(np.abs(step) @ self.matrix.extents > 0.5 and np.abs(self.matrix.times(step)).max() > 0.5)
