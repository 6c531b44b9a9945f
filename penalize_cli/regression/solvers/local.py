"""Local constant and local linear smoothers with a Gaussian kernel, on weighted nodes.

A smoother is a matrix A with fitted = A y. It is built in blocks of rows; with one predictor, a block
leaves out the nodes beyond the kernel's reach.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.data.datatype import datatype
from penalize_cli.regression.solvers.nodes import Nodes
from penalize_cli.terms.neighbourhoods import local_weights

REACH = 6.5  # bandwidths, past which the kernel is below 10⁻⁹
MOST_EXACT = 1000  # nodes
STRIDE = 1 / 8  # bandwidths between anchors: a chord then errs by 1/256 of the fit's own bias
WIDEST_GAP = 2  # bandwidths: up to here, a chord across it errs by less than the fit's own bias
MOST_SKIPPED = 32  # nodes, so that a tight cluster has anchors within it

Block = tuple[slice, slice, Array]  # rows, columns, and the entries of A there


@datatype
class Smooth:
    fitted: Array  # at the nodes
    rss: float
    trace: float  # Tr A
    square: float  # Tr AᵀA
    overlap: float  # Tr AᵀA₀, for a rougher smoother A₀


@datatype
class LocalSmoother:
    nodes: Nodes
    degree: int

    def weights(self, h: float, points: Array, columns: slice = slice(None)) -> Array:
        """The rows of A at the points.

        Across a wide gap in one predictor they follow the chord between its ends. The kernel would see only the
        nearer side, and so draw a step, or extend the slope of a few rows without bound.
        """
        weights = self.kernel_weights(h, points, columns)
        if points.shape[1] == 1:
            u = points[:, 0]
            after = self.line.searchsorted(u).clip(1, len(self.line) - 1)
            low, high = self.line[np.array([after - 1, after])]
            inside = (high - low > WIDEST_GAP * h) & (low < u) & (u < high)
            if inside.any():
                share = ((u - low)[inside] / (high - low)[inside])[:, None]
                left, right = (self.kernel_weights(h, end[inside, None], columns) for end in (low, high))
                weights[inside] = left + share * (right - left)
        return weights

    @cached_property
    def line(self) -> Array:
        """The nodes of one predictor, between which its gaps lie."""
        return self.nodes.x[:, 0]

    def kernel_weights(self, h: float, points: Array, columns: slice) -> Array:
        return local_weights(self.nodes.x[columns], self.nodes.weight[columns], self.degree, h, points)

    def blocks(self, h: float, points: Array) -> Iterator[Block]:
        """The rows of A at the points, some at a time. On a line they are quickest in order."""
        # On a line a block should stay in the cache. In more dimensions each one pays for the nodes' products anew.
        for rows in blocks(len(points), len(self.nodes.y), 1 << (16 if points.shape[1] == 1 else 20)):
            columns = self.within_reach(h, points[rows])
            yield rows, columns, self.weights(h, points[rows], columns)

    def within_reach(self, h: float, points: Array) -> slice:
        """The nodes that count at the points. In a gap, the reach starts from the node on either side."""
        x = self.nodes.x
        if x.shape[1] > 1:
            return slice(0, len(x))
        x = x[:, 0]
        low = x[max(x.searchsorted(points.min(), "right") - 1, 0)]
        high = x[min(x.searchsorted(points.max()), len(x) - 1)]
        return slice(x.searchsorted(low - REACH * h), x.searchsorted(high + REACH * h, "right"))

    def matrix(self, h: float) -> Array:
        whole = np.zeros((len(self.nodes.y),) * 2)
        for rows, columns, block in self.blocks(h, self.nodes.x):
            whole[rows, columns] = block
        return whole

    def smooth(self, h: float, rougher: Array | None = None) -> Smooth:
        """`rougher` is the matrix A₀."""
        x = self.nodes.x
        weight = self.nodes.weight
        anchors = np.flatnonzero(self.anchors(h))
        # Of each row: its fit, and its share of each trace for a unit of its weight.
        terms = np.zeros((4, len(anchors)))
        for rows, columns, block in self.blocks(h, x[anchors]):
            at = anchors[rows]
            each = block / weight[columns]
            terms[0, rows] = block @ self.nodes.y[columns]
            terms[1, rows] = each[np.arange(len(at)), at - columns.start]
            terms[2, rows] = np.vecdot(each, block)
            if rougher is not None:
                terms[3, rows] = np.vecdot(each, rougher[at, columns])
        if len(anchors) < len(x):
            terms = np.array([np.interp(x[:, 0], x[anchors, 0], term) for term in terms])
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
        parts = self.blocks(h, self.nodes.x)
        return np.concatenate([block.diagonal(rows.start - columns.start) for rows, columns, block in parts])

    def at(self, h: float, points: Array) -> Array:
        """The fit, less the response's mean, at points in the nodes' units."""
        return np.concatenate([block @ self.nodes.y[columns] for _, columns, block in self.blocks(h, points)])
