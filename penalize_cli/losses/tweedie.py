"""Amounts that are often zero, such as insurance claims: a Poisson number of Gamma terms, under the log link."""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.losses.base import LogLinear


@datatype
class Tweedie(LogLinear):
    name = "tweedie"
    ends = (0,)
    unit = "exposure"

    power: float = 1.5  # of the mean in the variance, between Poisson's 1 and Gamma's 2

    def __post_init__(self) -> None:
        if not 1 < self.power < 2:
            raise ValueError("the power lies between 1 and 2")

    def variance(self, mean: Array) -> Array:
        return mean**self.power

    def conjugate(self, mean: Array) -> Array:
        return mean ** (2 - self.power) / ((1 - self.power) * (2 - self.power))

    def natural(self, mean: Array) -> Array:
        return mean ** (1 - self.power) / (1 - self.power)

    def natural_slope(self, mean: Array) -> Array:
        return mean ** (1 - self.power)

    def event(self, y: Array, units: Array) -> float:
        """A typical amount that is not zero."""
        return float(np.median((y * units)[y > 0])) if y.any() else 1.0

    def quantiles(self, tails: Array, mean: Array, dispersion: Array, units: Array | float = 1) -> Array:
        """The chance of zero is exact. The rest is taken for the Gamma law with its mean and variance."""
        from scipy.special import gammaincinv

        positive = -np.expm1(-(mean ** (2 - self.power)) / (dispersion * (2 - self.power)))
        spread = np.maximum(positive * (1 + dispersion * mean ** (self.power - 2)) - 1, 1e-12)  # variance over mean²
        levels = np.maximum(1 - (1 - tails[:, None]) / positive, 0)
        return mean / positive * spread * gammaincinv(1 / spread, levels)
