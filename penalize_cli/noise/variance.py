"""The estimates of σ² that every regression shares."""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.solvers.design import Design


def residual_variance(rss: float, n: float, freedom: float, least_spare: float = 1) -> float | None:
    """From a fit with no bias left. For a smoother A, the freedom is 2 Tr A − Tr AᵀA."""
    return float(rss / (n - freedom)) if n - freedom >= least_spare else None


def neighbour_variance(design: Design) -> float:
    """From the differences between neighbouring rows, with no model for the signal (after Rice)."""
    steps = np.diff(design.y) ** 2 / (1 / design.weight[1:] + 1 / design.weight[:-1])
    return float((design.within + steps.sum()) / (design.n - 1))


def settled_variance(sizes: Array, rss: Array, n: int, p: int) -> float:
    """From the model at which a search among p predictors stops finding more than noise would offer.

    Among p idle predictors, the best lowers n log(RSS) by about 2 log p. Further on a search eats the
    noise itself, the residuals shrink geometrically, and their slope says nothing about the variance.
    """
    early = sizes <= max(1, n / np.log(max(p, 3)) / 1.5)
    score = (n - sizes) * np.log(np.maximum(rss, 1e-300) / rss[0]) + 2 * np.log(p) * sizes
    settled = int(np.argmin(score[early]))
    return float(rss[settled] / (n - sizes[settled] - 1))
