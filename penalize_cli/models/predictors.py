"""Functions of many predictors, which each reads through its `Coding`."""

import numpy as np

from penalize_cli.data.arrays import Array, Indices, blocks
from penalize_cli.data.datatype import datatype
from penalize_cli.models.function import Function
from penalize_cli.terms.coding import Coding
from penalize_cli.terms.neighbourhoods import RIDGE_KERNELS, local_weights, nearest_means, ridge_kernel


@datatype
class Linear(Function):
    is_additive = True
    coding: Coding
    coefficients: Array
    intercept: float

    def __call__(self, x: Array) -> Array:
        return self.coding.apply(lambda z: z @ self.coefficients, x) + self.intercept


@datatype
class Quadratic(Function):
    """`constant + ‖z root‖²`: the variance of a linear fit."""

    coding: Coding
    root: Array
    constant: float

    def __call__(self, x: Array) -> Array:
        return self.coding.apply(lambda z: np.sum((z @ self.root) ** 2, axis=1), x) + self.constant


@datatype
class Capped(Function):
    """A function, held at `ceiling` wherever it would be higher."""

    function: Function
    ceiling: float

    def __call__(self, x: Array) -> Array:
        return np.minimum(self.function(x), self.ceiling)


@datatype
class Tree(Function):
    """A row goes left where its `feature` is at most `threshold`. Children follow their parents; a leaf has −1."""

    coding: Coding
    feature: Indices
    threshold: Array
    left: Indices
    right: Indices
    values: Array

    def __call__(self, x: Array) -> Array:
        return self.coding.apply(self._descend, x)

    def _descend(self, z: Array) -> Array:
        node = np.zeros(len(z), int)
        rows = np.arange(len(z))
        while len(rows := rows[self.left[node[rows]] >= 0]):
            at = node[rows]
            node[rows] = np.where(z[rows, self.feature[at]] <= self.threshold[at], self.left[at], self.right[at])
        return self.values[node]

    def is_sound(self, width: int) -> bool:
        shapes = {array.shape for array in (self.feature, self.threshold, self.left, self.right, self.values)}
        if shapes != {(self.values.size,)}:
            return False
        inner = np.flatnonzero(self.left >= 0)
        children = np.array([self.left[inner], self.right[inner]])
        features = self.feature[inner]
        descends = np.all((inner < children) & (children < len(self.values)))
        return bool(descends and np.all((features >= 0) & (features < len(self.coding))))


@datatype
class _AtPoints(Function):
    """A function of the distances to coded points."""

    coding: Coding
    points: Array
    values: Array

    def _agree(self, *positive: Array) -> bool:
        is_aligned = self.points.shape == (len(self.values), len(self.coding))
        return is_aligned and all(array.shape == self.values.shape and array.min() > 0 for array in positive)


@datatype
class Neighbours(_AtPoints):
    """The weighted mean over the nearest points that hold `k` rows."""

    weights: Array
    counts: Array
    k: int

    def __call__(self, x: Array) -> Array:
        def means(z: Array) -> Array:
            found = nearest_means(z, self.points, self.values, self.weights, self.counts, np.array([self.k]))
            return np.array([mean[0] for *_, mean in found])

        return self.coding.apply(means, x)

    def is_sound(self, width: int) -> bool:
        return self._agree(self.weights, self.counts) and 1 <= self.k <= self.counts.sum()


@datatype
class Local(_AtPoints):
    """A Gaussian kernel's local mean or local plane."""

    weights: Array
    bandwidth: float
    degree: int

    def __call__(self, x: Array) -> Array:
        def fit(z: Array) -> Array:
            return local_weights(self.points, self.weights, self.degree, self.bandwidth, z) @ self.values

        return self.coding.apply(fit, x, len(self.points))

    def is_sound(self, width: int) -> bool:
        return self._agree(self.weights) and self.bandwidth > 0 and self.degree in (0, 1)


@datatype
class KernelSum(_AtPoints):
    """`intercept + Σ values × k(z, point)`, as kernel ridge regression gives."""

    kernel: str
    gamma: float
    intercept: float

    def __call__(self, x: Array) -> Array:
        sums = np.empty(len(x))
        for rows in blocks(len(x), len(self.points)):
            sums[rows] = ridge_kernel(self.kernel, self.gamma, self.coding(x[rows]), self.points) @ self.values
        return sums + self.intercept

    def is_sound(self, width: int) -> bool:
        return self._agree() and self.kernel in RIDGE_KERNELS and self.gamma > 0
