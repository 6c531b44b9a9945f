"""The loss that a predictor, or a pair, saves: how much it rises when their part is taken out of the predictions.

A predictor's part is its effect, and its interactions with the others. Those show when it is swapped between rows that
are alike in the other predictors, which keeps the rows as they might occur.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np

from penalize_cli.data.arrays import Array, Indices, evenly
from penalize_cli.losses.response import Response
from penalize_cli.models.function import Function
from penalize_cli.models.held_out import HeldOut
from penalize_cli.regression.explain.effects import Effect, Predictor
from penalize_cli.selection.regression import Fit

MOST_ROWS = 20_000
CELLS = 10_000  # predictors that are examined, times the columns of a row: every one of up to 100
FEWEST_PREDICTORS = 20
MOVES = 4000  # rows that are moved, over all the predictors: the cost is about four predictions for each
FEWEST_MOVES, MOST_MOVES = 50, 500  # for one predictor
KNOTS = 32
PAIRS = 10  # that are tried
LEAST_SHARE = 0.001  # less is not worth a reader's time
LEAST_PAIR = 0.01


class Explanation(NamedTuple):
    importance: dict[str, float]  # shares, the largest first
    interactions: dict[tuple[str, str], float]  # in the same unit
    effects: dict[str, Effect]  # of the predictors that have a share, without bands


class _Swap(NamedTuple):
    predictor: Predictor
    donors: Indices
    fall: Array  # of the link
    strength: float  # the sd of all its interactions


@dataclass(frozen=True)
class Explainer:
    """Rows, each with the function that predicts it: that of the fold which held it out, or else the model's."""

    held: HeldOut
    used: Sequence[str] = ()  # where the model names the variables that it selected

    @classmethod
    def of(cls, fit: Fit[Any]) -> Self:
        some = evenly(fit.rows.n, MOST_ROWS)
        held = fit.held_out or HeldOut.of("rows", fit.rows, [some], [fit.function])
        if not held.functions:
            held = replace(held, functions=[fit.function], fold=0 * held.fold)
        return cls(held.take(evenly(held.rows.n, MOST_ROWS)), fit.choice.variables)

    @cached_property
    def link(self) -> Array:
        """The prediction of each row, with a column for each class."""
        return self.held.predictor.reshape(self.held.rows.n, -1)

    @cached_property
    def _matrix(self) -> Array:
        return self.held.rows.matrix

    @cached_property
    def _response(self) -> Response:
        return Response.of(self.held.rows)

    def probe(self, rows: Indices, *swaps: tuple[Predictor, Indices], function: Function | None = None) -> Array:
        x = self._matrix[rows]
        for predictor, donors in swaps:
            x[:, predictor.places] = self._matrix[np.ix_(donors, predictor.places)]
        if function:
            return function(x).reshape(len(x), -1)
        values = np.empty((len(x), self.link.shape[1]))
        for k, own in enumerate(self.held.functions):
            if (inside := self.held.fold[rows] == k).any():
                values[inside] = own(x[inside]).reshape(inside.sum(), -1)
        return values

    def predictors(self, most: int | None = None) -> list[Predictor]:
        """Those that vary. Of more than `most`, the ones that were selected or that follow the predictions best."""
        fitted = self.link[:, self.link.var(axis=0).argmax()]
        x = self._matrix - self._matrix.mean(axis=0)
        spread = np.linalg.norm(x, axis=0) * np.linalg.norm(fitted - fitted.mean())
        ranking = np.abs(fitted @ x) / np.where(spread, spread, 1)
        ranking += [column.kind == "text" or column.name in self.used for column in self.held.rows.x]
        places = [j for j in np.argsort(-ranking, kind="stable").tolist() if not self.held.rows.x[j].marks]
        predictors = (Predictor.of(self.held.rows, j, fitted, KNOTS) for j in sorted(places[:most]))
        return [predictor for predictor in predictors if len(predictor.knots) > 1]

    def explain(self) -> Explanation:
        most = max(CELLS // len(self.held.rows.x), FEWEST_PREDICTORS)
        predictors = self.predictors(most) if self._beats_a_constant() else []
        moved = self.moves(len(predictors))
        rows = evenly(self.held.rows.n, moved)
        unswapped = self.probe(rows)
        saved = {}
        effects = {}
        swaps = []
        for predictor, partners in zip(predictors, _partners(predictors), strict=True):
            values = predictor.accumulated(self.probe, moved)[0]
            main = predictor.at_rows(values)
            swapped = self.probe(rows, (predictor, partners[rows]))
            # A difference of two rows has twice the variance of either.
            joint = (unswapped - swapped - main[rows] + main[partners[rows]]) / np.sqrt(2)
            if gain := self._saved(main, rows, joint):
                saved[predictor.column.name] = gain
                effects[predictor.column.name] = Effect(predictor.column.take(predictor.knots), values)
                swaps.append(_Swap(predictor, partners[rows], unswapped - swapped, float(joint.std())))
        least = LEAST_SHARE * sum(saved.values())
        saved = {name: gain for name, gain in saved.items() if gain >= least}
        swaps = [swap for swap in swaps if swap.predictor.column.name in saved]
        total = sum(saved.values()) or 1.0
        shares = {column.name: saved.get(column.name, 0) / total for column in self.held.rows.x if not column.marks}
        pairs = {
            names: gain / total for names, gain in self._pairs(rows, unswapped, swaps) if gain >= LEAST_PAIR * total
        }
        return Explanation(_largest_first(shares), _largest_first(pairs), {name: effects[name] for name in saved})

    def moves(self, predictors: int) -> int:
        return min(self.held.rows.n, int(np.clip(MOVES // max(predictors, 1), FEWEST_MOVES, MOST_MOVES)))

    def _pairs(self, rows: Indices, unswapped: Array, swaps: list[_Swap]) -> Iterator[tuple[tuple[str, str], float]]:
        """By the second difference, which has four times the variance of the pair's interaction."""
        interacting = [swap for swap in swaps if swap.strength > 1e-6 * self.link.std()]
        for a, b in sorted(combinations(interacting, 2), key=lambda ab: -ab[0].strength * ab[1].strength)[:PAIRS]:
            both = self.probe(rows, (a.predictor, a.donors), (b.predictor, b.donors))
            joint = (a.fall + b.fall - (unswapped - both)) / 2
            yield (a.predictor.column.name, b.predictor.column.name), self._saved(0 * self.link, rows, joint)

    def _beats_a_constant(self) -> bool:
        constant = self.held.rows.loss.link(np.asarray(self._response.mean))
        return self._saved(self.link - constant, np.arange(1), 0 * self.link[:1]) > 0

    def _saved(self, main: Array, rows: Indices, joint: Array) -> float:
        """The mean rise of the loss without `main`, and at `rows` without `joint` too; 0 within one standard error."""
        response = self._response
        weights = response.weights / response.weights.mean()
        link = self.link + np.reshape(response.offset, (np.size(response.offset) // self.link.shape[1] or 1, -1))
        rise = 0.0
        variance = 0.0
        for some, part in ((slice(None), main), (rows, joint)):
            y = response.y[some]
            before, after = (each[:, 0] if each.shape[1] == 1 else each for each in (link[some], link[some] - part))
            rise += np.mean(weights[some] * (response.loss.value(y, after) - response.loss.value(y, before)))
            chance = weights[some] * (response.loss.gradient(y, before).reshape(part.shape) * part).sum(axis=1)
            variance += chance.var() / len(y)
            link = link - main
        return float(rise) if rise > np.sqrt(variance) else 0.0


def _largest_first(shares: dict) -> dict:
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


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
    partners = []
    for expected in slopes @ z:
        order = shuffled[np.argsort(expected[shuffled], kind="stable")]
        partners.append(np.r_[order[1], order[:-1]][np.argsort(order)])
    return partners
