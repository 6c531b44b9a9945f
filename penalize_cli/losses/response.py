"""A response under its likelihood, and what a fit to it is worth."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.losses import Likelihood

MANY, LARGEST_SHARE = 100, 0.2  # among so many terms of a χ², chance seldom gives one a fifth of the sum
FINEST = 0.01  # of the mean: a smaller event is as good as none, and half of it could be lost to rounding


@dataclass(frozen=True)
class Response:
    """Means per unit of weight. An entry may pool rows that share their predictors: no fit can tell them apart."""

    likelihood: Likelihood
    y: Array
    weights: Array
    counts: Array  # the rows in each entry
    scatter: Array | float = 0.0  # Σ w (y − its entry's mean)², for each entry
    within: float = 0.0  # the deviance of the rows about their entries' means
    event: float = 1.0  # what one event adds to Σ w y: less than 1 where y is a rate or a share of unnamed units

    @classmethod
    def of(cls, data: Data) -> "Response":
        """Of the rows. If all are at one end of the support, they are taken half an event away from it."""
        law, y, ones = data.loss, data.y[0].values, np.ones(data.n)
        units = data.trials or data.exposure
        weights = (ones if data.mass is None else data.mass) * (units.values if units else 1)
        event = 1.0
        if law.is_bounded:
            distances = np.minimum(y - law.support[0], law.support[1] - y) * (units.values if units else 1)
            least = distances.min(initial=1, where=distances > 0)
            event = float(min(max(least, FINEST * distances.mean()), 1))
        if law.is_bounded and y.min() == y.max() and y[0] in law.support:
            y = np.abs(y - 0.5 / (weights.sum() + 1))
        return cls(law, y, weights, data.counts.values if data.counts else ones, event=event)

    @property
    def loss(self) -> Likelihood:
        return self.likelihood

    @cached_property
    def n(self) -> int:
        return round(self.counts.sum())

    @cached_property
    def mean(self) -> float:
        return float(np.average(self.y, weights=self.weights))

    @cached_property
    def _saturated(self) -> Array:
        return self.likelihood.conjugate(self.y)

    def deviance(self, mean: Array) -> float:
        if not self.likelihood.is_bounded:  # a difference of squares would lose the digits of a close fit
            return self.within + float(self.weights @ self.likelihood.deviance(self.y, mean))
        return self.within + max(0, 2 * self.weights @ (self._saturated - self.likelihood.log_likelihood(self.y, mean)))

    def pearson(self, mean: Array) -> float:
        """Pearson's statistic. One event where a fit expects next to none would swamp it, so a few terms are capped."""
        terms = (self.scatter + self.weights * (self.y - mean) ** 2) / self.likelihood.variance(mean)
        if self.likelihood.is_bounded and len(terms) >= MANY and terms.max() > LARGEST_SHARE * terms.sum():
            terms = np.minimum(terms, LARGEST_SHARE * np.sort(terms)[:-3].sum() * self.counts)
        return float(terms.sum())

    def informative(self, mean: Array) -> float:
        """How many rows a fit has left to learn from: those whose outcome it takes for certain do not count.

        A row counts in full when its information reaches 1/4, that of a fair coin.
        """
        if not self.likelihood.is_bounded:
            return self.n
        return float(np.minimum(self.counts, 4 / self.event * self.weights * self.likelihood.variance(mean)).sum())

    @property
    def prior_weight(self) -> float:
        """The weight at which the overall mean is half an event away from the nearer end of the support."""
        low, high = self.likelihood.support
        return 0.5 * self.event / min(self.mean - low, high - self.mean)

    def softened(self, leverage: Array) -> "Response":
        """With half an event for each parameter, shared out by leverage: Jeffreys's prior, taken at the null model.

        No entry is then at an end of the support, so every maximum of the likelihood is finite.
        """
        prior = self.prior_weight * leverage
        y = (self.weights * self.y + prior * self.mean) / (self.weights + prior)
        return replace(self, y=y, weights=self.weights + prior)

    def cell_means(self, totals: Array, weights: Array) -> tuple[Array, Array]:
        """The means of cells from their Σ w y and Σ w, and which were at an end of the support and are softened."""
        means, (low, high) = totals / weights, self.likelihood.support
        pure = (means <= low + 1e-12 * abs(self.mean)) | (means >= high - 1e-12)
        return np.where(pure, (totals + self.prior_weight * self.mean) / (weights + self.prior_weight), means), pure

    @cached_property
    def _moments(self) -> Array:
        first = self.weights * self.y
        return np.array([self.counts, self.weights, first, first * self.y + self.scatter])

    @cached_property
    def best_log_likelihood(self) -> float:
        """That of a fit through every row: half the deviance of any fit is its distance below this."""
        return self.within / 2 + float(self.weights @ self._saturated)

    def pooled(self, starts: Array) -> "Response":
        """With each run of entries made one. The runs begin at `starts`."""
        counts, weights, first, second = np.add.reduceat(self._moments, starts, axis=1)
        y = np.clip(first / weights, *self.likelihood.support)
        within = 2 * (self.best_log_likelihood - float(weights @ self.likelihood.conjugate(y)))
        scatter = np.maximum(second - first * y, 0)
        return Response(self.likelihood, y, weights, counts, scatter, max(within, 0), self.event)
