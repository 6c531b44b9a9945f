"""The distinct rows of any number of predictors, in units that make distances comparable."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from penalize_cli.data.arrays import Array, blocks, snap
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Message
from penalize_cli.data.errors import InputError
from penalize_cli.solvers.design import Design
from penalize_cli.solvers.least_squares import Predictors


@dataclass(frozen=True)
class Nodes:
    """Sorted distinct points `x`, each with its count of rows and their mean response less `centre`."""

    x: Array
    weight: Array
    y: Array
    within: float
    centre: float
    scales: Array  # the unit of each coordinate
    place: Callable[[Array], Array]  # the coordinates of other points
    at_rows: Callable[[Array], Array]  # values at the nodes ▶ at the sample's rows
    notes: list[Message]

    def rss(self, fitted: Array) -> float:
        return self.within + float(self.weight @ (self.y - fitted) ** 2)

    def spacing(self) -> float:
        """The usual distance from a node to the next."""
        if self.x.shape[1] == 1:
            return float(np.median(np.diff(self.x[:, 0])))
        from scipy.spatial.distance import cdist

        nearest = [np.partition(cdist(self.x[rows], self.x), 1)[:, 1] for rows in blocks(len(self.x), len(self.x))]
        return float(np.median(np.concatenate(nearest)))


def standardised_nodes(data: Data, limit: int, method: str) -> Nodes:
    """For a method that compares every pair of rows, of which `limit` may be distinct."""
    predictors, y = Predictors(data), data.y[0].values
    count = len(np.unique(data.x[predictors.owners[0]].values))  # a quick lower bound
    if count <= limit:
        x, index = np.unique(snap(predictors.standardised()), axis=0, return_inverse=True)
        count = len(x)
    if count > limit:
        raise too_many_pairs(method, limit)
    weight = np.bincount(index).astype(float)
    means = np.bincount(index, y - y.mean()) / weight
    within = float(np.sum((y - y.mean() - means[index]) ** 2))
    return Nodes(
        x,
        weight,
        means,
        within,
        float(y.mean()),
        predictors.scales,
        predictors.standardised,
        lambda values: values[index],
        predictors.notes,
    )


def too_many_pairs(method: str, limit: int) -> InputError:
    return InputError(
        f"{method} compares every pair of rows, and is limited to {limit:,} distinct rows; "
        "sample the rows, or use a family that scales: tree or ridge, or spline for one predictor"
    )


def pooled_nodes(data: Data, cells: int) -> Nodes:
    """For one numeric predictor and any number of rows."""
    x = data.x[0].values
    design = Design.of(x, data.y[0].values).pool(cells)
    return Nodes(
        design.u[:, None],
        design.weight,
        design.y,
        design.within,
        design.centre,
        np.array([design.span]),
        design.unit,
        lambda values: np.interp(design.unit(x), design.u, values),
        design.notes(),
    )
