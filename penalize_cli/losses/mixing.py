"""Fitted values whose predictor is Gaussian, as is one that holds an unknown group's effect."""

from collections.abc import Iterator

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.losses.base import Loss

NODES = 12


def means_about(loss: Loss, predictor: Array, variances: Array) -> Iterator[tuple[float, Array]]:
    """The weights and the fitted values of a quadrature: Gauss and Hermite's, or for several classes fixed draws."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(NODES)
    if loss.width > 1:
        draws = np.random.default_rng(0).standard_normal((NODES, loss.width))
        nodes = np.r_[draws, -draws] / np.sqrt(np.mean(draws**2, axis=0))
        weights = np.ones(len(nodes))
    sd = np.sqrt(variances)
    for node, weight in zip(nodes, weights / weights.sum(), strict=True):
        yield weight, loss.mean(predictor + node * sd)


def mixed_mean(loss: Loss, predictor: Array, variances: Array) -> Array:
    if not loss.has_link:
        return predictor
    return np.asarray(sum(weight * mean for weight, mean in means_about(loss, predictor, variances)))
