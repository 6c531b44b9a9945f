"""The general checks: a whole selection is done again on some of the rows, to predict the others or to compare."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Indices
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.data.folds import FOLDS, RESAMPLED, Folds, numbered
from penalize_cli.data.progress import track
from penalize_cli.models.function import Function, at_rows
from penalize_cli.models.held_out import HeldOut
from penalize_cli.noise.chance import BY_CHANCE
from penalize_cli.noise.model import Noise
from penalize_cli.noise.options import NoiseOptions
from penalize_cli.selection.regression import Choice, Fit, Regression, Stability
from penalize_cli.selection.slope_options import SlopeOptions

ENOUGH_ROWS = 20_000  # held out: they tell a squared error to about 1%, and further folds would only take time
FEWEST_ROWS = 8  # to fit


def folds_of(rows: Data, noise: Noise, seed: int, count: int | None = None) -> Folds:
    """A long table has more folds, so that the few which are fitted see more of its rows."""
    if count and (count > rows.n or rows.n * (1 - 1 / count) < FEWEST_ROWS):
        raise InputError(f"{rows.n} rows are too few for {count} folds; change `cv`")
    return Folds.of(rows, count or max(FOLDS, rows.n // ENOUGH_ROWS), seed, noise.rho, noise.along_x)


def splits_of(folds: Folds) -> list[tuple[Indices, Indices]]:
    """The rows to fit and to hold out, for as many folds as hold out enough."""
    return list(islice(folds, int(np.ceil(len(folds) * ENOUGH_ROWS / len(folds.units)))))


def cross_fitted(select: Callable[[Data], Fit[Any]], rows: Data, noise: Noise, options: SlopeOptions) -> HeldOut:
    folds = folds_of(rows, noise, options.seed, options.cv)
    splits = list(folds)
    functions = options.map_folds(partial(_function, select), (rows.take(seen) for seen, _ in splits))
    return HeldOut.of(folds.by, rows, [held for _, held in splits], list(track(functions, len(splits), "folds")))


def _function(select: Callable[[Data], Fit[Any]], rows: Data) -> Function:
    return select(rows).function


def scored(regression: Regression[Any], held: HeldOut) -> Regression[Any]:
    """On the rows as they were given. New rows will hold outliers too, which the final fit did not see either."""
    data = regression.data
    if held is not regression.fit.held_out:
        regression = replace(regression, fit=replace(regression.fit, held_out=held))
    aside = np.flatnonzero(np.isin(data.rows, regression.noise.set_aside))
    aside = aside[:: round(regression.fit.rows.n / held.rows.n) or 1]
    known, places = held.places_of(data, bool(regression.noise.copies))
    held = held.take(places)
    predictor = held.predictor
    if len(aside):
        predictor = np.concatenate([predictor, at_rows(regression.fit.function, data.take(aside))])
    if regression.optimism is not None:
        predictor = predictor - regression.optimism[np.r_[known, aside]]
    predictor = data.loss.link(regression.mean(predictor))
    by = "groups" if regression.groups else held.by
    everything = HeldOut(by, data.take(np.r_[known, aside]), predictor, np.r_[held.fold, 0 * aside])
    return replace(regression, held_out=everything.scores(), doubts=[*regression.doubts, *_doubts(everything)])


def _doubts(held: HeldOut) -> list[Doubt]:
    """A fit that loses to a constant is wrong, whatever the cause. One that cannot be told from it has found little."""
    errors, constants, shares = held.errors()
    gain = shares @ (constants - errors)
    units = numbered(held.rows.group.values) if held.rows.group else np.arange(held.rows.n)
    baseline = shares @ constants
    # By the delta method for the ratio of the two losses: a few rows may rule both, and still leave it sure.
    departures = errors - constants * (1 - gain / (baseline or 1))
    chance = BY_CHANCE * np.hypot.reduce(np.bincount(units, shares * departures))
    if gain < -min(chance + 0.1 * baseline, baseline):
        return [warning("no-gain.worse", ratio=1 - gain / baseline)]
    return [note("no-gain")] if gain <= chance else []


def stability_of(
    fit: Fit[Any], noise: Noise, select: Callable[[Data, Noise], Fit[Any]], options: NoiseOptions
) -> Stability:
    """How much a selection owes to the rows that happened to be drawn."""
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
