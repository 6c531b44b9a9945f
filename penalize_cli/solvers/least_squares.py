"""Many predictors: standardised, with text as indicators, and reduced to a triangle."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Message
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import listing

MAX_LEVELS = 500
MAX_COLUMNS = 50_000
MAX_TRIANGLE = 5000  # the smaller of the rows and the columns
COLLINEAR = 1e-7  # a column is redundant when no more than this share of its length is new


class Predictors:
    """The columns of the model matrix. A text predictor gives an indicator for each level but its first."""

    def __init__(self, data: Data) -> None:
        self.data, self.notes = data, list[Message]()
        names, owners, codes, means, scales, constant = [], [], [], [], [], []
        for j, column in enumerate(data.x):
            values = column.values
            if values.min() == values.max():
                constant.append(column.name)
            elif column.kind != "text":
                names.append(column.name)
                owners.append(j)
                codes.append(np.nan)
                means.append(values.mean())
                scales.append(values.std())
            else:
                shares = np.bincount(values.astype(int)) / len(values)
                present = sorted(np.flatnonzero(shares).tolist(), key=lambda code: column.levels[code])
                if len(present) > min(MAX_LEVELS, len(values) // 2):
                    raise InputError(
                        f'column "{column.name}" has {len(present):,} different texts in {len(values):,} rows, '
                        f"like an identifier (the limit is {MAX_LEVELS}, and half the rows); leave it out of `x`"
                    )
                for code in present[1:]:
                    names.append(f"{column.name}={column.levels[code]}")
                    owners.append(j)
                    codes.append(code)
                    means.append(shares[code])
                    scales.append(np.sqrt(shares[code] * (1 - shares[code])))
        if not names:
            raise InputError(f"every predictor is constant: {listing(constant)}; choose others with `x`")
        if len(names) > MAX_COLUMNS:
            raise InputError(f"{len(names):,} predictors are over the limit of {MAX_COLUMNS:,}; name fewer in `x`")
        if constant:
            self.notes.append(Message("columns-ignored", f"Left out constant columns: {listing(constant)}."))
        self.names, self.owners, self.codes = names, np.array(owners), np.array(codes, float)
        self.means, self.scales = np.array(means), np.array(scales)

    def __len__(self) -> int:
        return len(self.names)

    def standardised(self, points: Array | None = None, rows: slice = slice(None)) -> Array:
        """Rows of the model matrix, for the sample itself or for other points."""
        if points is None:
            raw = np.array([self.data.x[j].values[rows] for j in self.owners]).T
        else:
            raw = points[rows][:, self.owners]
        text = ~np.isnan(self.codes)
        raw[:, text] = raw[:, text] == self.codes[text]
        return (raw - self.means) / self.scales

    def combine(self, points: Array | None, coefficients: Array) -> Array:
        """The fits for each row of standardised coefficients."""
        count = self.data.n if points is None else len(points)
        parts = [coefficients @ self.standardised(points, rows).T for rows in blocks(count, len(self))]
        return np.hstack(parts) + self.data.y[0].values.mean()

    def variables(self, columns: Array) -> list[str]:
        return [self.data.x[j].name for j in np.unique(self.owners[columns])]

    def in_original_units(self, standardised: Array, columns: Array) -> dict[str, Any]:
        slopes = standardised / self.scales
        return {
            "variables": self.variables(columns),
            "intercept": self.data.y[0].values.mean() - slopes @ self.means,
            "coefficients": {self.names[k]: slopes[k] for k in np.sort(columns)},
        }


@dataclass(frozen=True)
class Triangle:
    """A small problem with the same least squares: ‖y − Xβ‖ is the same for every β."""

    x: Array
    y: Array

    @classmethod
    def of(cls, predictors: Predictors) -> "Triangle":
        """By a QR factorisation that takes in the rows block by block."""
        response, p = predictors.data.y[0].values, len(predictors)
        if min(p, len(response)) > MAX_TRIANGLE:
            raise InputError(f"{p:,} predictors with as many rows are over the limit of {MAX_TRIANGLE:,}; name fewer")
        centred, top = response - response.mean(), np.empty((0, p + 1))
        for rows in blocks(len(response), p, max(1 << 17, 4 * p * p)):
            top = np.vstack([top, np.column_stack([predictors.standardised(rows=rows), centred[rows]])])
            top = np.asarray(np.linalg.qr(top, mode="r")) if len(top) > p + 1 else top
        return cls(top[:, :-1], top[:, -1])


class GrowingFit:
    """Least squares on a set of columns that grows one at a time, by Gram-Schmidt."""

    def __init__(self, triangle: Triangle, most: int) -> None:
        self.x, self.residual = triangle.x, triangle.y.copy()
        self.basis, self.factor = np.empty((most, len(triangle.y))), np.zeros((most, most))
        self.columns, self.projections = list[int](), list[float]()
        self.rss = [float(self.residual @ self.residual)]

    def __len__(self) -> int:
        return len(self.columns)

    def add(self, column: int) -> bool:
        """Add a column, unless those already in explain it."""
        k, vector = len(self), self.x[:, column]
        overlap = np.zeros(k)
        for _ in range(2):
            part = self.basis[:k] @ vector
            vector, overlap = vector - part @ self.basis[:k], overlap + part
        length = np.linalg.norm(vector)
        if length <= COLLINEAR * np.linalg.norm(self.x[:, column]):
            return False
        self.basis[k], self.factor[:k, k], self.factor[k, k] = vector / length, overlap, length
        self.columns.append(column)
        self.projections.append(self.basis[k] @ self.residual)
        self.residual -= self.projections[-1] * self.basis[k]
        self.rss.append(float(self.residual @ self.residual))
        return True

    def coefficients(self, count: int) -> Array:
        """Of the fit on the first columns added, with zeros for all others."""
        beta = np.zeros(self.x.shape[1])
        beta[self.columns[:count]] = np.linalg.solve(self.factor[:count, :count], self.projections[:count])
        return beta
