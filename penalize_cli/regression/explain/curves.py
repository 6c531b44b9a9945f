"""Effects as they are drawn and written: with bands, and one predictor's within slices of the rows by another.

The 95% bands are by the jackknife over the fits that each leave out a fold, so they allow for the selection.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Indices
from penalize_cli.data.columns import Column
from penalize_cli.data.errors import InputError
from penalize_cli.losses import ExponentialFamily
from penalize_cli.models.function import Function
from penalize_cli.regression.explain.effects import Effect, Predictor
from penalize_cli.regression.explain.probe import MOST_ROWS, Probe
from penalize_cli.regression.held_out import folds_of
from penalize_cli.selection.regression import Regression

SLICES = 4


class Curves:
    def __init__(self, regression: Regression[Any]) -> None:
        self.regression = regression
        self.probe = Probe(regression.fit)

    def banded(self, names: Iterable[str]) -> dict[str, Effect]:
        """Where there are no folds, an effect has the band of the whole model at its knots, if that has one."""
        from scipy.special import stdtrit

        probe = self.probe
        loss = probe.data.loss
        predictors = probe.predictors(names)
        effects = {}
        for predictor in predictors:
            moved = probe.moves(predictor, len(predictors))
            values, variance = predictor.accumulated(partial(probe, function=probe.fit.function), moved)
            if self._folds:
                curves = [predictor.accumulated(partial(probe, function=fold), moved)[0] for fold in self._folds]
                margins = stdtrit(len(curves) - 1, 0.975) * np.sqrt(len(curves) - 1) * np.std(curves, axis=0)
            elif isinstance(loss, ExponentialFamily):
                band = self.regression.model().columns(probe.matrix[predictor.knots], 0.95)
                margins = (loss.link(band["upper"]) - loss.link(band["lower"]))[:, None] / 2
            else:
                margins = np.full(values.shape, np.nan)
            effects[predictor.column.name] = predictor.effect(values, np.hypot(margins, 1.96 * np.sqrt(variance)))
        return effects

    @cached_property
    def _folds(self) -> Sequence[Function]:
        """None for a curve, whose own band is better, nor where the rows are so many that refits would take long."""
        fit = self.regression.fit
        has_band = isinstance(fit.rows.loss, ExponentialFamily)
        if has_band and (fit.rows.is_curve or fit.rows.n > MOST_ROWS):
            return []
        if fit.held_out and fit.held_out.functions and fit.held_out.rows.n == fit.rows.n:
            return fit.held_out.functions
        try:
            folds = folds_of(fit.rows, self.regression.noise, seed=0, count=5)
            return [fit.refit(fit.rows.take(seen)) for seen, _ in folds] if fit.refit else []
        except InputError:  # too few rows to fit without some, which is no reason to refuse a figure
            return []

    def sliced(self, names: Iterable[str]) -> Iterator[tuple[Column, Effect]]:
        """The effect of one of a pair within each slice by the other, plus the other's there; with the slice's ends.

        The predictor that is sliced is the text, or else the one with fewer values.
        """
        probe = self.probe
        pair = probe.predictors(names)
        if len(pair) < 2:
            return
        sliced, moving = sorted(pair, key=lambda predictor: (predictor.column.kind != "text", len(predictor.knots)))
        own = sliced.at_rows(sliced.accumulated(probe, probe.moves(sliced))[0])
        for rows in _slices(sliced):
            within = Probe(replace(probe.fit, held_out=probe.held.take(rows)))
            for predictor in within.predictors([moving.column.name]):
                values, _ = predictor.accumulated(within, within.moves(predictor))
                yield sliced.column.take(rows[[0, -1]]), predictor.effect(values + own[rows].mean(axis=0))


def _slices(predictor: Predictor) -> list[Indices]:
    """Quarters of a number that has many values, or else the commonest values. The rows of each are in order."""
    if predictor.column.kind != "text" and len(predictor.knots) > SLICES:
        values = predictor.column.values
        order = predictor.known
        starts = np.searchsorted(values[order], values[order[np.arange(SLICES) * len(order) // SLICES]], "right")
        return [rows for rows in np.split(order, starts[1:]) if len(rows)]
    slices = [np.flatnonzero(predictor.position == k) for k in range(len(predictor.knots))]
    return [slices[k] for k in np.sort(np.argsort([-len(rows) for rows in slices], kind="stable")[:SLICES])]
