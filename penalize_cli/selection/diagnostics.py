"""What the noise was found to be, and the reasons to distrust a regression that its residuals give."""

from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.noise.model import Noise
from penalize_cli.selection.regression import Fit

MOST_OUTLIERS = 0.1  # of the rows: past it the deciles, which set the fences, are outliers too
FEWEST_INDEPENDENT = 25  # rows' worth, under which noise cannot be told from a trend
LEFT_OVER = 0.25  # a lag-one correlation of residuals, which makes the penalty 1.7 times too small
FEW, THEIR_SHARE = 3, 0.75  # a fit rests on so few rows when they hold this share of all that it explains
SWING = 0.5  # of the range of y, by which a curve leaves that range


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
    return []
