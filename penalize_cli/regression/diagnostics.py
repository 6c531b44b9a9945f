"""What the noise was found to be, and the reasons to distrust a regression that its residuals give."""

from dataclasses import replace
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, evenly, run_starts, snap
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.losses import ExponentialFamily
from penalize_cli.losses.response import Response
from penalize_cli.models.function import means_at
from penalize_cli.noise.curves import some_runs
from penalize_cli.noise.dependence import MOST_ROWS
from penalize_cli.noise.estimate import FEWEST_ROWS
from penalize_cli.noise.model import Noise
from penalize_cli.regression.bands import pearson_residuals
from penalize_cli.regression.leftover import misfit_doubts
from penalize_cli.selection.regression import Fit
from penalize_cli.terms.splines import natural_spline

MOST_OUTLIERS = 0.1  # of the rows: past it the deciles, which set the fences, are outliers too
FEWEST_INDEPENDENT = 25  # rows' worth, under which noise cannot be told from a trend
LEFT_OVER = 0.25  # a lag-one correlation of residuals, which makes the penalty 1.7 times too small
FEW = 3  # rows,
THEIR_SHARE = 0.75  # on which a fit rests when they hold this share of all that it explains
ABSURD = 100  # ranges of the other rows' y. Even among ten Cauchy values, one is so far off in under 1% of samples
SWING = 0.5  # of the range of y, by which no curve should leave its course within a gap in x
CALENDAR = 24  # dates on each side of a gap, which show how far the hours or the weekdays move a fit
DIP = 0.05  # of that range: a smaller one hardly shows in a plot


def noise_doubts(noise: Noise, fit: Fit[Any], data: Data) -> list[Doubt]:
    n = fit.rows.size + len(noise.outliers)
    doubts = []
    if noise.copies:
        doubts.append(note("repeats.regression", copies=noise.copies, rows=n))
    if len(noise.far):
        doubts.append(note("leverage.far", rows=noise.far))
    if len(noise.outliers):
        doubts.append(note("outliers.response", rows=noise.outliers))
    if len(noise.outliers) > MOST_OUTLIERS * (n + noise.copies):
        doubts.append(warning("unexplained-noise.outliers", share=len(noise.outliers) / (n + noise.copies)))
    elif len(noise.ambiguous):
        stay = noise.ambiguous[0] not in noise.outliers
        doubts.append(warning("unexplained-noise.one-sided", rows=noise.ambiguous, stay=stay))
    elif len(noise.tail):
        values = data.response.values[np.isin(data.rows, noise.tail)]
        is_code = len(values) > FEW and values.min() == values.max() != 0
        doubts.append(warning("tail.code", value=values[0]) if is_code else note("tail"))
    if noise.log_sd:
        sd = noise.relative_sd(replace(data.take(evenly(data.n, MOST_ROWS)), weights=None))
        along = noise.varies_with or "the fitted value"
        doubts.append(note("varying-noise", along=along, ratio=sd.max() / sd.min(), weighted=noise.weighted))
    if fit.is_moved:
        doubts.append(note("varying-noise.mean", by=f"{fit.shift:+.3g}" if fit.shift else f"{fit.factor - 1:+.1%}"))
    if noise.rho:
        doubts.append(note("dependent-noise.allowed", rho=noise.rho, along_x=noise.along_x, times=noise.inflation))
    if n < FEWEST_INDEPENDENT * noise.inflation and noise.inflation > 2:
        doubts.append(warning("unexplained-noise.wanders", worth=n / noise.inflation))
    return doubts


def fit_doubts(fit: Fit[Any], noise: Noise) -> list[Doubt]:
    """The first that applies, since each is likely to cause the later ones."""
    rows = fit.rows
    y = rows.response.values
    if not isinstance(rows.loss, ExponentialFamily):
        return []
    if absurd := _absurd_row(rows):
        return [warning("leverage.few", rows=absurd)]
    if fit.contrast <= 1e-13 * y.var():  # no noise, which has a note of its own
        return []
    if fit.choice.complexity > rows.size / 2 and not (fit.held_out and fit.held_out.functions):
        return [warning("interpolates", freedom=fit.choice.complexity, rows=rows.size)]
    rows = some_runs(rows)
    fitted = means_at(fit.function, rows)
    if not rows.counts and (few := _decisive_rows(rows, fitted)):
        return [warning("leverage.few", rows=few)]
    if not rows.is_curve:
        return []
    doubts = _gap_doubts(fit) or _pattern_doubts(rows, fitted, noise)
    is_plain = rows.n >= FEWEST_ROWS and not (rows.loss.has_link or rows.counts or noise.log_sd or noise.rho > 0)
    return misfit_doubts(rows, fitted) if is_plain and not doubts else doubts


