"""Matérn's kernel of smoothness 3/2, on coordinates that are already divided by their length scales."""

import numpy as np

from penalize_cli.data.arrays import Array, blocks


def distances(a: Array, b: Array) -> Array:
    left = np.column_stack([a, np.sum(a * a, axis=1), np.ones(len(a))])
    squares = left @ np.column_stack([-2 * b, np.ones(len(b)), np.sum(b * b, axis=1)]).T
    return np.sqrt(np.abs(squares, out=squares), out=squares)


def matern(a: Array, b: Array) -> Array:
    """(1 + d) exp(−d), in place: the passes over memory cost more than the arithmetic."""
    values = distances(a, b)
    for rows in blocks(len(a), len(b), 1 << 15):
        decay = np.exp(-values[rows])
        values[rows] += 1
        values[rows] *= decay
    return values
