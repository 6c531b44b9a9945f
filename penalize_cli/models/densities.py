"""Densities that are held as numbers on a grid or in bins."""

from dataclasses import replace
from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.data.support import Support
from penalize_cli.models.function import Function
from penalize_cli.terms.binning import interpolate


class Density(Function):
    def log_density(self, x: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self(x))


def is_rising(values: Array) -> bool:
    return values.ndim == 1 and len(values) > 1 and bool(np.all(values[1:] > values[:-1]))


def are_shares(weights: Array) -> bool:
    return weights.ndim == 1 and bool(abs(weights.sum() - 1) < 1e-6 and weights.min() >= 0)


def are_covariances(matrices: Array) -> bool:
    """Whether a matrix, or each of a stack, is positive definite."""
    try:
        return bool(np.isfinite(np.linalg.inv(np.linalg.cholesky(matrices))).all())
    except np.linalg.LinAlgError:
        return False


@datatype
class Histogram(Density):
    """A bin holds its left edge, and the last one its right edge too."""

    edges: Array
    heights: Array

    def __call__(self, x: Array) -> Array:
        inside = (self.edges[0] <= x[:, 0]) & (x[:, 0] <= self.edges[-1])
        return self.heights[np.searchsorted(self.edges[1:-1], x[:, 0], side="right")] * inside

    def is_sound(self, width: int) -> bool:
        aligned = width == 1 and is_rising(self.edges) and self.heights.shape == (len(self.edges) - 1,)
        return aligned and self.heights.min() >= 0


@datatype
class GridDensity(Density):
    """Linear between the points of a grid, which need not be even, and zero beyond it."""

    axes: tuple[Array, ...]
    values: Array
    support: Support

    def __call__(self, x: Array) -> Array:
        lines = zip(self.support.wrap(x.T), self.axes, strict=True)
        positions = np.array([np.interp(line, axis, np.arange(len(axis)), -1, -1) for line, axis in lines])
        return interpolate(self.values, positions) * (positions >= 0).all(axis=0)

    def is_sound(self, width: int) -> bool:
        return (
            width == len(self.axes) == len(self.support.lower) <= 2
            and all(map(is_rising, self.axes))
            and self.values.shape == tuple(map(len, self.axes))
            and self.values.min() >= 0
        )

    def margin(self, *kept: int) -> Array:
        """The values with all other variables integrated out."""
        values = self.values
        for j in sorted(set(range(values.ndim)) - set(kept), reverse=True):
            values = np.trapezoid(values, self.axes[j], axis=j)
        return values

    def normalised(self) -> Self:
        return replace(self, values=self.values / self.margin())
