"""Least squares on many predictors, reduced to a triangle."""

from collections.abc import Iterator

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError
from penalize_cli.solvers.mixed import whitened
from penalize_cli.terms.coding import ModelMatrix

MAX_TRIANGLE = 5000  # the smaller of the rows and the columns
PANEL = 128  # columns, with which a product of matrices runs at full speed
COLLINEAR = 1e-7  # a column is redundant when no more than this share of its length is new


@datatype
class Triangle:
    """A small problem with the same least squares as its rows: ‖y − Xβ‖ is the same for every β.

    It is a statistic that takes in rows block by block, by QR factorisation, and merges with another.
    """

    rows: Array  # of X, with y as the last column

    @classmethod
    def of(cls, matrix: ModelMatrix) -> "Triangle":
        data = matrix.data
        p = len(matrix)
        if data.moments:
            places = np.r_[data.moments.places(matrix.coding.owners, matrix.coding.levels), -1]
            rows_of_all = data.moments.root[:, places] * np.sqrt(data.size) / np.r_[matrix.coding.scales, 1]
            return cls(np.asarray(np.linalg.qr(rows_of_all, mode="r")))
        if min(p, data.n) > MAX_TRIANGLE:
            raise InputError(f"{p:,} predictors with as many rows are over the limit of {MAX_TRIANGLE:,}; name fewer")
        triangle = cls(np.empty((0, p + 1)))
        y = data.response.values - matrix.centre
        parts = list(blocks(data.n, p, max(1 << 17, 4 * p * p)))
        is_mixed = data.group_ratio and data.loss.is_quadratic
        pairs = whitened(matrix, parts) if is_mixed else ((matrix.rows(rows), y[rows]) for rows in parts)
        for rows, pair in zip(parts, pairs, strict=True):
            triangle = triangle.update(*pair, None if data.mass is None else data.mass[rows])
        return triangle

    def update(self, x: Array, y: Array, weight: Array | None = None) -> "Triangle":
        block = np.column_stack([x, y])
        return self.merge(Triangle(block if weight is None else block * np.sqrt(weight)[:, None]))

    def merge(self, other: "Triangle") -> "Triangle":
        rows = np.vstack([self.rows, other.rows])
        if len(rows) > 8 * rows.shape[1]:  # the Gram matrix is six times as quick, but squares the condition number
            gram = rows.T @ rows
            lengths = np.sqrt(gram.diagonal())
            if lengths.all() and np.linalg.eigvalsh(gram / lengths / lengths[:, None])[0] > 1e-3:
                return Triangle(np.linalg.cholesky(gram).T)
        return Triangle(np.asarray(np.linalg.qr(rows, mode="r")) if len(rows) > rows.shape[1] else rows)

    @property
    def x(self) -> Array:
        return self.rows[:, :-1]

    @property
    def y(self) -> Array:
        return self.rows[:, -1]


class GrowingFit:
    """Least squares on a set of columns that grows one at a time, by Gram-Schmidt."""

    def __init__(self, triangle: Triangle) -> None:
        self.x = triangle.x
        self.residual = triangle.y.copy()
        self.basis = np.empty((min(self.x.shape), len(triangle.y)))
        self.columns = list[int]()
        self.rss = [float(self.residual @ self.residual)]

    def __len__(self) -> int:
        return len(self.columns)

    def add(self, column: int) -> bool:
        """Add a column, unless those already in explain it."""
        return self._add(column, self.x[:, column], 0)

    def adding(self, columns: Array) -> Iterator[bool]:
        """`add` for each column in turn. The basis is read once for a panel of them, and not for each."""
        for panel in blocks(len(columns), cells=PANEL):
            k = len(self)
            vectors = self.x[:, columns[panel]].T
            for _ in range(2):
                vectors = vectors - (vectors @ self.basis[:k].T) @ self.basis[:k]
            for column, vector in zip(columns[panel].tolist(), vectors, strict=True):
                yield self._add(column, vector, k)

    def _add(self, column: int, vector: Array, done: int) -> bool:
        """`vector` is what the first `done` of the basis leave of the column."""
        k = len(self)
        for _ in range(2):
            vector = vector - (self.basis[done:k] @ vector) @ self.basis[done:k]
        length = np.linalg.norm(vector)
        if length <= COLLINEAR * np.linalg.norm(self.x[:, column]):
            return False
        self.basis[k] = vector / length
        self.columns.append(column)
        self.residual -= (self.basis[k] @ self.residual) * self.basis[k]
        self.rss.append(float(self.residual @ self.residual))
        return True
