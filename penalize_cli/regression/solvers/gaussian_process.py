"""Kernel ridge with a length scale for each predictor, for any likelihood, judged by leave-one-out.

The length scales maximise the marginal likelihood on some of the rows. The kernel is then replaced by its
projection on landmarks (Nyström), so that the cost is linear in the rows.
"""

from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array, blocks, evenly
from penalize_cli.losses.response import Response
from penalize_cli.models.process import distances, matern

SCALE_SPREAD = 0.5  # the prior sd of a log length scale; twice this overfitted small tables
MOST_EVALUATIONS = 25
EXACT_ROWS = 2500  # past these, one fit is projected on half as many landmarks
JITTER = 1e-8
RIDGES = np.geomspace(30, 1e-8, 32)  # over the largest eigenvalue, each about half of the last
MOST_STEPS = 10
DRIFT = 0.05  # the share by which the working weights may move before a fit is taken one Newton step further
PATIENCE = 4  # ridges past the best: by then the fits only get worse
LEAST_DF = 25  # but the first fits are nearly linear, and cannot yet gain from a pure interaction


class KernelFit(NamedTuple):
    ridge: float
    intercept: float
    duals: Array  # the coefficient of each landmark's kernel
    predictor: Array  # at the rows
    df: float
    deviance: float
    left_out: float  # the deviance of each row under the fit to the others, summed


class Scales(NamedTuple):
    relevance: Array  # one over each length scale
    ridge: float  # the variance of the noise over that of the process
    spent: float  # the parameters that the data set


class OneFit(NamedTuple):
    """Of several responses, side by side."""

    points: Array
    duals: Array
    level: Array
    left_out: Array  # each row's value in the fit to the others
    df: float


class Spectrum:
    """Weighted ridge regression with a free intercept, for any ridge."""

    def __init__(self, features: Array, w: Array) -> None:
        self.w = w
        self.means = w @ features / w.sum()
        scaled = (features - self.means) * np.sqrt(w)[:, None]
        self.values, self.vectors = np.linalg.eigh(scaled.T @ scaled)
        self.scores = scaled @ self.vectors

    def fit(self, z: Array, ridge: float) -> tuple[float, Array]:
        level = self.w @ z / self.w.sum()
        slopes = self.vectors @ ((np.sqrt(self.w) * (z - level)) @ self.scores / (self.values + ridge))
        return level - self.means @ slopes, slopes

    def leverage(self, ridge: float) -> Array:
        shares = np.einsum("ij,ij,j->i", self.scores, self.scores, 1 / (self.values + ridge))
        return np.minimum(shares + self.w / self.w.sum(), 1 - 1e-9)


def landmarks_of(x: Array, most: int) -> Array:
    distinct = np.unique(x, axis=0)
    return distinct[evenly(len(distinct), most)]


def _features(x: Array, landmarks: Array) -> tuple[Array, Array]:
    """Whose inner products are the projected kernel; and the matrix that makes them of the landmarks' kernels."""
    root = _inverse_root(matern(landmarks, landmarks), JITTER).T
    return np.concatenate([matern(x[rows], landmarks) @ root for rows in blocks(len(x), len(root))]), root


def _inverse_root(matrix: Array, diagonal: Array | float = 0.0) -> Array:
    """L⁻¹, where L Lᵀ is the matrix plus the diagonal, which is added in place.

    By halves, so that the work is in products of matrices. Those let other threads run, and scipy's LAPACK does not.
    """
    np.einsum("ii->i", matrix)[:] += diagonal
    if len(matrix) <= 48:
        return np.linalg.inv(np.linalg.cholesky(matrix))
    half = len(matrix) // 2
    root = np.zeros(matrix.shape)
    root[:half, :half] = first = _inverse_root(matrix[:half, :half])
    lower = matrix[half:, :half] @ first.T
    root[half:, half:] = second = _inverse_root(matrix[half:, half:] - lower @ lower.T)
    root[half:, :half] = -second @ (lower @ first)
    return root


