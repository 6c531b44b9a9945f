"""PCO's search for a bandwidth or a bandwidth matrix, under squared L2 loss and in standard units."""

from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.density.kde.comparison import RESOLVED, Comparison, Pairs, Spectrum, overfitting
from penalize_cli.density.kde.sample import StandardSample
from penalize_cli.terms.kernels import GAUSSIAN, Kernel

STEP = 1.1  # between candidates: the risk is then within 1% of its least
FINEST_SPACING = 1e-4


class Candidates(NamedTuple):
    covariances: Array  # on a ray through the best, from smooth to rough
    best: Array
    comparison: Comparison
    plain: Comparison  # the same, unless that is stabilized


def search_bandwidths(
    sample: StandardSample, kernel: Kernel, constant: float, stabilize: bool, own: Array
) -> Candidates:
    """The whole range of bandwidths, then ever more closely around the best; or the user's `own`, falling."""
    one = np.eye(1)
    finest = min([max(overfitting(kernel, sample), sample.steps[0] / 4), *own[-1:]])
    widest = max([sample.widest, *own[:1]])
    plain = Spectrum.of(sample, kernel, max(finest / RESOLVED, FINEST_SPACING), 7 * widest, one)
    spectrum = plain.stabilized(one) if stabilize else plain
    least = np.sqrt(_floor(spectrum)[0, 0])
    count = max(int(np.log(widest / least) / np.log(STEP)), 1) + 2
    widths = near = own if len(own) else np.geomspace(widest, least, count)
    for _ in range(1 if len(own) else 3):
        bias = np.array([spectrum.value(one * h * h) for h in near])
        i = int(np.argmin(bias + constant * kernel.roughness / (sample.n * near)))
        best = near[i]
        near = np.geomspace(near[max(i - 1, 0)], near[min(i + 1, len(near) - 1)], 21)
    widths[np.argmin(np.abs(np.log(widths / best)))] = best
    return Candidates(widths[:, None, None] ** 2, one * best**2, spectrum, plain)


def stabilized_width(sample: StandardSample, kernel: Kernel = GAUSSIAN) -> float:
    """The bandwidth of stabilized PCO for one variable."""
    return search_bandwidths(sample, kernel, 1.0, True, np.empty(0)).best.item() ** 0.5


def search_matrices(sample: StandardSample, form: str, constant: float, stabilize: bool, seed: int) -> Candidates:
    d = sample.d
    frame = np.linalg.cholesky(np.corrcoef(sample.z) + 1e-9 * np.eye(d)) if form == "full" else np.eye(d)
    plain: Comparison
    comparison: Comparison
    if d > 2:
        plain = comparison = Pairs.of(sample, frame, seed)
        best = _best_matrix(plain, constant / sample.n, frame, sample.widest, form)
    else:
        # The grid slants with the scatter, unless the rounding is coarse enough to show across it.
        slant = frame if sample.steps.max() < 0.05 * frame[1, 1] else np.eye(d)
        # From an eighth of a Gaussian sample's bandwidth, until the answer is well above the grid's spacing.
        for spacing in sample.n ** (-1 / 6) / 8 / 2.5 ** np.arange(4):
            plain = Spectrum.of(sample, GAUSSIAN, spacing, 4 * sample.widest, slant)
            comparison = plain.stabilized(frame) if stabilize else plain
            best = _best_matrix(comparison, constant / sample.n, frame, sample.widest, form)
            if least_multiple(best, plain.finest) < 0.65:
                break
    least = min(least_multiple(best, _floor(plain)), 1.0)
    step = np.log(STEP) * (1 if d == 2 else 2)
    multiples = np.exp(step * np.arange(int(np.log(3) / step), np.log(least) / step - 1e-9, -1))
    return Candidates(multiples[:, None, None] ** 2 * best, best, comparison, plain)


def _best_matrix(comparison: Comparison, weight: float, frame: Array, widest: float, form: str) -> Array:
    """The H that minimises the comparison plus `weight` × ‖K_H‖²: along a ray first, then downhill in every entry.

    H is the floor plus R Rᵀ, where R is the frame times a triangle with a positive diagonal.
    """
    from scipy.optimize import minimize

    d = len(frame)
    floor = np.eye(d) * _floor(comparison).max() if form == "scalar" else _floor(comparison)
    below = np.tril_indices(d, -1) if form == "full" else (np.empty(0, int),) * 2
    ties = np.ones((d, 1)) if form == "scalar" else np.eye(d)  # parameters ▶ the diagonal's logarithms
    count = ties.shape[1]
    limits = (np.log(0.1 * np.sqrt(floor.diagonal().min())), np.log(widest))

    def parts(theta: Array) -> tuple[Array, Array]:
        triangle = np.eye(d)
        triangle[below] = theta[count:]
        root = frame @ (triangle * np.exp(ties @ theta[:count]))
        return root, floor + root @ root.T

    def objective(theta: Array) -> tuple[float, Array]:
        root, covariance = parts(theta)
        value, slope = comparison.with_gradient(covariance)
        penalty = weight * float(GAUSSIAN.squared_norm(covariance))
        pull = (slope + slope.T - penalty * np.linalg.inv(covariance)) @ root
        shears = (frame.T @ pull * np.exp(ties @ theta[:count]))[below]
        return (value + penalty - values[first]) / unit, np.r_[np.sum(pull * root, axis=0) @ ties, shears] / unit

    # Fine structure along one axis only would be missed by a single ray, so the spectrum tries them all.
    logs = np.arange(limits[1], limits[0] + 2, -0.35).tolist() or [limits[1]]
    diagonals = [[a, b] for a in logs for b in logs] if count == 2 else [[a] * count for a in logs]
    starts = [np.r_[diagonal, np.zeros(len(below[0]))] for diagonal in diagonals]
    matrices = np.array([parts(start)[1] for start in starts])
    values = np.array([*map(comparison.value, matrices)]) + weight * GAUSSIAN.squared_norm(matrices)
    first = np.argmin(values)
    unit = max(abs(weight), 1e-12) * float(GAUSSIAN.squared_norm(matrices[first]))
    bounds = [limits] * count + [(-30, 30)] * len(below[0])
    settings = {"maxiter": 60, "gtol": 1e-4, "ftol": 1e-9}
    return parts(minimize(objective, starts[first], jac=True, method="L-BFGS-B", bounds=bounds, options=settings).x)[1]


def least_multiple(covariance: Array, floor: Array) -> float:
    """The c for which c² × covariance just reaches the floor in some direction."""
    return float(np.sqrt(np.linalg.eigvals(np.linalg.solve(covariance, floor)).real.max()))


def _floor(comparison: Comparison) -> Array:
    """The smallest bandwidth matrix that may be chosen."""
    if np.count_nonzero(comparison.finest) == len(comparison.finest):
        return np.maximum(comparison.finest, comparison.rounding)
    return comparison.finest + comparison.rounding
