"""The search among bandwidth matrices: along a ray first, then downhill in every free entry."""

from dataclasses import dataclass

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.density.kde.pairs import Pairs
from penalize_cli.density.kde.sample import StandardSample
from penalize_cli.density.kde.spectrum import Spectrum
from penalize_cli.terms.kernels import GAUSSIAN

Comparison = Spectrum | Pairs


def correlation(sample: StandardSample) -> Array:
    """Of the rows, without those far outside the rest."""
    z = sample.z[:, evenly(sample.z.shape[1], 100_000)]
    low, high = np.quantile(z, [0.1, 0.9], axis=1)[:, :, None]
    inside = np.all((z >= 3 * low - 2 * high) & (z <= 3 * high - 2 * low), axis=0)
    return np.corrcoef(z[:, inside] if inside.sum() > sample.d and np.ptp(z[:, inside], axis=1).all() else z)


def floor_of(comparison: Comparison) -> Array:
    """The smallest bandwidth matrix that may be chosen."""
    if np.count_nonzero(comparison.finest) == len(comparison.finest):
        return np.maximum(comparison.finest, comparison.rounding)
    return comparison.finest + comparison.rounding


def least_multiple(covariance: Array, floor: Array) -> float:
    """The c for which c² × covariance just reaches the floor in some direction."""
    return float(np.sqrt(np.linalg.eigvals(np.linalg.solve(covariance, floor)).real.max()))


@dataclass(frozen=True)
class MatrixSearch:
    comparison: Comparison
    weight: float  # λ/n
    frame: Array
    widest: float

    def criterion(self, covariance: Array) -> float:
        return self.comparison.value(covariance) + self.weight * float(GAUSSIAN.squared_norm(covariance))

    def best(self, form: str) -> Array:
        """H is the floor plus R Rᵀ, where R is the frame times a triangle with a positive diagonal."""
        from scipy.optimize import minimize

        d = len(self.frame)
        floor = floor_of(self.comparison)
        floor = np.eye(d) * floor.max() if form == "scalar" else floor
        below = np.tril_indices(d, -1) if form == "full" else (np.empty(0, int),) * 2
        ties = np.ones((d, 1)) if form == "scalar" else np.eye(d)  # parameters ▶ the diagonal's logarithms
        count = ties.shape[1]
        limits = (np.log(0.1 * np.sqrt(floor.diagonal().min())), np.log(self.widest))

        def parts(theta: Array) -> tuple[Array, Array]:
            triangle = np.eye(d)
            triangle[below] = theta[count:]
            root = self.frame @ (triangle * np.exp(ties @ theta[:count]))
            return root, floor + root @ root.T

        def objective(theta: Array) -> tuple[float, Array]:
            root, covariance = parts(theta)
            value, slope = self.comparison.with_gradient(covariance)
            penalty = self.weight * float(GAUSSIAN.squared_norm(covariance))
            pull = (slope + slope.T - penalty * np.linalg.inv(covariance)) @ root
            shears = (self.frame.T @ pull * np.exp(ties @ theta[:count]))[below]
            return (value + penalty - lowest) / unit, np.r_[np.sum(pull * root, axis=0) @ ties, shears] / unit

        # Fine structure along one axis only would be missed by a single ray, so the spectrum tries them all.
        logs = np.arange(limits[1], limits[0] + 2, -0.35).tolist() or [limits[1]]
        crossed = count == 2 and isinstance(self.comparison, Spectrum)
        diagonals = [[a, b] for a in logs for b in logs] if crossed else [[a] * count for a in logs]
        starts = [np.r_[diagonal, np.zeros(len(below[0]))] for diagonal in diagonals]
        values = [self.criterion(parts(start)[1]) for start in starts]
        start = starts[np.argmin(values)]
        lowest = min(values)
        unit = max(abs(self.weight), 1e-12) * float(GAUSSIAN.squared_norm(parts(start)[1]))
        bounds = [limits] * count + [(-30, 30)] * len(below[0])
        settings = {"maxiter": 60, "gtol": 1e-4, "ftol": 1e-9}
        return parts(minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=settings).x)[1]
