"""The effects of a factor that has too many levels for a model matrix. They enter the other terms' fit as an offset."""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.losses.response import Response
from penalize_cli.solvers.variances import UPDATES, log_update
from penalize_cli.terms.factor import Factor


class Levels:
    """Given the other terms, the levels are independent, so Newton's step and the REML take a few sums by level."""

    def __init__(self, factor: Factor, codes: Array, response: Response) -> None:
        self.factor = factor
        self.codes = codes.astype(np.intp)
        self.response = response
        self.share = response.loss.rank / response.loss.width  # of a level's effects that are free: classes' sum to 0
        means = np.broadcast_to(response.mean, (len(codes), *np.shape(response.mean)))
        self.information = self._by_level(response.information(means)) / self.share
        self.effects = np.zeros_like(self.information)
        self.strength = 10 * self.information.sum() / len(codes)  # as if it held a tenth of the noise's variance

    def _by_level(self, values: Array) -> Array:
        sums = np.zeros((len(self.factor), *values.shape[1:]))
        np.add.at(sums, self.codes, values)
        return sums

    @property
    def offset(self) -> Array:
        return self.effects[self.codes]

    @property
    def shrinkage(self) -> Array:
        """The eigenvalues of its hat matrix, as if it were alone."""
        return self.share * self.information / (self.information + self.strength)

    def gain(self, dispersion: float) -> float:
        """What it adds to twice the log of the restricted likelihood. Without it, the dispersion would be larger."""
        wald = np.sum(self.effects**2 * (self.information + self.strength)) / dispersion
        if self.response.has_dispersion:
            wald = self.response.n * np.log1p(wald / self.response.n)
        return float(wald - self.share * np.sum(np.log1p(self.information / self.strength)))

    def refit(self, predictor: Array, dispersion: float) -> Array:
        """Move the strength and the effects, and return the predictor with them. A step is halved until it descends."""
        response = self.response
        mean = self.response.loss.mean(predictor)
        self.information = self._by_level(response.information(mean)) / self.share
        sums = self.information * self.effects + self._by_level(response.scores(mean))
        for _ in range(UPDATES):
            squares = np.sum((sums / (self.information + self.strength)) ** 2)
            following = self.strength * np.exp(log_update(dispersion, self.shrinkage.sum(), self.strength * squares))
            self.strength = np.clip(following, *self.information.max() * np.array([1e-9, 1e9]))
        step = sums / (self.information + self.strength) - self.effects

        def cost(move: Array) -> float:
            deviance = response.deviance(response.loss.mean(predictor + move[self.codes]))
            return deviance + self.strength * np.sum((self.effects + move) ** 2)

        before = cost(0 * step)
        while cost(step) > before * (1 + 1e-9):
            step /= 2
        self.effects = self.effects + step
        return predictor + step[self.codes]
