"""Least squares."""

from collections.abc import Callable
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

    def deviance_of(self, y: Array) -> Callable[[Array], Array]:
        return lambda mean: (y - mean) ** 2  # a difference of squares would lose the digits of a close fit

    def segment_cost(self, total: Array, weight: Array) -> Array:
        return -(total * total / weight)  # the inner loop of every segmentation
