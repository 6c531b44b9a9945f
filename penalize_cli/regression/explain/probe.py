"""Rows, each with the function that predicts it: that of the fold which held it out, or else the model's own."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, Indices, evenly
from penalize_cli.losses.response import Response
from penalize_cli.models.function import Function
from penalize_cli.models.held_out import HeldOut
from penalize_cli.regression.explain.effects import Predictor
from penalize_cli.selection.regression import Fit

MOST_ROWS = 20_000
MOVES = 4000  # rows that are moved, over all the predictors


class Probe:
    def __init__(self, fit: Fit[Any], most: int = MOST_ROWS) -> None:
        held = fit.held_out or HeldOut.of("rows", fit.rows, [evenly(fit.rows.n, most)], [fit.function])
        if not held.functions:
            held = replace(held, functions=[fit.function], fold=0 * held.fold)
        self.fit = fit
        self.held = held.take(evenly(held.rows.n, MOST_ROWS))
        self.data = self.held.rows
        self.places = {column.name: j for j, column in enumerate(self.data.x) if not column.marks}
        self.matrix = self.data.matrix
        self.response = Response.of(self.data)
        self.link = self.held.predictor.reshape(self.data.n, -1)  # a column for each class
        self.leading = self.link[:, self.link.var(axis=0).argmax()]
        self.is_additive = len(held.functions) == 1 and held.functions[0].is_additive
        self._weights = self.response.weights / self.response.weights.mean()
        self._predictor = self.held.predictor + (0 if self.data.offset is None else self.data.offset)
        self._loss = self.data.loss.value(self.response.y, self._predictor)
        self._gradient = self.data.loss.gradient(self.response.y, self._predictor).reshape(self.link.shape)
        # On its own rows a fit saves φ/n by chance for each degree of freedom, as in Mallows's Cp.
        dispersion = self.response.pearson(self.held.mean) / self.response.weights.sum()
        self._optimism = dispersion * fit.freedom / max(fit.rows.size - fit.freedom, 1)

    def __call__(self, rows: Indices, *swaps: tuple[Predictor, Indices], function: Function | None = None) -> Array:
        """The link at some rows, which take the swapped predictors from donor rows."""
        x = self.matrix[rows]
        for predictor, donors in swaps:
            x[:, predictor.places] = self.matrix[donors[:, None], predictor.places]
        if function or len(self.held.functions) == 1:
            return (function or self.held.functions[0])(x).reshape(len(x), -1)
        values = np.empty((len(x), self.link.shape[1]))
        for k, function in enumerate(self.held.functions):
            if len(inside := np.flatnonzero(self.held.fold[rows] == k)):
                values[inside] = function(x[inside]).reshape(len(inside), -1)
        return values

    def predictors(self, names: Iterable[str]) -> list[Predictor]:
        """Those of the columns that vary."""
        predictors = (Predictor(self.data, self.places[name], self.leading) for name in names)
        return [predictor for predictor in predictors if len(predictor.knots) > 1]

    def moves(self, predictor: Predictor, among: int = 1) -> int:
        """How many rows to move along one of so many predictors.

        None in a sum of terms, whose knots tell all, unless they leave out seasons or rare levels.
        """
        if self.is_additive and not predictor.has_seasons and not np.isnan(predictor.position).any():
            return 0
        return min(self.data.n, int(np.clip(MOVES // among, 50, 500)))

    def overlap(self, a: Array, b: Array, rows: Indices) -> float:
        """What two parts save together beyond what each does: the term 2ab of (a + b)². Both are after one swap."""
        predictor = self._predictor[rows]
        without = (predictor - part.reshape(predictor.shape) / np.sqrt(2) for part in (a + b, a, b))
        both, first, second = (self.data.loss.value(self.response.y[rows], link) for link in without)
        return float(np.mean(self._weights[rows] * (both - first - second + self._loss[rows])))

    def saved(self, change: Array, rows: Indices | slice = slice(None), swaps: int = 0, freedom: float = 1) -> float:
        """The mean rise of the loss at `rows` when the link loses a part, or 0 if chance could give it.

        `change` is the part itself or, after `swaps`, its difference of that order: the row's own part, plus those of
        other rows. Each swap so doubles the variance. `freedom` is the share of the fit's that the part may hold.
        """
        y = self.response.y[rows]
        weights = self._weights[rows]
        predictor = self._predictor[rows]
        dilution = np.sqrt(2**swaps)
        part = change / dilution
        without = self.data.loss.value(y, predictor - part.reshape(predictor.shape))
        rise = weights @ (without - self._loss[rows]) / len(y)
        # The rise is the part's size plus a term of the first order, which is noisy and tells whether y bears it out.
        linear = -weights * (self._gradient[rows] * part).sum(axis=1)
        size = rise - linear.mean()
        undiluted = size + dilution * linear.mean()
        unit = np.ptp(linear) or 1  # or squares could overflow
        error = unit * np.std(linear / unit) / np.sqrt(len(y))
        if self.fit.held_out:
            return float(rise) if rise > error and undiluted > 0 else 0.0
        # On its own rows, a fit's false part can be borne out by half. A sample of them has the benefit of the doubt.
        sampled = len(y) / self.fit.rows.n
        is_borne_out = undiluted + 2 * error * np.sqrt(1 - sampled) > size / 2
        return float(size) if is_borne_out and size > max(freedom * self._optimism, error * np.sqrt(sampled)) else 0.0
