"""Smoothers that shrink along eigenvectors: `ridge`, `kernel-ridge` and `smoothing-spline`."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from penalize_cli.data.arrays import evenly
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import note
from penalize_cli.data.errors import InputError
from penalize_cli.models.calibrations import Mallows, Slope
from penalize_cli.models.curves import Pieces
from penalize_cli.models.path import ModelPath
from penalize_cli.models.predictors import KernelSum, Linear, Quadratic
from penalize_cli.regression.families.curves import through_nodes
from penalize_cli.regression.families.deviances import Dispersion, deviance_path, scarcity, until_spent, while_rougher
from penalize_cli.regression.families.least_squares import linear_smoothers
from penalize_cli.regression.families.linear import LinearFits
from penalize_cli.regression.families.pooling import cells_for, pooled, variance_at_nodes
from penalize_cli.regression.solvers.kernel_ridge import spectrum
from penalize_cli.regression.solvers.paths import Step, ridge_path
from penalize_cli.regression.solvers.sweep import Sweep
from penalize_cli.selection.family import WHOLE_LIST, Family, FamilyOptions
from penalize_cli.selection.family_options import KernelOptions
from penalize_cli.solvers.design import Design
from penalize_cli.solvers.least_squares import Triangle
from penalize_cli.solvers.matrix import Matrix
from penalize_cli.solvers.newton import Newton
from penalize_cli.solvers.penalties import Ridge
from penalize_cli.terms.coding import ModelMatrix
from penalize_cli.terms.neighbourhoods import RIDGE_KERNELS, ridge_kernel
from penalize_cli.terms.splines import Curvature, natural_spline

KERNEL_ROWS = 50_000  # about 20 s
IRLS_COLUMNS = 2000  # each of some 50 fits factorises a matrix of this size several times
SPLINE_KNOTS = 200  # far more than any curve through counts needs; R's smooth.spline stops near there too


def _has_tail(path: ModelPath, n: int) -> bool:
    """Where even the roughest smoother leaves many rows free, they give σ² better than a slope does."""
    spare = n - path.shapes.minimal[-1]
    return bool(spare < max(20, n / 10) and n - spare > 10)


def ridge(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """α is that of scikit-learn's `Ridge` on standardised predictors."""
    matrix, n = ModelMatrix(data, "alike"), data.size
    if data.likelihood != "gaussian":
        return _ridge_by_irls(matrix, size)
    triangle = Triangle.of(matrix)
    right, singular, left = np.linalg.svd(triangle.x.T, full_matrices=False)  # thrice as quick when tall as when wide
    sweep, coordinates = Sweep.of(singular**2), left @ triangle.y
    rest = float(np.sum((triangle.y - coordinates @ left) ** 2))
    if n > 2 * (len(singular) + 1):  # the rows that are left tell the noise
        sweep = sweep.down_to_noise(singular**2, coordinates, rest / (n - len(singular) - 1))
    sums = sweep.sums(coordinates, rest, fixed=1)

    def model(i: int) -> Linear:
        return Linear(matrix.coding, right @ (coordinates * singular / (singular**2 + sweep.alphas[i])), matrix.centre)

    def variance(i: int) -> Quadratic:
        return Quadratic(matrix.coding, right / np.sqrt(singular**2 + sweep.alphas[i]), 1 / n)

    def parameters(i: int) -> dict[str, Any]:
        terms = matrix.in_original_units(np.arange(len(matrix)), model(i).coefficients, matrix.centre)
        return {"alpha": sweep.alphas[i], **terms}

    labels = [f"alpha = {alpha:.4g}" for alpha in sweep.alphas]
    path = linear_smoothers(n, labels, sums, parameters, model, variance, options.max_dim)
    trace, square, rss = sums
    steps = [Step.of_least_squares(np.empty(0), r, n, t, s) for t, s, r in zip(trace, square, rss, strict=True)]
    shapes = replace(path.shapes, final=path.complexity * scarcity(path.complexity, n))
    residual = Dispersion(data).along(steps, is_full=True, price=2) / n
    return replace(path, shapes=shapes, calibration=Mallows(residual), ending="complete", doubts=matrix.doubts)


