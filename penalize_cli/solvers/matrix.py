"""A model matrix, read in blocks of rows, and its weighted Gram matrix."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.losses.response import Response

HELD_CELLS = 5e7  # a matrix up to this size (400 MB) is kept; a larger one is built again on each pass
SMALL_CELLS = 1e5  # up to this size, sparse arithmetic is slower than dense
FEW_COLUMNS = 200  # up to here, a pass over the rows costs about as much for all of XᵀWX as for one row of it
JITTER = 1e-12  # of the diagonal, added so that dependent columns can still be solved for


class Matrix:
    """`build` gives some rows, transposed: an array, or a sparse one, with a row for each column."""

    def __init__(self, build: Callable[[slice], Any], rows: int, columns: int) -> None:
        self.rows = rows
        self.columns = columns
        self._build = build
        self._parts = list(blocks(rows, columns, max(1 << 17, 1024 * columns)))
        self._held = [build(part) for part in self._parts] if rows * columns <= HELD_CELLS else None

    @classmethod
    def of(cls, transposed: Any) -> "Matrix":
        """From the whole of Xᵀ, as one block."""
        transposed = _dense(transposed) if np.prod(transposed.shape) <= SMALL_CELLS else transposed
        matrix = cls(lambda rows: None, 0, transposed.shape[0])
        matrix.rows = transposed.shape[1]
        matrix._parts = [slice(None)]
        matrix._held = [transposed]
        return matrix

    def __iter__(self) -> Iterator[tuple[slice, Any]]:
        return zip(self._parts, self._held or map(self._build, self._parts), strict=True)

    @cached_property
    def extents(self) -> Array:
        """The largest size of each column's values."""
        return np.max([_dense(abs(block).max(axis=1)).ravel() for _, block in self], axis=0)

    def times(self, coefficients: Array) -> Array:
        return np.concatenate([(coefficients.T @ block).T for _, block in self])

    def sums(self, values: Array) -> Array:
        """Xᵀ values."""
        return np.sum([block @ values[rows] for rows, block in self], axis=0)

    def gram(self, weights: Array, columns: Array) -> Array:
        """The given rows of XᵀWX."""
        total = np.zeros((len(columns), self.columns))
        whole = len(columns) == self.columns
        for rows, block in self:
            if whole:  # a product with its own transpose takes half the work
                scaled = block * np.sqrt(weights[rows])
                product = scaled @ scaled.T
            else:
                product = (block[columns] * weights[rows]) @ block.T
            total += _dense(product)
        return total[columns] if whole else total


class Information:
    """XᵀWX for one W. A row is computed when it is first asked for, so the columns may far outnumber the rows."""

    def __init__(self, matrix: Matrix, weights: Array) -> None:
        self.matrix = matrix
        self.weights = weights
        self.size = matrix.columns * weights[0].size
        self._place = np.full(self.size, -1)
        self._known = np.empty((0, self.size))

    def rows(self, columns: Array) -> Array:
        new = columns[self._place[columns] < 0]
        if len(new):
            if self.matrix.columns <= FEW_COLUMNS or 2 * len(new) > self.size:
                new = np.flatnonzero(self._place < 0)
            self._place[new] = len(self._known) + np.arange(len(new))
            self._known = np.vstack([self._known, self._gram(new)])
        return self._known[self._place[columns]]

    def _gram(self, columns: Array) -> Array:
        return self.matrix.gram(self.weights, columns)

    def among(self, columns: Array) -> Array:
        return self.rows(columns)[:, columns]

    def diagonal(self) -> Array:
        if len(self._known) == self.size:
            return self._known[self._place, np.arange(self.size)]
        return np.sum([block**2 @ self.weights[rows] for rows, block in self.matrix], axis=0).ravel()

    def variances(self, columns: Array, strengths: Array | float = 0.0) -> Array:
        """Of the fit of the given columns at each row, under a ridge. Times the row's weight, it is its leverage."""
        root = inverse_root(self.among(columns), strengths)
        return np.concatenate([np.sum((root.T @ block[columns]) ** 2, axis=0) for _, block in self.matrix])


class JointInformation(Information):
    """For a predictor of K entries, where each row's W is a matrix. Entry k of column j has the place j K + k."""

    def __init__(self, matrix: Matrix, response: Response, mean: Array) -> None:
        super().__init__(matrix, response.information(mean))
        self.response = response
        self.mean = mean

    def _gram(self, places: Array) -> Array:
        width = self.mean.shape[1]
        columns, position = np.unique(places // width, return_inverse=True)
        total = np.zeros((len(columns), width, self.matrix.columns, width))
        for rows, block in self.matrix:
            hessians = self.response.loss.hessians(self.response.y[rows], self.mean[rows])
            hessians *= self.response.weights[rows, None, None]
            chosen = block[columns]
            for a, b in zip(*np.triu_indices(width), strict=True):
                total[:, a, :, b] += _dense((chosen * hessians[:, a, b]) @ block.T)
                total[:, b, :, a] = total[:, a, :, b]
        return total[position, places % width].reshape(len(places), self.size)


def _dense(values: Any) -> Array:
    return values if isinstance(values, np.ndarray) else values.toarray()


def inverse_root(gram: Array, strengths: Array | float = 0.0) -> Array:
    """R with RRᵀ the pseudo-inverse of a Gram matrix plus a diagonal."""
    matrix = gram + np.eye(len(gram)) * strengths
    scales = np.sqrt(np.diag(matrix).clip(1e-300))
    values, vectors = np.linalg.eigh(matrix / scales / scales[:, None])
    kept = values > JITTER * values.max(initial=0)
    return vectors[:, kept] / np.sqrt(values[kept]) / scales[:, None]


def solve(matrix: Array, right: Array) -> Array:
    """For a positive semi-definite matrix."""
    diagonal = np.diag(matrix)
    return np.linalg.solve(matrix + np.diag(np.where(diagonal > 0, JITTER * diagonal, 1)), right)