def one_fit(x: Array, z: Array, w: Array, ridge: float) -> OneFit:
    """By least squares, for centred responses z, with no decomposition that would serve other ridges too."""
    if len(x) <= EXACT_ROWS:
        root = _inverse_root(matern(x, x) + 1, ridge / w + JITTER)
        duals = root.T @ (root @ z)
        precisions = np.einsum("ij,ij->j", root, root)
        df = len(x) - ridge * np.sum(precisions / w)
        return OneFit(x, duals, duals.sum(axis=0), z - duals / precisions[:, None], df)
    landmarks = landmarks_of(x, min(EXACT_ROWS // 2, 10**7 // len(x)))
    features, root = _features(x, landmarks)
    features *= np.sqrt(w)[:, None]
    inverse = _inverse_root(features.T @ features, ridge)
    scores = features @ inverse.T
    coordinates = scores.T @ (z * np.sqrt(w)[:, None])
    leverage = np.minimum(np.einsum("ij,ij->i", scores, scores), 1 - 1e-9)[:, None]
    left_out = z - (z - scores @ coordinates / np.sqrt(w)[:, None]) / (1 - leverage)
    return OneFit(landmarks, root @ (inverse.T @ coordinates), np.zeros(z.shape[1]), left_out, leverage.sum())


def sweep(x: Array, response: Response, landmarks: Array) -> list[KernelFit]:
    """Fits for falling ridges. Leaving a row out is exact for least squares, and otherwise one Newton step."""

    def mean(predictor: Array) -> Array:
        return response.loss.mean(predictor + response.offset)

    features, root = _features(x, landmarks)
    fits = list[KernelFit]()
    predictor = np.full(len(x), response.loss.link(np.array(response.mean)))
    spectrum = Spectrum(features, response.information(mean(predictor)))
    for ridge in spectrum.values[-1] * RIDGES:
        for _ in range(MOST_STEPS):
            intercept, slopes = spectrum.fit(predictor + response.scores(mean(predictor)) / spectrum.w, ridge)
            predictor = intercept + features @ slopes
            w = response.information(mean(predictor))
            if np.abs(w - spectrum.w).sum() <= DRIFT * w.sum():
                break
            spectrum = Spectrum(features, w)
        else:
            break  # Newton's steps no longer settle: the fits are running off towards separation
        leverage = spectrum.leverage(ridge)
        held_out = predictor - response.scores(mean(predictor)) / spectrum.w * leverage / (1 - leverage)
        deviances = (response.deviance(mean(eta)) for eta in (predictor, held_out))
        fits.append(KernelFit(ridge, intercept, root @ slopes, predictor, float(leverage.sum()), *deviances))
        past_best = len(fits) - 1 - np.argmin([fit.left_out for fit in fits])
        if past_best >= PATIENCE and fits[-1].df > min(len(x) / 5, len(landmarks) / 2, LEAST_DF):
            break
    return fits


def common_scale(predictors: int) -> float:
    """Puts two typical rows 0.7 apart, where the kernel still correlates them strongly."""
    return 0.5 / np.sqrt(predictors)


def relevances(x: Array, groups: Array, z: Array, w: Array, least: float, most_rows: int) -> Scales:
    """Those that maximise the marginal likelihood of some rows, times a prior that draws them together.

    z has a column for each response. Its noise has a variance of φ/w, and φ is at least `least`.
    """
    from scipy.optimize import minimize

    rows = np.lexsort(np.c_[z, x].T)[evenly(len(z), most_rows)]
    x = x[rows]
    z = z[rows] - np.average(z, axis=0, weights=w)
    noise = w.mean() / w[rows]
    n, width = z.shape
    p = groups.max() + 1
    if not np.ptp(z, axis=0).any():
        return Scales(np.full(p, common_scale(p)), 1.0, 0.0)
    spread = np.mean(z.T**2 / noise)
    z = z / np.sqrt(spread)
    least /= w.mean() * spread

    def objective(theta: Array) -> tuple[float, Array]:
        """−2 log posterior and its gradient, in each log relevance, their common log and the log of the ridge."""
        own = theta[:p]
        scaled = x * np.exp(theta[groups] + theta[-2])
        (distance,) = distances(scaled, scaled, n * n)
        decay = np.exp(-distance)
        nugget = np.exp(theta[-1]) * noise + JITTER
        root = _inverse_root((1 + distance) * decay + 1, nugget)
        inverse = root.T @ root
        dual = inverse @ z
        squares = np.sum(dual * z) / width
        scale = max(squares / n, least / np.exp(theta[-1]))
        excess = squares / scale - n  # zero, unless φ is at its least
        value = excess + n * np.log(scale) - 2 * np.log(root.diagonal()).sum() + own @ own / SCALE_SPREAD**2
        slope = inverse - dual @ (dual.T / (scale * width))  # of the value, in the covariance matrix
        pull = slope * decay
        by_column = 2 * np.sum((pull @ scaled - pull.sum(axis=1)[:, None] * scaled) * scaled, axis=0)
        gradient = np.bincount(groups, by_column)
        return value, np.r_[gradient + 2 * own / SCALE_SPREAD**2, gradient.sum(), slope.diagonal() @ nugget + excess]

    # From long scales alone, a pure interaction looks like noise and the gradient leads away from it.
    starts = [np.r_[np.zeros(p), np.log(times * common_scale(p)), -2] for times in (1, 2.5)]
    start, (_, gradient) = min(((theta, objective(theta)) for theta in starts), key=lambda tried: tried[1][0])
    # L-BFGS-B's first step is the whole gradient, which would throw it onto the plateau of no signal at all.
    size = max(np.abs(gradient).max(), 1)

    def scaled(theta: Array) -> tuple[float, Array]:
        value, gradient = objective(theta)
        return value / size, gradient / size

    bounds = [(-6, 6)] * p + [(-6, 2), (-12, 5)]
    options = {"maxfun": MOST_EVALUATIONS, "ftol": 1e-4}
    theta = minimize(scaled, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    # At a Gaussian prior's optimum, ‖θ‖² over its variance estimates the parameters that the data set (MacKay).
    spent = 1 + min(p, theta[:p] @ theta[:p] / SCALE_SPREAD**2)
    return Scales(np.exp(theta[:p] + theta[-2]), float(np.exp(theta[-1])), spent)
