"""The mean of a Gaussian process."""

from collections.abc import Iterator

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.data.datatype import datatype
from penalize_cli.models.curves import Pieces
from penalize_cli.models.function import Function
from penalize_cli.terms.coding import DERIVED, Coding


def distances(a: Array, b: Array, cells: int) -> Iterator[Array]:
    """From some rows of a at a time to every row of b, as the roots of ‖a‖² − 2 a·b + ‖b‖²."""
    left = np.column_stack([a, np.sum(a * a, axis=1), np.ones(len(a))])
    right = np.vstack([-2 * b.T, np.ones(len(b)), np.sum(b * b, axis=1)])
    for rows in blocks(len(a), len(b), cells):
        squares = left[rows] @ right
        yield np.sqrt(np.abs(squares, out=squares), out=squares)


def matern(a: Array, b: Array, times: Array | None = None) -> Array:
    """Matérn's kernel of smoothness 3/2, or its product with `times`. In place, in blocks that stay in the cache."""
    values = np.empty((len(a), *((len(b),) if times is None else times.shape[1:])))
    done = 0
    for kernel in distances(a, b, max(1 << 16, 4 * b.size)):
        decay = np.negative(kernel)
        kernel += 1
        kernel *= np.exp(decay, out=decay)
        values[done : done + len(kernel)] = kernel if times is None else kernel @ times
        done += len(kernel)
    return values


@datatype
class MaternSum(Function):
    """`intercept + Σ values × (1 + d) exp(−d)`, with d the distance from a point to the row, warped and coded."""

    warps: tuple[Pieces, ...]
    coding: Coding
    points: Array
    values: Array
    intercept: float

    def __call__(self, x: Array) -> Array:
        coded = (self._coded(x[rows]) for rows in blocks(max(len(x), 1), len(self.coding)))
        return np.concatenate([matern(rows, self.points, self.values) for rows in coded]) + self.intercept

    def _coded(self, x: Array) -> Array:
        """A date's calendar is read from the date itself."""
        warped = x.astype(float)
        for warp in self.warps:
            warped[:, warp.variable] = warp(x)
        coded = self.coding(warped)
        derived = np.flatnonzero(self.coding.levels <= DERIVED)
        coded[:, derived] = self.coding.only(derived)(x)
        return coded
