"""Smoothers that shrink along eigenvectors: `ridge`, `kernel-ridge` and `smoothing-spline`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.data.options import option
from penalize_cli.families.curves import through_nodes
from penalize_cli.families.family import OWN, WHOLE_LIST, Family, FamilyOptions
from penalize_cli.families.regression import linear_smoothers
from penalize_cli.models.curves import Pieces
from penalize_cli.models.path import ModelPath
from penalize_cli.models.predictors import KernelSum, Linear, Quadratic
from penalize_cli.solvers.design import Design
from penalize_cli.solvers.least_squares import Triangle
from penalize_cli.solvers.nodes import too_many_pairs
from penalize_cli.solvers.sweep import Sweep
from penalize_cli.terms.coding import ModelMatrix
from penalize_cli.terms.neighbourhoods import RIDGE_KERNELS, ridge_kernel

KERNEL_ROWS = 5000


@dataclass(frozen=True)
class KernelOptions(FamilyOptions):
    kernel: str = option("laplacian", "kernel-ridge: its kernel.", "K", choices=RIDGE_KERNELS, panel=OWN)


def _has_tail(path: ModelPath, n: int) -> bool:
    """Where even the roughest smoother leaves many rows free, they give σ² better than a slope does."""
    spare = n - path.shapes.minimal[-1]
    return bool(spare < max(20, n / 10) and n - spare > 10)


def ridge(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """α is that of scikit-learn's `Ridge` on standardised predictors."""
    matrix, n = ModelMatrix(data), data.size
    triangle = Triangle.of(matrix)
    left, singular, right = np.linalg.svd(triangle.x, full_matrices=False)
    sweep, coordinates = Sweep.of(singular**2), left.T @ triangle.y
    sums = sweep.sums(coordinates, float(np.sum((triangle.y - left @ coordinates) ** 2)), fixed=1)

    def model(i: int) -> Linear:
        return Linear(matrix.coding, (coordinates * singular / (singular**2 + sweep.alphas[i])) @ right, matrix.centre)

    def variance(i: int) -> Quadratic:
        return Quadratic(matrix.coding, right.T / np.sqrt(singular**2 + sweep.alphas[i]), 1 / n)

    def parameters(i: int) -> dict[str, Any]:
        terms = matrix.in_original_units(np.arange(len(matrix)), model(i).coefficients, matrix.centre)
        return {"alpha": sweep.alphas[i], **terms}

    labels = [f"alpha = {alpha:.4g}" for alpha in sweep.alphas]
    path = linear_smoothers(n, labels, sums, parameters, model, variance, options.max_dim)
    return path.knowing(*matrix.doubts, has_tail=_has_tail(path, n), complete=True)


def kernel_ridge(data: Data, size: int, options: KernelOptions) -> ModelPath:
    """As scikit-learn's `KernelRidge` on standardised predictors and a centred response.

    The kernel's scale is the median distance between rows; α is what is selected.
    """
    from scipy.spatial.distance import pdist

    if data.n > KERNEL_ROWS:
        raise too_many_pairs("kernel-ridge", KERNEL_ROWS)
    matrix, n, root = ModelMatrix(data), data.size, np.ones(data.n) if data.mass is None else np.sqrt(data.mass)
    x = matrix.rows()
    distances = pdist(x[np.lexsort(x.T)][evenly(data.n, 1000)], RIDGE_KERNELS[options.kernel])
    gamma = float(f"{1 / np.median(distances[distances > 0]):.4g}")
    eigenvalues, vectors = np.linalg.eigh(ridge_kernel(options.kernel, gamma, x, x) * root * root[:, None])
    sweep, coordinates = Sweep.of(eigenvalues), vectors.T @ (root * (data.y[0].values - matrix.centre))
    duals = (coordinates / (eigenvalues + sweep.alphas[:, None])) @ vectors.T * root
    path = linear_smoothers(
        n,
        [f"alpha = {alpha:.4g}" for alpha in sweep.alphas],
        sweep.sums(coordinates, 0.0, fixed=1, share=1 - (root @ vectors) ** 2 / n),
        lambda i: {"alpha": sweep.alphas[i], "kernel": options.kernel, "gamma": gamma},
        lambda i: KernelSum(matrix.coding, x, duals[i], options.kernel, gamma, matrix.centre),
        None,
        options.max_dim,
        lambda points: duals @ ridge_kernel(options.kernel, gamma, x, matrix.coding(points)) + matrix.centre,
    )
    return path.knowing(*matrix.doubts, has_tail=_has_tail(path, n))


def smoothing_spline(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """The minimiser of Σ (y − f(x))² + lam ∫ f″², as in scipy's `make_smoothing_spline`."""
    design = Design.of(data).pool(max(size, 1000) // 2)
    u, root = design.u, np.sqrt(design.weight)
    if len(u) < 5:
        raise InputError(f"a smoothing spline needs 5 distinct values of x, not {len(u)}; try `family=polynomial`")
    # Beside lines, which cost nothing, the penalty's reproducing kernel is |u − v|³ / 12.
    lines = np.linalg.qr(np.column_stack([root, root * u]))[0]
    kernel = np.abs(u[:, None] - u) ** 3 * root[:, None] * (root / 12)
    kernel -= lines @ (lines.T @ kernel)
    kernel -= (kernel @ lines) @ lines.T
    eigenvalues, vectors = np.linalg.eigh(kernel)
    line = lines @ (lines.T @ (root * design.y))
    sweep, coordinates = Sweep.of(eigenvalues), vectors.T @ (root * design.y - line)
    lams = sweep.alphas * design.span**3

    def curves(which: int | slice) -> Any:
        from scipy.interpolate import CubicSpline

        fits = (line + (sweep.factors[which] * coordinates) @ vectors.T) / root + design.centre
        return CubicSpline(u, fits, axis=-1, bc_type="natural")

    def variance(i: int) -> Pieces:
        """The posterior variance, which allows for the bias on average over x (Wahba; Nychka)."""
        return through_nodes(design, (np.sum(lines**2, axis=1) + vectors**2 @ sweep.factors[i]) / design.weight)

    def values(x: Array) -> Array:
        return curves(slice(None))(design.unit(x[:, 0]))

    return linear_smoothers(
        design.n,
        [f"lam = {lam:.4g}" for lam in lams],
        sweep.sums(coordinates, design.within, fixed=2),
        lambda i: {"lam": lams[i]},
        lambda i: Pieces.of_spline(design.origin, design.span, curves(i)),
        variance,
        options.max_dim,
        values,
    ).knowing(*design.doubts)


FAMILIES = {
    "ridge": Family(ridge, "predictors", **WHOLE_LIST),
    "kernel-ridge": Family(kernel_ridge, "predictors", KernelOptions, **WHOLE_LIST),
    "smoothing-spline": Family(smoothing_spline, "curve", start=1000, cap=2000, rows_each=1),
}
