"""A least-squares regression on a stream, under real noise: `methods/regression.py`, from what the passes kept."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, warning, warns_of
from penalize_cli.noise.estimate import along_rows, noise_of_curve
from penalize_cli.noise.leverage import far_rows
from penalize_cli.noise.model import INDEPENDENT, Noise
from penalize_cli.noise.options import NoiseOptions
from penalize_cli.noise.repeats import without_copies
from penalize_cli.noise.survey import NeedsAllRowsError, Scan, landmarks, stacked
from penalize_cli.regression import diagnostics
from penalize_cli.regression.recipe import (
    WORTH_REFITTING,
    Selector,
    means_of,
    regression_of,
    residuals_of,
    weights_pay,
)
from penalize_cli.regression.streamed.second import Pass
from penalize_cli.selection.regression import Evidence, Fit, Regression

RUN = 12  # wild rows among twice as many are signal. Of outliers at a rate of 7%, one in 500,000 starts such a run
MISSED = 1.15  # times the noise, which a fit may leave: the same allowance as in memory


def regress_stream(
    family: str, sample: Data, n: int, scan: Scan, select: Selector[Evidence], options: NoiseOptions
) -> tuple[Regression[Evidence], Pass]:
    """The regression's `data` are the sample."""
    found: Pass = scan(Pass.planned(family, sample, n, select, options))
    outer, peaks = found.gathered(found.outer), found.like
    if sample.is_curve:  # a peak that is narrower than a cell has passed for outliers
        found.add(peaks := _in_runs(found.gathered(found.wild).sorted(), sample, n))
    wild = np.concatenate([rows.rows for rows in (found.like, *found.wild)])
    noise = replace(found.noise, outliers=np.setdiff1d(wild, peaks.rows))
    near = found.gathered(found.near).without(noise.outliers).sorted()

    def fitted(noise: Noise) -> Fit[Evidence]:
        return select(found.pooled(outer, noise, n), noise)

    if options.noise != "auto":
        return regression_of(family, sample, fitted(noise), noise, select, options), found
    if near.n > 1 and without_copies(near).n < near.n:
        raise NeedsAllRowsError("it has copies of rows, which must count once")
    if sample.is_curve:
        local = noise_of_curve(near)
        noise = replace(noise, rho=local.rho, along_x=local.along_x, inflation=local.inflation)
    noise = replace(noise, outliers=np.union1d(noise.outliers, _wild_among(outer, found, lambda: fitted(noise))))
    if found.plain:
        plain = replace(noise, weighted=False)
        noise = noise if weights_pay(fitted(plain), fitted(noise), noise, sample) else plain
    fit, noise = _without_far_rows(fitted, noise, sample, outer)
    start = found.gathered(found.first).without(noise.outliers)
    if start.n and not noise.rho and not (sample.is_curve and _is_sorted(start)):
        noise = along_rows(noise, start, residuals_of(means_of(fit.function, start), start, noise))
        fit, noise = (fitted(noise), noise) if noise.inflation > WORTH_REFITTING else (fit, replace(noise, inflation=1))
    if not noise.weighted:  # the noise is then measured row by row, which pooled rows cannot show
        rows = sample.without(np.r_[noise.outliers, noise.far, landmarks(sample).rows])
        fit = replace(fit, rows=replace(rows, counts=Column("count", np.full(rows.n, (fit.rows.size + 0.5) / rows.n))))
    if (kept := outer.without(noise.far)).n:  # the model's range is that of the rows which stay
        sample = found.gathered([sample, landmarks(kept)]).noting(*sample.doubts)
    regression = regression_of(family, sample, fit, noise, select, options)
    if sample.is_curve and regression.scale > 1e-4 * sample.y[0].values.std():
        regression = replace(regression, doubts=[*regression.doubts, *_missed_signal(regression, near, peaks)])
    return regression, found


def _in_runs(wild: Data, sample: Data, n: int) -> Data:
    """Those of the wild rows, which are sorted, that follow each other too closely for chance."""
    some = evenly(sample.n, 1000)
    ranks = np.interp(wild.x[0].values, np.sort(sample.x[0].values)[some], some * (n / sample.n))
    spans = ranks[RUN - 1 :] - ranks[: 1 - RUN]  # 0 among rows that tie in x, of which there may be any number
    starts = np.flatnonzero((spans > 0) & (spans < 2 * RUN))
    return wild.take(np.unique(starts[:, None] + np.arange(RUN)))


def _missed_signal(regression: Regression[Evidence], near: Data, peaks: Data) -> list[Doubt]:
    """What the curve leaves within cells, where the pooled rows cannot show it: a pattern, or narrow peaks."""
    fit, noise, doubts = regression.fit, regression.noise, []
    if near.n and not warns_of(regression.doubts, "unexplained-noise"):
        residuals = residuals_of(means_of(fit.function, near), near, noise)
        doubts += diagnostics.leftover_doubts(near.x[0].values, residuals, noise)
    if peaks.n:
        residuals = residuals_of(means_of(fit.function, peaks), peaks, noise) / regression.scale
        if (share := 1 - float(residuals @ residuals) / fit.rows.size) < 1 / MISSED:
            doubts.append(warning("no-linear-tail.neighbours", left=fit.contrast, local=max(share, 0) * fit.contrast))
    return doubts


def _is_sorted(rows: Data) -> bool:
    steps = np.diff(rows.x[0].values)
    return not ((steps > 0).any() and (steps < 0).any())


def _wild_among(outer: Data, found: Pass, fitted: Callable[[], Fit[Evidence]]) -> Array:
    """The numbers of the outer rows that are outliers."""
    if not (outer.n and found.is_fenced):
        return outer.rows[:0]
    if outer.is_curve:
        return noise_of_curve(outer.sorted()).outliers
    own = means_of(fitted().function, outer)  # the pilot may never have met their like, so a fit that has must agree
    return outer.rows[found.is_wild(outer, own, own) & found.is_wild(outer, *found.pool.expected(outer))]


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


def weighted_blocks(
    regression: Regression[Evidence], found: Pass, blocks: Iterator[Data]
) -> Iterator[tuple[Data, Column]]:
    """The usable rows of each block, and their weights in the fit."""
    noise, weights = regression.noise, regression.fit.rows.weights
    usual, aside = weights.values.mean() if weights else 1, np.r_[noise.outliers, noise.far]
    for rows in map(found.coded, blocks):
        if rows.n:
            precision = (noise if noise.weighted else INDEPENDENT).relative_sd(rows) ** -2.0
            yield rows, Column("weight", ~np.isin(rows.rows, aside) * precision / usual)
