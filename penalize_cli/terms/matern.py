"""Matérn's kernel of smoothness 3/2, on coordinates that are already divided by their length scales."""

import numpy as np

from penalize_cli.data.arrays import Array


def distances(a: Array, b: Array) -> Array:
    squares = np.sum(a * a, axis=1)[:, None] + np.sum(b * b, axis=1) - 2 * a @ b.T
    return np.sqrt(np.maximum(squares, 0))


def matern(a: Array, b: Array) -> Array:
    distance = distances(a, b)
    return (1 + distance) * np.exp(-distance)
