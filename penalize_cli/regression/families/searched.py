"""What the curves that are found by a search share: their cells, their list and its noise variance."""

from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array, run_starts
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.losses.response import Response
from penalize_cli.models.path import EXACT
from penalize_cli.noise.model import long_run_ratio
from penalize_cli.regression.families.tails import tamed
from penalize_cli.regression.solvers.cells import Cells


def cells_of(data: Data, response: Response, most: int, rho: float) -> tuple[Cells, list[Doubt]]:
    """Of sorted rows. Counts and shares are searched as their signed root deviances, whose variance is about even."""
    y, wild = response.y, 0
    if response.likelihood.is_bounded:
        y = np.sign(y - response.mean) * np.sqrt(response.likelihood.deviance(y, np.array(response.mean)).clip(0))
    else:
        y, wild = tamed(y, response.weights)
    cells = Cells.of(data.x[0].values, y, response.weights, response.n, most, rho)
    cells = replace(cells, within=cells.within + response.within / cells.scale**2)
    pooled = len(cells) < len(run_starts(data.x[0].values)) - 1 and len(cells) > most / 4
    return cells, [note("heavy-tails", rows=wild)] * bool(wild) + [note("binned", nodes=len(cells))] * pooled


def undominated(shape: Array, rss: Array) -> Array:
    """In order of shape, the candidates that fit better than all before them."""
    order = np.lexsort((rss, shape))
    return order[np.r_[True, rss[order][1:] < np.minimum.accumulate(rss[order])[:-1] * (1 - 1e-9)]]


def settled(deviance: Array, df: Array, shape: Array, n: int) -> int:
    """The first candidate that minimises deviance + 2 φ shape under the φ that its own residuals give.

    It is sought from the simplest model on. A long search eats the noise itself, and finds such a point again.
    """
    dispersions = np.where(df <= max(n / 2, df.min()), deviance / np.maximum(n - df, 1), np.inf)
    best = int(np.argmin(np.where(np.isfinite(dispersions), shape, np.inf)))
    while dispersions[chosen := int(np.nanargmin(deviance + 2 * dispersions[best] * shape))] < dispersions[best]:
        best = chosen
    return chosen if np.isfinite(dispersions[chosen]) else best


def judged(doubts: list[Doubt], dispersion: float, cells: Cells) -> list[Doubt]:
    """With a warning if the search took lone rows for the signal, and found no noise beside them."""
    lone = dispersion <= 1e-9 * cells.scale**2 and any(doubt.code == "heavy-tails" for doubt in doubts)
    return [warning("heavy-tails.fitted")] if lone else doubts


def as_if_independent(variance: Array, rho: float) -> Array:
    """A band multiplies a fit's variance by the long-run ratio of the noise, which a whitened fit's already holds."""
    return variance / long_run_ratio(rho)


def searched_resolution(dispersion: float, deviance: Array, response: Response) -> float | None:
    """A search can pass through every row of a mostly constant y. That is no sign that there is no noise."""
    overrun = deviance[-1] <= 1e-9 * dispersion * response.n
    return None if response.likelihood.is_bounded or overrun else EXACT
