"""One segmentation's fit: the level, the slope and the spread in each segment."""

from functools import cached_property

import numpy as np

from penalize_cli.changes.segmentation.costs import SegmentModel
from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype


@datatype
class Segments:
    """`y` has shape (n,) or (columns, n); the last axis of each result runs over segments or over rows."""

    model: SegmentModel
    y: Array
    weights: Array
    positions: Array
    ends: Array

    @cached_property
    def starts(self) -> Array:
        return np.concatenate([[0], self.ends[:-1]])

    @cached_property
    def sizes(self) -> Array:
        return self.ends - self.starts

    @cached_property
    def totals(self) -> Array:
        """Of the weights."""
        return np.add.reduceat(self.weights, self.starts)

    def means(self, values: Array) -> Array:
        return np.add.reduceat(self.weights * values, self.starts, axis=-1) / self.totals

    def by_row(self, values: Array) -> Array:
        return values.repeat(self.sizes, axis=-1)

    @cached_property
    def levels(self) -> Array:
        return self.means(self.y)

    @cached_property
    def centres(self) -> Array:
        return self.means(self.positions)

    @cached_property
    def leverages(self) -> Array:
        """Σ w (position − centre)²; infinite where a segment has no slope of its own."""
        if not self.model.sloped:
            return np.full(len(self.ends), np.inf)
        squares = self.totals * self.means((self.positions - self.by_row(self.centres)) ** 2)
        return np.where((self.sizes >= self.model.min_size) & (squares > 0), squares, np.inf)

    @cached_property
    def slopes(self) -> Array:
        if not self.model.sloped:
            return np.zeros_like(self.levels)
        products = (self.y - self.by_row(self.levels)) * (self.positions - self.by_row(self.centres))
        return self.totals * self.means(products) / self.leverages

    def fitted(self) -> Array:
        levels = self.by_row(self.levels)
        if not self.model.sloped:
            return levels
        return levels + self.by_row(self.slopes) * (self.positions - self.by_row(self.centres))

    def at(self, segments: Array | int, rows: Array | int) -> Array:
        """What the fits of some segments give at some rows, which may lie outside them."""
        return self.levels[..., segments] + self.slopes[..., segments] * (self.positions[rows] - self.centres[segments])

    @cached_property
    def variances(self) -> Array:
        """Of a row of unit weight."""
        return self.means((self.y - self.fitted()) ** 2) * self.totals / self.sizes

    @property
    def jumps(self) -> Array:
        """From the end of the segment before; NaN for the first."""
        later = np.arange(1, len(self.ends))
        steps = self.at(later, self.starts[1:]) - self.at(later - 1, self.starts[1:] - 1)
        return np.concatenate([np.full((*steps.shape[:-1], 1), np.nan), steps], axis=-1)
