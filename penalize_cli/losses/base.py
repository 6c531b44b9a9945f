"""An exponential family under its canonical link."""

from abc import ABC, abstractmethod

import numpy as np

from penalize_cli.data.arrays import Array


class Likelihood(ABC):
    """A response is a mean per unit of weight: a share of the trials, or a rate over the exposure.

    Everything follows from φ, the convex conjugate of the cumulant function, whose derivative is the link.
    """

    name: str
    support: tuple[float, float]
    unit = ""  # the column of `Data` that holds each row's units, if a row can have several

    @property
    def is_bounded(self) -> bool:
        """Whether a mean can reach an end of the support, where the link is infinite."""
        return bool(np.isfinite(self.support).any())

    @abstractmethod
    def link(self, mean: Array) -> Array: ...

    @abstractmethod
    def mean(self, predictor: Array) -> Array:
        """The inverse of the link."""

    @abstractmethod
    def variance(self, mean: Array) -> Array:
        """Of a response of unit weight and dispersion."""

    @abstractmethod
    def conjugate(self, mean: Array) -> Array:
        """φ: the greatest log-likelihood of a response of unit weight, but for terms free of the parameter."""

    def quantiles(self, tails: Array, mean: Array, dispersion: Array) -> Array:
        """Of a new response of unit weight: a row for each probability in `tails`, a column for each mean."""
        from scipy.special import ndtri

        return mean + ndtri(tails)[:, None] * np.sqrt(dispersion * self.variance(mean))

    def log_likelihood(self, y: Array, mean: Array) -> Array:
        """Of each row, at unit weight, but for terms free of the mean."""
        return self.conjugate(mean) + self.link(mean) * (y - mean)

    def deviance(self, y: Array, mean: Array) -> Array:
        """Of each row, at unit weight."""
        return 2 * (self.conjugate(y) - self.log_likelihood(y, mean))

    def segment_cost(self, total: Array, weight: Array) -> Array:
        """The deviance of rows about their own mean, less 2 Σ w φ(y), from Σ w y and Σ w."""
        return -2 * weight * self.conjugate(total / weight)


def x_log_x(x: Array) -> Array:
    return x * np.log(np.where(x > 0, x, 1))
