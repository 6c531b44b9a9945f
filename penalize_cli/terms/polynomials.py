"""A fitted polynomial's coefficients, in a form that can be used elsewhere."""

from collections.abc import Callable
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array

CANCELLATION = 1e7  # powers of x may be this many times the curve that they sum to: nine digits are then left
MOST_POWERS = 24  # past this degree, they never are


def coefficients_of(
    polynomial: Callable[[Array], Array], degree: int, ends: tuple[float, float], name: str
) -> dict[str, Any]:
    """Of the powers of x or, where those cancel too much, of Chebyshev's polynomials on the range of x."""
    middle = (ends[0] + ends[1]) / 2
    half = (ends[1] - ends[0]) / 2
    angles = np.pi * (np.arange(degree + 1) + 0.5) / (degree + 1)
    with np.errstate(all="ignore"):
        values = polynomial((middle + half * np.cos(angles))[:, None])
        chebyshev = np.cos(np.outer(np.arange(degree + 1), angles)) @ values * 2 / (degree + 1)
        chebyshev[0] /= 2
        powers = chebyshev @ _as_powers(degree, middle, half) if degree <= MOST_POWERS else np.full(degree + 1, np.nan)
        terms = np.abs(powers[1:]) * np.abs(ends).max() ** np.arange(1, degree + 1)
    if terms.sum() <= CANCELLATION * np.ptp(values) and terms.all():
        basis: dict[str, Any] = {"name": "powers"}
        coefficients = powers
        names = [name if k == 1 else f"{name}^{k}" for k in range(1, degree + 1)]
    else:
        basis = {"name": "chebyshev", "domain": list(ends)}
        coefficients = chebyshev
        names = [f"T{k}" for k in range(1, degree + 1)]
    return {
        "basis": basis,
        "intercept": coefficients[0],
        "coefficients": dict(zip(names, coefficients[1:], strict=True)),
    }


def _as_powers(degree: int, middle: float, half: float) -> Array:
    """Row k holds the coefficients of T_k((x − middle) / half) in rising powers of x."""
    rows = np.eye(degree + 1, 1) * np.eye(1, degree + 1)
    for k in range(degree):
        product = (np.r_[0, rows[k, :-1]] - middle * rows[k]) / half
        rows[k + 1] = 2 * product - rows[k - 1] if k else product
    return rows
