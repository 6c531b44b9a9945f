"""The loss that a predictor, or a pair, saves: how much it rises when their part is taken out of the predictions.

A predictor's part is its effect, and its interactions with the others. Those show when it is swapped between rows that
are alike in the other predictors, which keeps the rows as they might occur.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array, Indices, evenly, stable_order
from penalize_cli.regression.explain.effects import Effect, Predictor
from penalize_cli.regression.explain.probe import Probe
from penalize_cli.selection.regression import Fit

FITTED_ROWS = 2000  # which tell a share to about 0.02, where none are held out
SWAPPED_ROWS = 2000  # for a pair
WIDE = 100  # predictors, past which only the likeliest are examined
PAIRS = 10  # that are tried
LEAST_SHARE = 0.001  # less is not worth a reader's time
LEAST_PAIR = 0.01


class _Part(NamedTuple):
    saved: float
    jointly: float  # of that, what its interactions save
    predictor: Predictor
    values: Array  # its effect, at its knots
    partners: Indices  # for each row, the one that it is swapped with


class Explanation:
    """Each of its parts is worked out when it is asked for, so that a batch of curves pays next to nothing."""

    def __init__(self, fit: Fit[Any]) -> None:
        self.probe = probe = Probe(fit, FITTED_ROWS)
        self.places = probe.places
        selected = set(fit.choice.variables)
        is_named = selected and selected <= set(self.places)
        self.used = [name for name in self.places if name in selected or not is_named]
        self.examined = _likeliest(probe, self.used)
        self.beats_constant = probe.saved(probe.link - fit.rows.loss.link(np.asarray(probe.response.mean))) > 0

    @cached_property
    def importance(self) -> dict[str, float]:
        """Shares, the largest first."""
        if len(self.places) == 1:
            return dict.fromkeys(self.places, float(self.beats_constant))
        shares = {name: part.saved / self._total for name, part in self._parts.items()}
        return _largest_first(dict.fromkeys(self.places, 0.0) | shares)

    @property
    def effects(self) -> dict[str, Effect]:
        """Of the predictors that have a share, without bands."""
        return {name: part.predictor.effect(part.values) for name, part in self._parts.items()}

    @cached_property
    def interactions(self) -> dict[tuple[str, str], float]:
        """In the unit of the shares."""
        parts = self._parts if len(self.places) > 1 and not self.probe.is_additive else {}
        pairs = combinations([name for name in parts if parts[name].jointly > LEAST_SHARE * self._total], 2)
        rows = evenly(self.probe.data.n, SWAPPED_ROWS)
        shares = {}
        for pair in sorted(pairs, key=lambda pair: -min(parts[name].jointly for name in pair))[:PAIRS]:
            a, b = ((parts[name].predictor, parts[name].partners[rows]) for name in pair)
            change = self.probe.link[rows] - self.probe(rows, a) - self.probe(rows, b) + self.probe(rows, a, b)
            shares[pair] = self.probe.saved(change, rows, swaps=2) / self._total
        return _largest_first({pair: share for pair, share in shares.items() if share >= LEAST_PAIR})

    @cached_property
    def _total(self) -> float:
        return sum(part.saved for part in self._parts.values())

    @cached_property
    def _parts(self) -> dict[str, _Part]:
        probe = self.probe
        predictors = probe.predictors(self.examined if self.beats_constant else [])
        moves = [probe.moves(predictor, len(predictors)) for predictor in predictors]
        swaps = len(predictors) > 1 and any(moves)
        partners = _partners(predictors) if swaps else [np.empty(0, int)] * len(predictors)
        parts = {}
        for predictor, moved, others in zip(predictors, moves, partners, strict=True):
            values, _ = predictor.accumulated(probe, moved)
            main = predictor.at_rows(values)
            alone = probe.saved(main, freedom=1 / len(self.used))
            jointly = 0.0
            if swaps and moved:
                rows = evenly(probe.data.n, 4 * moved if probe.fit.held_out else moved)  # a slower fit can afford more
                change = probe.link[rows] - probe(rows, (predictor, others[rows]))
                expected = main[rows] - main[others[rows]]
                # An interaction may hold all of the fit's freedom: any swap draws a row's nearest neighbours anew.
                jointly = probe.saved(change - expected, rows, swaps=1)
                if alone:  # lines between knots miss the bends of a curve, which the swaps meet
                    alone += probe.overlap(expected, change - expected, rows)
            parts[predictor.column.name] = _Part(max(alone + jointly, 0), jointly, predictor, values, others)
        least = LEAST_SHARE * sum(part.saved for part in parts.values())
        return {name: part for name, part in parts.items() if part.saved > least or len(self.places) == 1}


def _largest_first(shares: dict) -> dict:
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def _likeliest(probe: Probe, names: list[str]) -> list[str]:
    """Text first, then the numbers that follow the predictions best. The wider a row, the fewer can be afforded."""
    if len(names) <= WIDE:
        return names
    places = [probe.places[name] for name in names]
    x = probe.matrix[:, places] - probe.matrix[:, places].mean(axis=0)
    spread = np.linalg.norm(x, axis=0) * np.linalg.norm(probe.leading)
    ranking = np.abs(probe.leading @ x) / np.where(spread, spread, 1) + [probe.data.x[j].kind == "text" for j in places]
    return [names[k] for k in np.sort(np.argsort(-ranking, kind="stable")[: max(20, WIDE**2 // len(names))])]


def _partners(predictors: Sequence[Predictor]) -> list[Indices]:
    """For each predictor, each row's neighbour in what a ridge regression on the other predictors expects of it."""
    z = np.array([predictor.position for predictor in predictors])
    z = np.nan_to_num((z - np.nanmean(z, axis=1)[:, None]) / np.nanstd(z, axis=1)[:, None])
    count, n = z.shape
    shuffled = np.random.default_rng(0).permutation(n)  # so that ties are not left in the order of the file
    precision = np.linalg.inv(z @ z.T + count * np.eye(count))
    slopes = np.eye(count) - precision / precision.diagonal()[:, None]
    orders = shuffled[np.array([stable_order(expected[shuffled]) for expected in slopes @ z])]
    return list(np.take_along_axis(np.c_[orders[:, 1], orders[:, :-1]], np.argsort(orders), axis=1))
