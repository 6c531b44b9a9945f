"""How much a selection owes to the rows that happened to be drawn."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.data.progress import track
from penalize_cli.noise.model import Noise, long_run_ratio
from penalize_cli.noise.options import NoiseOptions
from penalize_cli.selection.regression import Choice, Fit, Stability

SHARE = 1 - np.exp(-1)  # of the rows: those that a bootstrap sample holds. Its copies would reward overfitting


def stability_of(
    fit: Fit[Any], noise: Noise, select: Callable[[Data, Noise], Fit[Any]], options: NoiseOptions
) -> Stability:
    runs = options.stability or 0
    results = options.map(partial(_on_a_resample, fit.rows, noise, select, options.seed), range(runs))
    choices = [choice for choice in track(results, runs, "resamples") if choice]
    if not choices:
        raise InputError(f"`stability` fits {SHARE:.0%} of the rows at a time, and those are too few here")
    low, high = np.quantile([choice.complexity for choice in choices], [0.05, 0.95], method="nearest")
    used = Counter(name for choice in choices for name in choice.variables)
    shares = {column.name: used[column.name] / len(choices) for column in fit.rows.x} if used else {}
    return Stability(len(choices), np.mean([fit.choice.is_like(c) for c in choices], dtype=float), low, high, shares)


def _on_a_resample(
    rows: Data, noise: Noise, select: Callable[[Data, Noise], Fit[Any]], seed: int, run: int
) -> Choice | None:
    """Dependent rows are kept or left out in blocks, several times as long as their memory."""
    length = int(min(np.ceil(2 * long_run_ratio(abs(noise.rho))), np.ceil(rows.n / 10))) if noise.rho else 1
    random = np.random.default_rng([seed, run])
    places = np.arange(rows.n) if noise.along_x else np.argsort(np.argsort(rows.rows))
    block = (places + random.integers(length)) // length
    kept = random.permutation(block.max() + 1) < SHARE * (block.max() + 1)
    resample = rows.take(np.flatnonzero(kept[block]))
    if not (np.ptp(resample.y[0].values) and any(np.ptp(column.values) for column in resample.x)):
        return None
    try:
        return select(resample, noise).choice
    except InputError:
        return None
