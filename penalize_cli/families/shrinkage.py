"""Smoothers that shrink along eigenvectors: `ridge`, `kernel-ridge` and `smoothing-spline`.

Each multiplies the response's coordinate on an eigenvector of eigenvalue s by s / (s + α), so one
decomposition serves every α.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.families.options import SlopeOptions
from penalize_cli.families.smoothers import linear_smoothers
from penalize_cli.models.path import ModelPath
from penalize_cli.solvers.least_squares import Predictors, Triangle
from penalize_cli.solvers.nodes import pooled_nodes, too_many_pairs

KERNEL_ROWS = 5000
SMALLEST_ALPHA = 1e-12  # of the largest eigenvalue: below it, rounding error would pass for signal


@dataclass(frozen=True)
class Sweep:
    alphas: Array  # falling
    factors: Array  # s / (s + α), a row for each α

    @classmethod
    def of(cls, eigenvalues: Array) -> "Sweep":
        """Values of α whose degrees of freedom cover the list, both evenly and geometrically."""
        top = eigenvalues.max()
        s = np.where(eigenvalues > 1e-3 * SMALLEST_ALPHA * top, eigenvalues, 0)
        trial = np.geomspace(1e3 * s.sum(), max(s[s > 0].min() / 1e3, SMALLEST_ALPHA * top), 300)
        freedom = np.sum(s / (s + trial[:, None]), axis=1)
        low = np.geomspace(freedom[-1] / 4 + 1, 1 + freedom[0], 60)[:0:-1] - 1
        wanted = np.r_[low, np.linspace(freedom[-1] / 4, freedom[-1], 31)]
        alphas = np.exp(np.interp(wanted, freedom, np.log(trial)))
        return cls(alphas, s / (s + alphas[:, None]))

    def sums(self, coordinates: Array, rest: float, fixed: int, share: Any = 1.0) -> tuple[Array, Array, Array]:
        """Tr A, Tr AᵀA and the RSS, when `fixed` dimensions are not shrunk and `rest` is never fitted."""
        trace, square = (fixed + np.sum(share * self.factors**power, axis=1) for power in (1, 2))
        return trace, square, rest + (1 - self.factors) ** 2 @ coordinates**2


def _judged_by_residuals(found: ModelPath, n: int) -> ModelPath:
    """Where even the roughest smoother leaves many rows free, they give σ² better than a slope does."""
    spare = n - found.shape[-1]
    return replace(found, has_tail=spare < max(20, n / 10) and n - spare > 10, complete=True)


def ridge(data: Data, size: int, options: SlopeOptions) -> ModelPath:
    """α is that of scikit-learn's `Ridge` on standardised predictors."""
    predictors = Predictors(data)
    triangle = Triangle.of(predictors)
    left, singular, right = np.linalg.svd(triangle.x, full_matrices=False)
    sweep, coordinates = Sweep.of(singular**2), left.T @ triangle.y
    rest = float(np.sum((triangle.y - left @ coordinates) ** 2))

    def coefficients(which: Array) -> Array:
        return (coordinates * singular / (singular**2 + sweep.alphas[which, None])) @ right

    def describe(i: int) -> dict[str, Any]:
        terms = predictors.in_original_units(coefficients(np.array([i]))[0], np.arange(len(predictors)))
        use = {"sklearn": f"Ridge(alpha={sweep.alphas[i]:.6g}), after StandardScaler"}
        return {"alpha": sweep.alphas[i], **terms, "use": use}

    found = linear_smoothers(
        data,
        [f"alpha = {alpha:.4g}" for alpha in sweep.alphas],
        sweep.sums(coordinates, rest, fixed=1),
        lambda points, which: predictors.combine(points, coefficients(which)),
        describe,
        options.max_dim,
    )
    return _judged_by_residuals(replace(found, notes=predictors.notes), data.n)


