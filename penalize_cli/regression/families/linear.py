"""Linear models of many predictors under any likelihood: their solver, and its fits as functions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.losses.response import Response
from penalize_cli.models.function import Function
from penalize_cli.models.path import ModelPath
from penalize_cli.models.predictors import Capped, Linear, Quadratic
from penalize_cli.models.sums import constant
from penalize_cli.regression.families.deviances import deviance_path
from penalize_cli.regression.solvers.paths import Step
from penalize_cli.solvers.least_squares import Triangle
from penalize_cli.solvers.matrix import Matrix, inverse_root
from penalize_cli.solvers.newton import Newton
from penalize_cli.terms.coding import ModelMatrix

HEADROOM = np.log(2)  # a rate is extrapolated to twice the largest that was fitted, and no further


def with_headroom(function: Function, newton: Newton, coefficients: Array) -> Function:
    """A fit's function, capped under a log link: there one far-out x would predict an absurd count."""
    low, high = newton.response.likelihood.support
    if np.isfinite(low) and np.isinf(high):
        return Capped(function, float(newton.matrix.times(coefficients).max() + HEADROOM))
    return function


class LinearFits:
    """Column 0 is the intercept. With a `rotation`, the others are its rows' combinations of the coded columns."""

    def __init__(self, matrix: ModelMatrix, rotation: Array | None = None) -> None:
        self.matrix, self.rotation, self.offset, data = matrix, rotation, 0.0, matrix.data
        if data.likelihood == "gaussian":
            triangle, self.offset = Triangle.of(matrix), matrix.centre
            rows = np.pad(triangle.rows, ((1, 0), (1, 0)))
            rows[0, 0] = np.sqrt(data.size)  # the intercept is orthogonal to the centred columns
            self.newton = Newton.of_least_squares(rows, data.size)
            return

        def build(rows: slice) -> Array:
            block = matrix.rows(rows).T
            return np.vstack([np.ones(block.shape[1]), block if rotation is None else rotation @ block])

        self.newton = Newton(
            Matrix(build, data.n, 1 + len(matrix if rotation is None else rotation)), Response.of(data)
        )

    def path(
        self,
        labels: Sequence[str],
        steps: Sequence[Step],
        is_full: bool,
        price: float = 2,
        more: Callable[[Step], dict[str, Any]] = lambda step: {},
    ) -> ModelPath:
        """`more` gives a fit's parameters beside its coefficients."""

        def parameters(i: int) -> dict[str, Any]:
            return more(steps[i]) | self.matrix.in_original_units(*self._terms(steps[i]))

        def doubts_of(i: int) -> Sequence[Doubt]:
            return self._separation(steps[i]) if steps[i].strength else path.doubts_of(i)

        model, variance = cache(lambda i: self._model(steps[i])), lambda i: self._variance(steps[i])
        path = deviance_path(self.matrix.data, labels, steps, parameters, model, variance, is_full, price)
        shapes = replace(path.shapes, variables={"p": len(self.matrix)})
        return replace(path, shapes=shapes, doubts=self.matrix.doubts, doubts_of=doubts_of)

    def _terms(self, step: Step) -> tuple[Array, Array, float]:
        """The coded columns that are in, their coefficients, and the intercept."""
        beta = step.coefficients[1:] if self.rotation is None else step.coefficients[1:] @ self.rotation
        return np.flatnonzero(beta), beta[beta != 0], float(step.coefficients[0] + self.offset)

    def _model(self, step: Step) -> Function:
        columns, beta, intercept = self._terms(step)
        linear = Linear(self.matrix.coding.only(columns), beta, intercept)
        return with_headroom(linear, self.newton, step.coefficients)

    def _variance(self, step: Step) -> Function:
        """By the inverse information of the columns that are in; under a ridge, the posterior's."""
        used = np.union1d(0, np.flatnonzero(step.coefficients))
        gram = self.newton.information(self.newton.at(step.coefficients).mean, 0.1).among(used)
        if len(used) == 1:
            return constant(1 / gram[0, 0])
        centres, is_ridge = gram[0, 1:] / gram[0, 0], step.square != step.freedom
        root = inverse_root(gram[1:, 1:] - np.outer(centres, gram[0, 1:]), is_ridge * step.strength)
        coding = self.matrix.coding.only(used[1:] - 1)
        if self.rotation is not None:
            rotation = self.rotation[used[1:] - 1]
            coding, centres, root = self.matrix.coding, centres @ rotation, rotation.T @ root
        return Quadratic(replace(coding, means=coding.means + centres * coding.scales), root, 1 / gram[0, 0])

    def _separation(self, step: Step) -> list[Doubt]:
        used = np.union1d(0, np.flatnonzero(step.coefficients))
        return [note("separation.shrunken")] * self.newton.separates(used, step.coefficients)
