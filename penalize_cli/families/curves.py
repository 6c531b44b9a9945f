"""Regression on one x by smooth functions: `polynomial`, `cosine`, `fourier` and `spline`."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, thinned_range
from penalize_cli.data.dataset import Data
from penalize_cli.families.family import Family, FamilyOptions
from penalize_cli.families.regression import projections
from penalize_cli.models.curves import Pieces, Series
from penalize_cli.models.function import Function
from penalize_cli.models.path import ModelPath
from penalize_cli.solvers.design import Design
from penalize_cli.terms.bases import named_size, orthonormal_basis
from penalize_cli.terms.polynomials import coefficients_of

CELLS = 3000  # five for each function of the longest list that grows by itself


def through_nodes(design: Design, values: Array) -> Pieces:
    return Pieces.through(design.origin, design.span, design.u, values)


def series(kind: str, data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """The first 1, 2, … functions of a basis. One orthonormal basis gives every contrast."""
    rows = Design.of(data)
    # Polynomials oscillate fastest near the ends, so the cells are narrower there.
    design = rows.pool(CELLS, np.sin(np.linspace(0, np.pi / 2, CELLS + 1)) ** 2 if kind == "polynomial" else None)
    period = len(rows) / (len(rows) - 1)  # equally spaced rows then make exactly one period
    basis = orthonormal_basis(kind, design.u, design.weight, min(size, len(design)), period)
    coefficients = basis.at_nodes @ (design.weight * design.y)
    beyond = np.r_[np.cumsum(coefficients[:0:-1] ** 2)[::-1], 0]
    rss, dimension = design.rss(coefficients @ basis.at_nodes) + beyond, np.arange(1, len(basis) + 1)

    def by_recurrence(d: int) -> Series:
        return Series(design.origin, design.span, kind, period, basis.steps[:d, :d], coefficients[:d], design.centre)

    def model(i: int) -> Function:
        # The recurrence is unstable at an isolated x that a high degree passes through. There the values are kept.
        fitted = coefficients[: i + 1] @ basis.at_nodes[: i + 1]
        if np.abs(coefficients[: i + 1] @ basis.at(design.u, i + 1) - fitted).max() <= 1e-7 * np.ptp(design.y):
            return by_recurrence(i + 1)
        return through_nodes(design, fitted + design.centre)

    def parameters(i: int) -> dict[str, Any]:
        ends = design.origin, design.origin + design.span
        terms = coefficients_of(by_recurrence(i + 1), i, ends, data.x[0].name) if kind == "polynomial" else {}
        return named_size(kind, i + 1)[1] | terms

    def variance(i: int) -> Function:
        return through_nodes(design, np.sum(basis.at_nodes[: i + 1] ** 2, axis=0))

    def sweep(x: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            return np.cumsum(coefficients[:, None] * basis.at(design.unit(x[:, 0]), len(basis)), axis=0) + design.centre

    labels = [named_size(kind, d)[0] for d in dimension.tolist()]
    path = projections(design.n, labels, dimension, rss, parameters, model, variance)
    return replace(path, sweep=sweep).knowing(*design.doubts, complete=len(basis) == len(rows))


def spline(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """Cubic splines with knots at quantiles of x, after the constant, the line and the parabola."""
    from scipy.interpolate import BSpline, PPoly
    from scipy.linalg import lstsq

    rows = Design.of(data)
    design, dimension = rows.pool(CELLS), thinned_range(1, min(size, len(rows)))

    def normal_equations(i: int) -> tuple[Array, int, Any, Array]:
        degree = min(3, dimension[i] - 1)
        ranks = np.linspace(0, len(rows) - 1, dimension[i] - degree + 1)
        below = np.minimum(ranks.astype(int), len(rows) - 2)
        knots = np.pad(rows.u[below] + (ranks - below) * (rows.u[below + 1] - rows.u[below]), degree, mode="edge")
        basis = BSpline.design_matrix(design.u, knots, degree, extrapolate=True)
        return knots, degree, basis, (basis.T.multiply(design.weight).tocsr() @ basis).toarray()

    @cache
    def fit(i: int) -> BSpline:
        knots, degree, basis, gram = normal_equations(i)
        return BSpline(knots, lstsq(gram, basis.T @ (design.weight * design.y), lapack_driver="gelsy")[0], degree)

    def model(i: int) -> Function:
        curve = PPoly.from_spline((fit(i).t, fit(i).c + design.centre, fit(i).k))
        return Pieces.of_spline(design.origin, design.span, curve)

    def variance(i: int) -> Function:
        *_, basis, gram = normal_equations(i)
        return through_nodes(design, basis.multiply(basis @ np.linalg.pinv(gram, hermitian=True)).sum(axis=1))

    def parameters(i: int) -> dict[str, Any]:
        inner = fit(i).t[fit(i).k + 1 : -fit(i).k - 1]
        return {"degree": fit(i).k, "knots": (design.origin + design.span * inner).tolist()}

    rss = np.array([design.rss(fit(i)(design.u)) for i in range(len(dimension))])
    path = projections(design.n, [f"{d} B-splines" for d in dimension], dimension, rss, parameters, model, variance)
    return path.knowing(*design.doubts, complete=dimension[-1] == len(rows))


FAMILIES = {
    **{kind: Family(partial(series, kind), "curve") for kind in ("polynomial", "cosine", "fourier")},
    "spline": Family(spline, "curve", start=100, limit=1000),
}
