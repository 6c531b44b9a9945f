"""The second pass over a stream. It pools the rows, and holds the few that must be seen one by one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.levels import recoded
from penalize_cli.models.schema import Variable, model_rows
from penalize_cli.noise.dependence import MOST_ROWS
from penalize_cli.noise.model import Noise
from penalize_cli.noise.outliers import SLIP, Fences
from penalize_cli.noise.survey import NeedsAllRowsError, landmarks, stacked, usable_rows
from penalize_cli.regression.streamed.pools import CurvePool, LinearPool

STRETCHES = 8  # of neighbours in x, which have MOST_ROWS between them
MOST_HELD = 1 << 24  # values in the wild rows


def coded_like(sample: Data, block: Data) -> Data:
    """The usable rows of a block, with the sample's levels, filled values and response."""
    variables = Variable.each_of(sample.x)
    given = {column.name: column for column in block.x}
    x = model_rows(variables, [_values(given[variable.name], variable.levels) for variable in variables]).T.copy()
    y = _values(block.response, sample.response.levels)
    if units := block.trials or block.exposure:
        y = y / np.where(units.values > 0, units.values, np.nan)
    columns = tuple(column.holding(values) for column, values in zip(sample.x, x, strict=True))
    group = sample.group and (block.group or given[sample.group.name])  # which may have been found among the x
    return usable_rows(replace(block, x=columns, y=(sample.response.holding(y),), loss=sample.loss, group=group))


def _values(column: Column, levels: Sequence[str]) -> Array:
    return recoded(column, levels).values if column.kind == "text" else column.values


@dataclass
class Pass:
    like: Data  # some rows of the sample, with the ends of its ranges
    noise: Noise  # of the sample
    pool: CurvePool | LinearPool
    fences: Fences
    direction: Array  # in the space of x, along which
    stretches: Array  # these edges enclose rows that are neighbours
    near: list[Data] = field(default_factory=list)
    first: list[Data] = field(default_factory=list)
    wild: list[Data] = field(default_factory=list)

    @classmethod
    def planned(cls, pool: CurvePool | LinearPool, sample: Data, noise: Noise, n: int, searches: bool) -> Self:
        fences = pool.fences if searches and not sample.loss.scale else Fences()
        if len(noise.tail):  # it stays, so only slips need be held
            tail = sample.take(np.flatnonzero(np.isin(sample.rows, noise.tail)))
            reach = SLIP * np.abs(pool.residuals(tail) / noise.relative_sd(tail)).max()
            fences = Fences(min(fences.low, -reach), max(fences.high, reach), fences.step)
        spreads = np.array([column.values.std() or 1 for column in sample.x])
        direction = np.random.default_rng(0).uniform(1, 2, len(spreads)) / spreads
        places = np.sort(_position(sample, direction))
        length = max(MOST_ROWS // STRETCHES * sample.n // n, 1)
        starts = evenly(sample.n - length, STRETCHES + 2)[1:-1]
        edges = np.maximum.accumulate(np.c_[places[starts], np.nextafter(places[starts + length], np.inf)].ravel())
        return cls(landmarks(sample), noise, pool, fences, direction, edges if searches else edges[:0])

    def update(self, block: Data) -> None:
        rows = coded_like(self.like, block).without(self.noise.far)
        if not rows.n:
            return
        first = rows.take(np.flatnonzero(rows.rows <= MOST_ROWS))
        rows = rows.sorted() if rows.is_curve else rows
        near = np.searchsorted(self.stretches, _position(rows, self.direction), "right") % 2 == 1
        wild = np.zeros(rows.n, bool)
        if np.isfinite(self.fences.high):
            wild = self.fences.exclude(self.pool.residuals(rows), self.noise.relative_sd(rows))
        self._hold([rows.take(np.flatnonzero(near))], [first], [rows.take(np.flatnonzero(wild))])
        self.pool.add(rows.take(np.flatnonzero(~wild)) if wild.any() else rows)

    def merge(self, other: "Pass") -> None:
        self.pool.merge(other.pool)  # type: ignore[arg-type]
        self._hold(other.near, other.first, other.wild)

    def _hold(self, *more: list[Data]) -> None:
        for kept, parts in zip((self.near, self.first, self.wild), more, strict=True):
            kept += [rows for rows in parts if rows.n]
        if sum(rows.n for rows in self.near) > 4 * MOST_ROWS:  # rows that tie in x fill a stretch without end
            self.near[:] = [self.gathered(self.near).take(np.arange(4 * MOST_ROWS))]
        if sum(rows.n * len(rows.columns) for rows in self.wild) > MOST_HELD:
            raise NeedsAllRowsError("too many rows lie far out in y")

    def gathered(self, parts: list[Data]) -> Data:
        rows = stacked([self.like.take(np.arange(0)), *parts])
        return rows.sorted() if rows.is_curve else rows


def _position(rows: Data, direction: Array) -> Array:
    """Column by column, so that equal rows get equal sums."""
    return sum((column.values * step for column, step in zip(rows.x, direction, strict=True)), np.zeros(rows.n))
