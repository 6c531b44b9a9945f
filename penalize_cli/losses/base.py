"""What a fit minimises: the one interface through which the rest of the package sees a response."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np

from penalize_cli.data.arrays import Array


@dataclass(frozen=True)
class Loss(ABC):
    """A loss for each row, at unit weight, as a function of a predictor η on the scale of the link.

    η has an entry for each row or, where `width` is more than 1, a row of that many. The fitted value, `mean(η)`,
    has the same shape. The fields are the loss's parameters, which a saved model keeps.
    """

    name: ClassVar[str]
    support: ClassVar[tuple[float, float]] = (-np.inf, np.inf)  # of a fitted value
    ends: ClassVar[tuple[float, ...]] = ()  # values that y may take, and a fit only at an infinite η
    dispersion_range: ClassVar[tuple[float, float]] = (0, np.inf)
    unit: ClassVar[str] = ""  # the column of `Data` that holds each row's units, if a row can have several
    scale: ClassVar[str] = ""  # what η is, in words, unless it is in the units of y
    ratio: ClassVar[str] = ""  # what the exponential of a coefficient is, if anything
    is_quadratic: ClassVar[bool] = False  # least squares: one Newton step is exact, and y − η is the noise
    pools: ClassVar[bool] = False  # rows that share an η may be replaced by their mean, a single number

    @property
    def width(self) -> int:
        return 1

    @property
    def parameters(self) -> dict[str, Any]:
        return asdict(self)

    def link(self, mean: Array) -> Array:
        return mean

    def mean(self, predictor: Array) -> Array:
        """The inverse of the link."""
        return predictor

    @abstractmethod
    def deviance(self, y: Array, mean: Array) -> Array:
        """Twice the loss, from fitted values."""

    def value(self, y: Array, predictor: Array) -> Array:
        """Half the deviance. For a likelihood, that is its negative logarithm but for terms free of η."""
        return self.deviance(y, self.mean(predictor)) / 2

    @abstractmethod
    def gradient(self, y: Array, predictor: Array) -> Array:
        """Of the value, in η."""

    @abstractmethod
    def curvature(self, y: Array, predictor: Array) -> Array:
        """The second derivative in each entry of η. For a likelihood it is the expected one, Fisher's information."""

    def error(self, y: Array, mean: Array) -> Array:
        """The figure that users know: the squared error, the log loss, the pinball loss, or else the deviance."""
        return self.deviance(y, mean)

    def pearson(self, y: Array, predictor: Array) -> Array:
        """Terms whose mean at the true η is the dispersion φ: what a degree of freedom gains in deviance by chance."""
        return self.gradient(y, predictor) ** 2 / self.curvature(y, predictor)

    def constant(self, y: Array, weights: Array | None = None) -> Array:
        """The one fitted value that has the least loss."""
        return np.asarray(np.average(y, weights=weights))

    def allows(self, y: Array) -> Array:
        low, high = self.support
        return ((low < y) & (y < high)) | np.isin(y, self.ends)

    def columns(self, mean: Array) -> dict[str, Array]:
        """What is predicted, from fitted values."""
        return {"fitted": mean}


@dataclass(frozen=True)
class ExponentialFamily(Loss):
    """A response is a mean per unit of weight: a share of the trials, or a rate over the exposure.

    The loss follows from the convex conjugate of the cumulant function. Its derivative is the natural parameter θ,
    which is η itself under the canonical link; a family with another link overrides `natural` and `natural_slope`.
    """

    pools = True

    @abstractmethod
    def variance(self, mean: Array) -> Array:
        """Of a response of unit weight and dispersion."""

    @abstractmethod
    def conjugate(self, mean: Array) -> Array:
        """The greatest log-likelihood of a response of unit weight, but for terms free of the parameter."""

    def natural(self, mean: Array) -> Array:
        return self.link(mean)

    def natural_slope(self, mean: Array) -> Array | float:
        """dθ/dη."""
        return 1.0

    def log_likelihood(self, y: Array, mean: Array) -> Array:
        """But for terms free of the mean."""
        return self.conjugate(mean) + self.natural(mean) * (y - mean)

    def deviance(self, y: Array, mean: Array) -> Array:
        return 2 * (self.conjugate(y) - self.log_likelihood(y, mean))

    def gradient(self, y: Array, predictor: Array) -> Array:
        mean = self.mean(predictor)
        return (mean - y) * self.natural_slope(mean)

    def curvature(self, y: Array, predictor: Array) -> Array:
        mean = self.mean(predictor)
        return self.variance(mean) * self.natural_slope(mean) ** 2

    def quantiles(self, tails: Array, mean: Array, dispersion: Array) -> Array:
        """Of a new response of unit weight: a row for each probability in `tails`, a column for each mean."""
        from scipy.special import ndtri

        return mean + ndtri(tails)[:, None] * np.sqrt(dispersion * self.variance(mean))

    def segment_cost(self, total: Array, weight: Array) -> Array:
        """The deviance of rows about their own mean, less 2 Σ w conjugate(y), from Σ w y and Σ w."""
        return -2 * weight * self.conjugate(total / weight)

    @property
    def is_bounded(self) -> bool:
        return not self.is_quadratic


@dataclass(frozen=True)
class LogLinear(ExponentialFamily):
    """A response that is never negative, under the log link."""

    support = (0, np.inf)
    scale = "log"
    ratio = "ratio"

    def link(self, mean: Array) -> Array:
        return np.log(mean)

    def mean(self, predictor: Array) -> Array:
        return np.exp(np.clip(predictor, -230, 230))  # within the 10¹⁰⁰ that any column may reach


def x_log_x(x: Array) -> Array:
    return x * np.log(np.where(x > 0, x, 1))
