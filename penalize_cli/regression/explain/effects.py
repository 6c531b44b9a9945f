"""Accumulated local effects (Apley and Zhu, 2020).

A row is moved only between the two knots on either side of it, so the model is never asked about combinations of
correlated predictors that do not occur. The mean differences, summed from knot to knot and centred, are the effect.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from penalize_cli.data.arrays import Array, Indices, stable_order
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data

GOLDEN = (5**0.5 - 1) / 2  # its multiples fill [0, 1) evenly, and follow no period of the rows
MOST_LEVELS = 100  # the commonest; the others count as average
KNOTS = 32


class Effect(NamedTuple):
    """On the scale of the link, about its mean over the rows: a row for each knot, a column for each class."""

    knots: Column  # a last value of NaN stands for a blank
    values: Array
    usual: Array  # the ends of the values, less the far tails
    margins: Array  # half the width of a 95% band

    @property
    def band(self) -> Array:
        return np.array([self.values - self.margins, self.values + self.margins])

    @property
    def has_levels(self) -> bool:
        return self.knots.kind == "text" or np.isfinite(self.knots.values).sum() <= 2

    def of_class(self, k: int) -> "Effect":
        return self._replace(values=self.values[:, [k]], margins=self.margins[:, [k]])


@dataclass(frozen=True)
class Predictor:
    """A column of the user's, and the knots along which rows are moved."""

    column: Column  # with NaN where a number was blank
    places: list[int]  # in the model's rows: its own, and that of its mark of blanks
    knots: Indices  # a row at each
    position: Array  # of each row, counted in knots; NaN for a rare level
    has_seasons: bool = False  # as a date may, among other predictors. They are averaged out about each knot

    @classmethod
    def of(cls, data: Data, j: int, fitted: Array) -> Self:
        """Levels are put in order of their mean `fitted` value, so that neighbours are alike."""
        column = data.x[j]
        marks = [k for k, other in enumerate(data.x) if other.marks == column.name]
        values = np.where(data.x[marks[0]].values, np.nan, column.values) if marks else column.values
        if column.kind == "text":
            _, rows, codes, sizes = np.unique(values, return_index=True, return_inverse=True, return_counts=True)
            common = np.argsort(-sizes, kind="stable")[:MOST_LEVELS]
            common = common[np.argsort((np.bincount(codes, fitted) / sizes)[common], kind="stable")]
            ranks = np.full(len(rows), np.nan)
            ranks[common] = np.arange(len(common))
            return cls(column, [j], rows[common], ranks[codes])
        blank = np.isnan(values)
        distinct, rows, sizes = np.unique(values[~blank], return_index=True, return_counts=True)
        if len(distinct) > KNOTS:  # at quantiles and, for the sake of sparse tails, evenly
            quantiles = np.searchsorted(sizes.cumsum(), np.linspace(0, sizes.sum(), KNOTS * 3 // 4))
            spread_out = np.searchsorted(distinct, np.linspace(distinct[0], distinct[-1], KNOTS // 3)[:-1])
            rows = rows[np.union1d(quantiles, spread_out)]
        knots = np.r_[np.flatnonzero(~blank)[rows], np.flatnonzero(blank)[:1]]
        position = np.full(data.n, len(knots) - 1.0)
        if len(rows):
            position[~blank] = np.interp(values[~blank], values[knots[: len(rows)]], np.arange(len(rows)))
        return cls(column.holding(values), [j, *marks], knots, position, column.is_date and len(data.x) > 1)

    def effect(self, values: Array, margins: Array | float = 0) -> Effect:
        known = self.column.values[self._order[: np.isfinite(self.column.values).sum()]]
        usual = known[[len(known) // 50, -1 - len(known) // 50]]
        usual = usual if np.ptp(usual) else known[[0, -1]]
        return Effect(self.column.take(self.knots), values, usual, np.broadcast_to(margins, values.shape))

    def at_rows(self, values: Array) -> Array:
        """From values at the knots."""
        return np.nan_to_num([np.interp(self.position, np.arange(len(values)), each) for each in values.T]).T

    @cached_property
    def _order(self) -> Indices:
        return stable_order(np.fmin(self.position, len(self.knots)))  # rare levels come last

    def _rows_between(self, low: Array, high: Array, each: int) -> Indices:
        """`each` rows from every range of positions."""
        starts = np.searchsorted(self.position, low, "left", self._order)
        sizes = np.searchsorted(self.position, high, "right", self._order) - starts
        scattered = np.arange(1, each + 1) * GOLDEN % 1
        return self._order[(starts[:, None] + sizes[:, None] * scattered).astype(int)]

    def accumulated(self, probe: Callable[..., Array], moved: int) -> tuple[Array, Array]:
        """The effect at each knot from about `moved` rows, and the variance that is due to the choice of rows."""
        places = np.arange(len(self.knots))
        origins = places[:-1].copy()  # of the step to each knot but the first
        lowest = places[:-1].copy()  # the position of the first rows that take it
        sums = np.tri(len(places), len(origins), -1)  # which steps lead to each knot
        if np.isnan(self.column.values[self.knots[-1]]):  # blank rows alone take the last step, from the middle
            origins[-1] //= 2
            lowest[-1] += 1
            sums[-1, origins[-1] : -1] = 0
        nearest = np.rint(self.position[np.isfinite(self.position)]).astype(int)
        sums -= np.bincount(nearest) @ sums / len(nearest)

        each = max(2, moved // len(origins))
        rows = self._rows_between(lowest, places[1:], each)
        reach = 0.99 if self.has_seasons else 0
        donors = self._rows_between(places - reach, places + reach, each)
        ends = probe(np.r_[rows, rows].ravel(), (self, np.r_[donors[origins], donors[1:]].ravel()))
        local = np.diff(ends.reshape(2, *rows.shape, -1), axis=0)[0]
        paths = np.tensordot(sums, local, 1)
        return paths.mean(axis=1), paths.var(axis=1, ddof=1) / each
