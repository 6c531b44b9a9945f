"""Least squares."""

from collections.abc import Callable

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.losses.base import ExponentialFamily, likelihood_rules


@datatype
class Gaussian(ExponentialFamily):
    name = "gaussian"
    dispersion_name = "noise_variance"
    is_quadratic = True

    def variance(self, mean: Array) -> Array:
        return np.ones_like(mean)

    def conjugate(self, mean: Array) -> Array:
        return mean**2 / 2

    def deviance_of(self, y: Array) -> Callable[[Array], Array]:
        return lambda mean: (y - mean) ** 2  # a difference of squares would lose the digits of a close fit

    def deviance_about(self, mean: Array, scatter: Array, conjugates: Array) -> Array:
        return scatter

    def residuals(self, y: Array, mean: Array) -> Array:
        return y - mean

    def origin(self, y: Array, weights: Array | None = None) -> float:
        return float(np.average(y, weights=weights))

    def figures(self, error: float) -> dict[str, float]:
        return {"rmse": error**0.5}

    def noise_figures(self, sd: Array) -> dict[str, float | None]:
        return {"sd": np.hypot.reduce(sd) / np.sqrt(len(sd)), "sd_ratio": sd.max() / sd.min() if sd.any() else 1.0}

    def criteria(self, deviance: Array, freedom: Array, n: int, dispersion: float | None) -> dict[str, Array]:
        """AIC and BIC for noise of unknown variance; Cp given an estimate of it."""
        rules = likelihood_rules(0.5 * np.log(np.maximum(deviance / n, 1e-300)), freedom, n)
        return rules if dispersion is None else rules | {"cp": (deviance + 2 * dispersion * freedom) / n}

    def segment_cost(self, total: Array, weight: Array) -> Array:
        return -(total * total / weight)  # the inner loop of every segmentation
