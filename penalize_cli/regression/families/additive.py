"""`additive`: a smooth term for each numeric predictor, and a shrunken one for each text predictor.

Each line, curve and set of levels gets its own shrinkage by REML. The list then multiplies them all by one number,
which the penalty selects: searching every term's own by Cp would overfit.
"""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, evenly, run_starts
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import plural
from penalize_cli.losses.response import Response
from penalize_cli.models.calibrations import Mallows
from penalize_cli.models.curves import Pieces
from penalize_cli.models.function import Function
from penalize_cli.models.path import ModelPath
from penalize_cli.models.predictors import AdditiveVariance, Linear
from penalize_cli.models.sums import Sum
from penalize_cli.regression.families.deviances import Dispersion, deviance_path, while_rougher
from penalize_cli.regression.families.linear import with_headroom
from penalize_cli.regression.solvers.paths import Step, ridge_path
from penalize_cli.selection.family import WHOLE_LIST, Family, FamilyOptions
from penalize_cli.solvers.matrix import Matrix, inverse_root
from penalize_cli.solvers.newton import Newton, Solution
from penalize_cli.solvers.penalties import Ridge
from penalize_cli.solvers.variances import block_ridge, block_strengths
from penalize_cli.terms.additive import AdditiveBasis, with_trend
from penalize_cli.terms.coding import NUMERIC, ModelMatrix
from penalize_cli.terms.splines import Curvature

KNOTS, MOST_KNOTS = 10, 160  # a curve starts with the first, and triples them while they hold it back
KNOT_ROWS = 20  # past the first tripling, each knot needs this many rows
MOST_COLUMNS = 2000  # each of about a hundred updates inverts a matrix of this size
ADAPTIVITY = 1.5  # halfway between smoothing in x, which ignores where the rows are, and in its ranks
MULTIPLES = 2.0 ** np.array([5, 4, 3, 2, 1.5, 1, 0.5, 0, -0.5, -1, -2, -3])  # of REML's strengths
MATERIAL = 0.1  # of the residual variance: a pattern that holds less is no reason to doubt the fit
BY_CHANCE = 4.5  # standard deviations of a χ² on 20 or more cells, which chance passes about once in 2,000


class _Smooths:
    """The REML fit of the predictors with so many `knots` for each coded column; none for levels."""

    def __init__(self, matrix: ModelMatrix, ordered: dict[int, Array], knots: dict[int, int]) -> None:
        data, curved = matrix.data, [k for k, count in knots.items() if count > 2]
        curves = [Curvature.of(ordered[k], knots[k], ADAPTIVITY) for k in curved]
        self.basis = basis = AdditiveBasis(matrix.coding, np.array(curved, int), tuple(curves))
        self.response, self.origin, self.unit = Response.of(data), 0.0, 1.0
        self.rows = Matrix(lambda rows: basis(data.block(rows)), data.n, len(basis))
        if data.likelihood == "gaussian":
            self.origin, self.unit = matrix.centre, float(data.y[0].values.std())
            self.response = replace(self.response, y=(self.response.y - self.origin) / self.unit)
        self.newton, dispersion = Newton(self.rows, self.response).reduced(), Dispersion(data)

        def scale(fit: Solution, freedom: float) -> float:
            return dispersion.at(Step.of(self.newton, fit, freedom))

        strengths, self.fit = block_strengths(self.newton, basis.blocks, scale)
        self.ridge = block_ridge(basis.blocks, strengths)
        self.freedom = self.shares(self.ridge, self.fit.mean)
        self.dispersion = scale(self.fit, self.freedom.sum() + 1)

    def shares(self, ridge: Ridge, mean: Array) -> Array:
        """Each variable's degrees of freedom."""
        diagonal, owners = np.diag(ridge.shrinkage(self.newton.information(mean, 0.1))), self.basis.owners
        return np.bincount(owners[ridge.columns] + 1, diagonal, owners.max() + 2)[1:]

    def misfits(self, data: Data, ordered: dict[int, Array], knots: dict[int, int]) -> dict[int, float]:
        """The curves along which the residuals have a pattern in cells finer than the knots, and its share of them."""
        response, coding, found = self.response, self.basis.coding, {}
        mean = response.likelihood.mean(self.rows.times(self.fit.coefficients))
        scores, sizes = response.weights * (response.y - mean), response.weights * response.likelihood.variance(mean)
        for k in self.basis.curved.tolist():
            # A cell needs the information of about 10 coin flips for its score to be near Gaussian.
            count = int(min(10 * knots[k], response.informative(mean) / 10))
            edges = np.unique(ordered[k][evenly(data.n, count + 1)])[1:-1]
            cell = np.searchsorted(edges, (data.x[coding.owners[k]].values - coding.means[k]) / coding.scales[k])
            totals, weights, squares = (np.bincount(cell, values) for values in (scores, sizes, scores**2))
            spread = np.maximum(squares, self.dispersion * weights).clip(1e-300)  # larger where the noise is
            spare = max(len(totals) - self.freedom[coding.owners[k]], 1)
            if self.dispersion > 1e-12 and (excess := np.sum(totals**2 / spread) - spare) > BY_CHANCE * np.sqrt(
                2 * spare
            ):
                found[k] = excess / data.size
        return found

    def function(self, coefficients: Array) -> Function:
        coding, beta, owners = self.basis.coding, coefficients * self.unit, self.basis.owners
        lines, curved = beta[1 : 1 + len(coding)], np.arange(len(beta)) > len(coding)
        straight = np.setdiff1d(np.flatnonzero(lines), self.basis.curved)
        parts: list[Function] = [Linear(coding.only(straight), lines[straight], 0.0)]
        for k, curve in zip(self.basis.curved, self.basis.curves, strict=True):
            if beta[owners == (j := int(coding.owners[k]))].any():
                breaks, pieces = curve.knots, curve.pieces(0, lines[k], beta[curved & (owners == j)])
                if len(coding) > 1:  # a lone term is a curve, and keeps its end value as every curve does
                    breaks, pieces = with_trend(breaks, pieces)
                parts.append(Pieces(float(coding.means[k]), float(coding.scales[k]), breaks, pieces, j))
        return Sum(tuple(parts), np.ones(len(parts)), float(self.origin + beta[0]))


