"""Where each of a column's changes lies and how large it is, with 95% intervals."""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from penalize_cli.changes.candidates import STEPS, Candidate, costs_of
from penalize_cli.changes.segmentation.segments import Segments
from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype

Z = 1.96
SIEGMUND = 7.35  # −2 log(1 − √0.95): the profile deviance of a true place stays below it 95 times in 100
ROUNDING = 1e-8  # of the noise
CLEAR = 3  # standard errors: a break is placed to suit its jump, so a smaller one shows no move of the level


class Place(NamedTuple):
    """The index of the first new value, and its interval."""

    row: int
    low: int
    high: int


class Level(NamedTuple):
    value: float
    margin: float  # half of its 95% interval


@datatype
class Shift:
    place: Place
    before: Level
    after: Level
    provisional: bool = False
    aspect: str = "level"  # what changed; else "spread", "trend", or "drift" for a move along no break
    others: tuple[float, float] | None = None  # before and after: the standard deviation, or the slope

    @property
    def size(self) -> float:
        return self.after.value - self.before.value

    @property
    def margin(self) -> float:
        return math.hypot(self.before.margin, self.after.margin)

    @property
    def strength(self) -> float:
        """The move of the level, in standard errors."""
        return Z * abs(self.size) / self.margin if self.margin else np.inf

    @property
    def percent(self) -> float:
        return percent_of(self.size, self.before.value)

    @property
    def percent_range(self) -> tuple[float, float]:
        """Fieller's interval, which has no bounds if the level before may be 0."""
        before = self.before.value
        after = self.after.value
        room = before**2 - self.before.margin**2
        if room <= 0:
            return np.nan, np.nan
        reach = np.hypot(self.after.margin / np.sqrt(room), self.before.margin / room * after)
        low, high = sorted(100 * np.sign(before) * (after * before / room + side * reach - 1) for side in (-1, 1))
        return float(max(low, -100) if before > 0 <= after else low), float(high)


def percent_of(move: float, base: float) -> float:
    return 100 * move / abs(base) if base else np.copysign(np.inf, move) if move else 0.0


def student(z: float, freedom: float) -> float:
    """Student's quantile at the level of the Gaussian quantile z (Wallace's approximation)."""
    return math.sqrt(freedom * math.expm1((z * (8 * freedom + 3) / (8 * freedom + 1)) ** 2 / freedom))


def located(best: Candidate) -> list[Place]:
    """Each break at its likeliest place between its neighbours."""
    fit = best.fit
    size = fit.model.min_size
    may_move = not best.memory.corner and best.memory.rho < 0.9  # else the profile ignores too much
    lines = costs_of(fit.scale, fit.model) if fit.model.sloped else None
    places: list[Place] = []
    for j, (row, end) in enumerate(zip(fit.ends[:-1].tolist(), fit.ends[1:].tolist(), strict=True)):
        start = places[-1].row if places else 0
        if lines and end - row < size:  # too short for a line: its rows stand apart from the first
            places.append(Place(row, row, row))
            continue
        cuts = np.arange(min(start + size, row), max(end - (1 if end == fit.n and not lines else size), row) + 1)
        if lines:  # they are fitted again at each place; levels need not be
            deviances = -lines.gains(np.array([start]), cuts, np.array([end])) / best.dispersion
        else:
            rows = slice(cuts[0], cuts[-1])
            before, after = (best.law.placed(fit, best.memory, segment, rows) for segment in (j, j + 1))
            deviances = np.append(0, np.cumsum(before - after))
        if may_move and deviances[row - cuts[0]] > deviances.min() + 1e-6:
            row = int(cuts[deviances.argmin()])
        near = cuts[deviances <= deviances[row - cuts[0]] + SIEGMUND * best.inflation_over(min(row - start, end - row))]
        places.append(Place(row, int(near[0]), int(near[-1])))
    return places


@datatype
class Levels:
    """A candidate's segments in the signal's own units, with the errors of their levels."""

    best: Candidate

    @cached_property
    def segments(self) -> Segments:
        fit = self.best.fit
        return replace(fit.segments, y=fit.scale.observed) if fit.scale.is_amounts else fit.segments

    @cached_property
    def variances(self) -> Array:
        """Of a row of unit weight in each segment, on the candidate's scale."""
        fit = self.best.fit
        return self.segments.variances if fit.scale.is_amounts else self.best.law.row_variances(fit)

    @cached_property
    def mean(self) -> Array:
        """At each position, on the candidate's scale."""
        return self.segments.fitted() if self.best.fit.scale.is_amounts else self.best.fit.mean

    def along(self, segment: int, rows: Array | int) -> Array:
        """On the candidate's scale, at rows that may lie outside the segment."""
        fit = self.best.fit
        return fit.level(segment, rows) if fit.degree and not fit.scale.is_amounts else self.segments.at(segment, rows)

    def level(self, value: float, variance: float, rows: slice) -> Level:
        """In the signal's units, and in the season of those rows: an outage at night is set against other nights."""
        scale = self.best.fit.scale
        level = float(scale.restored(scale.in_season(value, rows).mean() if scale.season else value))
        slope = scale.unit * (level if scale.logarithm else 1)
        if level < 0 <= scale.signal.values.min() or (scale.blur and abs(level) < ROUNDING * slope):
            level = 0.0
        return Level(level, student(Z, self.best.fit.freedom) * slope * math.sqrt(variance))

    def at(self, segment: int, row: int, rows: slice) -> Level:
        fit = self.best.fit
        segments = self.segments
        leverage = (1 + fit.degree) / segments.totals[segment]
        if fit.degree and fit.breaks:  # a spline with knots h rows apart leaves h/π² of a step's squares to measure it
            leverage = np.pi**2 / 2 * (1 + fit.degree) / segments.totals.sum()
        value = float(self.along(segment, row))
        if fit.model.sloped:
            leverage += (fit.scale.times[row] - segments.centres[segment]) ** 2 / segments.leverages[segment]
        inflation = self.best.inflation_over(segments.sizes[segment])
        return self.level(value, self.variances[segment] * inflation * leverage, rows)

    @cached_property
    def others(self) -> Array:
        """Each segment's slope at its centre or, if it has none, its standard deviation."""
        scale = self.best.fit.scale
        unit = scale.unit * (scale.restored(self.segments.levels) if scale.logarithm else 1)
        return unit * (self.segments.slopes if self.segments.model.sloped else np.sqrt(self.variances))

    def shift(self, old: int, new: int, place: Place) -> Shift:
        """From the end of one segment to the start of a later one."""
        fit = self.best.fit
        rows = slice(place.row, fit.ends[new])
        provisional = place.row > fit.n - STEPS.min_size
        shift = Shift(place, self.at(old, fit.ends[old], rows), self.at(new, place.row, rows), provisional)
        if fit.model.parameters == 1:
            return shift
        is_level = shift.strength >= CLEAR or self.segments.sizes[new] < fit.model.min_size
        aspect = "level" if is_level else "trend" if fit.model.sloped else "spread"
        return replace(shift, aspect=aspect, others=(float(self.others[old]), float(self.others[new])))
