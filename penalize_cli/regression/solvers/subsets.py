"""The best subset of every size, exactly, by branch and bound (after Furnival and Wilson).

A node is the set of subsets that hold its `kept` columns and any of its `free` ones. It carries two matrices over
the free columns and y: their Gram matrix given the kept columns, which scores additions to the least subset, and
the inverse Gram matrix of the largest, which scores deletions. Nodes are worked on in batches.
"""

from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.data.errors import InputError

BATCH_CELLS = 150_000  # the numbers in a batch's matrices: enough to hide Python's overhead, few enough for the cache
MOST_NODES = 3_000_000  # about a minute; 30 columns that all matter equally, the hardest case, take a tenth of it
TINY = 1e-300


class Batch(NamedTuple):
    kept: Array  # as bits
    free: Array  # (nodes, f), a bit each
    gram: Array  # (nodes, f + 1, f + 1); the corner is the least subset's RSS
    inverse: Array  # the same size, bordered by the coefficients; the corner is minus the largest subset's RSS

    def take(self, which: Array | slice) -> "Batch":
        return Batch(*(field[which] for field in self))

    def branched(self, pivot: Array) -> "Batch":
        """Each node twice, with its `pivot`-th free column kept for good, or dropped. The batch is overwritten."""
        node = np.arange(len(pivot))
        bit = self.free[node, pivot]
        self.free[node, pivot] = self.free[:, 0]
        gram, given = _eliminated(self.gram, pivot)
        inverse, without = _eliminated(self.inverse, pivot)
        pairs = (self.kept | bit, self.kept), (self.free[:, 1:],) * 2, (given, gram), (inverse, without)
        return Batch(*map(np.concatenate, pairs))


def _eliminated(matrices: Array, pivot: Array) -> tuple[Array, Array]:
    """Without the pivot's row and column, whose place the first takes; and the pivot's Schur complement."""
    node = np.arange(len(pivot))
    row = matrices[node, pivot]
    diagonal = row[node, pivot]
    row[node, pivot] = row[:, 0]
    matrices[node, pivot] = matrices[:, 0]
    matrices[node, :, pivot] = matrices[:, :, 0]
    rest = matrices[:, 1:, 1:]
    row = row[:, 1:]
    return rest, rest - np.einsum("ni,nj->nij", row / diagonal[:, None], row)


class Best:
    """The least RSS seen for each size, and its subset. Sizes that are not wanted cannot be beaten."""

    def __init__(self, columns: int, most: int) -> None:
        self.rss = np.where(np.arange(columns + 1) <= most, np.inf, -np.inf)
        self.subsets = np.zeros(columns + 1, np.int64)

    def offer(self, subsets: Array, rss: Array) -> None:
        sizes = np.bitwise_count(subsets)
        better = np.flatnonzero(rss < self.rss[sizes])
        for i in better[np.argsort(-rss[better], kind="stable")].tolist():
            self.rss[sizes[i]] = rss[i]
            self.subsets[sizes[i]] = subsets[i]


def best_subsets(x: Array, y: Array, most: int) -> list[Array]:
    """The columns with the least ‖y − Xβ‖ for each count from 0 to `most`. X has full rank and under 63 columns."""
    p = x.shape[1]
    triangle = np.asarray(np.linalg.qr(np.c_[x / np.linalg.norm(x, axis=0), y], mode="r"))[:p]
    root = np.linalg.inv(triangle[:, :p])
    beta = root @ triangle[:, p]
    bits = 1 << np.arange(p)
    inverse = np.block([[root @ root.T, beta[:, None]], [beta, 0]])
    start = Batch(np.zeros(1, np.int64), bits[None], (triangle.T @ triangle)[None], inverse[None])
    best = Best(p, most)
    best.offer(bits.sum(keepdims=True), np.zeros(1))
    for side in (0, 1):  # forward selection and backward elimination set the first bounds
        nodes = start.take(np.array([0]))
        for _ in range(p):
            gains, losses = _offer_neighbours(nodes, best)
            nodes = nodes.branched(losses.argmin(axis=1) if side else gains.argmax(axis=1)).take(np.array([side]))

    stack = [start]
    budget = MOST_NODES
    while stack:
        nodes = stack.pop()
        budget -= len(nodes.kept)
        if budget < 0:
            raise InputError("too many subsets fit almost equally well; lower `max_dim`, or use `family=stepwise`")
        gains, losses = _offer_neighbours(nodes, best)
        hopeful = _hopeful(nodes, losses, best)
        if len(hopeful):
            # Settling the column that matters most, to both ends, tightens the bounds fastest.
            children = nodes.take(hopeful).branched((gains * losses)[hopeful].argmax(axis=1))
            parts = blocks(len(children.kept), children.gram[0].size, BATCH_CELLS)
            stack += [children.take(part) for part in parts][::-1]
    return [np.flatnonzero(subset & bits) for subset in best.subsets[: min(most, p) + 1]]


def _offer_neighbours(nodes: Batch, best: Best) -> tuple[Array, Array]:
    """Offer the best addition and the best deletion; return what each free column would gain and lose."""
    gains, losses = (m[:, -1, :-1] ** 2 / _diagonal(m) for m in (nodes.gram, nodes.inverse))
    node = np.arange(len(gains))
    everything = nodes.kept | nodes.free.sum(axis=1)
    best.offer(nodes.kept | nodes.free[node, gains.argmax(axis=1)], nodes.gram[:, -1, -1] - gains.max(axis=1))
    best.offer(everything ^ nodes.free[node, losses.argmin(axis=1)], losses.min(axis=1) - nodes.inverse[:, -1, -1])
    return gains, losses


def _hopeful(nodes: Batch, losses: Array, best: Best) -> Array:
    """The nodes that may still hold a better subset, two or more deletions and two or more additions away."""
    f = losses.shape[1]
    losses = np.sort(losses, axis=1)
    deletions = np.arange(2, f - 1)
    room = best.rss[np.bitwise_count(nodes.kept)[:, None] + f - deletions] + nodes.inverse[:, -1, -1:]
    possible = losses[:, deletions - 1] < room  # d deletions cost at least the dearest of them alone
    left = np.flatnonzero(possible.any(axis=1))
    # They also cost at least their sum over the largest eigenvalue of the coefficients' correlations, ≤ ‖C⁴‖^¼.
    scales = _diagonal(nodes.inverse)[left] ** -0.5
    correlations = nodes.inverse[left, :-1, :-1] * np.einsum("ni,nj->nij", scales, scales)
    power = np.linalg.matrix_power(correlations, 4)
    largest = np.einsum("nij,nij->n", power, power)[:, None] ** 0.125
    possible = possible[left] & (np.cumsum(losses[left], axis=1)[:, deletions - 1] / largest < room[left])
    return left[possible.any(axis=1)]


def _diagonal(matrices: Array) -> Array:
    return np.maximum(np.einsum("nii->ni", matrices)[:, :-1], TINY)
