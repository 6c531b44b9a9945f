"""The losses under which fits are scored.

Each is linear in y, but for a term that no fit changes. The risk of a value f on some rows therefore depends only on
their mass p and their moment m = E[y; those rows], and any combination of risks has the same form.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.losses import BINOMIAL, GAUSSIAN, POISSON, Loss

LARGEST_LOG_ODDS = 4.0  # of a bounded function: chances from 1.8% to 98.2%

Formula = Callable[[Array, Array, Array], Array]  # in p, m and f


@datatype
class Scoring:
    name: str
    law: Loss  # by which the candidates of a family are fitted
    excess: Callable[[Array, Array], Array]  # where y has this mean, the risk of that fit less the least of any
    labels: tuple[float, float] = (-1.0, 1.0)  # how two classes are written


@datatype
class MarginLoss(Scoring):
    """For two classes."""

    _: KW_ONLY
    scale: float  # the best f is this times the log-odds
    risk: Formula
    slope: Formula  # its first derivative in f
    curvature: Formula  # and its second, which is even about f = `axis(p, m)`, and monotone on each side
    axis: Callable[[Array, Array], Array]

    def link(self, mean: Array) -> Array:
        return self.scale * BINOMIAL.link(np.interp(mean, self.labels, (0, 1)).clip(1e-12, 1 - 1e-12))

    def mean(self, f: Array) -> Array:
        return np.interp(BINOMIAL.mean(f / self.scale), (0, 1), self.labels)


def _exponential_excess(truth: Array, fits: Array) -> Array:
    """A least-squares fit of the labels stands for the bounded margin that such a mean makes best: its arctanh."""
    means = fits.clip(-np.tanh(LARGEST_LOG_ODDS / 2), np.tanh(LARGEST_LOG_ODDS / 2))
    return (1 - truth * means) / np.sqrt(1 - means**2) - np.sqrt(1 - truth**2)


SQUARED = Scoring("squared", GAUSSIAN, GAUSSIAN.deviance)
COUNTS = Scoring("poisson", POISSON, POISSON.value)
EXPONENTIAL = MarginLoss(  # AdaBoost's exp(−y f)
    "exponential",
    GAUSSIAN,
    _exponential_excess,
    scale=0.5,
    risk=lambda p, m, f: p * np.cosh(f) - m * np.sinh(f),
    slope=lambda p, m, f: p * np.sinh(f) - m * np.cosh(f),
    curvature=lambda p, m, f: p * np.cosh(f) - m * np.sinh(f),
    axis=lambda p, m: np.arctanh(np.divide(m, p, out=np.zeros_like(m), where=np.abs(m) < np.abs(p))),
)
LOGISTIC = MarginLoss(
    "logistic",
    BINOMIAL,
    BINOMIAL.value,
    labels=(0.0, 1.0),
    scale=1.0,
    risk=lambda p, m, f: p * np.logaddexp(0, f) - m * f,
    slope=lambda p, m, f: p * BINOMIAL.mean(f) - m,
    curvature=lambda p, m, f: p * BINOMIAL.variance(BINOMIAL.mean(f)),
    axis=lambda p, m: np.zeros_like(m),
)
LOSSES = {loss.name: loss for loss in (SQUARED, EXPONENTIAL, LOGISTIC, COUNTS)}
