"""Smoothers that shrink along eigenvectors: `ridge`, `kernel-ridge` and `smoothing-spline`."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from penalize_cli.data.arrays import evenly
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import note
from penalize_cli.data.errors import InputError
from penalize_cli.losses import ExponentialFamily, Loss
from penalize_cli.models.curves import Pieces
from penalize_cli.models.path import Mallows, ModelPath, Slope
from penalize_cli.models.predictors import KernelSum
from penalize_cli.regression.families.deviances import SPARE_ROWS, Candidates, resmoothed, until_spent, while_rougher
from penalize_cli.regression.families.least_squares import linear_fits
from penalize_cli.regression.families.pooling import CurveNodes
from penalize_cli.regression.families.smoothers import linear_smoothers
from penalize_cli.regression.solvers.kernel_ridge import spectrum
from penalize_cli.regression.solvers.paths import Step, shrinkage_path
from penalize_cli.regression.solvers.sweep import Sweep
from penalize_cli.selection.family import WHOLE_LIST, Family, FamilyOptions
from penalize_cli.solvers.design import Design
from penalize_cli.solvers.matrix import Matrix
from penalize_cli.solvers.newton import Newton
from penalize_cli.terms.coding import ModelMatrix
from penalize_cli.terms.neighbourhoods import RIDGE_KERNELS, ridge_kernel
from penalize_cli.terms.splines import Curvature, natural_spline

KERNEL_ROWS = 50_000  # about 20 s
SPLINE_KNOTS = 200  # far more than any curve through counts needs; R's smooth.spline stops near there too


def ridge(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """On standardised predictors, α is that of scikit-learn's `Ridge`, and 1/C of its `LogisticRegression`."""
    fits = linear_fits(ModelMatrix(data, "alike"))
    steps = while_rougher(until_spent(fits.ridge(), size * data.loss.rank))
    alphas = [step.strength for step in steps]
    caveat = "They allow for the shrinkage on average: a large effect may lie beyond its interval."
    return fits.candidates([f"alpha = {alpha:.4g}" for alpha in alphas], steps, True, caveat, alphas).path()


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
    y = data.response.values
    distances = pdist(x[np.lexsort(x.T)][evenly(data.n, 1000)], RIDGE_KERNELS[options.kernel])
    gamma = float(f"{1 / np.median(distances[distances > 0]):.4g}")
    kernel = partial(ridge_kernel, options.kernel, gamma)
    centres, eigenvalues, coordinates, constant, rest, duals = spectrum(kernel, x, y - matrix.centre, root)
    sweep = Sweep.of(eigenvalues)
    duals = (coordinates / (eigenvalues + sweep.alphas[:, None])) @ duals.T
    fields = {"kernel": options.kernel, "gamma": gamma}
    doubts = list(matrix.doubts)
    if len(centres) < data.n:
        fields["centres"] = len(centres)
        doubts.append(note("subsampled.centres", centres=len(centres), rows=data.n))
    path = linear_smoothers(
        n,
        [f"alpha = {alpha:.4g}" for alpha in sweep.alphas],
        sweep.sums(coordinates, rest, fixed=1, share=1 - constant**2 / n),
        lambda i: {"alpha": sweep.alphas[i], **fields},
        lambda i: KernelSum(matrix.coding, centres, duals[i], options.kernel, gamma, matrix.centre),
        None,
        options.max_dim,
        doubts,
        lambda points: duals @ kernel(centres, matrix.coding(points)) + matrix.centre,
    )
    # Where even the roughest smoother leaves many rows free, they give σ² better than a slope does.
    used = path.shapes.minimal[-1]
    has_tail = n - used < max(SPARE_ROWS, n / 10) and used > 10
    calibration = Mallows(path.residual) if path.residual and not has_tail else Slope(path.residual)
    # A smooth kernel runs out of precision before it can follow every x, so a short list is not a complete one.
    return replace(path, calibration=calibration, ending="exhausted")


