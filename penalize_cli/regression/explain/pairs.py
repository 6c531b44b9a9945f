"""What a pair of predictors does: the effect of one within slices of the rows by the other, plus the other's there."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Indices
from penalize_cli.data.columns import Column
from penalize_cli.regression.explain.effects import Effect, Predictor
from penalize_cli.regression.explain.probe import Probe

SLICES = 4


def sliced_effects(probe: Probe, places: list[int]) -> Iterator[tuple[Column, Effect]]:
    """Each with the ends of its slice. The predictor that is sliced is the text, or else the one with fewer values."""
    pair = probe.predictors(places)
    if len(pair) < 2:
        return
    sliced, moving = sorted(pair, key=lambda predictor: (predictor.column.kind != "text", len(predictor.knots)))
    own = sliced.at_rows(sliced.accumulated(probe, probe.moves(1))[0])
    for rows in _slices(sliced):
        within = Probe(replace(probe.fit, held_out=probe.held.take(rows)))
        for predictor in within.predictors(moving.places[:1]):
            values, _ = predictor.accumulated(within, within.moves(1))
            yield sliced.column.take(rows[[0, -1]]), predictor.effect(values + own[rows].mean(axis=0))


def _slices(predictor: Predictor) -> list[Indices]:
    """Quarters of a number that has many values, or else the commonest values. The rows of each are in order."""
    values = predictor.column.values
    order = np.argsort(values, kind="stable")
    if predictor.column.kind != "text" and len(predictor.knots) > SLICES:
        order = order[np.isfinite(values[order])]
        starts = np.searchsorted(values[order], values[order[np.arange(SLICES) * len(order) // SLICES]], "right")
        return [rows for rows in np.split(order, starts[1:]) if len(rows)]
    _, starts, sizes = np.unique(values[order], return_index=True, return_counts=True)
    return [order[starts[k] : starts[k] + sizes[k]] for k in np.sort(np.argsort(-sizes)[:SLICES])]
