"""Quantiles: Student's, and those of sorted values with a mass each, from which come robust scales."""

from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from penalize_cli.data.arrays import Array

IQR_TO_SD = 1.349
MEDIAN_DENSITY = 0.318  # of a standard Gaussian, over its own draws
SLICES = 40  # of equal mass: most lie within one cluster, if there are up to a dozen


def student_quantile(freedom: float, level: float) -> float:
    """Fisher's expansion about the Gaussian quantile z, where it is good to six digits, spares a slow import."""
    z = NormalDist().inv_cdf(level)
    if freedom > 5 * max(z * z, 4):
        polynomials = ((1, 1), (5, 16, 3), (3, 19, 17, -15), (79, 776, 1482, -1920, -945))
        terms = np.array([np.polyval(terms, z * z) for terms in polynomials]) / (4, 96, 384, 92160)
        return float(z + z * terms @ (1 / freedom) ** np.arange(1, 5))
    from scipy.special import stdtrit

    return float(stdtrit(freedom, level))


def quantiles(values: Array, mass: Array, levels: ArrayLike) -> Array:
    running = np.cumsum(mass)
    return values[np.searchsorted(running, (np.array(levels) + 1e-12) * running[-1]).clip(max=len(values) - 1)]


def classic_scale(values: Array, mass: Array) -> float:
    """The smaller of the standard deviation and its estimate from the quartiles, as in Silverman's rule."""
    low, middle, high = quantiles(values, mass, [0.25, 0.5, 0.75])
    sd = np.sqrt(np.cov(values - middle, aweights=mass, ddof=0))
    return float(min(sd, (high - low) / IQR_TO_SD or sd))


def robust_scale(values: Array, mass: Array, step: float = 0.0) -> float:
    """The classic scale, unless distant clusters make it over three times what the data have where they lie."""
    slices = min(SLICES, max(len(values) // 3, 2))
    widths = np.diff(quantiles(values, mass, np.linspace(0, 1, slices + 1)))
    local = MEDIAN_DENSITY * slices * np.median(widths)
    return float(max(min(classic_scale(values, mass), 3 * local or np.inf), step / 2))
