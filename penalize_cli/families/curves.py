"""Regression on one x by smooth functions: `polynomial`, `cosine`, `fourier` and `spline`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, thinned_range
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Message
from penalize_cli.families.options import SlopeOptions
from penalize_cli.families.regression import least_squares
from penalize_cli.models.path import ModelPath
from penalize_cli.solvers.design import Design
from penalize_cli.terms.bases import orthonormal_basis

CELLS = 3000  # pooling starts above four times as many distinct values of x
NAMES: dict[str, Callable[[int], tuple[str, dict[str, Any]]]] = {
    "polynomial": lambda d: (f"degree {d - 1}", {"degree": d - 1}),
    "cosine": lambda d: (f"{d} cosines" if d > 1 else "constant", {"terms": d}),
    "fourier": lambda d: (f"{d} Fourier terms" if d > 1 else "constant", {"terms": d}),
}


def design_of(data: Data) -> Design:
    return Design.of(data.x[0].values, data.y[0].values)


def checked_against_neighbours(candidates: ModelPath, design: Design) -> ModelPath:
    """Warn when even the largest model leaves more than the noise between neighbouring rows.

    A list can be straight and still end before the signal begins, as with a fast oscillation.
    """
    n = design.weight.sum()
    left, local = (candidates.residual or 0) * n, design.local_variance()
    if left <= local * (1.15 + 5 / np.sqrt(n)):
        return candidates
    text = (
        f"The largest model leaves a variance of {left:.3g}, but neighbouring rows differ by only {local:.3g}: "
        "the list misses part of the signal, or the noise is dependent. Raise `max_dim` or try another `family`."
    )
    return replace(candidates, warnings=[*candidates.warnings, Message("no-linear-tail", text)])


def series(kind: str, data: Data, size: int, options: SlopeOptions) -> ModelPath:
    """The first 1, 2, … functions of a basis. One orthonormal basis gives every contrast."""
    rows = design_of(data)
    # Polynomials oscillate fastest near the ends, so the cells are narrower there.
    design = rows.pool(CELLS, np.sin(np.linspace(0, np.pi / 2, CELLS + 1)) ** 2 if kind == "polynomial" else None)
    period = len(rows) / (len(rows) - 1)  # equally spaced rows then make exactly one period
    basis = orthonormal_basis(kind, design.u, design.weight, min(size, len(design)), period)
    coefficients = basis.at_nodes @ (design.weight * design.y)
    beyond = np.r_[np.cumsum(coefficients[:0:-1] ** 2)[::-1], 0]
    rss = design.rss(coefficients @ basis.at_nodes) + beyond

    def predict(points: Array | None, which: Array) -> Array:
        count = which.max() + 1
        values = basis.at_nodes[:count] if points is None else basis.at(design.unit(points[:, 0]), count)
        with np.errstate(over="ignore", invalid="ignore"):
            fits = np.cumsum(coefficients[:count, None] * values, axis=0)[which] + design.centre
        if points is not None:
            return fits
        # At the rows, the stored values are used: the recurrence is unstable at an isolated x.
        return np.array([np.interp(design.unit(data.x[0].values), design.u, fit) for fit in fits])

    names = [NAMES[kind](d) for d in range(1, len(basis) + 1)]
    dimension = np.arange(1, len(basis) + 1)
    found = least_squares(data, [label for label, _ in names], dimension, rss, predict, lambda i: names[i][1])
    return checked_against_neighbours(replace(found, complete=len(basis) == len(rows), notes=design.notes()), rows)


def spline(data: Data, size: int, options: SlopeOptions) -> ModelPath:
    """Cubic splines with knots at quantiles of x, after the constant, the line and the parabola."""
    from scipy.interpolate import BSpline
    from scipy.linalg import lstsq

    rows = design_of(data)
    design = rows.pool(CELLS)

    def fit(dimension: int) -> BSpline:
        degree = min(3, dimension - 1)
        ranks = np.linspace(0, len(rows) - 1, dimension - degree + 1)
        below = np.minimum(ranks.astype(int), len(rows) - 2)
        quantiles = rows.u[below] + (ranks - below) * (rows.u[below + 1] - rows.u[below])
        knots = np.pad(quantiles, degree, mode="edge")
        basis = BSpline.design_matrix(design.u, knots, degree, extrapolate=True)
        weighted = basis.T.multiply(design.weight).tocsr()
        gram = (weighted @ basis).toarray()
        return BSpline(knots, lstsq(gram, weighted @ design.y, lapack_driver="gelsy")[0], degree)

    dimension = thinned_range(1, min(size, len(rows)))
    splines = [fit(d) for d in dimension.tolist()]

    def predict(points: Array | None, which: Array) -> Array:
        u = design.unit(data.x[0].values if points is None else points[:, 0])
        return np.array([splines[i](u) for i in which]) + design.centre

    def describe(i: int) -> dict[str, Any]:
        inner = splines[i].t[splines[i].k + 1 : -splines[i].k - 1]
        return {"degree": splines[i].k, "knots": (design.origin + design.span * inner).tolist()}

    rss = np.array([design.rss(curve(design.u)) for curve in splines])
    found = least_squares(data, [f"{d} B-splines" for d in dimension], dimension, rss, predict, describe)
    complete = dimension[-1] == len(rows)
    return checked_against_neighbours(replace(found, complete=complete, notes=design.notes()), rows)
