"""Calls that give a kernel density estimate again in other libraries.

They name the data `x` (`X` as a matrix), the weights or counts `w`, and the places to evaluate `points`.
"""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.density.bandwidths import DensityFit
from penalize_cli.models.kernel_density import KernelDensity
from penalize_cli.terms.kernels import KERNELS

KS_DIMENSIONS = 6  # the most that R's ks takes


def density_recipes(fit: DensityFit) -> dict[str, str]:
    """None of these libraries reflects, wraps or adapts."""
    if not isinstance(fit.density, KernelDensity) or fit.density.support.bounded.any():
        return {}
    weighted = bool(fit.observations.data.weights or fit.observations.data.counts)
    if len(fit.covariance) > 1:
        return _several(fit.covariance, weighted)
    return _one_variable(fit, fit.density.kernel, weighted)


def _one_variable(fit: DensityFit, kernel: str, weighted: bool) -> dict[str, str]:
    h = np.sqrt(fit.covariance[0, 0])
    table = fit.observations.table
    fitted = ".fit(X, sample_weight=w)" if weighted else ""
    calls = {}
    if kernel == "gaussian":  # scipy multiplies by the sample's standard deviation
        variance = np.cov(table.x[0], aweights=table.mass, ddof=0) / (1 - table.square.sum() / table.mass.sum() ** 2)
        factor = f"{h / np.sqrt(variance):.5g}"
        if fit.observations.data.counts:  # it would take them for weights, which give another variance
            factor = f"{h:.5g} / np.cov(x, aweights=w) ** 0.5"
        calls["scipy"] = f"gaussian_kde(x, bw_method={factor}{', weights=w' if weighted else ''})"
        calls["sklearn"] = f"KernelDensity(bandwidth={h:.5g}){fitted}"
    elif kernel == "epanechnikov":  # scikit-learn takes the half-width
        calls["sklearn"] = f'KernelDensity(bandwidth={h * KERNELS[kernel].reach:.5g}, kernel="epanechnikov"){fitted}'
    named = "" if kernel == "gaussian" else f', kernel = "{kernel}"'
    return calls | {"R": f"density(x, bw = {h:.5g}{named}{', weights = w / sum(w)' if weighted else ''})"}


def _several(covariance: Array, weighted: bool) -> dict[str, str]:
    d = len(covariance)
    root = np.linalg.cholesky(covariance)
    calls = {}
    if d <= KS_DIMENSIONS:
        more = ", w = w / mean(w)" if weighted else ""
        more += ", eval.points = points" if d > 3 else ""  # it has no grid past three
        calls["R"] = f"ks::kde(x, H = matrix(c({_numbers(covariance.ravel())}), {d}){more})"
    # scikit-learn has one bandwidth, so the variables are rescaled, and the density with them.
    if np.count_nonzero(covariance) == d:
        scaled = f"/ [{_numbers(root.diagonal())}]"
    else:
        scaled = "@ [" + ", ".join(f"[{_numbers(row)}]" for row in np.triu(np.linalg.inv(root).T)) + "]"
    model = f"KernelDensity(bandwidth=1).fit(X {scaled}{', sample_weight=w' if weighted else ''})"
    return calls | {"sklearn": f"np.exp({model}.score_samples(points {scaled})) / {root.diagonal().prod():.5g}"}


def _numbers(values: Array) -> str:
    return ", ".join(f"{value:.5g}" for value in values)
