"""Successes among trials, under the logit link."""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.losses.base import ExponentialFamily, x_log_x

LARGEST_LOGIT = 30  # the probability then still differs from 1 in floating point


@datatype
class Binomial(ExponentialFamily):
    name = "binomial"
    support = (0, 1)
    ends = (0, 1)
    dispersion_range = (1, np.inf)
    unit = "trials"
    scale = "log odds"
    ratio = "odds ratio"

    def link(self, mean: Array) -> Array:
        return np.log(mean) - np.log1p(-mean)

    def mean(self, predictor: Array) -> Array:
        return 1 / (1 + np.exp(-np.clip(predictor, -LARGEST_LOGIT, LARGEST_LOGIT)))

    def variance(self, mean: Array) -> Array:
        return mean * (1 - mean)

    def uncertainty(self, mean: Array) -> Array:
        return self.variance(mean)

    def quantiles(self, tails: Array, mean: Array, dispersion: Array, units: Array | float = 1) -> Array:
        """Of the Beta law with this mean and dispersion, to the nearest trial. One trial cannot be overdispersed."""
        from scipy.special import betaincinv

        trials = np.maximum(np.rint(units), 1)
        size = np.maximum(1 / dispersion - 1, 1e-3)
        shares = np.rint(betaincinv(size * mean, size * (1 - mean), tails[:, None]) * trials) / trials
        return np.where(trials > 1, shares, tails[:, None] > 1 - mean)

    def log_likelihood(self, y: Array, mean: Array) -> Array:
        return y * np.log(mean) + (1 - y) * np.log(1 - mean)

    def error(self, y: Array, mean: Array) -> Array:
        return -self.log_likelihood(y, mean)

    def conjugate(self, mean: Array) -> Array:
        return x_log_x(mean) + x_log_x(1 - mean)
