"""A sum of many small trees, as flat arrays."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from penalize_cli.data.arrays import Array, Indices, blocks
from penalize_cli.data.datatype import datatype
from penalize_cli.models.function import Function
from penalize_cli.terms.coding import Coding

MOST_LEAVES = 64  # the bits of an integer
TABLE_ROWS = 128  # columns with few thresholds share a table of up to so many combinations


class Masks(NamedTuple):
    """For each combination of the intervals of some columns, the leaves of each tree that a row may still reach."""

    thresholds: dict[int, Array]
    leaves: Array


@datatype
class BoostedTrees(Function):
    """Leaves are listed from left to right, and a split lies between two neighbours.

    A row whose coded column is above the split's threshold cannot reach the `spans` leaves to the left of it. Its
    leaf is the first that no split rules out (Lucchese and others, 2015), which needs no walk down the tree.
    Where the predictor has several entries, the trees add to each in turn.
    """

    coding: Coding
    start: Array  # of each entry
    sizes: Indices  # the leaves of each tree
    values: Array  # of each leaf
    features: Indices  # the coded column of each split
    thresholds: Array
    spans: Indices

    def __call__(self, x: Array) -> Array:
        width = len(self.start)
        before = np.cumsum(self.sizes) - self.sizes - 1
        entries = np.eye(width)[np.arange(len(self.sizes)) % width]
        sums = np.empty((len(x), width))
        for many in blocks(len(x), len(self.coding)):
            coded = self.coding(x[many])
            places = [_places(masks, coded) for masks in self._masks]
            for some in blocks(len(coded), len(self.sizes), 1 << 16):  # that stay in the processor's cache
                leaves = self._masks[0].leaves.take(places[0][some], axis=0)
                for masks, place in zip(self._masks[1:], places[1:], strict=True):
                    leaves &= masks.leaves.take(place[some], axis=0)
                leaves ^= leaves - 1  # the first leaf's bit, and those before it
                sums[many][some] = self.values.take(before + np.bitwise_count(leaves), mode="clip") @ entries
        return sums + self.start if width > 1 else sums[:, 0] + self.start

    def first(self, rounds: int) -> Self:
        sizes = self.sizes[: rounds * len(self.start)]
        splits = {name: getattr(self, name)[: np.sum(sizes - 1)] for name in ("features", "thresholds", "spans")}
        return replace(self, sizes=sizes, values=self.values[: sizes.sum()], **splits)

    @cached_property
    def _ends(self) -> Indices:
        """For each split, how many leaves of its tree lie to the left of it."""
        splits = self.sizes - 1
        return 1 + np.arange(splits.sum()) - np.repeat(np.cumsum(splits) - splits, splits)

    @cached_property
    def _masks(self) -> list[Masks]:
        bits: Any = np.uint32 if self.sizes.max(initial=0) <= 32 else np.uint64
        trees = np.repeat(np.arange(len(self.sizes)), self.sizes - 1)
        ruled_out = ((bits(1) << self.spans.astype(bits)) - bits(1)) << (self._ends - self.spans).astype(bits)
        tables = [Masks({}, np.full((1, len(self.sizes)), ~bits(0)))]
        for column in np.unique(self.features).tolist():
            own = self.features == column
            thresholds, interval = np.unique(self.thresholds[own], return_inverse=True)
            leaves = np.full((len(thresholds) + 1, len(self.sizes)), ~bits(0))
            np.bitwise_and.at(leaves, (interval + 1, trees[own]), ~ruled_out[own])
            masks = Masks({column: thresholds}, np.bitwise_and.accumulate(leaves))
            if len(tables[-1].leaves) * len(leaves) <= max(TABLE_ROWS, len(leaves)):
                last = tables.pop()
                masks = Masks(
                    last.thresholds | masks.thresholds, np.vstack([row & masks.leaves for row in last.leaves])
                )
            tables.append(masks)
        return tables

    def is_sound(self, width: int) -> bool:
        return bool(
            self.start.ndim == self.sizes.ndim == 1
            and len(self.sizes) % len(self.start) == 0
            and np.all((self.sizes > 0) & (self.sizes <= MOST_LEAVES))
            and self.values.shape == (self.sizes.sum(),)
            and self.features.shape == self.thresholds.shape == self.spans.shape == self._ends.shape
            and np.all((self.features >= 0) & (self.features < len(self.coding)))
            and np.all((self.spans > 0) & (self.spans <= self._ends))
        )


def _places(masks: Masks, coded: Array) -> Indices:
    places = np.zeros(len(coded), np.intp)
    for column, thresholds in masks.thresholds.items():
        places = places * (len(thresholds) + 1) + np.searchsorted(thresholds, coded[:, column])
    return places
