"""Linear models of many predictors: the lists that a family can ask for, and their fits as functions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.data.errors import InputError
from penalize_cli.data.progress import track
from penalize_cli.losses.response import Response
from penalize_cli.models.function import Function
from penalize_cli.models.path import EXACT, FROM_RESIDUALS, Estimates
from penalize_cli.models.predictors import Capped, Linear, Quadratic
from penalize_cli.models.sums import constant, stacked
from penalize_cli.regression.families.deviances import Candidates, dispersion_along, until_spent
from penalize_cli.regression.solvers import paths
from penalize_cli.regression.solvers.paths import Step, support_of
from penalize_cli.solvers.least_squares import GrowingFit, Triangle
from penalize_cli.solvers.matrix import Matrix, inverse_root
from penalize_cli.solvers.newton import Newton
from penalize_cli.terms.coding import ModelMatrix

HEADROOM = np.log(2)  # a rate is extrapolated to twice the largest that was fitted, and no further
MOST_COEFFICIENTS = 2000  # where each of some 50 fits factorises a matrix of this size several times
MOST_LEFT_OUT = 500  # coefficients, up to which leaving rows out adds less than half to the time
MOST_TERMS = 300  # coefficients that get standard errors


def with_headroom(function: Function, newton: Newton, coefficients: Array, effects: Array | float = 0) -> Function:
    """A fit's function, capped under a log link: there one far-out x would predict an absurd count."""
    if newton.loss.support == (0, np.inf):
        return Capped(function, float(np.max(newton.matrix.times(coefficients) + effects) + HEADROOM))
    return function


