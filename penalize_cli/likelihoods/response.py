"""A response under its likelihood, and what a fit to it is worth."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.likelihoods.base import Likelihood


@dataclass(frozen=True)
class Response:
    """Means per unit of weight. An entry may pool rows that share their predictors: no fit can tell them apart."""

    likelihood: Likelihood
    y: Array
    weights: Array
    counts: Array  # the rows in each entry
    scatter: Array | float = 0.0  # Σ w (y − its entry's mean)², for each entry
    within: float = 0.0  # the deviance of the rows about their entries' means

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
        return float(np.sum((self.scatter + self.weights * (self.y - mean) ** 2) / self.likelihood.variance(mean)))

    def informative(self, mean: Array) -> float:
        """How many rows a fit has left to learn from: those whose outcome it takes for certain do not count.

        A row counts in full when its information reaches 1/4, that of a fair coin.
        """
        if not self.likelihood.is_bounded:
            return self.n
        return float(np.minimum(self.counts, 4 * self.weights * self.likelihood.variance(mean)).sum())

    @property
    def prior_weight(self) -> float:
        """The weight at which the overall mean is half an event away from the nearer end of the support."""
        low, high = self.likelihood.support
        return 0.5 / min(self.mean - low, high - self.mean)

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
        pure = (means <= low + 1e-9 * abs(self.mean)) | (means >= high - 1e-9)
        return np.where(pure, (totals + self.prior_weight * self.mean) / (weights + self.prior_weight), means), pure

    def pooled(self, index: Array) -> "Response":
        """With the entries of equal index made one. Every index up to the largest must occur."""
        weights = np.bincount(index, self.weights)
        y = np.clip(np.bincount(index, self.weights * self.y) / weights, *self.likelihood.support)
        scatter = np.bincount(index, self.scatter + self.weights * (self.y - y[index]) ** 2)
        conjugate = self.likelihood.conjugate
        within = self.within + 2 * float(self.weights @ conjugate(self.y) - weights @ conjugate(y))
        return Response(self.likelihood, y, weights, np.bincount(index, self.counts), scatter, within)
