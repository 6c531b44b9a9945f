"""A regression tree under any likelihood: grown best split first, then pruned exactly."""

import heapq
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.losses.response import Response

BINS = 2048  # a column with more distinct values is searched between bins first, then exactly around the best edge
LEAF_ROWS = 5


class Split(NamedTuple):
    gain: float  # of deviance
    column: int
    below: int  # the last key that goes left
    above: int  # the first that goes right
    sides: Array  # the count, Σ w and Σ w y: a column for the left, and one for the right


@dataclass
class Node:
    """Children are numbered after their parents."""

    count: float  # of rows
    weight: float
    total: float  # Σ w y
    scatter: float = 0.0  # Σ w (y − its mean)², under least squares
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
        self.rounding = 1e-11 if response.likelihood.is_bounded else 1e-24  # a gain's error, over the node's cost
        starts, self.binned = [0], []
        for j, values in enumerate(columns):
            distinct = np.unique(values)
            bins = min(len(distinct), BINS)
            edges = distinct[-(np.arange(1, bins) * -len(distinct) // bins)]
            self.keys[:, j] = starts[-1] + edges.searchsorted(values, "right")
            starts.append(starts[-1] + bins)
            self.binned.append(bins < len(distinct))
        self.owners = np.repeat(np.arange(len(columns)), np.diff(starts))  # the column of each bin

    def grow(self, leaves: int) -> list[Node]:
        nodes, waiting = list[Node](), list[tuple[float, int, Split, Array, Array | None]]()

        def add(rows: Array, histogram: Array) -> int:
            sums = histogram[:, : self.owners.searchsorted(1)].sum(axis=1)
            nodes.append(node := Node(*sums))
            if not self.response.likelihood.is_bounded:
                node.scatter = self.sums[1].take(rows) @ (self.response.y.take(rows) - node.total / node.weight) ** 2
            split = self._best(histogram, self.owners, sums)
            if split and split.gain > self.rounding * (abs(self._cost(sums[:, None])[0]) + node.weight):
                # A histogram spares the larger child its own. Only those smaller than their rows are worth keeping.
                kept = histogram if histogram.size < len(rows) * len(self.columns) else None
                heapq.heappush(waiting, (-float(f"{split.gain:.9g}"), len(nodes) - 1, split, rows, kept))
            return len(nodes) - 1

        every = np.arange(len(self.keys))
        add(every, self._histogram(every))
        while waiting and len(nodes) < 2 * leaves - 1:
            _, index, split, rows, whole = heapq.heappop(waiting)
            node, values = nodes[index], self.columns[split.column].take(rows)
            node.column, (split, node.threshold) = split.column, self._exact(split, rows, values)
            node.gain, left = split.gain, values <= node.threshold
            sides = rows.compress(left), rows.compress(~left)
            small = int(len(sides[1]) < len(sides[0]))
            histograms = [self._histogram(sides[small])]
            histograms.insert(1 - small, self._histogram(sides[1 - small]) if whole is None else whole - histograms[0])
            node.children = list(map(add, sides, histograms))
        return nodes

    def _histogram(self, rows: Array) -> Array:
        """The count, Σ w and Σ w y of the rows in each bin."""
        width, histogram = self.keys.shape[1], np.zeros((3, len(self.owners)))
        for part in blocks(len(rows), width, 1 << 17):
            keys = self.keys.take(rows[part], axis=0).astype(np.intp).ravel()
            for total, values in zip(histogram, self.sums, strict=True):
                total += np.bincount(keys, values.take(rows[part]).repeat(width), len(total))
        return histogram

    def _best(self, histogram: Array, owners: Array, whole: Array) -> Split | None:
        """The best edge between two occupied bins of one column. The bins of each column sum to `whole`."""
        keys, whole = np.flatnonzero(histogram[0] > 0), whole[:, None]
        left = histogram.take(keys, axis=1).cumsum(axis=1) - owners.take(keys) * whole
        allowed = np.flatnonzero((left[0] > LEAF_ROWS - 0.5) & (left[0] < whole[0] - LEAF_ROWS + 0.5))
        if not len(allowed):
            return None
        gains = self._gains(left := left.take(allowed, axis=1), whole)
        best = int(np.argmax(gains >= gains.max() * (1 - 1e-9)))  # of equal splits, the first
        below, above = keys[allowed[best] : allowed[best] + 2].tolist()
        sides = np.column_stack([left[:, best], whole[:, 0] - left[:, best]])
        return Split(float(gains[best]), int(owners[below]), below, above, sides)

    def _gains(self, left: Array, whole: Array) -> Array:
        if self.response.likelihood.is_bounded:
            return self._cost(whole) - self._cost(left) - self._cost(whole - left)
        # A difference of squares would lose the small steps beside a huge one.
        excess = left[2] - left[1] * (whole[2] / whole[1])
        return excess**2 * whole[1] / np.maximum(left[1] * (whole[1] - left[1]), 1e-12 * whole[1] ** 2)

    def _cost(self, sums: Array) -> Array:
        likelihood, weight = self.response.likelihood, np.maximum(sums[1], 1e-300)
        return -2 * weight * likelihood.conjugate(np.clip(sums[2] / weight, *likelihood.support))

    def _exact(self, split: Split, rows: Array, values: Array) -> tuple[Split, float]:
        """The best cut within the two bins that meet at a split, and its threshold."""
        keys = self.keys[:, split.column][rows]
        near = np.flatnonzero((keys == split.below) | (keys == split.above))
        distinct, ranks = np.unique(values[near], return_inverse=True)
        if not self.binned[split.column]:
            return split, float(distinct.mean())
        sums, is_left = self.sums.take(rows[near], axis=1), keys[near] == split.below
        histogram = np.array([np.bincount(ranks, values) for values in sums])
        histogram[:, [0, -1]] += split.sides - sums @ np.column_stack([is_left, ~is_left])  # the rows of other bins
        cut = self._best(histogram, np.zeros(len(distinct), int), split.sides.sum(axis=1))
        assert cut is not None  # the edge between the bins is among the cuts
        low, high = distinct[cut.below], distinct[cut.above]
        return cut, float(min((low + high) / 2, np.nextafter(high, low)))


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
