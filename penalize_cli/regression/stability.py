"""How much a selection owes to the rows that happened to be drawn."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.data.folds import RESAMPLED, Folds
from penalize_cli.data.progress import track
from penalize_cli.noise.model import Noise
from penalize_cli.noise.options import NoiseOptions
from penalize_cli.selection.regression import Choice, Fit, Stability


def stability_of(
    fit: Fit[Any], noise: Noise, select: Callable[[Data, Noise], Fit[Any]], options: NoiseOptions
) -> Stability:
    runs = options.stability or 0
    folds = Folds.of(fit.rows, seed=options.seed, rho=noise.rho, along_x=noise.along_x)
    results = options.map(partial(_on_a_resample, fit.rows, folds, noise, select), range(runs))
    choices = [choice for choice in track(results, runs, "resamples") if choice]
    if not choices:
        raise InputError(f"`stability` fits {RESAMPLED:.0%} of the {folds.by} at a time, and those are too few here")
    low, high = np.quantile([choice.complexity for choice in choices], [0.05, 0.95], method="nearest")
    used = Counter(name for choice in choices for name in choice.variables)
    shares = {column.name: used[column.name] / len(choices) for column in fit.rows.x} if used else {}
    return Stability(len(choices), np.mean([fit.choice.is_like(c) for c in choices], dtype=float), low, high, shares)


def _on_a_resample(
    rows: Data, folds: Folds, noise: Noise, select: Callable[[Data, Noise], Fit[Any]], run: int
) -> Choice | None:
    resample = rows.take(folds.resample(run))
    if not (np.ptp(resample.response.values) and any(np.ptp(column.values) for column in resample.x)):
        return None
    try:
        return select(resample, noise).choice
    except InputError:
        return None
