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
        x = self.nodes.x
        for rows in blocks(len(x), len(x), 1 << 16):
            columns = slice(0, len(x))
            if x.shape[1] == 1:
                ends = x[rows.start, 0] - REACH * h, x[rows.stop - 1, 0] + REACH * h
                columns = slice(np.searchsorted(x[:, 0], ends[0]), np.searchsorted(x[:, 0], ends[1], "right"))
            yield rows, columns, self.weights(h, x[rows], columns)

    def smooth(self, h: float, rougher: Sequence[Block] = ()) -> Smooth:
        weight, fitted = self.nodes.weight, np.empty(len(self.nodes.y))
        trace = square = overlap = 0.0
        for k, (rows, columns, block) in enumerate(self.blocks(h)):
            fitted[rows] = block @ self.nodes.y[columns]
            trace += np.trace(block, rows.start - columns.start)
            square += weight[rows] @ block**2 @ (1 / weight[columns])
            if rougher:
                _, inner, other = rougher[k]
                shared = block[:, inner.start - columns.start : inner.stop - columns.start]
                overlap += weight[rows] @ (shared * other) @ (1 / weight[inner])
        return Smooth(fitted, self.nodes.rss(fitted), trace, square, overlap)

    def leverage(self, h: float) -> Array:
        """The diagonal of A."""
        return np.concatenate([block.diagonal(rows.start - columns.start) for rows, columns, block in self.blocks(h)])

    def at(self, h: float, points: Array) -> Array:
        """The fit, less the response's mean, at points in the nodes' units."""
        parts = blocks(len(points), len(self.nodes.y), 1 << 16)
        return np.concatenate([self.weights(h, points[rows]) @ self.nodes.y for rows in parts])
