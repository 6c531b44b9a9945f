"""What a fit minimises: the one interface through which the rest of the package sees a response."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype


@datatype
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
    scale: ClassVar[str] = ""  # what η is, in words, if there is a link
    ratio: ClassVar[str] = ""  # what the exponential of a coefficient is, if anything
    dispersion_name: ClassVar[str] = "dispersion"  # in a record
    is_quadratic: ClassVar[bool] = False  # least squares: one Newton step is exact, and y − η is the noise
    is_smoothed: ClassVar[bool] = False  # it rounds off a corner, by an amount that should suit the residuals

    @property
    def width(self) -> int:
        return 1

    @property
    def rank(self) -> int:
        """How many entries of η a fit can tell apart."""
        return self.width

    @property
    def has_link(self) -> bool:
        """Without one, η is in the units of y, and the noise adds to it."""
        return bool(self.scale)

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
        """Twice the loss. For a likelihood, the loss is its negative logarithm but for terms free of the fit."""

    @abstractmethod
    def score(self, y: Array, mean: Array) -> Array:
        """Minus the loss's gradient in η."""

    @abstractmethod
    def information(self, y: Array, mean: Array) -> Array:
        """Its second derivative in each entry of η. For a likelihood it is the expected one, Fisher's."""

    @abstractmethod
    def squared_residuals(self, y: Array, mean: Array) -> Array:
        """Pearson's. Their mean is the dispersion φ: what a degree of freedom gains in deviance by chance."""

    def value(self, y: Array, predictor: Array) -> Array:
        return self.deviance(y, self.mean(predictor)) / 2

    def gradient(self, y: Array, predictor: Array) -> Array:
        return -self.score(y, self.mean(predictor))

    def hessians(self, y: Array, mean: Array) -> Array:
        """Each row's whole matrix of second derivatives."""
        return self.information(y, mean)[:, None, None]

    def deviance_of(self, y: Array) -> Callable[[Array], Array]:
        """`deviance`, for many fits to one response."""
        return partial(self.deviance, y)

    def error(self, y: Array, mean: Array) -> Array:
        """The figure that users know: the squared error, the log loss, the pinball loss, or else the deviance."""
        return self.deviance(y, mean)

    def figures(self, error: float) -> dict[str, float]:
        """What else users know a mean `error` by."""
        return {}

    def noise_figures(self, sd: Array) -> dict[str, float | None]:
        """What sums up the noise, from the root of some rows' dispersion. That is a size only for additive noise."""
        return {"sd": None, "sd_ratio": None}

    def residuals(self, y: Array, mean: Array) -> Array:
        """Signed roots of the deviance, whose variance is about even."""
        return np.sign(y - mean) * np.sqrt(np.maximum(self.deviance(y, mean), 0))

    def criteria(self, deviance: Array, freedom: Array, n: int, dispersion: float | None) -> dict[str, Array]:
        """The classical rules: AIC and BIC, of the quasi-likelihood where there is a dispersion."""
        return likelihood_rules(deviance / (2 * n * (dispersion or 1)), freedom, n)

    def origin(self, y: Array, weights: Array | None = None) -> float:
        """What to take from y before it is summed, and give back to the predictor, so that no digits are lost."""
        return 0.0

    def constant(self, y: Array, weights: Array | None = None) -> Array:
        """The one fitted value that has the least loss."""
        return np.asarray(np.average(y, weights=weights))

    def as_fitted(self, y: Array) -> Array:
        """The fitted values of a perfect fit."""
        return y

    def event(self, y: Array, units: Array) -> float:
        """The least step of y × units from an end, up to 1. Under a hundredth of the mean, it is as good as none."""
        if not self.ends:
            return 1.0
        distances = np.min([np.abs(y - end) for end in self.ends], axis=0) * units
        least = distances.min(initial=1, where=distances > 0)
        return float(min(max(least, distances.mean() / 100), 1))

    def half_event(self, mean: Array) -> tuple[float, Array]:
        """A weight and a response which together hold half an event, for rows with this overall mean."""
        return 0.5 / min(abs(float(mean) - end) for end in self.ends), mean

    def uncertainty(self, mean: Array) -> Array | None:
        """The variance of the count of events in a row, if a fit can take that for certain."""
        return None

    def smoothed_for(self, y: Array, mean: Array, freedom: float) -> Self:
        """The loss that suits the residuals of this fit."""
        return self

    def allows(self, y: Array) -> Array:
        low, high = self.support
        return ((low < y) & (y < high)) | np.isin(y, self.ends)

    def columns(self, mean: Array) -> dict[str, Array]:
        """What is predicted, from fitted values."""
        return {"fitted": mean}


@datatype
class ExponentialFamily(Loss):
    """A response is a mean per unit of weight: a share of the trials, or a rate over the exposure.

    The loss follows from the convex conjugate of the cumulant function. Its derivative is the natural parameter θ,
    which is η itself under the canonical link; a family with another link overrides `natural` and `natural_slope`.
    """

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
        return self.deviance_of(y)(mean)

    def deviance_of(self, y: Array) -> Callable[[Array], Array]:
        best = self.conjugate(y)
        return lambda mean: 2 * (best - self.log_likelihood(y, mean))

    def score(self, y: Array, mean: Array) -> Array:
        return (y - mean) * self.natural_slope(mean)

    def information(self, y: Array, mean: Array) -> Array:
        return self.variance(mean) * self.natural_slope(mean) ** 2

    def squared_residuals(self, y: Array, mean: Array) -> Array:
        return (y - mean) ** 2 / self.variance(mean)

    def quantiles(self, tails: Array, mean: Array, dispersion: Array, units: Array | float = 1) -> Array:
        """Of a new response, the mean of so many `units`: a row for each of the `tails`, a column for each mean."""
        from scipy.special import ndtri

        return mean + ndtri(tails)[:, None] * np.sqrt(dispersion * self.variance(mean))

    def deviance_about(self, mean: Array, scatter: Array, conjugates: Array) -> Array:
        """The mean deviance of rows about their own mean, from their variance and their mean `conjugate`."""
        return np.maximum(2 * (conjugates - self.conjugate(mean)), 0)

    def segment_cost(self, total: Array, weight: Array) -> Array:
        """The deviance of rows about their own mean, less 2 Σ w conjugate(y), from Σ w y and Σ w."""
        return -2 * weight * self.conjugate(total / weight)


@datatype
class LogLinear(ExponentialFamily):
    """A response that is never negative, under the log link."""

    support = (0, np.inf)
    scale = "log"
    ratio = "ratio"

    def link(self, mean: Array) -> Array:
        return np.log(mean)

    def mean(self, predictor: Array) -> Array:
        return np.exp(np.clip(predictor, -230, 230))  # within the 10¹⁰⁰ that any column may reach

    def uncertainty(self, mean: Array) -> Array | None:
        return mean if self.ends else None


def likelihood_rules(mean_nll: Array, dimension: Array, n: int) -> dict[str, Array]:
    return {"aic": mean_nll + dimension / n, "bic": mean_nll + dimension * np.log(n) / (2 * n)}


def gcv(mse: Array, freedom: Array, n: int) -> Array:
    slack = 1 - freedom / n
    return np.where(slack > 1e-6, mse / np.maximum(slack, 1e-6) ** 2, np.inf)


def x_log_x(x: Array) -> Array:
    return x * np.log(np.where(x > 0, x, 1))
