"""The recipe on a stream: the noise is that of a sample, and the selection is on statistics of every row."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.columns import Column
from penalize_cli.data.copies import originals
from penalize_cli.data.dataset import Data
from penalize_cli.data.levels import recoded
from penalize_cli.models.function import at_rows
from penalize_cli.models.held_out import HeldOut
from penalize_cli.models.schema import Variable, model_rows
from penalize_cli.noise.dependence import MOST_ROWS
from penalize_cli.noise.estimate import with_dependence
from penalize_cli.noise.model import INDEPENDENT, Form, Noise
from penalize_cli.noise.options import NoiseOptions
from penalize_cli.noise.outliers import SLIP, Fences, with_wild_rows
from penalize_cli.noise.pilot import SAMPLE
from penalize_cli.noise.survey import NeedsAllRowsError, Scan, landmarks, stacked, usable_rows
from penalize_cli.regression.recipe import Selector, estimate_noise, judge, with_mean_kept
from penalize_cli.regression.streamed.pools import CurvePool, LinearPool
from penalize_cli.selection.regression import Evidence, Regression

STRETCHES = 8  # of neighbours in x, which have MOST_ROWS between them
MOST_HELD = 1 << 24  # values in the wild rows


def coded_like(sample: Data, block: Data) -> Data:
    """The usable rows of a block, with the sample's levels, filled values and response."""
    variables = Variable.each_of(sample.x)
    given = {column.name: column for column in block.x}
    x = model_rows(variables, [_values(given[variable.name], variable.levels) for variable in variables]).T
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
    """The second pass. It pools the rows, and holds the few that must be seen one by one."""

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
        fences = pool.fences if searches and not sample.loss.has_link else Fences()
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


def regress_stream(
    pool: type[CurvePool | LinearPool],
    n: int,
    scan: Scan,
    family: str,
    data: Data,
    select: Selector[Evidence],
    options: NoiseOptions,
    form: Form,
) -> Regression[Evidence]:
    """`data` are a sample of the n rows, with those that lie furthest out in x."""
    searches = options.noise == "auto"
    sample = data.sorted() if data.is_curve else data
    noise = estimate_noise(sample, form)[1] if searches else INDEPENDENT
    # Thinning hides dependence and copies, which show among the neighbours that the pass holds.
    noise = replace(noise, rho=0.0, along_x=False, inflation=1.0, copies=0)
    found: Pass = scan(Pass.planned(pool(sample.without(noise.set_aside), noise, n), sample, noise, n, searches))

    wild = found.gathered(found.wild)
    noise = replace(noise, outliers=INDEPENDENT.outliers)
    if wild.n:
        lone = wild.take(np.flatnonzero(found.pool.unexplained(wild)))
        others = found.pool.residuals(sample.take(evenly(sample.n, SAMPLE)).without(np.r_[wild.rows, noise.far]))
        judged = with_wild_rows(noise, lone, found.pool.residuals(lone), others, sample, n)
        tail = np.union1d(noise.tail, judged.tail)
        noise = replace(noise, outliers=judged.outliers, tail=tail, ambiguous=judged.ambiguous)
        found.pool.add(wild.without(noise.outliers))
    n -= len(noise.set_aside)

    copies = 0
    if (near := found.gathered(found.near).without(noise.outliers)).n:
        distinct = near.take(np.unique(originals(near)))
        copies = round(n * (1 - distinct.n / near.n))
        noise = with_dependence(noise, distinct, found.gathered(found.first))
    pooled = found.pool.pooled(sample.without(noise.set_aside), n - copies)
    fit = select(noise.whitened(pooled), replace(noise, along_x=False))  # cells cannot be whitened as rows are
    if fit.held_out:  # among so many rows, none has a pull on its own fitted value
        rows = sample.without(noise.set_aside)
        held = HeldOut(fit.held_out.by, rows, at_rows(fit.function, rows), np.zeros(rows.n, int))
        fit = replace(fit, held_out=held)
    return judge(family, data, replace(noise, copies=copies), with_mean_kept(fit, noise, pooled), options)