def _ridge_by_irls(matrix: ModelMatrix, size: int) -> ModelPath:
    """α is 1/C of scikit-learn's `LogisticRegression`."""
    data = matrix.data
    if min(len(matrix), data.n) > IRLS_COLUMNS:
        raise InputError(f"a {data.likelihood} ridge takes {IRLS_COLUMNS:,} columns or rows; try `family=lasso`")
    # The coefficients lie in the span of the rows, so more columns than rows add nothing.
    span = np.linalg.svd(matrix.rows().T, full_matrices=False).U.T if len(matrix) > data.n else None
    fits = LinearFits(matrix, span)
    steps = _shrunken(fits.newton, 1, size)
    labels = [f"alpha = {step.strength:.4g}" for step in steps]
    path = fits.path(labels, steps, True, more=lambda step: {"alpha": step.strength})
    return replace(path, shapes=replace(path.shapes, is_trace=True))


def _shrunken(newton: Newton, free: int, size: float) -> list[Step]:
    """The ridge path of all columns but the first few, at strengths that spread its degrees of freedom."""
    columns = np.arange(newton.matrix.columns)
    gram = newton.information(newton.null.mean).among(columns[free:])
    alphas = Sweep.of(np.linalg.eigvalsh(gram)).alphas
    # Near full freedom a step of the sweep spans decades of α, along which a separated fit keeps changing.
    alphas = np.union1d(alphas[::2], np.geomspace(alphas[-2], alphas[-1], 12)[1:])[::-1]
    path = ridge_path(newton, Ridge(columns, 1.0 * (columns >= free)), alphas, newton.null)
    return while_rougher(until_spent(path, size))


def kernel_ridge(data: Data, size: int, options: KernelOptions) -> ModelPath:
    """As scikit-learn's `KernelRidge` on standardised predictors and a centred response.

    The kernel's scale is the median distance between rows; α is what is selected.
    """
    from scipy.spatial.distance import pdist

    if data.n > KERNEL_ROWS:
        raise InputError(f"kernel-ridge is limited to {KERNEL_ROWS:,} rows; sample them, or try `family=additive`")
    matrix, n, root = ModelMatrix(data), data.size, np.ones(data.n) if data.mass is None else np.sqrt(data.mass)
    x, y = matrix.rows(), data.y[0].values
    distances = pdist(x[np.lexsort(x.T)][evenly(data.n, 1000)], RIDGE_KERNELS[options.kernel])
    gamma = float(f"{1 / np.median(distances[distances > 0]):.4g}")
    kernel = partial(ridge_kernel, options.kernel, gamma)
    centres, eigenvalues, coordinates, constant, rest, duals = spectrum(kernel, x, y - matrix.centre, root)
    sweep = Sweep.of(eigenvalues)
    duals = (coordinates / (eigenvalues + sweep.alphas[:, None])) @ duals.T
    fields = {"kernel": options.kernel, "gamma": gamma} | ({"centres": len(centres)} if len(centres) < data.n else {})
    path = linear_smoothers(
        n,
        [f"alpha = {alpha:.4g}" for alpha in sweep.alphas],
        sweep.sums(coordinates, rest, fixed=1, share=1 - constant**2 / n),
        lambda i: {"alpha": sweep.alphas[i], **fields},
        lambda i: KernelSum(matrix.coding, centres, duals[i], options.kernel, gamma, matrix.centre),
        None,
        options.max_dim,
        lambda points: duals @ kernel(centres, matrix.coding(points)) + matrix.centre,
    )
    doubts = [note("subsampled.centres", centres=len(centres), rows=data.n)] * ("centres" in fields)
    # A smooth kernel runs out of precision before it can follow every x, so a short list is not a complete one.
    calibration = Mallows(path.residual) if path.residual and not _has_tail(path, n) else Slope(path.residual)
    return replace(path, calibration=calibration, ending="exhausted").noting(*matrix.doubts, *doubts)


