"""Positive amounts whose noise is in proportion to their mean, under the log link."""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.losses.base import LogLinear


@datatype
class Gamma(LogLinear):
    name = "gamma"

    def variance(self, mean: Array) -> Array:
        return mean**2

    def conjugate(self, mean: Array) -> Array:
        return -1 - np.log(mean)

    def natural(self, mean: Array) -> Array:
        return -1 / mean

    def natural_slope(self, mean: Array) -> Array:
        return 1 / mean

    def quantiles(self, tails: Array, mean: Array, dispersion: Array, units: Array | float = 1) -> Array:
        from scipy.special import gammaincinv

        return mean * dispersion * gammaincinv(1 / dispersion, tails[:, None])
