"""What the noise was found to be, and the reasons to distrust a regression that its residuals give."""

from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, run_starts, snap
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.losses import LIKELIHOODS
from penalize_cli.losses.response import Response
from penalize_cli.noise.model import Noise
from penalize_cli.noise.outliers import NARROWEST_PEAK, densest_crowd
from penalize_cli.selection.regression import Fit

MOST_OUTLIERS = 0.1  # of the rows: past it the deciles, which set the fences, are outliers too
FEWEST_INDEPENDENT = 25  # rows' worth, under which noise cannot be told from a trend
LEFT_OVER = 0.25  # a lag-one correlation of residuals, which makes the penalty 1.7 times too small
FEW, THEIR_SHARE = 3, 0.75  # a fit rests on so few rows when they hold this share of all that it explains
SWING = 0.5  # of the range of y, by which a curve leaves that range
BY_CHANCE = 0.01  # the level of the test that outliers crowd together
ABSURD = 100  # ranges of the other rows' y. Even among ten Cauchy values, one is so far off in under 1% of samples
GAPS, BESIDE = 5, 4  # the widest gaps in x are looked into, each with so many distinct x on either side
UNEVEN = 1.5  # times the lower quartile of the gaps: an even grid has none so wide
DIP = 0.05  # of the range of y: a smaller one hardly shows in a plot


def noise_doubts(noise: Noise, rows: int, sd_ratio: float) -> list[Doubt]:
    doubts = [note("repeats.regression", copies=noise.copies, rows=rows)] * bool(noise.copies)
    doubts += [note("leverage.far", rows=noise.far)] * bool(len(noise.far))
    doubts += [note("outliers.response", rows=noise.outliers)] * bool(len(noise.outliers))
    if noise.log_sd:
        doubts.append(
            note(
                "varying-noise", along=noise.varies_with or "the fitted value", ratio=sd_ratio, weighted=noise.weighted
            )
        )
    if noise.rho:
        doubts.append(note("dependent-noise.allowed", rho=noise.rho, along_x=noise.along_x, times=noise.inflation))
    if len(noise.outliers) > MOST_OUTLIERS * rows:
        doubts.append(warning("unexplained-noise.outliers", share=len(noise.outliers) / rows))
    if rows < FEWEST_INDEPENDENT * noise.inflation and noise.inflation > 2:
        doubts.append(warning("unexplained-noise.wanders", worth=rows / noise.inflation))
    return doubts


def crowd_doubts(data: Data, wild: Array, residuals: Array) -> list[Doubt]:
    """Accidents are scattered. Rows that lie together in x, and to one side of the fit, may be part of the signal.

    `wild` are the outliers' places in the data, and `residuals` theirs.
    """
    sides = [side for side in (wild[residuals > 0], wild[residuals < 0]) if len(side) >= NARROWEST_PEAK]
    crowds = (densest_crowd([column.values for column in data.x], side, MOST_OUTLIERS) for side in sides)
    crowd = min(filter(None, crowds), default=None)
    if not crowd or crowd.log_chance > np.log(BY_CHANCE):
        return []
    column = data.x[crowd.predictor]
    ends = [crowd.low, crowd.high] if column.is_date else [float(f"{end:.7g}") for end in (crowd.low, crowd.high)]
    low, high = column.holding(np.array(ends)).as_text()
    where = f"{column.name} = {low}" if low == high else f"{column.name} from {low} to {high}"
    return [warning("unexplained-noise.crowd", count=crowd.outliers, rows=crowd.rows, where=where)]


def absurd_doubts(rows: Data) -> list[Doubt]:
    """A y that dwarfs all others and is still among the fitted rows, as where they are too few for fences."""
    y = rows.y[0].values
    i = int(np.argmax(np.abs(y - y.mean())))
    others = np.delete(y, i)
    if len(others) < FEW:
        return []
    gap, span = max(y[i] - others.max(), others.min() - y[i]), np.ptp(others)
    if gap <= ABSURD * span or (not span and rows.likelihood != "gaussian"):  # a lone event has a note of its own
        return []
    weights = Response.of(rows).weights  # an imprecise row is expected to stray
    is_absurd = gap * np.sqrt(min(weights[i] / np.median(weights), 1)) > ABSURD * span
    return [warning("leverage.absurd", row=int(rows.rows[i]), name=rows.y[0].name, value=y[i])] * bool(is_absurd)


