"""A least-squares regression on a stream, under real noise.

The sample shows how the noise's variance varies, and how far a row may lie from its neighbours. The second pass weights
each row by that, and pools all but the outliers. On its way it keeps a few stretches of rows that are neighbours in x,
and the first rows of the file, in which dependence and copies show.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.ties import least_gap
from penalize_cli.methods.regression import WORTH_REFITTING, Selector, means_of, regress, regression_of, residuals_of
from penalize_cli.methods.streamed.pools import CurvePool, LinearPool
from penalize_cli.methods.streamed.survey import NeedsAllRowsError, Scan, landmarks, recoded, stacked, usable_rows
from penalize_cli.noise.dependence import MOST_ROWS
from penalize_cli.noise.estimate import MISFIT, STEPS, along_rows, noise_of_curve
from penalize_cli.noise.leverage import far_rows
from penalize_cli.noise.model import Noise
from penalize_cli.noise.options import NoiseOptions
from penalize_cli.noise.outliers import fences
from penalize_cli.noise.repeats import without_copies
from penalize_cli.selection import diagnostics
from penalize_cli.selection.regression import Evidence, Fit, Regression

STRETCHES = 8  # of neighbours in x, which have MOST_ROWS between them
MOST_HELD = 1 << 23  # values in the outer rows; as many row numbers of outliers


@dataclass
class Pass:
    """The second pass, as a statistic."""

    like: Data  # no rows, but every level
    pool: CurvePool | LinearPool
    noise: Noise
    fences: tuple[float, float]  # of a residual over its relative sd
    least: float  # the least residual that can be an outlier, given the rounding of y
    direction: Array  # in the space of x, along which
    stretches: Array  # these edges enclose rows
    outer: list[Data] = field(default_factory=list)
    near: list[Data] = field(default_factory=list)
    first: list[Data] = field(default_factory=list)
    outliers: list[Array] = field(default_factory=list)

    def coded(self, block: Data) -> Data:
        rows = usable_rows(block)
        return replace(rows, x=tuple(recoded(c, like.levels) for c, like in zip(rows.x, self.like.x, strict=True)))

    def is_wild(self, rows: Data, low: Array, high: Array) -> Array:
        y, sd = rows.y[0].values, self.noise.relative_sd(rows)
        below, above = np.maximum(np.multiply.outer(np.abs(self.fences), sd), self.least)
        return (y < low - below) | (y > high + above)

    def update(self, block: Data) -> None:
        if not (rows := self.coded(block)).n:
            return
        first = rows.take(np.flatnonzero(rows.rows <= MOST_ROWS))
        rows = rows.sorted() if rows.is_curve else rows
        outer, wild = self.pool.is_outer(rows), np.zeros(rows.n, bool)
        if np.isfinite(self.fences).any():
            wild = self.is_wild(rows, *self.pool.expected(rows)[1:]) & ~outer
        near = np.searchsorted(self.stretches, position(rows, self.direction), "right") % 2 == 1
        self._hold([rows.take(np.flatnonzero(outer))], [rows.take(np.flatnonzero(near))], [first], [rows.rows[wild]])
        if (rest := rows.take(np.flatnonzero(~(outer | wild)))).n:
            self.pool.update(rest, self.noise.relative_sd(rest) ** -2.0)

    def merge(self, other: "Pass") -> None:
        self.pool.merge(other.pool)  # type: ignore[arg-type]
        self._hold(other.outer, other.near, other.first, other.outliers)

    def _hold(self, outer: list[Data], near: list[Data], first: list[Data], outliers: list[Array]) -> None:
        for kept, more in ((self.outer, outer), (self.near, near), (self.first, first)):
            kept += [rows for rows in more if rows.n]
        self.outliers += outliers
        if sum(rows.n for rows in self.near) > 4 * MOST_ROWS:  # rows that tie in x fill a stretch without end
            self.near[:] = [stacked(self.near).take(np.arange(4 * MOST_ROWS))]
        if sum(rows.n for rows in self.outer) * len(self.like.columns) + sum(map(len, self.outliers)) > MOST_HELD:
            raise NeedsAllRowsError

    def gathered(self, parts: list[Data]) -> Data:
        return self.coded(stacked([self.like, *parts]))


def position(rows: Data, direction: Array) -> Array:
    """Column by column, so that equal rows get equal sums."""
    return sum((column.values * step for column, step in zip(rows.x, direction, strict=True)), np.zeros(rows.n))


def regress_stream(
    family: str, sample: Data, n: int, scan: Scan, select: Selector[Evidence], options: NoiseOptions
) -> tuple[Regression[Evidence], Pass]:
    """The regression's `data` are the sample."""
    found: Pass = scan(_planned(family, sample, n, select, options))
    outer, noise = found.gathered(found.outer), replace(found.noise, outliers=np.concatenate(found.outliers))
    near = found.gathered(found.near).without(noise.outliers).sorted()

    def fitted(noise: Noise) -> Fit[Evidence]:
        rows = outer.without(np.r_[noise.outliers, noise.far])
        count = n - len(noise.outliers) - len(noise.far)
        return select(found.pool.as_rows(rows, noise.relative_sd(rows) ** -2.0, count), noise)

    if options.noise != "auto":
        return regression_of(family, sample, fitted(noise), noise, select, options), found
    if near.n > 1 and without_copies(near).n < near.n:
        raise NeedsAllRowsError
    if sample.is_curve:
        local = noise_of_curve(near)
        noise = replace(noise, rho=local.rho, along_x=local.along_x, inflation=local.inflation)
    noise = replace(noise, outliers=np.union1d(noise.outliers, _wild_among(outer, found, lambda: fitted(noise))))
    fit, noise = _without_far_rows(fitted, noise, sample, outer)
    start = found.gathered(found.first).without(noise.outliers)
    if start.n and not noise.rho and not (sample.is_curve and _is_sorted(start)):
        noise = along_rows(noise, start, residuals_of(means_of(fit.function, start), start, noise))
        fit, noise = (fitted(noise), noise) if noise.inflation > WORTH_REFITTING else (fit, replace(noise, inflation=1))
    if (kept := outer.without(noise.far)).n:  # the model's range is that of the rows which stay
        sample = found.gathered([sample, landmarks(kept)]).noting(*sample.doubts)
    regression = regression_of(family, sample, fit, noise, select, options)
    if sample.is_curve and near.n and regression.scale > 1e-4 * sample.y[0].values.std():
        residuals = residuals_of(means_of(fit.function, near), near, noise)
        left = diagnostics.leftover_doubts(near.x[0].values, residuals, noise)
        regression = replace(regression, doubts=[*regression.doubts, *left])
    return regression, found


