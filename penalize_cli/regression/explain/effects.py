"""Accumulated local effects (Apley and Zhu, 2020).

A row is moved only between the two knots on either side of it, so the model is never asked about combinations of
correlated predictors that do not occur. The mean differences, summed from knot to knot and centred, are the effect.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array, Indices, evenly, run_starts, stable_order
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


class Predictor:
    """Column j of the user's, and the knots along which rows are moved."""

    def __init__(self, data: Data, j: int, fitted: Array) -> None:
        """Levels are put in order of their mean `fitted` value, so that neighbours are alike."""
        column = data.x[j]
        marks = [k for k, other in enumerate(data.x) if other.marks == column.name]
        values = np.where(data.x[marks[0]].values, np.nan, column.values) if marks else column.values
        self.column = column.holding(values)  # with NaN where a number was blank
        self.places = [j, *marks]  # in the model's rows
        self.has_seasons = column.is_date and len(data.x) > 1  # which are averaged out about each knot
        is_text = column.kind == "text"
        values = _ranks(values, fitted) if is_text else values
        self.order = stable_order(np.fmin(values, np.finfo(float).max))
        self.known, unknown = np.split(self.order, [np.isfinite(values).sum()])
        ordered = values[self.known]
        starts = run_starts(ordered)[: len(ordered)]
        if len(starts) > KNOTS and not is_text:  # at quantiles and, for the sake of sparse tails, evenly
            quantiles = ordered[evenly(len(ordered), KNOTS * 3 // 4)]
            at = np.append(quantiles, np.linspace(ordered[0], ordered[-1], KNOTS // 3))
            starts = np.flatnonzero(np.bincount(np.searchsorted(ordered, at)))
        self.knots = np.append(self.known[starts], unknown[: not is_text])  # a row at each; a blank is the last
        self.position = np.full(data.n, np.nan if is_text else len(starts), float)  # of each row, counted in knots
        if len(starts):
            self.position[self.known] = np.interp(ordered, ordered[starts], np.arange(len(starts)))

    def effect(self, values: Array, margins: Array | float = 0) -> Effect:
        known = self.column.values[self.known]
        usual = known[[len(known) // 50, -1 - len(known) // 50]]
        usual = usual if np.ptp(usual) else known[[0, -1]]
        return Effect(self.column.take(self.knots), values, usual, np.broadcast_to(margins, values.shape))

    def at_rows(self, values: Array) -> Array:
        """From values at the knots. A rare level has 0."""
        at_rows = np.zeros((len(self.order), values.shape[1]))
        ordered = self.order[: np.isfinite(self.position).sum()]
        for k, curve in enumerate(values.T):
            at_rows[ordered, k] = np.interp(self.position[ordered], np.arange(len(curve)), curve)
        return at_rows

    def _rows_between(self, low: Array, high: Array, each: int) -> Indices:
        """`each` rows from every range of positions."""
        starts = np.searchsorted(self.position, low, "left", self.order)
        sizes = np.searchsorted(self.position, high, "right", self.order) - starts
        scattered = np.arange(1, each + 1) * GOLDEN % 1
        return self.order[(starts[:, None] + sizes[:, None] * scattered).astype(int)]

    def accumulated(self, probe: Callable[..., Array], moved: int) -> tuple[Array, Array]:
        """The effect at each knot from about `moved` rows, and the variance that is due to the choice of rows."""
        nearest = np.rint(self.position[np.isfinite(self.position)]).astype(int)
        shares = np.bincount(nearest) / len(nearest)
        if not moved:  # one row can stand for all
            values = probe(np.zeros_like(self.knots), (self, self.knots))
            return values - shares @ values, np.zeros_like(values)
        places = np.arange(len(self.knots))
        origins = places[:-1].copy()  # of the step to each knot but the first
        lowest = places[:-1].copy()  # the position of the first rows that take it
        sums = np.tri(len(places), len(origins), -1)  # which steps lead to each knot
        if np.isnan(self.column.values[self.knots[-1]]):  # blank rows alone take the last step, from the middle
            origins[-1] //= 2
            lowest[-1] += 1
            sums[-1, origins[-1] : -1] = 0
        sums -= shares @ sums

        each = max(2, moved // len(origins))
        rows = self._rows_between(lowest, places[1:], each)
        reach = 0.99 if self.has_seasons else 0
        donors = self._rows_between(places - reach, places + reach, each)
        ends = probe(np.r_[rows, rows].ravel(), (self, np.r_[donors[origins], donors[1:]].ravel()))
        local = np.diff(ends.reshape(2, *rows.shape, -1), axis=0)[0]
        paths = np.tensordot(sums, local, 1)
        return paths.mean(axis=1), paths.var(axis=1, ddof=1) / each


def _ranks(codes: Array, fitted: Array) -> Array:
    """Of each row's level, among the commonest levels, by their mean `fitted` value. A rarer level has NaN."""
    _, codes, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    common = np.argsort(-sizes, kind="stable")[:MOST_LEVELS]
    common = common[np.argsort((np.bincount(codes, fitted) / sizes)[common], kind="stable")]
    ranks = np.full(len(sizes), np.nan)
    ranks[common] = np.arange(len(common))
    return ranks[codes]
