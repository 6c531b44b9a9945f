"""Linear models of many predictors: their fits as functions, with their coefficients and variances."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.models.function import Function
from penalize_cli.models.path import Estimates
from penalize_cli.models.predictors import Capped, Linear, Quadratic
from penalize_cli.models.sums import constant, stacked
from penalize_cli.regression.solvers.linear import LinearSolver
from penalize_cli.regression.solvers.paths import Step, support_of
from penalize_cli.solvers.matrix import inverse_root
from penalize_cli.solvers.newton import Newton

HEADROOM = np.log(2)  # a rate is extrapolated to twice the largest that was fitted, and no further
MOST_TERMS = 300  # coefficients that get standard errors


def with_headroom(function: Function, newton: Newton, coefficients: Array, effects: Array | float = 0) -> Function:
    """A fit's function, capped under a log link: there one far-out x would predict an absurd count."""
    if newton.loss.support == (0, np.inf):
        return Capped(function, float(np.max(newton.matrix.times(coefficients) + effects) + HEADROOM))
    return function


def linear_fields(
    solver: LinearSolver, steps: Sequence[Step], caveat: str, alphas: Sequence[float] = ()
) -> dict[str, Any]:
    """Those of a `ModelPath` that all linear lists share. `caveat` says what their intervals cannot allow for."""
    fit = cache(lambda i: LinearModel(solver, steps[i]))
    return {
        "parameters": lambda i: ({"alpha": alphas[i]} if alphas else {}) | fit(i).parameters(),
        "model": lambda i: fit(i).function(),
        "variance": (lambda i: fit(i).variance()) if solver.data.loss.width == 1 else None,
        "estimates": lambda i: fit(i).estimates(caveat),
        "doubts": solver.matrix.doubts,
        "doubts_of": lambda i: fit(i).separation(),
        "variables": {"p": len(solver.matrix)},
    }


class LinearModel:
    """`beta` is the intercept, and then the coefficients of the coded `columns` that are in."""

    def __init__(self, solver: LinearSolver, step: Step) -> None:
        self.step = step
        self.matrix = solver.matrix
        self.newton = solver.newton
        self.rotation = solver.rotation
        self.coefficients = solver.solved(step)
        beta = self.newton.by_column(self.coefficients)
        if self.rotation is None:
            self.support = support_of(self.newton, self.coefficients)
            self.columns = self.support[1:] - 1
            self.beta = beta[self.support]
        else:
            self.support = np.arange(len(beta))
            self.columns = np.arange(len(self.matrix))
            self.beta = np.r_[beta[:1], self.rotation.T @ beta[1:]]
        self.coding = self.matrix.coding.only(self.columns)

    def function(self) -> Function:
        function = stacked(lambda beta: Linear(self.coding, beta[1:], float(beta[0])), self.beta)
        return with_headroom(function, self.newton, self.coefficients)

    def parameters(self) -> dict[str, Any]:
        if self.beta.ndim == 1:
            return self.matrix.in_original_units(self.columns, self.beta[1:], self.beta[0])
        coefficients = {}
        for name, contrast in zip(self.matrix.data.response.levels[1:], self.beta.T[1:] - self.beta.T[0], strict=True):
            own = self.matrix.in_original_units(self.columns, contrast[1:], contrast[0])
            coefficients[f"{name}: (intercept)"] = own["intercept"]
            coefficients |= {f"{name}: {column}": value for column, value in own["coefficients"].items()}
        return {"variables": self.matrix.variables(self.columns), "coefficients": coefficients}

    def _information(self) -> Array:
        mean = self.newton.at(self.coefficients).mean
        return self.newton.information(mean, 0.02).among(self.newton.places(self.support))

    def estimates(self, caveat: str) -> Estimates | None:
        if self.beta.size > MOST_TERMS or len(self.beta) >= self.matrix.data.size or self.rotation is not None:
            return None
        strengths = self.step.ridge * (np.arange(self.beta.size) >= self.newton.loss.width)
        names = [self.matrix.names[column] for column in self.columns]
        return Estimates(names, self.coding, self.beta, self._information(), strengths, self.step.dispersion, caveat)

    def variance(self) -> Function:
        """By the inverse information of the columns that are in; under a ridge, the posterior's."""
        gram = self._information()
        if not len(self.columns):
            return constant(1 / gram[0, 0])
        centres = gram[0, 1:] / gram[0, 0]
        root = inverse_root(gram[1:, 1:] - np.outer(centres, gram[0, 1:]), self.step.ridge)
        if self.rotation is not None:
            centres = centres @ self.rotation
            root = self.rotation.T @ root
        centred = replace(self.coding, means=self.coding.means + centres * self.coding.scales)
        return Quadratic(centred, root, 1 / gram[0, 0])

    def separation(self) -> list[Doubt]:
        separated = self.step.strength and self.newton.separates(self.support, self.coefficients)
        return [note("separation.shrunken")] if separated else []
