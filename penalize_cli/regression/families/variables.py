"""Choosing among predictors: `nested` takes them in order, `stepwise` and `lasso` search."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import note
from penalize_cli.data.errors import InputError
from penalize_cli.data.progress import track
from penalize_cli.data.text import plural
from penalize_cli.models.calibrations import Mallows
from penalize_cli.models.function import Function
from penalize_cli.models.path import FROM_RESIDUALS, ModelPath, Shapes
from penalize_cli.models.predictors import Linear, Quadratic
from penalize_cli.models.sums import constant
from penalize_cli.noise.variance import residual_variance, settled_variance
from penalize_cli.regression.families.deviances import SPENT, best_of_each_size, scarcity_of, until_spent
from penalize_cli.regression.families.least_squares import projections
from penalize_cli.regression.families.linear import LinearFits
from penalize_cli.regression.solvers.paths import LASSO_STEPS, Step, forward_path, lasso_path, lasso_supports, refits
from penalize_cli.selection.family import WHOLE_LIST, Family, FamilyOptions
from penalize_cli.selection.family_options import LassoOptions
from penalize_cli.solvers.least_squares import COLLINEAR, GrowingFit, Triangle
from penalize_cli.solvers.newton import Newton
from penalize_cli.terms.coding import ModelMatrix
from penalize_cli.terms.shapes import Shape

SEARCH_SHAPE = "D*(2+log(p/D))"
FREEDOM = 20  # with this many rows to spare, the full model gives the noise variance


def _linear_models(
    matrix: ModelMatrix, triangle: Triangle, labels: list[str], supports: Sequence[Array], rss: Array
) -> ModelPath:
    """Least squares on each of the supports, which are sets of independent columns."""
    n = matrix.data.size

    @cache
    def model(i: int) -> Linear:
        r = np.asarray(np.linalg.qr(triangle.rows[:, np.r_[supports[i], -1]], mode="r"))[: len(supports[i])]
        beta = np.linalg.solve(r[:, :-1], r[:, -1])
        return Linear(matrix.coding.only(supports[i]), beta, matrix.centre)

    def variance(i: int) -> Function:
        if not len(supports[i]):
            return constant(1 / n)
        root = np.linalg.inv(np.linalg.qr(triangle.x[:, supports[i]], mode="r"))
        return Quadratic(matrix.coding.only(supports[i]), root, 1 / n)

    def parameters(i: int) -> dict[str, Any]:
        return matrix.in_original_units(supports[i], model(i).coefficients, matrix.centre)

    dimension = np.array([len(support) + 1 for support in supports])
    path = projections(n, labels, dimension, rss, parameters, model, variance)
    return replace(
        path, shapes=Shapes.of("D", dimension, p=len(matrix)), doubts=matrix.doubts, resolution=FROM_RESIDUALS
    )


def nested(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """The first 0, 1, 2, … predictors. A text predictor enters as one block."""
    matrix = ModelMatrix(data)
    most = min(len(matrix), data.size - 3 if len(matrix) <= data.size - 3 else data.size // 2)
    triangle = Triangle.of(matrix)
    fit, labels, counts, redundant = GrowingFit(triangle, most), ["intercept only"], [0], []
    owners, widths = np.unique(matrix.coding.owners, return_counts=True)
    added = fit.adding(np.arange(len(matrix)))
    for owner, width in zip(owners[:size], widths, strict=False):
        if len(fit) + width > most:
            break
        if sum(islice(added, width)):
            labels.append(f"up to {data.x[owner].name}")
            counts.append(len(fit))
        else:
            redundant.append(data.x[owner].name)
    if len(counts) == 1:
        raise InputError(f"too few rows: {data.size} cannot fit even the first predictor")
    entered = np.array(fit.columns, int)
    supports = [entered[:count] for count in counts]
    complete = len(counts) - 1 + len(redundant) == len(owners)
    doubts = [note("collinear.predictors", columns=redundant)] * bool(redundant)
    if data.likelihood != "gaussian":
        fits = LinearFits(matrix)
        columns = track((np.r_[0, support + 1] for support in supports), len(supports), "fits")
        steps = until_spent(refits(fits.newton, columns), most + 1)
        return fits.path(labels[: len(steps)], steps, complete and len(steps) == len(labels)).noting(*doubts)
    path = _linear_models(matrix, triangle, labels, supports, np.array(fit.rss)[counts])
    # With every predictor in, what is left is noise: no slope can tell its variance better.
    if complete and path.residual and data.size - len(fit) >= FREEDOM:
        path = replace(path, calibration=Mallows(path.residual))
    return replace(path, ending="complete" if complete else "open").noting(*doubts)


def _search_shapes(sizes: Array, p: int) -> Shapes:
    return Shapes.of(SEARCH_SHAPE, Shape.parse(SEARCH_SHAPE).evaluate({"D": sizes, "p": p}), p=p)


def _by_size(fits: LinearFits, path: Iterable[Step], size: int, refitted: bool = True) -> ModelPath:
    """The best fit of each size along a search, under any likelihood."""
    p = len(fits.matrix)
    searched = until_spent(track(path, min(p, size) + 1 if refitted else LASSO_STEPS, "fits"), size + 1)
    steps = best_of_each_size(searched)
    sizes = np.array([step.freedom - 1 for step in steps], int)
    is_full = sizes[-1] >= p or (sizes[-1] < size and searched[-1].freedom <= SPENT * searched[-1].informative)
    labels = [plural(count, "variable") for count in sizes]
    if not refitted:  # shrinkage exactly pays for the search (Zou, Hastie and Tibshirani, 2007)
        models = fits.path(labels, steps, is_full, more=lambda step: {"alpha": step.strength / fits.matrix.data.size})
        return replace(models, complexity=sizes, shapes=replace(models.shapes, is_trace=True))
    shapes = _search_shapes(sizes, p)
    shapes = replace(shapes, final=shapes.final * scarcity_of(steps))
    return replace(fits.path(labels, steps, is_full, 2 + 2 * np.log(p)), complexity=sizes, shapes=shapes)


def searched_models(
    matrix: ModelMatrix, triangle: Triangle, supports: Sequence[Array], rss: Array, variance: float | None
) -> ModelPath:
    """Candidates from a search, whose shape pays for it. `variance` is the full model's, if it has one."""
    sizes, n, p = np.array([len(support) for support in supports]), matrix.data.size, len(matrix)
    path = _linear_models(matrix, triangle, [plural(size, "variable") for size in sizes], supports, rss)
    variance = variance or settled_variance(sizes, rss, n, p)
    criteria = {**path.criteria, "cp": path.contrast + 2 * variance * sizes / n}
    return replace(
        path,
        complexity=sizes,
        shapes=_search_shapes(sizes, p),
        criteria=criteria,
        calibration=Mallows(variance / n),
        ending="complete" if sizes[-1] >= np.linalg.matrix_rank(triangle.x, rtol=COLLINEAR) else "open",
    )