def smoothing_spline(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """The minimiser of Σ (y − f(x))² + lam ∫ f″², as in scipy's `make_smoothing_spline`."""
    if data.likelihood != "gaussian":
        return _spline_by_irls(data, options.max_dim or np.inf)
    design = _enough(Design.of(data).pool(max(size, 1000) // 2))
    u, root = design.u, np.sqrt(design.weight)
    # Beside lines, which cost nothing, the penalty's reproducing kernel is |u − v|³ / 12.
    lines = np.linalg.qr(np.column_stack([root, root * u]))[0]
    kernel = np.abs(u[:, None] - u) ** 3 * root[:, None] * (root / 12)
    kernel -= lines @ (lines.T @ kernel)
    kernel -= (kernel @ lines) @ lines.T
    eigenvalues, vectors = np.linalg.eigh(kernel)
    line = lines @ (lines.T @ (root * design.y))
    sweep, coordinates = Sweep.of(eigenvalues), vectors.T @ (root * design.y - line)
    lams = sweep.alphas * design.span**3

    def model(i: int) -> Pieces:
        fitted = (line + vectors @ (sweep.factors[i] * coordinates)) / root + design.centre
        return Pieces(design.origin, design.span, u, natural_spline(u, fitted))

    def variance(i: int) -> Pieces:
        """The posterior variance, which allows for the bias on average over x (Wahba; Nychka)."""
        return through_nodes(design, (np.sum(lines**2, axis=1) + vectors**2 @ sweep.factors[i]) / design.weight)

    return linear_smoothers(
        design.n,
        [f"lam = {lam:.4g}" for lam in lams],
        sweep.sums(coordinates, design.within, fixed=2),
        lambda i: {"lam": lams[i]},
        model,
        variance,
        options.max_dim,
    ).noting(*design.doubts)


def _enough(design: Design) -> Design:
    if (count := len(design)) < 5:
        raise InputError(f"a smoothing spline needs 5 distinct values of x, not {count}; try `family=polynomial`")
    return design


def _spline_by_irls(data: Data, size: float) -> ModelPath:
    """The minimiser of the deviance + lam ∫ f″², among natural splines with up to SPLINE_KNOTS knots."""
    design, response = pooled(data, cells_for(SPLINE_KNOTS))
    curve = Curvature.of(_enough(design).u, SPLINE_KNOTS)
    matrix = Matrix.of(np.vstack([np.ones(len(design)), design.u, curve.at(design.u.clip(*curve.knots[[0, -1]]))]))
    newton = Newton(matrix, response)
    separated = newton.separates(np.arange(2), newton.null.coefficients)  # by a line, which costs nothing
    steps = _shrunken(newton.softened(np.arange(2)) if separated else newton, 2, size)
    if separated:
        fits = [replace(newton.at(step.coefficients), separated=True) for step in steps]
        steps = [Step.of(newton, fit, s.freedom, s.square, s.strength) for fit, s in zip(fits, steps, strict=True)]
    lams = [step.strength * design.span**3 for step in steps]

    def model(i: int) -> Pieces:
        beta = steps[i].coefficients
        return Pieces(design.origin, design.span, curve.knots, curve.pieces(beta[0], beta[1], beta[2:]))

    def variance(i: int) -> Pieces:
        strengths = steps[i].strength * (np.arange(matrix.columns) > 1)
        return through_nodes(design, variance_at_nodes(response, matrix, steps[i], strengths))

    labels, is_full = [f"lam = {lam:.4g}" for lam in lams], len(design) <= SPLINE_KNOTS
    path = deviance_path(data, labels, steps, lambda i: {"lam": lams[i]}, model, variance, is_full)
    return replace(
        path, shapes=replace(path.shapes, is_trace=True), ending="complete" if is_full else "exhausted"
    ).noting(*design.doubts)


FAMILIES = {
    "ridge": Family(ridge, "predictors", **WHOLE_LIST, any_likelihood=True),
    "kernel-ridge": Family(kernel_ridge, "predictors", KernelOptions, **WHOLE_LIST),
    "smoothing-spline": Family(smoothing_spline, "curve", start=1000, cap=2000, rows_each=1, any_likelihood=True),
}
