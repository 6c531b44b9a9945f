"""Nested linear classes under squared loss, cut down to one ball so that every supremum is finite.

In a basis orthonormal under the population, both risks are quadratics in the coefficients β:
R = ‖β‖² − 2 bᵀβ + E y² and R̂ = βᵀSβ − 2 zᵀβ + mean y². Each supremum is a trust-region problem.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.oracle.classes import Fits
from penalize_cli.oracle.population import Population
from penalize_cli.terms.bases import named_size, orthonormal_basis
from penalize_cli.terms.coding import ModelMatrix

RADIUS = 1.25  # standard deviations of y; any value from 1 up holds the best function of every class

Features = Callable[[Data, slice], Array]  # some rows of a sample ▶ a row for each function


def maximise_in_ball(a: Array, q: Array, radius: float) -> tuple[Array, Array]:
    """The maximum of Σ a β² + 2 q β over ‖β‖ ≤ radius along the last axis, and where it is reached.

    It equals the minimum over μ ≥ max(a, 0) of μ radius² + Σ q² / (μ − a), which is convex in μ.
    """
    least = np.maximum(a.max(axis=-1, keepdims=True), 0)
    gaps, high = least - a, np.linalg.norm(q, axis=-1, keepdims=True) / radius + 1e-30
    low = 1e-16 * high
    for _ in range(36):
        middle = np.sqrt(low * high)
        inside = np.sum((q / (gaps + middle)) ** 2, axis=-1, keepdims=True) <= radius**2
        low, high = np.where(inside, low, middle), np.where(inside, middle, high)
    beta = q / (gaps + high)
    return (least + high)[..., 0] * radius**2 + np.sum(q * beta, axis=-1), beta


class Balls:
    bounded = False

    def __init__(
        self, population: Population, features: Features, dimension: Array, named: Sequence[tuple[str, dict[str, Any]]]
    ) -> None:
        self.dimension = dimension
        self.labels: Sequence[str] = [label for label, _ in named]
        self.fields: Sequence[dict[str, Any]] = [fields for _, fields in named]
        self.features, self.centre, self.variance = features, population.mean, population.variance
        self.radius = RADIUS * float(np.sqrt(self.variance))
        root = np.sqrt(population.weights)
        basis, triangle = np.linalg.qr((features(population.nodes, slice(None)) * root).T)
        self.mixing = np.linalg.inv(triangle).T
        self.inside = np.arange(dimension[-1]) < dimension[:, None]  # a row for each class
        self.target = self.inside * (basis.T @ (root * (population.truth - self.centre)))
        self.best = np.maximum(self.variance - population.noise - np.sum(self.target**2, axis=1), 0)

    def _basis(self, sample: Data) -> Iterator[tuple[slice, Array]]:
        return ((rows, self.mixing @ self.features(sample, rows)) for rows in blocks(sample.n, len(self.mixing)))

    def _diagonalised(self, sample: Data) -> tuple[Array, Array, Array, float]:
        """For each class, the eigenvalues and eigenvectors of S, and z along the latter; then mean y²."""
        y, size = sample.y[0].values - self.centre, len(self.mixing)
        gram, moments = np.zeros((size, size)), np.zeros(size)
        for rows, basis in self._basis(sample):
            gram, moments = gram + basis @ basis.T / len(y), moments + basis @ y[rows] / len(y)
        # A class is padded to the full size with directions on which S is the identity and z is zero.
        s, vectors = np.linalg.eigh(np.where(self.inside[:, :, None] & self.inside[:, None], gram, np.eye(size)))
        return (s.clip(0), vectors, np.einsum("kij,ki->kj", vectors, self.inside * moments), float(y @ y) / len(y))

    def fit(self, sample: Data) -> Fits:
        s, vectors, z, square = self._diagonalised(sample)
        b = np.einsum("kij,ki->kj", vectors, self.target)
        # Each problem maximises a combination t (R − E y²) + e (R̂ − mean y²).
        t, e = np.array([(0, -1), (1, -2), (-2, 1), (1, -1), (-1, 1)]).T[:, :, None, None]
        (fitted, first, second, above, below), (beta, *_) = maximise_in_ball(t + e * s, -t * b - e * z, self.radius)
        true, empirical = -np.sum(b * b, axis=1), np.sum(s * b * b - 2 * z * b, axis=1)  # at f*
        offset = self.variance - square
        return Fits(
            contrast=square - fitted,
            risk=self.best + np.sum((beta - b) ** 2, axis=1),
            gain=empirical + fitted,
            first=first - true + 2 * empirical,
            second=second - empirical + 2 * true,
            uniform=np.maximum(above + offset, below - offset),
        )

    def fitted(self, sample: Data, k: int) -> Array:
        s, vectors, z, _ = self._diagonalised(sample)
        beta = vectors[k] @ maximise_in_ball(-s[k], z[k], self.radius)[1]
        return np.concatenate([beta @ basis for _, basis in self._basis(sample)]) + self.centre


def series_balls(kind: str, population: Population, size: int) -> Balls:
    """The first 1, 2, … polynomials, cosines or Fourier terms."""
    u = population.unit(population.nodes)
    basis = orthonormal_basis(kind, u, population.weights, min(size, len(u)))
    dimension = np.arange(1, len(basis) + 1)

    def features(sample: Data, rows: slice) -> Array:
        return basis.at(population.unit(Data((sample.x[0].take(rows),))), len(basis))

    return Balls(population, features, dimension, [named_size(kind, d) for d in dimension.tolist()])


def predictor_balls(population: Population, size: int) -> Balls:
    """The first 0, 1, 2, … predictors, without the columns that earlier ones determine."""
    predictors = ModelMatrix(replace(population.nodes, y=(Column("y", population.truth),)))
    lengths = np.abs(np.diag(np.linalg.qr(predictors.rows(), mode="r")))[: population.nodes.n - 1]
    columns = np.flatnonzero(lengths > 1e-6 * np.sqrt(population.nodes.n))
    owners, counts = np.unique(predictors.coding.owners[columns], return_counts=True)
    dimension = np.cumsum(np.r_[1, counts])
    dimension = dimension[(dimension <= size) | (np.arange(len(dimension)) < 2)]
    if len(dimension) < 2:
        raise InputError("no predictor varies, so there are no classes to choose among")
    names = [population.nodes.x[j].name for j in owners[: len(dimension) - 1]]

    def features(sample: Data, rows: slice) -> Array:
        x = predictors.coding(sample.block(rows))
        return np.vstack([np.ones(len(x)), x[:, columns[: dimension[-1] - 1]].T])

    labels = ["intercept only", *(f"up to {name}" for name in names)]
    return Balls(population, features, dimension, [(label, {"variables": names[:k]}) for k, label in enumerate(labels)])
