"""Regression on one x by smooth functions: `polynomial`, `cosine`, `fourier` and `spline`."""

from functools import cache, partial
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, thinned_range
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, warning
from penalize_cli.data.progress import track
from penalize_cli.losses import ExponentialFamily
from penalize_cli.models.curves import Pieces, Series
from penalize_cli.models.function import Function
from penalize_cli.models.path import ModelPath
from penalize_cli.regression.families.candidates import slope_path
from penalize_cli.regression.solvers.curves import orthogonal_path, orthogonal_variances, successive_fits, variances
from penalize_cli.regression.solvers.design import Design
from penalize_cli.regression.solvers.paths import until_spent
from penalize_cli.selection.family import Family, FamilyOptions
from penalize_cli.solvers.matrix import Matrix
from penalize_cli.terms.bases import RECURRENCES, named_size, orthonormal_basis
from penalize_cli.terms.polynomials import coefficients_of


def series(kind: str, data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """The first 1, 2, … functions of a basis."""
    rows = Design.of(data)
    cuts = np.linspace(0, 1, rows.cells_for(size) + 1)
    if kind == "polynomial":  # they oscillate fastest near the ends, so the cells are narrower there
        cuts = np.sin(np.pi / 2 * cuts) ** 2
    design = rows.pool(len(cuts) - 1, cuts)
    response = design.response
    period = len(rows) / (len(rows) - 1)  # equally spaced rows then make exactly one period
    basis = orthonormal_basis(kind, design.u, response.weights / response.weights.sum(), min(size, len(design)), period)
    fits = until_spent(orthogonal_path(basis.at_nodes, response), share=design.budget.share)

    def by_recurrence(i: int) -> Series:
        steps = basis.steps[: i + 1, : i + 1]
        return Series(design.origin, design.span, kind, period, steps, fits[i].coefficients[: i + 1], design.centre)

    @cache
    def model(i: int) -> Function:
        # The recurrence is unstable at an isolated x that a high degree passes through. There the values are kept.
        beta = fits[i].coefficients[: i + 1]
        fitted = beta @ basis.at_nodes[: i + 1]
        if np.abs(beta @ basis.at(design.u, i + 1) - fitted).max() <= 1e-7 * np.abs(fitted).max():
            return by_recurrence(i)
        return design.through(fitted + design.centre)

    def doubts_of(i: int) -> list[Doubt]:
        return [warning("leverage.isolated")] if isinstance(model(i), Pieces) else []

    def parameters(i: int) -> dict[str, Any]:
        ends = design.origin, design.origin + design.span
        terms = coefficients_of(by_recurrence(i), i, ends, data.x[0].name) if kind == "polynomial" else {}
        return named_size(kind, i + 1)[1] | terms

    def sweep(x: Array) -> Array:
        coefficients = np.array([fit.coefficients for fit in fits])
        with np.errstate(over="ignore", invalid="ignore"):
            functions = np.nan_to_num(basis.at(design.unit(x[:, 0]), len(basis)))
            return coefficients @ functions + design.centre

    return slope_path(
        data,
        fits,
        is_full=len(fits) == len(rows),
        labels=[named_size(kind, i + 1)[0] for i in range(len(fits))],
        parameters=parameters,
        model=model,
        variance=lambda i: design.through(orthogonal_variances(basis.at_nodes[: i + 1], fits[i], response)),
        sweep=sweep,
        doubts=design.doubts,
        doubts_of=doubts_of,
    )


def spline(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """Splines with knots at quantiles of x, after the polynomials of lower degree. They are cubic by default."""
    from scipy.interpolate import BSpline, PPoly

    rows = Design.of(data)
    design = rows.pool(rows.cells_for(size))
    dimension = thinned_range(1, min(size, len(rows)), design.budget.dense)

    def knots_of(i: int) -> tuple[Array, int]:
        degree = min(3 if options.degree is None else options.degree, dimension[i] - 1)
        ranks = np.linspace(0, len(rows) - 1, dimension[i] - degree + 1)
        below = np.minimum(ranks.astype(int), len(rows) - 2)
        inner = rows.u[below] + (ranks - below) * (rows.u[below + 1] - rows.u[below])
        return np.pad(inner, degree, "edge"), degree

    def matrix(i: int) -> Matrix:
        return Matrix.of(BSpline.design_matrix(design.u, *knots_of(i), extrapolate=True).T.tocsr())

    def model(i: int) -> Function:
        knots, degree = knots_of(i)
        curve = PPoly.from_spline((knots, fits[i].coefficients + design.centre, degree))
        return Pieces.of_spline(design.origin, design.span, curve)

    def parameters(i: int) -> dict[str, Any]:
        knots, degree = knots_of(i)
        return {"degree": degree, "knots": (design.origin + design.span * knots[degree + 1 : -degree - 1]).tolist()}

    matrices = track(map(matrix, range(len(dimension))), len(dimension), "fits")
    fits = until_spent(successive_fits(matrices, design.response), share=design.budget.share)
    return slope_path(
        data,
        fits,
        is_full=fits[-1].freedom == len(rows),
        labels=[f"{fit.freedom} B-splines" for fit in fits],
        parameters=parameters,
        model=model,
        variance=lambda i: design.through(variances(matrix(i), fits[i].coefficients, design.response)),
        doubts=design.doubts,
    )


FAMILIES = {
    **{kind: Family(partial(series, kind), "curve", form="rigid", losses=ExponentialFamily) for kind in RECURRENCES},
    "spline": Family(spline, "curve", form="rigid", start=100, limit=1000, losses=ExponentialFamily),
}
