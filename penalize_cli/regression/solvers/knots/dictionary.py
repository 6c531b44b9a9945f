"""Every feature that a search could add, and their inner products with a vector, in time linear in the cells."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array, run_starts
from penalize_cli.noise.neighbours import differences
from penalize_cli.regression.solvers.cells import Cells
from penalize_cli.regression.solvers.knots.features import BUMP, CORNER, JUMP, bell, features_of, trend_values

WIDEST = 0.3
NARROWEST = 1e-6
WIDTH_RATIO = 1.8  # the grid of bumps is coarse, since Gauss-Newton steps refine it
BUMP_CELLS = 2  # a bump starts out over at least this many cells, counted by its height: one alone is an outlier
BUMP_HEIGHT = 10  # a bump's prior size, in sd of y: it only keeps one from rising far over a gap in x
CORNER_CELLS = 4  # corners this many cells apart are as good as one, so they count as one place
LOST = 1e-11  # a feature with no more than this share of its length outside the fit is rounding error


class Scale(NamedTuple):
    """The bumps of one width, as a sparse matrix."""

    width: float
    centres: Array
    bump: Array  # for each entry of `values`, flattened
    values: Array  # (8, cells): each cell lies under eight bumps
    inverse_norms: Array


class Dictionary:
    """All vectors are whitened. Jumps and corners come as a (2, cells − 1) array, with one of each after every cell."""

    def __init__(self, cells: Cells) -> None:
        self.cells = cells
        self.y = cells.whiten(cells.y)
        self.trend = cells.whiten(trend_values(cells.u))
        one, line = self.lines = cells.whiten(np.array([np.ones(len(cells)), cells.u]))
        at = cells.u[:-1]
        mass = _tails(one**2)
        self.places = np.array([cells.borders, at])
        steps = cells.weight[1:] / (1 - cells.rho**2) + mass - one[1:] ** 2
        self.norms = np.array([steps, _tails(line**2) - 2 * at * _tails(line * one) + at**2 * mass])
        self.floor = LOST * mass
        self.scales = list(_scales(cells))
        self.bump_ridge = float(np.mean(differences(cells.y, cells.weight) ** 2)) / BUMP_HEIGHT**2

    def products(self, vectors: Array) -> Array:
        """With every jump and corner."""
        steps = _tails(self.cells.adjoint(vectors))
        hinges = np.cumsum((steps * np.diff(self.cells.u))[..., ::-1], axis=-1)[..., ::-1]
        return np.stack([steps, hinges], axis=-2)

    def bumps(self, residual: Array) -> Array:
        """Of each width, the bump that is most like the residual."""
        pull = self.cells.adjoint(residual)
        likeness = [np.bincount(s.bump, (s.values * pull).ravel()) ** 2 * s.inverse_norms for s in self.scales]
        centres = [scale.centres[like.argmax()] for scale, like in zip(self.scales, likeness, strict=True)]
        return features_of(BUMP, np.array(centres), np.array([scale.width for scale in self.scales]))

    def log_counts(self, features: Array) -> Array:
        """Each feature's share of the log of the number of such sets: k of p places can be had in (e p/k)ᵏ ways."""
        kind = features["kind"]
        count = len(self.cells)
        bumps = np.clip(4 / features["width"], 8, count)  # two centres to a width, and as many wider bumps again
        places = np.where(kind == JUMP, self.cells.n, np.where(kind == CORNER, count / CORNER_CELLS, bumps))
        return np.log(np.maximum(places / (1 + len(features) / np.e), 2))


def _tails(values: Array) -> Array:
    """For each cell but the last, the sum over the cells after it."""
    return np.cumsum(values[..., :0:-1], axis=-1)[..., ::-1]


def _scales(cells: Cells) -> Iterator[Scale]:
    """Bumps half a width apart, narrowing until hardly any covers enough cells."""
    width = WIDEST
    while width > NARROWEST:
        position = 2 * cells.u / width
        index = position.astype(int) + np.arange(-3, 5)[:, None]
        values = bell((position - index) / 2)
        near = np.unique(index[:, run_starts(index[0])])
        bump = np.searchsorted(near, index).ravel()
        covers = np.bincount(bump, values.ravel()) >= BUMP_CELLS
        if covers.mean() < 0.02:
            return
        norms = np.bincount(bump, (values**2 * cells.weight).ravel())
        yield Scale(width, near * width / 2, bump, values, 1 / np.where(covers, norms, np.inf))
        width /= WIDTH_RATIO
