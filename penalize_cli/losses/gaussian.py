"""Least squares."""

from dataclasses import dataclass

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.losses.base import ExponentialFamily


@dataclass(frozen=True)
class Gaussian(ExponentialFamily):
    name = "gaussian"
    is_quadratic = True

    def variance(self, mean: Array) -> Array:
        return np.ones_like(mean)

    def conjugate(self, mean: Array) -> Array:
        return mean**2 / 2

    def deviance(self, y: Array, mean: Array) -> Array:
        return (y - mean) ** 2

    def segment_cost(self, total: Array, weight: Array) -> Array:
        return -(total * total / weight)  # the inner loop of every segmentation
