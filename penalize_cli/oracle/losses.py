"""The losses under which fits are scored.

Each is linear in y, but for a term that no fit changes. The risk of a value f on some rows therefore depends only on
their mass p and their moment m = E[y; those rows], and any combination of risks has the same form.
"""

from abc import ABC, abstractmethod

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.losses import BINOMIAL, GAUSSIAN, Loss
from penalize_cli.losses.poisson import Poisson

LARGEST_LOG_ODDS = 4.0  # of a bounded function: chances from 1.8% to 98.2%


class Scoring:
    """By half the deviance of a likelihood, so that the excess risk is a Kullback-Leibler divergence."""

    labels = (-1.0, 1.0)  # how two classes are written

    def __init__(self, name: str, law: Loss) -> None:
        self.name = name
        self.law = law  # by which the candidates of a family are fitted
        self.likelihood = law.name

    def excess(self, truth: Array, fits: Array) -> Array:
        """At each point where y has the mean `truth`: the risk of a family's fit, less the least of any value."""
        return self.law.value(truth, fits)


class Squared(Scoring):
    def excess(self, truth: Array, fits: Array) -> Array:
        return (fits - truth) ** 2

    def risk(self, p: Array, m: Array, f: Array) -> Array:
        return p * f * f - 2 * m * f

    def link(self, mean: Array) -> Array:
        """The value that has the least risk."""
        return mean

    mean = link


class MarginLoss(Scoring, ABC):
    """For two classes. The best f is `scale` times the log-odds."""

    scale: float

    @abstractmethod
    def risk(self, p: Array, m: Array, f: Array) -> Array: ...

    @abstractmethod
    def derivatives(self, p: Array, m: Array, f: Array) -> tuple[Array, Array]:
        """The first and the second, of the risk in f."""

    def axis(self, p: Array, m: Array) -> Array:
        """The f about which the second derivative is even, and monotone on each side. If it is monotone, any f."""
        return np.zeros_like(m)

    def link(self, mean: Array) -> Array:
        return self.scale * BINOMIAL.link(np.interp(mean, self.labels, (0, 1)).clip(1e-12, 1 - 1e-12))

    def mean(self, f: Array) -> Array:
        return np.interp(BINOMIAL.mean(f / self.scale), (0, 1), self.labels)


class Exponential(MarginLoss):
    """AdaBoost's exp(−y f), for labels ±1."""

    scale = 0.5

    def excess(self, truth: Array, fits: Array) -> Array:
        """A least-squares fit of the labels stands for the bounded margin that such a mean makes best."""
        most = np.tanh(self.scale * LARGEST_LOG_ODDS)
        return self.risk(np.ones(1), truth, np.arctanh(fits.clip(-most, most))) - np.sqrt(1 - truth**2)

    def risk(self, p: Array, m: Array, f: Array) -> Array:
        return p * np.cosh(f) - m * np.sinh(f)

    def derivatives(self, p: Array, m: Array, f: Array) -> tuple[Array, Array]:
        return -self.risk(m, p, f), self.risk(p, m, f)

    def axis(self, p: Array, m: Array) -> Array:
        return np.arctanh(np.divide(m, p, out=np.zeros_like(m), where=np.abs(m) < np.abs(p)))


class Logistic(MarginLoss):
    """log(1 + exp f) − y f, for labels 0 and 1."""

    labels = (0.0, 1.0)
    scale = 1.0

    def risk(self, p: Array, m: Array, f: Array) -> Array:
        return p * np.logaddexp(0, f) - m * f

    def derivatives(self, p: Array, m: Array, f: Array) -> tuple[Array, Array]:
        chance = BINOMIAL.mean(f)
        return p * chance - m, p * BINOMIAL.variance(chance)


SQUARED = Squared("squared", GAUSSIAN)
EXPONENTIAL = Exponential("exponential", GAUSSIAN)
LOGISTIC = Logistic("logistic", BINOMIAL)
POISSON = Scoring("poisson", Poisson())
LOSSES = {loss.name: loss for loss in (SQUARED, EXPONENTIAL, LOGISTIC, POISSON)}