def kernel_ridge(data: Data, size: int, options: SlopeOptions) -> ModelPath:
    """As scikit-learn's `KernelRidge` on standardised predictors and a centred response.

    The kernel's scale is the median distance between rows; α is what is selected.
    """
    from scipy.spatial.distance import cdist, pdist

    if data.n > KERNEL_ROWS:
        raise too_many_pairs("kernel-ridge", KERNEL_ROWS)
    predictors, y = Predictors(data), data.y[0].values
    x, metric = predictors.standardised(), "cityblock" if options.kernel == "laplacian" else "sqeuclidean"
    distances = pdist(x[np.lexsort(x.T)][evenly(data.n, 1000)], metric)
    gamma = float(f"{1 / np.median(distances[distances > 0]):.4g}")
    eigenvalues, vectors = np.linalg.eigh(np.exp(-gamma * cdist(x, x, metric)))
    sweep, coordinates = Sweep.of(eigenvalues), vectors.T @ (y - y.mean())

    def predict(points: Array | None, which: Array) -> Array:
        if points is None:
            return (sweep.factors[which] * coordinates) @ vectors.T + y.mean()
        dual = (coordinates / (eigenvalues + sweep.alphas[which, None])) @ vectors.T
        return dual @ np.exp(-gamma * cdist(x, predictors.standardised(points), metric)) + y.mean()

    def describe(i: int) -> dict[str, Any]:
        call = f'KernelRidge(alpha={sweep.alphas[i]:.6g}, kernel="{options.kernel}", gamma={gamma:g})'
        use = {"sklearn": f"{call}, after StandardScaler, on y less its mean"}
        return {"alpha": sweep.alphas[i], "kernel": options.kernel, "gamma": gamma, "use": use}

    outside_the_mean = 1 - vectors.sum(axis=0) ** 2 / data.n
    sums = sweep.sums(coordinates, 0.0, fixed=1, share=outside_the_mean)
    labels = [f"alpha = {alpha:.4g}" for alpha in sweep.alphas]
    found = linear_smoothers(data, labels, sums, predict, describe, options.max_dim)
    return replace(_judged_by_residuals(found, data.n), notes=predictors.notes, complete=False)


def smoothing_spline(data: Data, size: int, options: SlopeOptions) -> ModelPath:
    """The minimiser of Σ (y − f(x))² + lam ∫ f″², as in scipy's `make_smoothing_spline`."""
    nodes = pooled_nodes(data, max(size, 1000) // 2)
    u, root = nodes.x[:, 0], np.sqrt(nodes.weight)
    if len(u) < 5:
        raise InputError(f"a smoothing spline needs 5 distinct values of x, not {len(u)}; try `family=polynomial`")
    # Beside lines, which cost nothing, the penalty's reproducing kernel is |u − v|³ / 12.
    lines = np.linalg.qr(np.column_stack([root, root * u]))[0]
    kernel = np.abs(u[:, None] - u) ** 3 * root[:, None] * (root / 12)
    kernel -= lines @ (lines.T @ kernel)
    kernel -= (kernel @ lines) @ lines.T
    eigenvalues, vectors = np.linalg.eigh(kernel)
    line = lines @ (lines.T @ (root * nodes.y))
    sweep, coordinates = Sweep.of(eigenvalues), vectors.T @ (root * nodes.y - line)
    lams = sweep.alphas * nodes.scales[0] ** 3

    def predict(points: Array | None, which: Array) -> Array:
        from scipy.interpolate import CubicSpline

        fits = (line + (sweep.factors[which] * coordinates) @ vectors.T) / root + nodes.centre
        at = nodes.place(data.x[0].values if points is None else points[:, 0])
        return CubicSpline(u, fits, axis=1, bc_type="natural")(at)

    def describe(i: int) -> dict[str, Any]:
        tied = ", with the mean y and the count w at each x" if nodes.weight.max() > 1 else ""
        return {"lam": lams[i], "use": {"scipy": f"make_smoothing_spline(x, y, lam={lams[i]:.6g}){tied}"}}

    sums = sweep.sums(coordinates, nodes.within, fixed=2)
    found = linear_smoothers(data, [f"lam = {lam:.4g}" for lam in lams], sums, predict, describe, options.max_dim)
    return replace(found, notes=nodes.notes)
