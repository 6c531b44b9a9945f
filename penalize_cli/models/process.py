"""The mean of a Gaussian process."""

from dataclasses import dataclass

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.models.curves import Pieces
from penalize_cli.models.function import Function
from penalize_cli.terms.coding import Coding
from penalize_cli.terms.matern import matern


def warped(warps: tuple[Pieces, ...], x: Array) -> Array:
    """With each warp's variable replaced by its value."""
    x = x.astype(float)
    for warp in warps:
        x[:, warp.variable] = warp(x)
    return x


@dataclass(frozen=True)
class MaternSum(Function):
    """`intercept + Σ values × (1 + d) exp(−d)`, with d the distance from a point to the row, warped and coded."""

    kind = "matern-sum"
    warps: tuple[Pieces, ...]
    coding: Coding
    points: Array
    values: Array
    intercept: float

    def __call__(self, x: Array) -> Array:
        sums = np.empty(len(x))
        for rows in blocks(len(x), max(self.points.shape)):
            sums[rows] = matern(self.coding(warped(self.warps, x[rows])), self.points) @ self.values
        return sums + self.intercept

    def is_sound(self, width: int) -> bool:
        agree = self.values.ndim == 1 and self.points.shape == (len(self.values), len(self.coding))
        return agree and self.coding.is_sound(width) and all(warp.is_sound(width) for warp in self.warps)


KINDS = (MaternSum,)
