"""A regression tree under any likelihood: grown best split first, then pruned exactly."""

import heapq
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.losses.response import Response
from penalize_cli.regression.solvers.paths import first_best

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
    deviance: float = 0.0  # of its rows about their mean
    column: int = -1
    threshold: float = 0.0
    gain: float = 0.0
    children: list[int] = field(default_factory=list)


class Grower:
    """Splits depend only on the order of each column's values, so no unit or far-out value can move them."""

    def __init__(self, columns: list[Array], response: Response) -> None:
        self.columns = columns
        self.response = response
        self.loss = response.loss
        self.sums = np.array([response.counts, response.weights, response.weights * response.y])
        self.keys = np.empty((len(response.y), len(columns)), np.int32)  # bins, numbered on from column to column
        self.spread = float(response.y.std())
        self.binned = list[bool]()
        starts = [0]
        for j, values in enumerate(columns):
            distinct = np.unique(values)
            bins = min(len(distinct), BINS)
            edges = distinct[-(np.arange(1, bins) * -len(distinct) // bins)]
            self.keys[:, j] = starts[-1] + edges.searchsorted(values, "right")
            starts.append(starts[-1] + bins)
            self.binned.append(bins < len(distinct))
        self.owners = np.repeat(np.arange(len(columns)), np.diff(starts))  # the column of each bin

    def grow(self, leaves: int) -> list[Node]:
        nodes = list[Node]()
        waiting = list[tuple[float, int, Split, Array | None]]()
        members = dict[int, Array]()  # the rows of each leaf

        def add(rows: Array, histogram: Array) -> int:
            index = len(nodes)
            sums = histogram[:, : self.owners.searchsorted(1)].sum(axis=1)
            nodes.append(Node(*sums))
            members[index] = rows
            is_final = sums[0] < 2 * LEAF_ROWS - 0.5 or self.response.cell_means(sums[2:], sums[1:2])[1].any()  # pure
            split = None if is_final else self._best(histogram, self.owners, sums)
            if split and self._is_real(split):
                # A histogram spares the larger child its own. Only those smaller than their rows are worth keeping.
                kept = histogram if histogram.size < len(rows) * len(self.columns) else None
                heapq.heappush(waiting, (-float(f"{split.gain:.9g}"), index, split, kept))
            return index

        every = np.arange(len(self.keys))
        add(every, self._histogram(every))
        while waiting and len(nodes) < 2 * leaves - 1:
            _, index, split, whole = heapq.heappop(waiting)
            node = nodes[index]
            rows = members.pop(index)
            values = self.columns[split.column].take(rows)
            node.column = split.column
            split, node.threshold = self._exact(split, rows, values)
            node.gain = split.gain
            left = values <= node.threshold
            sides = rows.compress(left), rows.compress(~left)
            small = int(len(sides[1]) < len(sides[0]))
            histograms = [self._histogram(sides[small])]
            histograms.insert(1 - small, self._histogram(sides[1 - small]) if whole is None else whole - histograms[0])
            node.children = list(map(add, sides, histograms))
        for index, node in reversed(list(enumerate(nodes))):
            children = sum(nodes[child].deviance for child in node.children)
            node.deviance = node.gain + children if node.children else self._deviance(members[index])
        return nodes

    def _deviance(self, rows: Array) -> float:
        y = self.response.y.take(rows)
        weights = self.response.weights.take(rows)
        return float(weights @ self.loss.deviance(y, weights @ y / weights.sum())) if np.ptp(y) else 0.0

    def _is_real(self, split: Split) -> bool:
        """Whether the two sides differ by more than rounding error."""
        left, right = split.sides[2] / split.sides[1]
        return bool(split.gain > 0 and abs(left - right) > 1e-12 * (abs(left) + self.spread))

    def _histogram(self, rows: Array) -> Array:
        """The count, Σ w and Σ w y of the rows in each bin."""
        width = self.keys.shape[1]
        histogram = np.zeros((3, len(self.owners)))
        for part in blocks(len(rows), width, 1 << 17):
            keys = self.keys.take(rows[part], axis=0).astype(np.intp).ravel()
            for total, values in zip(histogram, self.sums, strict=True):
                total += np.bincount(keys, values.take(rows[part]).repeat(width), len(total))
        return histogram

    def _best(self, histogram: Array, owners: Array, whole: Array) -> Split | None:
        """The best edge between two occupied bins of one column. The bins of each column sum to `whole`."""
        keys = np.flatnonzero(histogram[0] > 0)
        whole = whole[:, None]
        left = histogram.take(keys, axis=1).cumsum(axis=1) - owners.take(keys) * whole
        allowed = np.flatnonzero((left[0] > LEAF_ROWS - 0.5) & (left[0] < whole[0] - LEAF_ROWS + 0.5))
        if not len(allowed):
            return None
        left = left.take(allowed, axis=1)
        gains = self._gains(left, whole)
        best = first_best(gains)
        below, above = keys[allowed[best] : allowed[best] + 2].tolist()
        sides = np.column_stack([left[:, best], whole[:, 0] - left[:, best]])
        return Split(float(gains[best]), int(owners[below]), below, above, sides)

    def _gains(self, left: Array, whole: Array) -> Array:
        """The deviance of the two sides' means about the whole's. Unlike a difference of costs, it loses no digits."""
        sides = np.array([left, whole - left])
        weights = np.maximum(sides[:, 1], 1e-12 * whole[1])
        means = np.clip(sides[:, 2] / weights, *self.loss.support)
        return np.sum(weights * self.loss.deviance(means, whole[2] / whole[1]), axis=0)

    def _exact(self, split: Split, rows: Array, values: Array) -> tuple[Split, float]:
        """The best cut within the two bins that meet at a split, and its threshold."""
        keys = self.keys[:, split.column][rows]
        near = np.flatnonzero((keys == split.below) | (keys == split.above))
        distinct, ranks = np.unique(values[near], return_inverse=True)
        if not self.binned[split.column]:
            return split, float(distinct.mean())
        sums = self.sums.take(rows[near], axis=1)
        is_left = keys[near] == split.below
        histogram = np.array([np.bincount(ranks, values) for values in sums])
        histogram[:, [0, -1]] += split.sides - sums @ np.column_stack([is_left, ~is_left])  # the rows of other bins
        cut = self._best(histogram, np.zeros(len(distinct), int), split.sides.sum(axis=1))
        assert cut is not None  # the edge between the bins is among the cuts
        low, high = distinct[[cut.below, cut.above]]
        return cut, float(min((low + high) / 2, np.nextafter(high, low)))


class Prunings:
    """The pruning of least error with 1, 2, … leaves. CART's weakest-link sequence is their lower convex hull."""

    def __init__(self, nodes: list[Node], errors: Array, most: int) -> None:
        self.nodes = nodes
        self._to_left = dict[int, Array]()
        least = dict[int, Array]()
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
        budgets = [(0, leaves)]
        kept = {}
        for index, budget in budgets:
            kept[index] = budget > 1
            if budget > 1:
                left = int(self._to_left[index][budget - 1])
                first, second = self.nodes[index].children
                budgets += [(first, left), (second, budget - left)]
        return kept