def _absurd_row(rows: Data) -> list[int]:
    """One whose y dwarfs all others and is still fitted, as where they are too few for fences."""
    y = rows.response.values
    i = int(y.argmax() if y.max() + y.min() > 2 * y.mean() else y.argmin())
    others = np.delete(y, i)
    if len(others) < FEW or (rows.loss.ends and not np.ptp(others)):  # a lone event has a note of its own
        return []
    gap = max(y[i] - others.max(), others.min() - y[i])
    if gap > ABSURD * np.ptp(others):
        weights = Response.of(rows).weights  # an imprecise row is expected to stray
        gap *= np.sqrt(min(weights[i] / np.median(weights), 1))
    return [int(rows.rows[i])] if gap > ABSURD * np.ptp(others) else []


def _decisive_rows(rows: Data, fitted: Array) -> list[int]:
    y = rows.response.values
    explained = (fitted - fitted.mean()) ** 2
    few = FEW if rows.n >= 10 * FEW else 1
    largest = np.argpartition(explained, -few)[-few:]
    if explained[largest].sum() <= max(THEIR_SHARE * explained.sum(), 1e-9 * rows.n * y.var()):
        return []
    # One row of a few often stands out so, as the top dose of a dilution does. The others may bear the fit out.
    is_borne_out = few == 1 and np.mean(np.delete(y - fitted, largest) ** 2) < np.delete(y, largest).var() / 2
    return [] if is_borne_out else sorted(rows.rows[largest].tolist())


def _pattern_doubts(rows: Data, fitted: Array, noise: Noise) -> list[Doubt]:
    """A curve's residuals should be white in the order of x, once ρ is taken out."""
    residuals = pearson_residuals(rows, fitted) * np.sqrt(rows.counts.values if rows.counts else 1)
    white = residuals[1:] - noise.rho * noise.along_x * residuals[:-1]
    apart = np.diff(rows.x[0].values[1:]) > 0  # the order of tied rows may be that of y
    is_separated = np.mean(residuals**2) < rows.loss.dispersion_range[0] / 2
    if apart.sum() < 20 or is_separated or not white.any():
        return []
    rho = float(white[1:][apart] @ white[:-1][apart] / apart.sum() / np.mean(white**2))
    return [warning("unexplained-noise.pattern", rho=rho)] if rho > LEFT_OVER + 2 / np.sqrt(apart.sum()) else []


def _gap_doubts(fit: Fit[Any]) -> list[Doubt]:
    """A dip or a hump within one of the widest gaps in x, which no row shows.

    It stands if the smoothest curve through the fitted values has it too, as at the missing vertex of a parabola.
    """
    rows = fit.rows
    x = rows.x[0].values
    y = rows.response.values
    places = x[run_starts(x)]
    gaps = np.diff(places)
    usual = np.sort(gaps[evenly(len(gaps), 1000)])[min(len(gaps), 1000) // 4]
    wide = np.flatnonzero(gaps > max(1.501 * usual, (x[-1] - x[0]) / 5000))  # an even grid has none
    if not len(wide):
        return []
    widest = wide[np.argsort(-snap(gaps[wide] / (x[-1] - x[0])), kind="stable")[:5]]
    shares = np.linspace(0, 1, 21)
    across = places[widest, None] + gaps[widest, None] * shares
    curves = rows.loss.mean(fit.function(across.reshape(-1, 1))).reshape(across.shape)
    for i, values in zip(widest, curves, strict=True):
        shown = values[[0, -1]]
        if rows.x[0].is_date:
            shown = rows.loss.mean(fit.function(places[max(i - CALENDAR, 0) : i + 2 + CALENDAR, None]))
        beyond = np.abs(values - np.clip(values, shown.min(), shown.max()))
        worst = int(beyond.argmax())
        if beyond[worst] <= DIP * np.ptp(y):
            continue
        near = places[max(i - 3, 0) : i + 5]
        beside = slice(x.searchsorted(near[0]), x.searchsorted(near[-1], "right"))
        scatter = np.sqrt(np.mean((y[beside] - rows.loss.mean(fit.function(x[beside, None]))) ** 2))
        least = max(DIP * np.ptp(y), scatter)
        smoothest = natural_spline(near, fit.function(near[:, None]))[min(i, 3)]
        unforced = abs(values[worst] - rows.loss.mean(np.polyval(smoothest[::-1], shares))[worst])
        if min(beyond[worst], unforced) > least or beyond[worst] > max(SWING * np.ptp(y), least):
            ends = places[i : i + 2]
            low, high = rows.x[0].holding(ends).as_text() if rows.x[0].is_date else map("{:.4g}".format, ends)
            return [warning("leverage.gap", value=values[worst], name=rows.x[0].name, low=low, high=high)]
    return []
