"""Events over an exposure, under the log link."""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.likelihoods.base import Likelihood, x_log_x

LARGEST_LOG = 230  # a rate stays within the 10¹⁰⁰ that any column may reach


class Poisson(Likelihood):
    name, support = "poisson", (0, np.inf)

    def link(self, mean: Array) -> Array:
        return np.log(mean)

    def mean(self, predictor: Array) -> Array:
        return np.exp(np.clip(predictor, -LARGEST_LOG, LARGEST_LOG))

    def variance(self, mean: Array) -> Array:
        return mean

    def conjugate(self, mean: Array) -> Array:
        return x_log_x(mean) - mean
