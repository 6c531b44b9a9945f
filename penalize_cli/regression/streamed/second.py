"""The second pass of a regression on a stream.

It weights each row by the variance that the sample shows, and pools all but the outliers. On its way it keeps a few
stretches of rows that are neighbours in x, and the first rows of the file, in which dependence and copies show.
"""

import copy
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.dataset import Data
from penalize_cli.data.levels import recoded
from penalize_cli.noise.dependence import MOST_ROWS
from penalize_cli.noise.estimate import noise_of_curve, outlier_fences
from penalize_cli.noise.model import INDEPENDENT, Noise
from penalize_cli.noise.options import NoiseOptions
from penalize_cli.noise.survey import NeedsAllRowsError, landmarks, stacked, usable_rows
from penalize_cli.regression.recipe import Selector, means_of, regress
from penalize_cli.regression.streamed.pools import CurvePool, LinearPool
from penalize_cli.selection.regression import Evidence

STRETCHES = 8  # of neighbours in x, which have MOST_ROWS between them
MOST_HELD = 1 << 23  # values in the rows that are held
UNFENCED = (-np.inf, np.inf, 0.0)


@dataclass
class Pass:
    """A statistic."""

    like: Data  # no rows, but every level
    pool: CurvePool | LinearPool
    plain: CurvePool | LinearPool | None  # the same rows, not weighted by the noise, where that may be the better fit
    noise: Noise
    fences: tuple[float, float, float]  # as `outlier_fences` gives them
    direction: Array  # in the space of x, along which
    stretches: Array  # these edges enclose rows
    outer: list[Data] = field(default_factory=list)
    near: list[Data] = field(default_factory=list)
    first: list[Data] = field(default_factory=list)
    wild: list[Data] = field(default_factory=list)  # with no x unless they are of a curve

    @classmethod
    def planned(cls, family: str, sample: Data, n: int, select: Selector[Evidence], options: NoiseOptions) -> Self:
        noise, fences, searches = Noise(), UNFENCED, options.noise == "auto"
        pool: CurvePool | LinearPool
        if sample.is_curve:  # rows that tie in x are shuffled, since a file may have them in order of y
            drawn = sample.take(np.random.default_rng(0).permutation(sample.n)).sorted()
            pool, noise, fitted = CurvePool(drawn), noise_of_curve(drawn) if searches else noise, None
        else:
            drawn = sample.without(landmarks(sample).rows)  # the file's extremes are no fair share of it
            pilot = regress(family, drawn, select, options) if searches else None
            pool, noise = LinearPool(sample, pilot.fit.function if pilot else None), pilot.noise if pilot else noise
            fitted = means_of(pilot.fit.function, drawn) if pilot else None
        noise, y = Noise(noise.log_sd, noise.varies_with), drawn.y[0].values
        if searches and (fitted is None or np.std(y - fitted) > 1e-6 * y.std()):  # there is noise
            fences = outlier_fences(y, noise.relative_sd(drawn), n, fitted)
        spreads = np.array([column.values.std() or 1 for column in sample.x])
        direction = np.random.default_rng(0).uniform(1, 2, len(spreads)) / spreads
        places, length = np.sort(_position(sample, direction)), max(MOST_ROWS // STRETCHES * sample.n // n, 1)
        starts = evenly(sample.n - length, STRETCHES + 2)[1:-1]
        edges = np.maximum.accumulate(np.c_[places[starts], np.nextafter(places[starts + length], np.inf)].ravel())
        plain = copy.copy(pool) if noise.log_sd and not sample.is_curve else None
        return cls(sample.take(np.arange(0)), pool, plain, noise, fences, direction, edges if searches else edges[:0])

    @property
    def is_fenced(self) -> bool:
        return bool(np.isfinite(self.fences[0]))

    def coded(self, block: Data) -> Data:
        rows = usable_rows(block)
        return replace(rows, x=tuple(recoded(c, like.levels) for c, like in zip(rows.x, self.like.x, strict=True)))

    def is_wild(self, rows: Data, low: Array, high: Array) -> Array:
        """Whether each y is too far from the range in which its mean should lie."""
        y, sd, (below, above, least) = rows.y[0].values, self.noise.relative_sd(rows), self.fences
        return (y < low + np.minimum(below * sd, -least)) | (y > high + np.maximum(above * sd, least))

    def update(self, block: Data) -> None:
        if not (rows := self.coded(block)).n:
            return
        first = rows.take(np.flatnonzero(rows.rows <= MOST_ROWS))
        rows = rows.sorted() if rows.is_curve else rows
        outer = self.pool.is_outer(rows)
        wild = self.is_wild(rows, *self.pool.expected(rows)) & ~outer if self.is_fenced else np.zeros(rows.n, bool)
        near = np.searchsorted(self.stretches, _position(rows, self.direction), "right") % 2 == 1
        aside = (rows if rows.is_curve else replace(rows, x=())).take(np.flatnonzero(wild))
        self._hold([rows.take(np.flatnonzero(outer))], [rows.take(np.flatnonzero(near))], [first], [aside])
        self.add(rows.take(np.flatnonzero(~(outer | wild))))

    def add(self, rows: Data) -> None:
        for pool, noise in ((self.pool, self.noise), (self.plain, INDEPENDENT)):
            if pool and rows.n:
                pool.update(rows, noise.relative_sd(rows) ** -2.0)

    def merge(self, other: "Pass") -> None:
        for ours, theirs in ((self.pool, other.pool), (self.plain, other.plain)):
            if ours:
                ours.merge(theirs)  # type: ignore[arg-type]
        self._hold(other.outer, other.near, other.first, other.wild)

    def _hold(self, *more: list[Data]) -> None:
        for kept, parts in zip((self.outer, self.near, self.first, self.wild), more, strict=True):
            kept += [rows for rows in parts if rows.n]
        if sum(rows.n for rows in self.near) > 4 * MOST_ROWS:  # rows that tie in x fill a stretch without end
            self.near[:] = [stacked(self.near).take(np.arange(4 * MOST_ROWS))]
        if sum(rows.n * len(rows.columns) for rows in self.outer + self.wild) > MOST_HELD:
            raise NeedsAllRowsError("too many rows lie far out, in x or in y")

    def gathered(self, parts: list[Data]) -> Data:
        return self.coded(stacked([self.like, *parts]))

    def pooled(self, outer: Data, noise: Noise, n: int) -> Data:
        """A few rows that stand for all n, the `outer` ones among them, but for those that `noise` sets aside."""
        outer, n = outer.without(np.r_[noise.outliers, noise.far]), n - len(noise.outliers) - len(noise.far)
        pool, noise = (self.plain, INDEPENDENT) if self.plain and not noise.weighted else (self.pool, noise)
        return pool.as_rows(outer, noise.relative_sd(outer) ** -2.0, n)


def _position(rows: Data, direction: Array) -> Array:
    """Column by column, so that equal rows get equal sums."""
    return sum((column.values * step for column, step in zip(rows.x, direction, strict=True)), np.zeros(rows.n))