class LinearFits:
    """By Newton's method. Its column 0 is the intercept, and the others are the coded columns.

    With a `rotation`, they are its rows' combinations of those.
    """

    def __init__(self, matrix: ModelMatrix) -> None:
        self.matrix = matrix
        self.data = matrix.data
        self.rotation: Array | None = None
        if self.data.loss.width > 1:
            self._require_few(len(matrix))

    def _require_few(self, columns: int) -> None:
        most = MOST_COEFFICIENTS // self.data.loss.width
        if columns > most:
            raise InputError(
                f"this family takes {most:,} columns under this {self.data.loss.name} loss, a text predictor's levels "
                f"included, and there are {columns:,}; name fewer in `x`, or try `family=boosting`"
            )

    @cached_property
    def newton(self) -> Newton:
        def build(rows: slice) -> Array:
            block = self.matrix.rows(rows).T
            return np.vstack([np.ones(block.shape[1]), block if self.rotation is None else self.rotation @ block])

        columns = len(self.matrix if self.rotation is None else self.rotation)
        return Newton(Matrix(build, self.data.n, 1 + columns), Response.of(self.data))

    @cached_property
    def triangle(self) -> Triangle:
        return Triangle.of(self.matrix)

    def nested(self, fit: GrowingFit, counts: Sequence[int]) -> Iterable[Step]:
        """Of the first so many of some independent columns."""
        supports = (np.array(fit.columns[:count], int) for count in counts)
        return until_spent(self.refits(track(supports, len(counts), "fits")), np.inf)

    def refits(self, supports: Iterable[Array]) -> Iterator[Step]:
        """The unpenalized fit of each set of coded columns."""
        return paths.refits(self.newton, (np.r_[0, support + 1] for support in supports))

    def forward(self) -> Iterator[Step]:
        return paths.forward_path(self.newton)

    def lasso_supports(self) -> Iterator[Array]:
        own = Newton(self.newton.matrix, self.newton.response)  # a solver keeps the information of its latest fit
        return (support[1:] - 1 for support in paths.lasso_supports(own))

    def ridge(self) -> Iterable[Step]:
        self._require_few(min(len(self.matrix), self.data.n))
        if len(self.matrix) > self.data.n:  # the coefficients lie in the span of the rows
            self.rotation = np.linalg.qr(self.matrix.rows().T).Q.T
        loss = self.data.loss
        can_separate = np.isin(loss.as_fitted(self.data.response.values), loss.ends).any()
        for step in paths.shrinkage_path(self.newton, free=1):
            # Near separation a count of informative rows is a poor guide, and leaving rows out a good one.
            if can_separate and step.informative < 20 * step.freedom and self.newton.size <= MOST_LEFT_OUT:
                step = step._replace(optimism=paths.left_out_deviance(self.newton, step) - step.deviance)
            yield step

    def searched_size(self, size: int) -> int:
        return min(size, len(self.matrix))

    def searched_dispersion(self, steps: Sequence[Step], is_full: bool) -> float:
        """Among p idle columns, the best gains about 2 log p in deviance."""
        return dispersion_along(self.data, steps, is_full, 2 + 2 * np.log(len(self.matrix)) / self.data.loss.rank)

    def candidates(
        self, labels: Sequence[str], steps: Sequence[Step], is_full: bool, caveat: str, alphas: Sequence[float] = ()
    ) -> Candidates:
        """`caveat` says what their coefficients' intervals cannot allow for."""
        return Candidates(
            self.data,
            labels,
            steps,
            lambda i: ({"alpha": alphas[i]} if alphas else {}) | self._parameters(steps[i]),
            cache(lambda i: self._model(steps[i])),
            (lambda i: self._variance(steps[i])) if self.data.loss.width == 1 else None,
            is_full,
            self.matrix.doubts,
            lambda i: self._separation(steps[i]) if alphas else [],
            lambda i: self._with_information(steps[i], caveat),
            variables={"p": len(self.matrix)},
            resolution=EXACT if alphas else FROM_RESIDUALS,
        )

    def _coefficients(self, step: Step) -> tuple[Array, Array]:
        """The coded columns that are in, and the intercept followed by their coefficients."""
        beta = self.newton.by_column(step.coefficients)
        if self.rotation is not None:
            return np.arange(len(self.matrix)), np.r_[beta[:1], self.rotation.T @ beta[1:]]
        support = support_of(self.newton, step.coefficients)
        return support[1:] - 1, beta[support]

    def _with_information(self, step: Step, caveat: str) -> Estimates | None:
        columns, beta = self._coefficients(step)
        if beta.size > MOST_TERMS or len(beta) >= self.data.size:
            return None
        order = np.argsort(columns)
        strengths = step.ridge * (np.arange(beta.size) >= self.data.loss.width)
        names = [self.matrix.names[column] for column in columns[order]]
        information = self._information(step, columns[order])
        coding = self.matrix.coding.only(columns[order])
        return Estimates(names, coding, beta[np.r_[0, order + 1]], information, strengths, step.dispersion, caveat)

    def _information(self, step: Step, columns: Array) -> Array:
        """Of the intercept and these coded columns."""
        mean = self.newton.at(step.coefficients).mean
        return self.newton.information(mean, 0.02).among(self.newton.places(np.r_[0, columns + 1]))

    def _parameters(self, step: Step) -> dict[str, Any]:
        columns, beta = self._coefficients(step)
        if beta.ndim == 1:
            return self.matrix.in_original_units(columns, beta[1:], beta[0])
        coefficients = {}
        for name, contrast in zip(self.data.response.levels[1:], beta.T[1:] - beta.T[0], strict=True):
            own = self.matrix.in_original_units(columns, contrast[1:], contrast[0])
            coefficients[f"{name}: (intercept)"] = own["intercept"]
            coefficients |= {f"{name}: {column}": value for column, value in own["coefficients"].items()}
        return {"variables": self.matrix.variables(columns), "coefficients": coefficients}

    def _model(self, step: Step) -> Function:
        columns, estimates = self._coefficients(step)
        coding = self.matrix.coding.only(columns)
        function = stacked(lambda beta: Linear(coding, beta[1:], float(beta[0])), estimates)
        return with_headroom(function, self.newton, step.coefficients)

    def _variance(self, step: Step) -> Function:
        """By the inverse information of the columns that are in; under a ridge, the posterior's."""
        if self.rotation is None:
            columns = self._coefficients(step)[0]
            gram = self._information(step, columns)
        else:
            columns = np.arange(len(self.matrix))
            gram = LinearFits._information(self, step, np.arange(len(self.rotation)))
        if not len(columns):
            return constant(1 / gram[0, 0])
        centres = gram[0, 1:] / gram[0, 0]
        root = inverse_root(gram[1:, 1:] - np.outer(centres, gram[0, 1:]), step.ridge)
        if self.rotation is not None:
            centres = centres @ self.rotation
            root = self.rotation.T @ root
        coding = self.matrix.coding.only(columns)
        return Quadratic(replace(coding, means=coding.means + centres * coding.scales), root, 1 / gram[0, 0])

    def _separation(self, step: Step) -> list[Doubt]:
        separated = self.data.loss.ends and self.newton.separates(
            support_of(self.newton, step.coefficients), step.coefficients
        )
        return [note("separation.shrunken")] if separated else []
