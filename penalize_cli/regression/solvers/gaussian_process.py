"""Kernel ridge with a length scale for each predictor, for any likelihood, judged by leave-one-out.

The length scales maximise the marginal likelihood on some of the rows. The kernel is then replaced by its
projection on landmarks (Nyström), so that the cost is linear in the rows.
"""

from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array, blocks, evenly
from penalize_cli.losses.response import Response
from penalize_cli.terms.matern import distances, matern

SCALE_ROWS = 500  # the rows that set the length scales, at a cost that is cubic in them
SCALE_SPREAD = 0.5  # the prior sd of a log length scale; twice this overfitted small tables
MOST_EVALUATIONS = 25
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


class Spectrum:
    """Weighted ridge regression with a free intercept, for any ridge."""

    def __init__(self, features: Array, w: Array) -> None:
        self.w, self.means = w, w @ features / w.sum()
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


def sweep(x: Array, response: Response, landmarks: Array) -> list[KernelFit]:
    """Fits for falling ridges. Leaving a row out is exact for least squares, and otherwise one Newton step."""
    y, weights, likelihood = response.y, response.weights, response.likelihood
    root = np.linalg.inv(np.linalg.cholesky(matern(landmarks, landmarks) + 1e-9 * np.eye(len(landmarks)))).T
    features, fits = np.concatenate([matern(x[rows], landmarks) @ root for rows in blocks(len(x), len(root))]), []
    predictor = np.full(len(y), likelihood.link(np.array(response.mean)))
    spectrum = Spectrum(features, working_response(response, predictor)[1])
    for ridge in spectrum.values[-1] * RIDGES:
        for _ in range(MOST_STEPS):
            score = weights * (y - likelihood.mean(predictor))
            intercept, slopes = spectrum.fit(predictor + score / spectrum.w, ridge)
            predictor = intercept + features @ slopes
            w = weights * likelihood.variance(likelihood.mean(predictor))
            if np.abs(w - spectrum.w).sum() <= DRIFT * w.sum():
                break
            spectrum = Spectrum(features, w)
        else:
            break  # Newton's steps no longer settle: the fits are running off towards separation
        leverage = spectrum.leverage(ridge)
        held_out = predictor - weights * (y - likelihood.mean(predictor)) / spectrum.w * leverage / (1 - leverage)
        deviances = (response.deviance(likelihood.mean(eta)) for eta in (predictor, held_out))
        fits.append(KernelFit(ridge, intercept, root @ slopes, predictor, float(leverage.sum()), *deviances))
        past_best = len(fits) - 1 - np.argmin([fit.left_out for fit in fits])
        if past_best >= PATIENCE and fits[-1].df > min(len(y) / 5, len(landmarks) / 2, LEAST_DF):
            break
    return fits


def working_response(response: Response, predictor: Array) -> tuple[Array, Array]:
    mean = response.likelihood.mean(predictor)
    variance = response.likelihood.variance(mean)
    return predictor + (response.y - mean) / variance, response.weights * variance


def common_scale(predictors: int) -> float:
    """Puts two typical rows 0.7 apart, where the kernel still correlates them strongly."""
    return 0.5 / np.sqrt(predictors)


def relevances(x: Array, owners: Array, z: Array, w: Array, least: float) -> tuple[Array, float]:
    """One over each predictor's length scale, and how many parameters that spent.

    `owners` has each column's predictor. The noise of z has a variance of φ/w, and φ is at least `least`.
    """
    from scipy.linalg import lapack
    from scipy.optimize import minimize

    rows = np.lexsort(np.c_[z, x].T)[evenly(len(z), SCALE_ROWS)]
    x, z, noise, p = x[rows], z[rows] - np.average(z, weights=w), w.mean() / w[rows], owners.max() + 1
    if not np.ptp(z):
        return np.full(p, common_scale(p)), 0.0
    spread = np.mean(z**2 / noise)
    z, least = z / np.sqrt(spread), least / w.mean() / spread

    def objective(theta: Array) -> tuple[float, Array]:
        """−2 log posterior and its gradient, in each log relevance, their common log and the log noise ratio."""
        own, scaled = theta[:p], x * np.exp(theta[owners] + theta[-2])
        distance = distances(scaled, scaled)
        decay, nugget = np.exp(-distance), np.exp(theta[-1]) * noise + 1e-9
        factor = lapack.dpotrf((1 + distance) * decay + 1 + np.diag(nugget), lower=1)[0]
        inverse = lapack.dpotri(factor, lower=1)[0]
        inverse += np.tril(inverse, -1).T
        dual = inverse @ z
        scale = max(dual @ z / len(z), least / np.exp(theta[-1]))
        excess = dual @ z / scale - len(z)  # zero, unless φ is at its least
        value = excess + len(z) * np.log(scale) + 2 * np.log(factor.diagonal()).sum() + own @ own / SCALE_SPREAD**2
        slope = inverse - np.outer(dual, dual / scale)  # of the value, in the covariance matrix
        pull = slope * decay
        gradient = np.bincount(
            owners, 2 * np.sum((pull @ scaled - pull.sum(axis=1)[:, None] * scaled) * scaled, axis=0)
        )
        return value, np.r_[gradient + 2 * own / SCALE_SPREAD**2, gradient.sum(), slope.diagonal() @ nugget + excess]

    # From long scales alone, a pure interaction looks like noise and the gradient leads away from it.
    starts = [np.r_[np.zeros(p), np.log(times * common_scale(p)), -2] for times in (1, 2.5)]
    start, (_, gradient) = min(((theta, objective(theta)) for theta in starts), key=lambda tried: tried[1][0])
    # L-BFGS-B's first step is the whole gradient, which would throw it onto the plateau of no signal at all.
    size, bounds = max(np.abs(gradient).max(), 1), [(-6, 6)] * p + [(-6, 2), (-12, 5)]

    def scaled(theta: Array) -> tuple[float, Array]:
        value, gradient = objective(theta)
        return value / size, gradient / size

    options = {"maxfun": MOST_EVALUATIONS, "ftol": 1e-4}
    theta = minimize(scaled, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    # At a Gaussian prior's optimum, ‖θ‖² over its variance estimates the parameters that the data set (MacKay).
    return np.exp(theta[:p] + theta[-2]), 1 + min(p, theta[:p] @ theta[:p] / SCALE_SPREAD**2)
