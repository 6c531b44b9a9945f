"""Least squares."""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.losses.base import Likelihood


class Gaussian(Likelihood):
    name, support = "gaussian", (-np.inf, np.inf)

    def link(self, mean: Array) -> Array:
        return mean

    def mean(self, predictor: Array) -> Array:
        return predictor

    def variance(self, mean: Array) -> Array:
        return np.ones_like(mean)

    def conjugate(self, mean: Array) -> Array:
        return mean**2 / 2

    def deviance(self, y: Array, mean: Array) -> Array:
        return (y - mean) ** 2

    def segment_cost(self, total: Array, weight: Array) -> Array:
        return -(total * total / weight)  # the inner loop of every segmentation
