"""Local constant and local linear smoothers with a Gaussian kernel, on weighted nodes.

A smoother is a matrix A with fitted = A y. It is built in blocks of rows and never held whole; with one
predictor, a block leaves out the nodes beyond the kernel's reach.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.solvers.nodes import Nodes
from penalize_cli.terms.neighbourhoods import local_weights

REACH = 6.5  # bandwidths, past which the kernel is below 10⁻⁹
MOST_EXACT = 1000  # nodes
STRIDE = 1 / 8  # bandwidths between anchors: a chord then errs by 1/256 of the fit's own bias
MOST_SKIPPED = 16  # nodes, so that a tight cluster has anchors within it

Block = tuple[slice, slice, Array]  # rows, columns, and the entries of A there


@dataclass(frozen=True)
class Smooth:
    fitted: Array  # at the nodes
    rss: float
    trace: float  # Tr A
    square: float  # Tr AᵀA
    overlap: float  # Tr AᵀA₀, for a rougher smoother A₀


@dataclass(frozen=True)
class LocalSmoother:
    nodes: Nodes
    degree: int

    def weights(self, h: float, points: Array, columns: slice = slice(None)) -> Array:
        """The rows of A at the points."""
        return local_weights(self.nodes.x[columns], self.nodes.weight[columns], self.degree, h, points)

    def blocks(self, h: float) -> Iterator[Block]:
        return ((rows, columns, self.weights(h, self.nodes.x[rows], columns)) for rows, columns in self.bands(h))

    def bands(self, h: float) -> Iterator[tuple[slice, slice]]:
        x = self.nodes.x
        for rows in blocks(len(x), len(x), 1 << 16):
            columns = slice(0, len(x))
            if x.shape[1] == 1:
                ends = x[rows.start, 0] - REACH * h, x[rows.stop - 1, 0] + REACH * h
                columns = slice(np.searchsorted(x[:, 0], ends[0]), np.searchsorted(x[:, 0], ends[1], "right"))
            yield rows, columns

    def smooth(self, h: float, rougher: Sequence[Block] = ()) -> Smooth:
        x, weight, anchored = self.nodes.x, self.nodes.weight, self.anchors(h)
        terms = np.zeros((4, len(x)))  # of each row: its fit, and its share of each trace for a unit of its weight
        for k, (rows, columns) in enumerate(self.bands(h)):
            picked = np.flatnonzero(anchored[rows])
            at = picked + rows.start
            block = self.weights(h, x[at], columns)
            terms[0, at] = block @ self.nodes.y[columns]
            terms[1, at] = block[np.arange(len(at)), at - columns.start] / weight[at]
            terms[2, at] = block**2 @ (1 / weight[columns])
            if rougher:
                _, inner, other = rougher[k]
                shared = block[:, inner.start - columns.start : inner.stop - columns.start]
                terms[3, at] = (shared * other[picked]) @ (1 / weight[inner])
        if not anchored.all():
            terms = np.array([np.interp(x[:, 0], x[anchored, 0], term[anchored]) for term in terms])
        return Smooth(terms[0], self.nodes.rss(terms[0]), *(terms[1:] @ weight))

    def anchors(self, h: float) -> Array:
        """The nodes at which A is computed. On a long line, what it gives between them is interpolated."""
        x = self.nodes.x
        if x.shape[1] > 1 or len(x) <= MOST_EXACT:
            return np.ones(len(x), bool)
        steps = np.diff(np.floor(x[:, 0] / (STRIDE * h)), prepend=-np.inf, append=np.inf)
        return (steps[:-1] > 0) | (steps[1:] > 1) | (np.arange(len(x)) % MOST_SKIPPED == 0)

    def leverage(self, h: float) -> Array:
        """The diagonal of A."""
        return np.concatenate([block.diagonal(rows.start - columns.start) for rows, columns, block in self.blocks(h)])

    def at(self, h: float, points: Array) -> Array:
        """The fit, less the response's mean, at points in the nodes' units."""
        parts = blocks(len(points), len(self.nodes.y), 1 << 16)
        return np.concatenate([self.weights(h, points[rows]) @ self.nodes.y for rows in parts])
