"""A regression tree under any likelihood: grown best split first, then pruned exactly."""

import heapq
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.likelihoods.response import Response

BINS = 2048  # a column with more distinct values is searched between bins first, then exactly around the best edge
LEAF_ROWS = 5


class Split(NamedTuple):
    gain: float  # of deviance
    column: int
    below: int  # the last key that goes left
    above: int  # the first that goes right


@dataclass
class Node:
    """Children are numbered after their parents."""

    weight: float
    total: float  # Σ w y
    column: int = -1
    threshold: float = 0.0
    gain: float = 0.0
    children: list[int] = field(default_factory=list)


class Grower:
    """Splits depend only on the order of each column's values, so no unit or far-out value can move them."""

    def __init__(self, columns: list[Array], response: Response) -> None:
        self.columns, self.response = columns, response
        self.sums = np.array([response.counts, response.weights, response.weights * response.y])
        self.keys = np.empty((len(response.y), len(columns)), np.int32)  # bins, numbered on from column to column
        self.starts, self.binned = [0], []
        for j, values in enumerate(columns):
            distinct, ranks = np.unique(values, return_inverse=True)
            bins = min(len(distinct), BINS)
            self.keys[:, j] = self.starts[-1] + ranks * bins // len(distinct)
            self.starts.append(self.starts[-1] + bins)
            self.binned.append(bins < len(distinct))

    def grow(self, leaves: int) -> list[Node]:
        nodes, waiting = list[Node](), list[tuple[float, int, Split, Array]]()

        def add(rows: Array) -> int:
            sums = self.sums.take(rows, axis=1)
            nodes.append(Node(*sums[1:].sum(axis=1)))
            if split := self._best(self._histogram(rows, sums), np.array(self.starts)):
                heapq.heappush(waiting, (-float(f"{split.gain:.9g}"), len(nodes) - 1, split, rows))
            return len(nodes) - 1

        add(np.arange(len(self.keys)))
        while waiting and len(nodes) < 2 * leaves - 1:
            _, index, split, rows = heapq.heappop(waiting)
            node, values = nodes[index], self.columns[split.column][rows]
            node.column, (node.gain, node.threshold) = split.column, self._exact(split, rows, values)
            left = values <= node.threshold
            node.children = [add(rows[left]), add(rows[~left])]
        return nodes

    def _histogram(self, rows: Array, sums: Array) -> Array:
        """The count, Σ w and Σ w y of the rows in each bin."""
        width, histogram = self.keys.shape[1], np.zeros((3, self.starts[-1]))
        for part in blocks(len(rows), width, 1 << 17):
            keys = self.keys.take(rows[part], axis=0).astype(np.intp).ravel()
            histogram += [np.bincount(keys, values[part].repeat(width), self.starts[-1]) for values in sums]
        return histogram

    def _best(self, histogram: Array, starts: Array) -> Split | None:
        """The best edge between two occupied bins. Each column's bins begin at its entry in `starts`."""
        keys = np.flatnonzero(histogram[0])
        columns, running = np.searchsorted(starts, keys, side="right") - 1, histogram[:, keys].cumsum(axis=1)
        whole = histogram[:, : starts[1]].sum(axis=1, keepdims=True)
        left = running - columns * whole
        allowed = np.flatnonzero((left[0] > LEAF_ROWS - 0.5) & (whole[0] - left[0] > LEAF_ROWS - 0.5))
        if not len(allowed):
            return None
        left = left[:, allowed]
        gains = self._cost(whole) - self._cost(left) - self._cost(whole - left)
        best = int(np.argmax(gains >= gains.max() * (1 - 1e-9)))  # of equal splits, the first
        if gains[best] <= 1e-11 * (abs(self._cost(whole)[0]) + whole[1, 0]):
            return None
        at = allowed[best]
        return Split(float(gains[best]), int(columns[at]), int(keys[at]), int(keys[at + 1]))

    def _cost(self, sums: Array) -> Array:
        likelihood, weight = self.response.likelihood, np.maximum(sums[1], 1e-300)
        return -2 * weight * likelihood.conjugate(np.clip(sums[2] / weight, *likelihood.support))

    def _exact(self, split: Split, rows: Array, values: Array) -> tuple[float, float]:
        """The gain and the threshold of the best cut within the two bins that meet at a split."""
        keys = self.keys[rows, split.column]
        near = (keys == split.below) | (keys == split.above)
        if not self.binned[split.column]:
            return split.gain, float(values[near].min() + values[near].max()) / 2
        distinct, ranks = np.unique(values[near], return_inverse=True)
        fine = np.where(keys < split.below, 0, len(distinct) - 1)
        fine[near] = ranks
        histogram = np.array([np.bincount(fine, values) for values in self.sums.take(rows, axis=1)])
        cut = self._best(histogram, np.array([0, len(distinct)]))
        assert cut is not None  # the edge between the bins is among the cuts
        low, high = distinct[cut.below], distinct[cut.above]
        return cut.gain, float(min((low + high) / 2, np.nextafter(high, low)))


class Prunings:
    """The pruning of least error with 1, 2, … leaves. CART's weakest-link sequence is their lower convex hull."""

    def __init__(self, nodes: list[Node], errors: Array, most: int) -> None:
        self.nodes, self._to_left, least = nodes, dict[int, Array](), dict[int, Array]()
        for index in range(len(nodes) - 1, -1, -1):
            least[index] = errors[index : index + 1]
            if nodes[index].children:
                left, right = (least.pop(child) for child in nodes[index].children)
                table = np.full((len(left), len(left) + len(right) - 1), np.inf)
                for i, error in enumerate(left):
                    table[i, i : i + len(right)] = error + right
                least[index] = np.r_[errors[index], table.min(axis=0)][:most]
                self._to_left[index] = np.r_[0, table.argmin(axis=0) + 1]
        self.errors = least[0]

    def kept(self, leaves: int) -> dict[int, bool]:
        """The nodes of the pruning with this many leaves, parents first, and whether each is split."""
        budgets, kept = [(0, leaves)], {}
        for index, budget in budgets:
            kept[index] = budget > 1
            if budget > 1:
                left, (first, second) = int(self._to_left[index][budget - 1]), self.nodes[index].children
                budgets += [(first, left), (second, budget - left)]
        return kept
