"""Successes among trials, under the logit link."""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.losses.base import Likelihood, x_log_x

LARGEST_LOGIT = 30  # the probability then still differs from 1 in floating point


class Binomial(Likelihood):
    name, support, unit = "binomial", (0, 1), "trials"

    def link(self, mean: Array) -> Array:
        return np.log(mean) - np.log1p(-mean)

    def mean(self, predictor: Array) -> Array:
        return 1 / (1 + np.exp(-np.clip(predictor, -LARGEST_LOGIT, LARGEST_LOGIT)))

    def variance(self, mean: Array) -> Array:
        return mean * (1 - mean)

    def quantiles(self, tails: Array, mean: Array, dispersion: Array) -> Array:
        return 1.0 * (tails[:, None] > 1 - mean)  # one trial cannot be overdispersed

    def log_likelihood(self, y: Array, mean: Array) -> Array:
        return y * np.log(mean) + (1 - y) * np.log(1 - mean)

    def conjugate(self, mean: Array) -> Array:
        return x_log_x(mean) + x_log_x(1 - mean)