def leftover_doubts(x: Array, residuals: Array, noise: Noise) -> list[Doubt]:
    """From a curve's standardised residuals in the order of x, which should be white once ρ is taken out."""
    white = residuals[1:] - noise.rho * noise.along_x * residuals[:-1]
    apart = x[2:] != x[1:-1]  # the order of tied rows may be that of y
    if apart.sum() < 20:
        return []
    rho = float(white[1:][apart] @ white[:-1][apart] / apart.sum() / np.mean(white**2))
    return [warning("unexplained-noise.pattern", rho=rho)] * bool(rho > LEFT_OVER + 2 / np.sqrt(apart.sum()))


def fit_doubts(fit: Fit[Any], rows: Data, fitted: Array) -> list[Doubt]:
    """`rows` are the fit's own, or some of them."""
    y = rows.y[0].values
    if fit.contrast <= 1e-13 * y.var():  # no noise, which has a note of its own
        return []
    if fit.choice.complexity > fit.rows.size / 2:
        return [warning("interpolates", freedom=fit.choice.complexity, rows=fit.rows.size)]
    explained = (fitted - fitted.mean()) ** 2
    few = FEW if rows.n >= 10 * FEW else 1
    if not rows.counts and explained.sum() > 1e-9 * rows.n * y.var():
        largest = np.argpartition(explained, -few)[-few:]
        # One row of a few often stands out so, as the top dose of a dilution does. The others may bear the fit out.
        others, left = np.delete(y, largest), np.delete(y - fitted, largest)
        is_borne_out = few == 1 and np.mean(left**2) < others.var() / 2
        if explained[largest].sum() > THEIR_SHARE * explained.sum() and not is_borne_out:
            return [warning("leverage.few", rows=np.sort(rows.rows[largest]))]
    if rows.is_curve and rows.likelihood == "gaussian":
        x = rows.x[0].values  # sorted. The widest gaps are at the ends, or are found by an even grid
        at = np.r_[(x[:-1][:5] + x[1:6]) / 2, (x[-6:-1] + x[1:][-5:]) / 2, np.linspace(x[0], x[-1], 100)]
        values = fit.function(at[:, None])
        worst = int(np.argmax(np.abs(values - (y.min() + y.max()) / 2)))
        if not y.min() - SWING * np.ptp(y) <= values[worst] <= y.max() + SWING * np.ptp(y):
            return [warning("leverage.swings", value=values[worst], name=rows.x[0].name, at=at[worst])]
    return _gap_doubts(fit) if rows.is_curve else []


def _gap_doubts(fit: Fit[Any]) -> list[Doubt]:
    """A dip or a hump within a gap in x, which no row shows.

    It stands if the smoothest curve through the fitted values has it too, as at the missing vertex of a parabola.
    """
    (column,), y, mean = fit.rows.x, fit.rows.y[0].values, LIKELIHOODS[fit.rows.likelihood].mean
    x, span = column.values, np.ptp(y)
    places = x[run_starts(x)]
    gaps = snap(np.diff(places) / (x[-1] - x[0]))
    few = min(GAPS, len(gaps))
    wide = np.flatnonzero((gaps > UNEVEN * np.quantile(gaps, 0.25)) & (gaps >= np.partition(gaps, -few)[-few]))
    for i in wide[np.argsort(-gaps[wide], kind="stable")[:GAPS]].tolist():
        at = np.linspace(places[i], places[i + 1], 21)
        values = mean(fit.function(at[:, None]))
        beyond = np.abs(values - np.clip(values, *np.sort(values[[0, -1]])))
        if beyond[worst := int(beyond.argmax())] <= DIP * span:
            continue
        from scipy.interpolate import CubicSpline

        near = places[max(i + 1 - BESIDE, 0) : i + 1 + BESIDE]
        rows = slice(x.searchsorted(near[0]), x.searchsorted(near[-1], "right"))
        least = max(DIP * span, np.sqrt(np.mean((y[rows] - mean(fit.function(x[rows, None]))) ** 2)))
        smoothest = CubicSpline(near, fit.function(near[:, None]), bc_type="natural")
        unforced = abs(values[worst] - mean(smoothest(at))[worst])
        if min(beyond[worst], unforced) > least or beyond[worst] > max(SWING * span, least):
            return [warning("leverage.gap", value=values[worst], name=column.name, low=at[0], high=at[-1])]
    return []
