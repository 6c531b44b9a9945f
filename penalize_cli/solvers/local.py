"""Local constant and local linear smoothers with a Gaussian kernel, on weighted nodes.

A smoother is a matrix A with fitted = A y. It is built in blocks of rows and never held whole; with one
predictor, a block leaves out the nodes beyond the kernel's reach.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.solvers.nodes import Nodes

REACH = 6.5  # bandwidths
RIDGE = 1e-7  # of h², added to the local variance of x: a lone node then has a slope of zero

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
        x = self.nodes.x[columns]
        if x.shape[1] == 1:
            offsets = (x.T - points) / h
            kernel = offsets**2
        else:
            x, points = x / h, points / h
            kernel = np.sum(x**2, axis=1) - 2 * points @ x.T
        kernel -= kernel.min(axis=1, keepdims=True)
        kernel = np.exp(np.maximum(kernel * -0.5, -300, out=kernel), out=kernel)
        kernel *= self.nodes.weight[columns]
        kernel /= kernel.sum(axis=1, keepdims=True)
        if self.degree == 0:
            return kernel
        if x.shape[1] == 1:
            mean = np.einsum("ij,ij->i", kernel, offsets)[:, None]
            offsets -= mean
            tilt = kernel * offsets
            return kernel - tilt * (mean / (np.einsum("ij,ij->i", tilt, offsets)[:, None] + RIDGE))
        d, mean = x.shape[1], kernel @ x
        moments = (kernel @ (x[:, :, None] * x[:, None]).reshape(len(x), -1)).reshape(-1, d, d)
        covariance = moments - mean[:, :, None] * mean[:, None] + RIDGE * np.eye(d)
        lever = np.linalg.solve(covariance, (points - mean)[..., None])[..., 0]
        return kernel * (1 + lever @ x.T - np.sum(lever * mean, axis=1, keepdims=True))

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

    def at(self, h: float, points: Array) -> Array:
        """The fit, less the response's mean, at points in the nodes' units."""
        parts = blocks(len(points), len(self.nodes.y), 1 << 16)
        return np.concatenate([self.weights(h, points[rows]) @ self.nodes.y for rows in parts])