def smoothing_spline(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """The minimiser of the deviance + lam ∫ f″²; for least squares, as in scipy's `make_smoothing_spline`."""
    rows = CurveNodes.of(data)
    if len(rows) < 5:
        raise InputError(f"a smoothing spline needs 5 distinct values of x, not {len(rows)}; try `family=polynomial`")
    if data.loss.is_quadratic:
        return _spline_by_kernel(rows.design.pool(max(size, 500) // 2), options.max_dim)
    return _spline_by_newton(data, rows.pooled(SPLINE_KNOTS), options.max_dim or np.inf)


def _spline_by_kernel(design: Design, max_dim: int | None) -> ModelPath:
    """With a knot at every node. Beside lines, which cost nothing, the penalty's kernel is |u − v|³ / 12."""
    u = design.u
    root = np.sqrt(design.weight)
    lines = np.linalg.qr(np.column_stack([root, root * u]))[0]
    kernel = np.abs(u[:, None] - u) ** 3 * root[:, None] * (root / 12)
    kernel -= lines @ (lines.T @ kernel)
    kernel -= (kernel @ lines) @ lines.T
    eigenvalues, vectors = np.linalg.eigh(kernel)
    line = lines @ (lines.T @ (root * design.y))
    coordinates = vectors.T @ (root * design.y - line)
    sweep = Sweep.of(eigenvalues)
    lams = sweep.alphas * design.span**3

    def model(i: int) -> Pieces:
        fitted = (line + vectors @ (sweep.factors[i] * coordinates)) / root + design.centre
        return Pieces(design.origin, design.span, u, natural_spline(u, fitted))

    def variance(i: int) -> Pieces:
        """The posterior variance, which allows for the bias on average over x (Wahba; Nychka)."""
        leverage = np.sum(lines**2, axis=1) + vectors**2 @ sweep.factors[i]
        return Pieces.through(design.origin, design.span, u, leverage / design.weight)

    labels = [f"lam = {lam:.4g}" for lam in lams]
    sums = sweep.sums(coordinates, design.within, fixed=2)
    return linear_smoothers(design.n, labels, sums, lambda i: {"lam": lams[i]}, model, variance, max_dim, design.doubts)


def _spline_by_newton(data: Data, nodes: CurveNodes, most: float) -> ModelPath:
    """Among natural splines with up to SPLINE_KNOTS knots."""
    design = nodes.design
    curve = Curvature.of(design.u, SPLINE_KNOTS)
    matrix = Matrix.of(np.vstack([np.ones(len(design)), design.u, curve.at(design.u.clip(*curve.knots[[0, -1]]))]))
    newton = Newton(matrix, nodes.response)
    line = np.arange(2)
    path: Iterable[Step] = shrinkage_path(newton, free=2)
    if newton.separates(line, newton.null.coefficients):  # which costs nothing, so no penalty keeps the fit finite
        path = (
            Step.of(newton, replace(newton.at(s.coefficients), separated=True), s.freedom, s.square, s.strength)
            for s in shrinkage_path(newton.softened(line), free=2)
        )
    steps = while_rougher(until_spent(path, most))
    lams = [step.strength * design.span**3 for step in steps]

    def model(i: int) -> Pieces:
        beta = steps[i].coefficients
        return Pieces(design.origin, design.span, curve.knots, curve.pieces(beta[0], beta[1], beta[2:]))

    def variance(i: int) -> Pieces:
        return nodes.variance(matrix, steps[i].coefficients, steps[i].strength * (np.arange(matrix.columns) > 1))

    labels = [f"lam = {lam:.4g}" for lam in lams]
    is_full = len(design) <= SPLINE_KNOTS
    splines = Candidates(data, labels, steps, lambda i: {"lam": lams[i]}, model, variance, is_full, design.doubts)
    return splines.path(ending="exhausted")


FAMILIES = {
    "ridge": Family(resmoothed(ridge), "predictors", form="linear", **WHOLE_LIST, losses=Loss),
    "kernel-ridge": Family(kernel_ridge, "predictors", **WHOLE_LIST),
    "smoothing-spline": Family(smoothing_spline, "curve", start=1000, cap=2000, rows_each=1, losses=ExponentialFamily),
}
