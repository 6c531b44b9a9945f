"""The loss that a predictor, or a pair, saves: how much it rises when their part is taken out of the predictions.

A predictor's part is its effect, and its interactions with the others. Those show when it is swapped between rows that
are alike in the other predictors, which keeps the rows as they might occur.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array, Indices, evenly
from penalize_cli.regression.explain.effects import Effect, Predictor
from penalize_cli.regression.explain.probe import Probe
from penalize_cli.selection.regression import Fit

FITTED_ROWS = 2000  # which tell a share to about 0.02, where none are held out
WIDE = 100  # predictors, past which only the likeliest are examined
PAIRS = 10  # that are tried
LEAST_SHARE = 0.001  # less is not worth a reader's time
LEAST_PAIR = 0.01


class Explanation(NamedTuple):
    importance: dict[str, float]  # shares, the largest first
    interactions: dict[tuple[str, str], float]  # in the same unit
    effects: dict[str, Effect]  # of the predictors that have a share, without bands


class _Part(NamedTuple):
    saved: float
    effect: Effect
    swap: tuple[Predictor, Indices]
    fall: Array  # of the link, at that swap
    strength: float  # the sd of all its interactions


def candidates(fit: Fit[Any]) -> list[int]:
    """The places of the user's columns or, where the model names the ones that it selected, of those."""
    places = {column.name: j for j, column in enumerate(fit.rows.x) if not column.marks}
    selected = set(fit.choice.variables)
    return (
        [j for name, j in places.items() if name in selected]
        if selected and selected <= set(places)
        else [*places.values()]
    )


def explain(fit: Fit[Any]) -> Explanation:
    probe = Probe(fit, FITTED_ROWS)
    is_useful = probe.saved(probe.link - fit.rows.loss.link(np.asarray(probe.response.mean))) > 0
    predictors, moved = probe.predictors(_likeliest(probe, candidates(fit)) if is_useful else [])
    rows = evenly(probe.data.n, moved)
    unswapped = probe(rows)
    parts = {}
    for predictor, partners in zip(predictors, _partners(predictors), strict=True):
        values = predictor.accumulated(probe, moved)[0]
        main = predictor.at_rows(values)
        swap = (predictor, partners[rows])
        fall = unswapped - probe(rows, swap)
        joint = (fall - main[rows] + main[partners[rows]]) / np.sqrt(2)  # a difference has twice the variance
        parts[predictor.column.name] = _Part(
            probe.saved(main, rows, joint), predictor.effect(values), swap, fall, joint.std()
        )
    least = LEAST_SHARE * sum(part.saved for part in parts.values())
    parts = {name: part for name, part in parts.items() if part.saved > least}
    total = sum(part.saved for part in parts.values())
    shares = {column.name: 0.0 for column in fit.rows.x if not column.marks}
    shares |= {name: part.saved / total for name, part in parts.items()}

    rounding = 1e-6 * probe.link.std()
    pairs = combinations([name for name in parts if parts[name].strength > rounding], 2)
    interactions = {}
    for a, b in sorted(pairs, key=lambda pair: -parts[pair[0]].strength * parts[pair[1]].strength)[:PAIRS]:
        fall = unswapped - probe(rows, parts[a].swap, parts[b].swap)
        joint = (parts[a].fall + parts[b].fall - fall) / 2  # a second difference has four times the variance
        if (share := probe.saved(0 * probe.link, rows, joint) / total) >= LEAST_PAIR:
            interactions[a, b] = share
    effects = {name: part.effect for name, part in parts.items()}
    return Explanation(_largest_first(shares), _largest_first(interactions), effects)


def _largest_first(shares: dict) -> dict:
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def _likeliest(probe: Probe, places: list[int]) -> list[int]:
    """Text first, then the numbers that follow the predictions best. The wider a row, the fewer can be afforded."""
    if len(places) <= WIDE:
        return places
    x = probe.matrix[:, places] - probe.matrix[:, places].mean(axis=0)
    spread = np.linalg.norm(x, axis=0) * np.linalg.norm(probe.leading)
    ranking = np.abs(probe.leading @ x) / np.where(spread, spread, 1) + [probe.data.x[j].kind == "text" for j in places]
    return sorted(places[k] for k in np.argsort(-ranking, kind="stable")[: max(20, WIDE**2 // len(places))])


def _partners(predictors: Sequence[Predictor]) -> list[Indices]:
    """For each predictor, each row's neighbour in what a ridge regression on the other predictors expects of it."""
    if len(predictors) < 2:
        return [np.arange(len(predictor.position)) for predictor in predictors]
    z = np.array([predictor.position for predictor in predictors])
    z = np.nan_to_num((z - np.nanmean(z, axis=1)[:, None]) / np.nanstd(z, axis=1)[:, None])
    count, n = z.shape
    shuffled = np.random.default_rng(0).permutation(n)  # so that ties are not left in the order of the file
    precision = np.linalg.inv(z @ z.T + count * np.eye(count))
    slopes = np.eye(count) - precision / precision.diagonal()[:, None]
    orders = shuffled[np.argsort((slopes @ z)[:, shuffled], kind="stable")]
    return list(np.take_along_axis(np.c_[orders[:, 1], orders[:, :-1]], np.argsort(orders), axis=1))
