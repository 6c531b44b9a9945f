"""Smoothers that shrink along eigenvectors: `ridge`, `kernel-ridge` and `smoothing-spline`."""

from dataclasses import replace
from functools import partial

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import note
from penalize_cli.data.errors import InputError
from penalize_cli.losses import ExponentialFamily, Loss
from penalize_cli.models.curves import Pieces
from penalize_cli.models.path import Mallows, ModelPath
from penalize_cli.models.predictors import KernelSum
from penalize_cli.regression.families.candidates import SPARE_ROWS, mallows_path, resmoothed, smoothers_path
from penalize_cli.regression.families.linear import linear_fields
from penalize_cli.regression.solvers.curves import orthogonal_variances, smoothing_path, spline_modes
from penalize_cli.regression.solvers.design import Design
from penalize_cli.regression.solvers.kernel_ridge import spectrum
from penalize_cli.regression.solvers.linear import solver_of
from penalize_cli.regression.solvers.paths import Step, spectral_path, strengths_for, until_spent, while_rougher
from penalize_cli.selection.family import WHOLE_LIST, Family, FamilyOptions
from penalize_cli.terms.coding import ModelMatrix
from penalize_cli.terms.neighbourhoods import RIDGE_KERNELS, ridge_kernel
from penalize_cli.terms.splines import natural_spline

KERNEL_ROWS = 50_000  # about 20 s
ON_AVERAGE = "They allow for the shrinkage on average: a large effect may lie beyond its interval."


def _alpha(step: Step) -> str:
    return f"alpha = {step.strength:.4g}"


def ridge(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """On standardised predictors, α is that of scikit-learn's `Ridge`, and 1/C of its `LogisticRegression`."""
    solver = solver_of(ModelMatrix(data, "alike"))
    steps = while_rougher(until_spent(solver.ridge(), size * data.loss.rank))
    fields = linear_fields(solver, steps, ON_AVERAGE, [step.strength for step in steps])
    return mallows_path(data, steps, is_full=True, labels=list(map(_alpha, steps)), **fields)


def kernel_ridge(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """As scikit-learn's `KernelRidge` on standardised predictors and a centred response.

    The kernel's scale is the median distance between rows; α is what is selected.
    """
    from scipy.spatial.distance import pdist

    if data.n > KERNEL_ROWS:
        raise InputError(f"kernel-ridge is limited to {KERNEL_ROWS:,} rows; sample them, or try `family=additive`")
    n = data.size
    matrix = ModelMatrix(data)
    root = np.ones(data.n) if data.mass is None else np.sqrt(data.mass)
    x = matrix.rows()
    distances = pdist(x[np.lexsort(x.T)][evenly(data.n, 1000)], RIDGE_KERNELS[options.kernel])
    gamma = float(f"{1 / np.median(distances[distances > 0]):.4g}")
    kernel = partial(ridge_kernel, options.kernel, gamma)
    y = data.response.values - matrix.centre
    centres, eigenvalues, coordinates, constant, rest, duals = spectrum(kernel, x, y, root)
    is_exact = len(centres) == data.n
    fields = {"kernel": options.kernel, "gamma": gamma} | ({} if is_exact else {"centres": len(centres)})

    def sweep(steps: list[Step], points: Array) -> Array:
        coefficients = np.array([step.coefficients for step in steps])
        return coefficients @ duals.T @ kernel(centres, matrix.coding(points)) + matrix.centre

    path = smoothers_path(
        data,
        spectral_path(eigenvalues, coordinates, rest, n, 1, strengths_for(eigenvalues), 1 - constant**2 / n),
        options.max_dim,
        _alpha,
        lambda step: {"alpha": step.strength, **fields},
        lambda step: KernelSum(matrix.coding, centres, duals @ step.coefficients, options.kernel, gamma, matrix.centre),
        sweep=sweep,
        doubts=matrix.doubts + ([] if is_exact else [note("subsampled.centres", centres=len(centres), rows=data.n)]),
    )
    # Where even the roughest smoother leaves many rows free, they give σ² better than a slope does.
    if path.residual and n - path.shapes.minimal[-1] >= max(SPARE_ROWS, n / 10):
        path = replace(path, calibration=Mallows(path.residual))
    # A smooth kernel runs out of precision before it can follow every x, so a short list is not a complete one.
    return replace(path, ending="exhausted")


def smoothing_spline(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """The minimiser of the deviance + lam ∫ f″²; for least squares, as in scipy's `make_smoothing_spline`."""
    rows = Design.of(data)
    if len(rows) < 5:
        raise InputError(f"a smoothing spline needs 5 distinct values of x, not {len(rows)}; try `family=polynomial`")
    modes = round(rows.budget.spline_share * max(size, 1000))
    design = rows.pool(min(max(size, 500) // 2, 3 * modes // 4))  # the eigenvectors cost the cube of the nodes
    functions, eigenvalues = spline_modes(design, modes)

    def model(step: Step) -> Pieces:
        fitted = step.coefficients @ functions + design.centre
        return Pieces(design.origin, design.span, design.u, natural_spline(design.u, fitted))

    def variance(step: Step) -> Pieces:
        """The posterior's, which allows for the bias on average over x (Wahba; Nychka)."""
        return design.through(orthogonal_variances(functions, step, design.response))

    return smoothers_path(
        data,
        smoothing_path(functions, eigenvalues, design.response),
        options.max_dim,
        lambda step: f"lam = {step.strength * design.span**3:.4g}",
        lambda step: {"lam": step.strength * design.span**3},
        model,
        variance,
        reaches_rows=not design.pooled and len(design) <= modes,
        doubts=design.doubts,
    )


FAMILIES = {
    "ridge": Family(resmoothed(ridge), "predictors", form="linear", **WHOLE_LIST, losses=Loss),
    "kernel-ridge": Family(kernel_ridge, "predictors", **WHOLE_LIST),
    "smoothing-spline": Family(smoothing_spline, "curve", start=1000, cap=2000, rows_each=1, losses=ExponentialFamily),
}