def full_variance(triangle: Triangle, n: int) -> float | None:
    """The noise variance from the model with every predictor, if that leaves enough rows."""
    p = triangle.x.shape[1]
    if n - p - 1 < min(FREEDOM, p):
        return None
    beta, _, rank, _ = np.linalg.lstsq(triangle.x, triangle.y, rcond=COLLINEAR)
    return residual_variance(np.sum((triangle.y - triangle.x @ beta) ** 2), n, int(rank) + 1)


def stepwise(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """Forward selection: each step adds the column that lowers the deviance the most."""
    matrix = ModelMatrix(data)
    if data.likelihood != "gaussian":
        return _by_size(fits := LinearFits(matrix), forward_path(fits.newton), size)
    triangle = Triangle.of(matrix)
    variance = full_variance(triangle, data.size)
    most = min(size, len(matrix), data.size if variance else data.size // 2)
    fit = GrowingFit(triangle, most)
    unexplained = np.full(len(matrix), float(data.size))  # each column's squared length outside the fit
    while len(fit) < most and (free := unexplained > 1e-10 * data.size).any():
        gains = np.where(free, (fit.residual @ triangle.x) ** 2 / np.where(free, unexplained, 1), -1)
        best = int(np.argmax(gains >= gains.max() * (1 - 1e-9)))  # of equal columns, the first
        if fit.add(best):
            unexplained -= (fit.basis[len(fit) - 1] @ triangle.x) ** 2
        unexplained[best] = 0
    supports, rss = [np.array(fit.columns[:k], int) for k in range(len(fit) + 1)], np.array(fit.rss)
    return searched_models(matrix, triangle, supports, rss, variance)


def lasso(data: Data, size: int, options: LassoOptions) -> ModelPath:
    """The supports along the lasso's path, each refitted unless told otherwise; the best of each size."""
    if np.ptp(data.y[0].values) == 0:  # no events at all, so no column ever enters
        return stepwise(data, size, options)
    if options.refit and data.likelihood == "gaussian":
        return _least_angle(data, size)
    fits = LinearFits(ModelMatrix(data, "contrasts" if options.refit else "all"))
    path = lasso_path(fits.newton)
    if options.refit:  # on a solver of its own, since each keeps the information of its latest fit
        path = refits(Newton(fits.newton.matrix, fits.newton.response), lasso_supports(path))
    return _by_size(fits, path, size, options.refit)


def _least_angle(data: Data, size: int) -> ModelPath:
    """For least squares, every support along the path is found exactly."""
    from sklearn.linear_model import lars_path

    matrix = ModelMatrix(data)
    triangle = Triangle.of(matrix)
    variance = full_variance(triangle, data.size)
    most = min(size, len(matrix), data.size if variance else data.size // 2)
    columns = _first_of_equals(triangle.x)
    # LARS has absolute tolerances, so it is given a problem of a fixed size.
    x, y = triangle.x[:, columns] / np.sqrt(data.size), 1e4 * triangle.y / np.linalg.norm(triangle.y)
    with warnings.catch_warnings(action="ignore"):
        path = lars_path(x, y, method="lasso", max_iter=2 * most + 10)[2]

    best: dict[int, tuple[float, Array]] = {0: (float(triangle.y @ triangle.y), np.empty(0, int))}
    fit = GrowingFit(triangle, most)
    for support in (columns[active] for active in (path[:, :-1] + path[:, 1:] != 0).T):
        if len(support) > most:
            break
        if not set(fit.columns) <= set(support):  # a variable has left: start afresh
            fit = GrowingFit(triangle, most)
        for column in np.setdiff1d(support, fit.columns):
            fit.add(column)
        if fit.rss[-1] < best.get(len(fit), (np.inf,))[0]:
            best[len(fit)] = fit.rss[-1], np.array(fit.columns)
    rss, supports = zip(*(best[count] for count in sorted(best)), strict=True)
    return searched_models(matrix, triangle, supports, np.array(rss), variance)


def _first_of_equals(x: Array) -> Array:
    """The columns that do not repeat an earlier one, in other units or with the other sign."""
    probes = np.random.default_rng(0).standard_normal((3, len(x))) / np.linalg.norm(x[:, 0])
    return np.sort(np.unique(np.round(np.abs(probes @ x), 7), axis=1, return_index=True)[1])


FAMILIES = {
    "nested": Family(nested, "predictors", **WHOLE_LIST, any_likelihood=True),
    "stepwise": Family(stepwise, "predictors", start=200, cap=1000, rows_each=1, any_likelihood=True),
    "lasso": Family(lasso, "predictors", LassoOptions, start=200, cap=1000, rows_each=1, any_likelihood=True),
}
