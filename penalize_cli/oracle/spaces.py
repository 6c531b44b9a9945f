"""Nested linear spaces, in a basis that is orthonormal under the population."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.oracle.population import Population
from penalize_cli.terms.bases import named_size, orthonormal_basis
from penalize_cli.terms.coding import ModelMatrix

Features = Callable[[Data, slice], Array]  # some rows of a sample ▶ a row for each function

COLLINEAR = 1e-6  # with less of its length new, a column is mostly rounding error


class Spaces:
    """Space k is spanned by the first `dimension[k]` features, of which the first is constant."""

    def __init__(self, population: Population, features: Features, dimension: Array, sizes: dict[str, Any]) -> None:
        self.features = features
        self.dimension = dimension
        self.sizes = sizes
        at_nodes = features(population.nodes, slice(None))
        self.mixing = np.linalg.inv(np.linalg.qr((at_nodes * np.sqrt(population.weights)).T, mode="r")).T

    def blocks(self, sample: Data) -> Iterator[tuple[slice, Array]]:
        """Runs of rows, and the basis at them."""
        return ((rows, self.mixing @ self.features(sample, rows)) for rows in blocks(sample.n, len(self.mixing)))

    def values(self, sample: Data, beta: Array) -> Array:
        """Of the function with these coefficients, or of one for each row of them."""
        return np.hstack([beta @ basis for _, basis in self.blocks(sample)])


def series_spaces(kind: str, population: Population, size: int) -> Spaces:
    """The first 1, 2, … polynomials, cosines or Fourier terms."""
    u = population.unit(population.nodes)
    basis = orthonormal_basis(kind, u, population.weights, min(size, len(u)))
    dimension = np.arange(1, len(basis) + 1)

    def features(sample: Data, rows: slice) -> Array:
        return basis.at(population.unit(Data((sample.x[0].take(rows),))), len(basis))

    return Spaces(population, features, dimension, dict(named_size(kind, d) for d in dimension.tolist()))


def predictor_spaces(population: Population, size: int) -> Spaces:
    """The first 0, 1, 2, … predictors, without the columns that earlier ones determine."""
    predictors = ModelMatrix(replace(population.nodes, y=(Column("y", population.truth),)))
    lengths = np.abs(np.diag(np.linalg.qr(predictors.rows(), mode="r")))[: population.nodes.n - 1]
    columns = np.flatnonzero(lengths > COLLINEAR * np.sqrt(population.nodes.n))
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
    return Spaces(population, features, dimension, {text: {"variables": names[:k]} for k, text in enumerate(labels)})
