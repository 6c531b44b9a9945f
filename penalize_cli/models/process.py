"""The mean of a Gaussian process."""

from dataclasses import dataclass

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.models.curves import Pieces
from penalize_cli.models.function import Function
from penalize_cli.terms.coding import DERIVED, Coding
from penalize_cli.terms.matern import matern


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
        sums = np.empty((len(x), *self.values.shape[1:]))
        for many in blocks(len(x), len(self.coding)):
            coded = self._coded(x[many])
            for some in blocks(len(coded), len(self.points), 1 << 18):
                sums[many][some] = matern(coded[some], self.points) @ self.values
        return sums + self.intercept

    def _coded(self, x: Array) -> Array:
        """A date's calendar is read from the date itself."""
        warped = x.astype(float)
        for warp in self.warps:
            warped[:, warp.variable] = warp(x)
        coded = self.coding(warped)
        derived = np.flatnonzero(self.coding.levels <= DERIVED)
        coded[:, derived] = self.coding.only(derived)(x)
        return coded
