"""Rows, each with the function that predicts it: that of the fold which held it out, or else the model's own."""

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
        self.matrix = self.data.matrix
        self.response = Response.of(self.data)
        self.link = self.held.predictor.reshape(self.data.n, -1)  # a column for each class
        self.leading = self.link[:, self.link.var(axis=0).argmax()]
        # On the fitted rows a predictor saves φ/n by chance for each degree of freedom, as in Mallows's Cp.
        dispersion = self.response.pearson(self.held.mean) / self.response.weights.sum()
        freedom = fit.freedom / len(fit.choice.variables or fit.rows.x)
        self.optimism = 0.0 if fit.held_out else dispersion * freedom / fit.rows.n

    def __call__(self, rows: Indices, *swaps: tuple[Predictor, Indices], function: Function | None = None) -> Array:
        """The link at some rows, which take the swapped predictors from donor rows."""
        x = self.matrix[rows]
        for predictor, donors in swaps:
            x[:, predictor.places] = self.matrix[donors[:, None], predictor.places]
        if function or len(self.held.functions) == 1:
            return (function or self.held.functions[0])(x).reshape(len(x), -1)
        values = np.empty((len(x), self.link.shape[1]))
        for k in np.unique(self.held.fold[rows]):
            inside = self.held.fold[rows] == k
            values[inside] = self.held.functions[k](x[inside]).reshape(inside.sum(), -1)
        return values

    def predictors(self, places: list[int]) -> tuple[list[Predictor], int]:
        """Those of the columns that vary, and how many rows to move for each."""
        predictors = (Predictor.of(self.data, j, self.leading) for j in places)
        varying = [predictor for predictor in predictors if len(predictor.knots) > 1]
        return varying, min(self.data.n, int(np.clip(MOVES // max(len(varying), 1), 50, 500)))

    def saved(self, main: Array, rows: Indices | None = None, joint: Array | None = None) -> float:
        """The mean rise of the loss without `main`, and at `rows` without `joint` too; 0 if chance could give it."""
        rise, variance = self._rise(slice(None), self.link, main)
        if rows is not None and joint is not None:
            more = self._rise(rows, (self.link - main)[rows], joint)
            rise += more[0]
            variance += more[1]
        return float(rise) if rise > max(np.sqrt(variance), self.optimism) else 0.0

    def _rise(self, rows: Indices | slice, link: Array, part: Array) -> tuple[float, float]:
        loss = self.data.loss
        y = self.response.y[rows]
        weights = self.response.weights[rows] / self.response.weights.mean()
        shape = (len(y), *self.held.predictor.shape[1:])
        before = link.reshape(shape) + (0 if self.data.offset is None else self.data.offset[rows])
        rise = weights @ (loss.value(y, before - part.reshape(shape)) - loss.value(y, before)) / len(y)
        chance = weights * (loss.gradient(y, before).reshape(part.shape) * part).sum(axis=1)
        if self.fit.held_out:
            return rise, chance.var() / len(y)
        # Over all the fitted rows the first-order term is about 0, so in a sample of them it is only noise.
        return rise + chance.mean(), chance.var() / self.fit.rows.n
