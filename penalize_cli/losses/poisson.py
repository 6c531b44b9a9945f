"""Events over an exposure, under the log link."""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.losses.base import Likelihood, x_log_x

LARGEST_LOG = 230  # a rate stays within the 10¹⁰⁰ that any column may reach


class Poisson(Likelihood):
    name, support, unit = "poisson", (0, np.inf), "exposure"

    def link(self, mean: Array) -> Array:
        return np.log(mean)

    def mean(self, predictor: Array) -> Array:
        return np.exp(np.clip(predictor, -LARGEST_LOG, LARGEST_LOG))

    def variance(self, mean: Array) -> Array:
        return mean

    def quantiles(self, tails: Array, mean: Array, dispersion: Array) -> Array:
        """Of the negative binomial with this mean and dispersion, which tends to the Poisson as that falls to 1."""
        from scipy.stats import nbinom

        excess = np.maximum(dispersion - 1, 1e-4)
        return nbinom.ppf(tails[:, None], mean / excess, 1 / (1 + excess))

    def conjugate(self, mean: Array) -> Array:
        return x_log_x(mean) - mean
