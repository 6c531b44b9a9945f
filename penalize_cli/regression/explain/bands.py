"""95% bands for effects, by the jackknife over the fits that each leave out a fold. So they allow for the selection."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

import numpy as np

from penalize_cli.data.errors import InputError
from penalize_cli.losses import ExponentialFamily
from penalize_cli.models.function import Function
from penalize_cli.regression.explain.effects import Effect
from penalize_cli.regression.explain.probe import MOST_ROWS, Probe
from penalize_cli.regression.held_out import folds_of
from penalize_cli.selection.regression import Regression


def banded_effects(regression: Regression[Any], probe: Probe, names: Collection[str]) -> dict[str, Effect]:
    """Where there are no folds, an effect has the band of the whole model at its knots, if that has one."""
    from scipy.special import stdtrit

    folds = [partial(probe, function=function) for function in _folds(regression)] if names else []
    rows = probe.data
    predictors = probe.predictors([j for j, column in enumerate(rows.x) if column.name in names and not column.marks])
    moved = probe.moves(len(predictors))
    effects = {}
    for predictor in predictors:
        values, variance = predictor.accumulated(partial(probe, function=regression.fit.function), moved)
        if folds:
            spread = np.std([predictor.accumulated(fold, moved)[0] for fold in folds], axis=0)
            margins = stdtrit(len(folds) - 1, 0.975) * np.sqrt(len(folds) - 1) * spread
        elif isinstance(rows.loss, ExponentialFamily):
            band = regression.model().columns(rows.take(predictor.knots).matrix, 0.95)
            margins = (rows.loss.link(band["upper"]) - rows.loss.link(band["lower"]))[:, None] / 2
        else:
            margins = np.full(values.shape, np.nan)
        margins = np.hypot(margins, 1.96 * np.sqrt(variance))
        effects[predictor.column.name] = predictor.effect(values, margins)
    return effects


def _folds(regression: Regression[Any]) -> Sequence[Function]:
    """None for a curve, whose own band is better, nor where the rows are so many that refits would take long."""
    fit = regression.fit
    has_band = isinstance(fit.rows.loss, ExponentialFamily)
    if has_band and (fit.rows.is_curve or fit.rows.n > MOST_ROWS):
        return []
    if fit.held_out and fit.held_out.functions and fit.held_out.rows.n == fit.rows.n:
        return fit.held_out.functions
    try:
        folds = folds_of(fit.rows, regression.noise, seed=0, count=5)
        return [fit.refit(fit.rows.take(seen)) for seen, _ in folds] if fit.refit else []
    except InputError:  # too few rows to fit without some, which is no reason to refuse a figure
        return []