def _is_sorted(rows: Data) -> bool:
    steps = np.diff(rows.x[0].values)
    return not ((steps > 0).any() and (steps < 0).any())


def _wild_among(outer: Data, found: Pass, fitted: Callable[[], Fit[Evidence]]) -> Array:
    """The numbers of the outer rows that are outliers."""
    if not (outer.n and np.isfinite(found.fences).any()):
        return outer.rows[:0]
    if outer.is_curve:
        return noise_of_curve(outer.sorted()).outliers
    own = means_of(fitted().function, outer)  # the pilot may never have met their like, so a fit that has must agree
    return outer.rows[found.is_wild(outer, own, own) & found.is_wild(outer, *found.pool.expected(outer)[1:])]


def _without_far_rows(
    fitted: Callable[[Noise], Fit[Evidence]], noise: Noise, sample: Data, outer: Data
) -> tuple[Fit[Evidence], Noise]:
    """They stay if they change neither the choice nor the fit to the others, by more than a 3σ row each."""
    fit, far = fitted(noise), np.setdiff1d(far_rows(stacked([sample, outer])), noise.outliers)
    if not len(far):
        return fit, noise
    inner, rest = fitted(replace(noise, far=far)), sample.without(np.r_[far, noise.outliers])
    weights, shift = noise.relative_sd(rest) ** -2.0, means_of(fit.function, rest) - means_of(inner.function, rest)
    alike = np.average(shift**2, weights=weights) <= 9 * len(far) * inner.contrast / inner.rows.size
    return (fit, noise) if alike and fit.choice.is_like(inner.choice) else (inner, replace(noise, far=far))


def _planned(family: str, sample: Data, n: int, select: Selector[Evidence], options: NoiseOptions) -> Pass:
    noise, limits, searches = Noise(), (-np.inf, np.inf), options.noise == "auto"
    pool: CurvePool | LinearPool
    if sample.is_curve:
        pool, noise = CurvePool(sample), noise_of_curve(sample.sorted()) if searches else noise
    else:
        drawn = sample.without(landmarks(sample).rows)  # the file's extremes are no fair share of it
        pilot = regress(family, drawn, select, options) if searches else None
        pool, noise = LinearPool(sample, pilot.fit.function if pilot else None), pilot.noise if pilot else noise
    noise, y = Noise(noise.log_sd, noise.varies_with), sample.y[0].values
    step = least_gap(y)
    if searches:
        residuals, sd = y - pool.expected(sample)[0], noise.relative_sd(sample)
        if np.median(np.abs(residuals)) > 1e-9 * np.median(np.abs(y - np.median(y))):  # there is noise
            low, high = fences(residuals / sd, n, step / np.median(sd))
            limits = (low, high) if sample.is_curve else (MISFIT * low, MISFIT * high)
    spreads = np.array([column.values.std() or 1 for column in sample.x])
    direction = np.random.default_rng(0).uniform(1, 2, len(spreads)) / spreads
    places, length = np.sort(position(sample, direction)), max(MOST_ROWS // STRETCHES * sample.n // n, 1)
    starts = evenly(sample.n - length, STRETCHES + 2)[1:-1]
    edges = np.maximum.accumulate(np.c_[places[starts], np.nextafter(places[starts + length], np.inf)].ravel())
    return Pass(
        sample.take(np.arange(0)), pool, noise, limits, STEPS * step, direction, edges if searches else edges[:0]
    )


def weighted_blocks(
    regression: Regression[Evidence], found: Pass, blocks: Iterator[Data]
) -> Iterator[tuple[Data, Column]]:
    """The usable rows of each block, and their weights in the fit."""
    noise, weights = regression.noise, regression.fit.rows.weights
    assert weights
    for rows in map(found.coded, blocks):
        if rows.n:
            kept = ~np.isin(rows.rows, np.r_[noise.outliers, noise.far])
            yield rows, Column("weight", kept * noise.relative_sd(rows) ** -2.0 / weights.values[0])
