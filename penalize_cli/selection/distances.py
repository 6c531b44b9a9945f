"""The losses of Goldenshluger-Lepski selection: distances between estimators, and their noise."""

from collections.abc import Callable

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.data.errors import InputError

Loss = Callable[[Array, Array], float]

# The final constant over λ̂, from simulations on Marron and Wand's densities.
FACTORS = {"l2": 1.6, "l1": 1.25, "sup": 1.35, "hellinger": 1.25, "pointwise": 2.5, "custom": 1.4}


def distances(loss: str | Loss, values: Array, weights: Array | float) -> Array:
    """Between the rows of `values`, which are functions at points with these weights of integration."""
    count = len(values)
    if not isinstance(loss, str):
        return _upper(count, lambda m: [_checked(loss(values[m], other)) for other in values[m + 1 :]])
    if loss == "pointwise":
        return np.abs(values.T[:, :, None] - values.T[:, None])
    weights = np.broadcast_to(weights, values.shape[1])
    total = np.zeros((count, count))
    for points in blocks(values.shape[1], count, 1 << 16):
        part = values[:, points].astype(float)
        weight = weights[points]
        if loss in ("l2", "hellinger"):
            part = np.sqrt(part.clip(0)) if loss == "hellinger" else part
            part -= part[count // 2].copy()  # so that no precision is lost to what they all share
            gram = (part * weight) @ part.T
            total += gram.diagonal() + gram.diagonal()[:, None] - 2 * gram
        elif loss == "l1":
            total += _upper(count, lambda m: np.abs(part[m + 1 :] - part[m]) @ weight)  # noqa: B023
        else:
            total = np.maximum(total, _upper(count, lambda m: np.abs(part[m + 1 :] - part[m]).max(axis=1)))  # noqa: B023
    return np.sqrt(total.clip(0) / 2) if loss == "hellinger" else total.clip(0)


def _upper(count: int, row: Callable[[int], Array | list[float]]) -> Array:
    matrix = np.zeros((count, count))
    for m in range(count - 1):
        matrix[m, m + 1 :] = row(m)
    return matrix


def _checked(distance: float) -> float:
    if not 0 <= distance < np.inf:
        raise InputError(f"the loss returned {distance}, where a finite number of zero or more is needed")
    return distance


def variance_term(loss: str, variance: Array, resolution: Array) -> Array:
    """V, from an estimator's integrated variance and the number of bandwidths that span the data.

    A squared loss grows as the variance and a norm as its root. The largest of many nearly independent
    errors, over places or over bandwidths, carries the root of the logarithm of their number as well.
    """
    if loss == "l2":
        return variance
    return np.sqrt(variance * (np.log(np.e * np.maximum(resolution, 1)) if loss in ("sup", "pointwise") else 1))


def simulated_variance(loss: Loss, values: Array, perturbed: list[Array], complexity: Array) -> Array:
    """V for a loss with no formula: a power of the complexity, fitted to the loss under resampled noise."""
    noise = np.mean([[_checked(loss(a, b)) for a, b in zip(values, copy, strict=True)] for copy in perturbed], axis=0)
    rough = (np.arange(len(noise)) >= len(noise) // 3) & (noise > 0)
    power, level = np.polyfit(np.log(complexity[rough]), np.log(noise[rough]), 1) if rough.sum() > 2 else (0, 0)
    if power < 0.05:  # a norm has 1/2, and its square 1
        raise InputError("the loss does not grow with an estimator's noise, so it cannot choose a bandwidth")
    return np.exp(level) * complexity**power
