"""Regression on one x by smooth functions: `polynomial`, `cosine`, `fourier` and `spline`."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, thinned_range
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, warning
from penalize_cli.data.progress import track
from penalize_cli.models.curves import Pieces, Series
from penalize_cli.models.function import Function
from penalize_cli.models.path import ModelPath
from penalize_cli.regression.families.deviances import curve_path, until_spent
from penalize_cli.regression.families.least_squares import projections
from penalize_cli.regression.families.pooling import (
    DENSE,
    ESTIMABLE,
    cells_for,
    pooled,
    successive_fits,
    variance_at_nodes,
)
from penalize_cli.regression.solvers.paths import Step, refits
from penalize_cli.selection.family import Family, FamilyOptions
from penalize_cli.solvers.design import Design
from penalize_cli.solvers.matrix import Information, Matrix
from penalize_cli.solvers.newton import Newton
from penalize_cli.terms.bases import RECURRENCES, named_size, orthonormal_basis
from penalize_cli.terms.polynomials import coefficients_of

CELLS = 3000  # five for each function of the longest list that grows by itself


def through_nodes(design: Design, values: Array) -> Pieces:
    return Pieces.through(design.origin, design.span, design.u, values)


def series(kind: str, data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """The first 1, 2, … functions of a basis. For least squares, one orthonormal basis gives every contrast."""
    rows, cells = Design.of(data), CELLS if data.likelihood == "gaussian" else cells_for(size)
    # Polynomials oscillate fastest near the ends, so the cells are narrower there.
    cuts = np.sin(np.linspace(0, np.pi / 2, cells + 1)) ** 2 if kind == "polynomial" else None
    design, response = (rows.pool(cells, cuts), None) if data.likelihood == "gaussian" else pooled(data, cells, cuts)
    period = len(rows) / (len(rows) - 1)  # equally spaced rows then make exactly one period
    basis = orthonormal_basis(kind, design.u, design.weight, min(size, len(design)), period)
    labels = [named_size(kind, d)[0] for d in range(1, len(basis) + 1)]

    def by_recurrence(i: int) -> Series:
        steps = basis.steps[: i + 1, : i + 1]
        return Series(design.origin, design.span, kind, period, steps, coefficients[i][: i + 1], design.centre)

    @cache
    def model(i: int) -> Function:
        # The recurrence is unstable at an isolated x that a high degree passes through. There the values are kept.
        beta = coefficients[i][: i + 1]
        fitted = beta @ basis.at_nodes[: i + 1]
        if np.abs(beta @ basis.at(design.u, i + 1) - fitted).max() <= 1e-7 * (1 if response else np.ptp(design.y)):
            return by_recurrence(i)
        return through_nodes(design, fitted + design.centre)

    def doubts_of(i: int) -> list[Doubt]:
        return [*path.doubts_of(i), *[warning("leverage.isolated")] * isinstance(model(i), Pieces)]

    def parameters(i: int) -> dict[str, Any]:
        ends = design.origin, design.origin + design.span
        terms = coefficients_of(by_recurrence(i), i, ends, data.x[0].name) if kind == "polynomial" else {}
        return named_size(kind, i + 1)[1] | terms

    def variance(i: int) -> Function:
        if response:
            return through_nodes(design, variance_at_nodes(response, Matrix.of(functions[: i + 1]), fits[i]))
        return through_nodes(design, np.sum(basis.at_nodes[: i + 1] ** 2, axis=0))

    def sweep(x: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            functions = basis.at(design.unit(x[:, 0]), len(basis))
            if response:
                return np.array(coefficients) @ functions
            return np.cumsum(coefficients[0][:, None] * functions, axis=0) + design.centre

    if response:
        functions = basis.at_nodes / basis.at_nodes[0, 0]
        newton = Newton(Matrix.of(functions), response)
        supports = track(map(np.arange, range(1, len(basis) + 1)), len(basis), "fits")
        fits = until_spent(refits(newton, supports), size, ESTIMABLE)
        coefficients = [fit.coefficients / basis.at_nodes[0, 0] for fit in fits]
        path = curve_path(data, labels[: len(fits)], fits, parameters, model, variance, len(fits) == len(rows))
        return replace(path, sweep=sweep, doubts_of=doubts_of).noting(*design.doubts)
    projection = basis.at_nodes @ (design.weight * design.y)
    coefficients, beyond = [projection] * len(basis), np.r_[np.cumsum(projection[:0:-1] ** 2)[::-1], 0]
    rss, dimension = design.rss(projection @ basis.at_nodes) + beyond, np.arange(1, len(basis) + 1)
    path = projections(design.n, labels, dimension, rss, parameters, model, variance, len(basis) == len(rows))
    return replace(path, sweep=sweep, doubts_of=doubts_of).noting(*design.doubts)


def spline(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """Cubic splines with knots at quantiles of x, after the constant, the line and the parabola."""
    from scipy.interpolate import BSpline, PPoly
    from scipy.linalg import lstsq

    rows = Design.of(data)
    design, response = (rows.pool(CELLS), None) if data.likelihood == "gaussian" else pooled(data, cells_for(size))
    dimension = thinned_range(1, min(size, len(rows)), DENSE if response else 150)
    labels = [f"{d} B-splines" for d in dimension]

    def knots_of(i: int) -> tuple[Array, int]:
        degree = min(3, dimension[i] - 1)
        ranks = np.linspace(0, len(rows) - 1, dimension[i] - degree + 1)
        below = np.minimum(ranks.astype(int), len(rows) - 2)
        return np.pad(rows.u[below] + (ranks - below) * (rows.u[below + 1] - rows.u[below]), degree, "edge"), degree

    def matrix(i: int) -> Matrix:
        return Matrix.of(BSpline.design_matrix(design.u, *knots_of(i), extrapolate=True).T.tocsr())

    def least_squares(basis: Matrix) -> Step:
        gram = basis.gram(design.weight, np.arange(basis.columns))
        beta = lstsq(gram, basis.sums(design.weight * design.y), lapack_driver="gelsy")[0]
        return Step.of_least_squares(beta, design.rss(basis.times(beta)), design.n, len(beta), len(beta))

    def model(i: int) -> Function:
        knots, degree = knots_of(i)
        curve = PPoly.from_spline((knots, fits[i].coefficients + design.centre, degree))
        return Pieces.of_spline(design.origin, design.span, curve)

    def variance(i: int) -> Function:
        if response:
            return through_nodes(design, variance_at_nodes(response, matrix(i), fits[i]))
        return through_nodes(design, Information(matrix(i), design.weight).variances(np.arange(dimension[i])))

    def parameters(i: int) -> dict[str, Any]:
        knots, degree = knots_of(i)
        return {"degree": degree, "knots": (design.origin + design.span * knots[degree + 1 : -degree - 1]).tolist()}

    matrices = track(map(matrix, range(len(dimension))), len(dimension), "fits")
    if response:
        fits = until_spent(successive_fits(response, matrices), size, ESTIMABLE)
        path = curve_path(data, labels[: len(fits)], fits, parameters, model, variance, fits[-1].freedom == len(rows))
        return path.noting(*design.doubts)
    fits = list(map(least_squares, matrices))
    rss = np.array([fit.deviance for fit in fits])
    path = projections(design.n, labels, dimension, rss, parameters, model, variance, dimension[-1] == len(rows))
    return path.noting(*design.doubts)


FAMILIES = {
    **{kind: Family(partial(series, kind), "curve", any_likelihood=True) for kind in RECURRENCES},
    "spline": Family(spline, "curve", start=100, limit=1000, any_likelihood=True),
}