def _fitted(matrix: ModelMatrix) -> tuple[_Smooths, list[Doubt]]:
    """With more knots for each curve that uses most of its own, or leaves a pattern."""
    data, coding = matrix.data, matrix.coding
    numeric = np.flatnonzero(coding.levels == NUMERIC).tolist()
    if len(matrix) + len(numeric) > MOST_COLUMNS:
        raise InputError(
            f"{len(matrix):,} predictors and levels are too many for additive, which takes {MOST_COLUMNS:,} "
            "coefficients and needs two for a curve; name fewer, or try `family=lasso`"
        )
    ordered = {k: np.sort(data.x[coding.owners[k]].values - coding.means[k]) / coding.scales[k] for k in numeric}
    most = {k: min(MOST_KNOTS, max(3 * KNOTS, data.size // KNOT_ROWS), len(run_starts(ordered[k]))) for k in numeric}
    room = min(MOST_COLUMNS / 3, 3 * data.size) - len(matrix)  # many curves share it, and leave some to grow into
    first = int(np.clip(room / max(len(numeric), 1) + 2, 3, KNOTS))
    knots = {k: min(first, most[k]) for k in numeric}
    for _ in range(4):  # three triplings reach the most knots
        smooths = _Smooths(matrix, ordered, knots)
        misfits = smooths.misfits(data, ordered, knots)
        # Shrinkage, not the count of knots, should limit a curve: so it does while a quarter of them go unused.
        tight = [k for k in numeric if smooths.freedom[coding.owners[k]] > 0.75 * (knots[k] - 1)]
        more = {k: min(3 * knots[k], most[k]) for k in {*misfits, *tight} if knots[k] < most[k]}
        if not more or len(smooths.basis) + sum(more[k] - knots[k] for k in more) > min(MOST_COLUMNS, 3 * data.size):
            break
        knots |= more
    names = [matrix.names[k] for k, share in misfits.items() if share > MATERIAL]
    return smooths, [warning("no-linear-tail.knots", columns=names)] * bool(names)


def additive(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    matrix = ModelMatrix(data, "alike")
    smooths, doubts = _fitted(matrix)
    newton, ridge = smooths.newton, smooths.ridge
    multiples = MULTIPLES
    if len(ridge.columns) == 1:  # every term dropped out: show what the lines and levels would have gained
        ridge, multiples = Ridge(np.arange(1 + len(matrix)), np.r_[0, np.ones(len(matrix))]), np.ones(1)
    steps = while_rougher([Step.of(newton, newton.null, 1.0), *ridge_path(newton, ridge, multiples, smooths.fit)])
    steps = [step for i, step in enumerate(steps) if step.freedom <= size or i < 2]

    def penalty(i: int) -> Ridge:
        return Ridge(ridge.columns, steps[i].strength * ridge.strengths) if i else Ridge.free(np.arange(1))

    @cache
    def mean(i: int) -> Array:
        return newton.at(steps[i].coefficients).mean

    def parameters(i: int) -> dict[str, Any]:
        freedom = dict.fromkeys((column.marks or column.name for column in data.x), 0.0)
        for column, share in zip(data.x, smooths.shares(penalty(i), mean(i)), strict=False):
            freedom[column.marks or column.name] += share
        used = [name for name, share in freedom.items() if share]
        return {"variables": used, "smooths": [{"variable": name, "df": share} for name, share in freedom.items()]}

    def model(i: int) -> Function:
        return with_headroom(smooths.function(steps[i].coefficients), newton, steps[i].coefficients)

    def variance(i: int) -> Function:
        """The posterior variance, which allows for the bias on average over x (Wahba; Nychka)."""
        columns = penalty(i).columns
        root = inverse_root(newton.information(mean(i), 0.1).among(columns), penalty(i).strengths)
        return AdditiveVariance(smooths.basis, columns, root)

    def doubts_of(i: int) -> list[Doubt]:
        lines = penalty(i).columns[penalty(i).columns <= len(matrix)]
        return [note("separation.shrunken")] * newton.separates(lines, steps[i].coefficients)

    squared = smooths.unit**2
    scaled = [step._replace(deviance=squared * step.deviance, pearson=squared * step.pearson) for step in steps]
    terms = plural(len(set(smooths.basis.owners[ridge.columns])) - 1, "term")
    labels = ["intercept only", *(f"{terms}, shrinkage × {step.strength:.2g}" for step in steps[1:])]
    path = deviance_path(data, labels, scaled, parameters, model, variance, is_full=True)
    tuned = int(smooths.basis.blocks.max())  # each shrinkage was fitted to these rows, and counts in no trace
    if data.likelihood == "gaussian" and tuned + smooths.freedom.sum() > data.size / 2 > smooths.freedom.sum():
        doubts.append(warning("interpolates.tuned", tuned=tuned, rows=data.size))
    path = replace(path, doubts=[*matrix.doubts, *doubts], doubts_of=doubts_of)
    return replace(
        path, shapes=replace(path.shapes, is_trace=True), calibration=Mallows(squared * smooths.dispersion / data.size)
    )


FAMILIES = {"additive": Family(additive, "predictors", **WHOLE_LIST, any_likelihood=True)}
