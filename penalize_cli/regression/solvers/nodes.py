"""The distinct rows of any number of predictors, in units that make distances comparable."""

import numpy as np

from penalize_cli.data.arrays import Array, blocks, snap
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import Doubt
from penalize_cli.data.errors import InputError
from penalize_cli.regression.solvers.design import Design
from penalize_cli.terms.coding import NUMERIC, Coding, ModelMatrix


@datatype
class Nodes:
    """Sorted distinct points `x`, each with the weight of its rows and their mean response less `centre`."""

    x: Array
    weight: Array
    y: Array
    within: float
    centre: float
    coding: Coding
    counts: Array  # of the rows at each
    doubts: list[Doubt]

    @property
    def scales(self) -> Array:
        """The unit of each coordinate."""
        return self.coding.scales

    def place(self, x: Array) -> Array:
        """The coordinates of other points. On a line, those beyond the nodes are held at its ends."""
        z = self.coding(x.reshape(len(x), -1))
        return z.clip(self.x[0], self.x[-1]) if z.shape[1] == 1 else z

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
    matrix = ModelMatrix(data)
    count = len(np.unique(data.x[matrix.coding.owners[0]].values))  # a quick lower bound
    if count <= limit:
        x, index = np.unique(snap(matrix.rows()), axis=0, return_inverse=True)
        count = len(x)
    if count > limit:
        raise InputError(
            f"{method} compares every pair of rows, and is limited to {limit:,} distinct rows; "
            "sample the rows, or use a family that scales: tree or ridge, or spline for one predictor"
        )
    y = data.response.values - matrix.centre
    mass = np.ones(data.n) if data.mass is None else data.mass
    weight = np.bincount(index, mass)
    counts = np.bincount(index, data.counts.values if data.counts else np.ones(data.n))
    means = np.bincount(index, mass * y) / weight
    within = float(mass @ (y - means[index]) ** 2)
    return Nodes(x, weight, means, within, matrix.centre, matrix.coding, counts, matrix.doubts)


def pooled_nodes(data: Data, cells: int) -> Nodes:
    """For one numeric predictor and any number of rows."""
    design = Design.of(data).pool(cells)
    coding = Coding(np.array([0]), np.array([NUMERIC]), np.array([design.origin]), np.array([design.span]))
    y = design.response
    return Nodes(design.u[:, None], y.weights, y.y, y.within, design.centre, coding, y.counts, design.doubts)
