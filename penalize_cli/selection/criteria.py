"""The criteria of the classical rules, which are shown beside the answer."""

import numpy as np

from penalize_cli.data.arrays import Array


def likelihood_rules(mean_nll: Array, dimension: Array, n: int) -> dict[str, Array]:
    return {"aic": mean_nll + dimension / n, "bic": mean_nll + dimension * np.log(n) / (2 * n)}


def least_squares_rules(mse: Array, dimension: Array, n: int, variance: float | None) -> dict[str, Array]:
    """AIC and BIC for Gaussian noise of unknown variance; Cp given an estimate of it."""
    rules = likelihood_rules(0.5 * np.log(np.maximum(mse, 1e-300)), dimension, n)
    return rules if variance is None else rules | {"cp": mse + 2 * variance * dimension / n}


def gcv(mse: Array, freedom: Array, n: int) -> Array:
    slack = 1 - freedom / n
    return np.where(slack > 1e-6, mse / np.maximum(slack, 1e-6) ** 2, np.inf)
