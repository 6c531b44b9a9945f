"""Events over an exposure, under the log link."""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.losses.base import LogLinear, x_log_x


@datatype
class Poisson(LogLinear):
    name = "poisson"
    ends = (0,)
    dispersion_range = (1, np.inf)
    unit = "exposure"
    ratio = "rate ratio"

    def variance(self, mean: Array) -> Array:
        return mean

    def quantiles(self, tails: Array, mean: Array, dispersion: Array, units: Array | float = 1) -> Array:
        """Of the negative binomial with this mean and dispersion, which tends to the Poisson as that falls to 1."""
        from scipy.stats import nbinom

        excess = np.maximum(dispersion * units - 1, 1e-4)
        return nbinom.ppf(tails[:, None], mean * units / excess, 1 / (1 + excess)) / units

    def conjugate(self, mean: Array) -> Array:
        return x_log_x(mean) - mean
