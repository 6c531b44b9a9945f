"""The estimates of σ² that every regression shares."""

import numpy as np

from penalize_cli.solvers.design import Design


def residual_variance(rss: float, n: float, freedom: float, least_spare: float = 1) -> float | None:
    """From a fit with no bias left. For a smoother A, the freedom is 2 Tr A − Tr AᵀA."""
    return float(rss / (n - freedom)) if n - freedom >= least_spare else None


def neighbour_variance(design: Design) -> float:
    """From the differences between neighbouring rows, with no model for the signal (after Rice)."""
    steps = np.diff(design.y) ** 2 / (1 / design.weight[1:] + 1 / design.weight[:-1])
    return float((design.within + steps.sum()) / (design.n - 1))
