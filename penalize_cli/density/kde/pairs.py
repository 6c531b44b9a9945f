"""PCO's comparison term as a sum over pairs of rows, for three dimensions and more.

With N the Gaussian density and w the rows' weights, it is Σ over i ≠ j of
wᵢ wⱼ (N_2H − 2 N_H+H₀ + N_2H₀)(xᵢ − xⱼ).
"""

from dataclasses import dataclass, replace

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.density.kde.sample import StandardSample
from penalize_cli.density.kde.spectrum import overfitting
from penalize_cli.terms.kernels import GAUSSIAN

MOST_ROWS = 4000  # eight million pairs, for each of the search's hundred or so steps
ROUNDED = 0.8  # steps in the smallest bandwidth: the lattice then adds under 10⁻⁵ of a norm


@dataclass(frozen=True)
class Pairs:
    z: Array  # a row for each point
    mass: Array
    own: float  # the weight of the pairs of a row with itself
    finest: Array  # H₀
    rounding: Array
    constant: float = 0.0

    @classmethod
    def of(cls, sample: StandardSample, frame: Array, seed: int) -> "Pairs":
        """Past MOST_ROWS points, a sample of them estimates the term; the penalty keeps the full n."""
        z = sample.z.T
        mass = sample.mass
        own = 1 / sample.n
        if len(z) > MOST_ROWS:
            rows = np.sort(np.random.default_rng(seed).choice(len(z), MOST_ROWS, replace=False))
            share = mass[rows].sum()
            z = z[rows]
            mass = mass[rows] / share
            own = sample.variance[rows].sum() / share**2
        overfit = frame @ frame.T * overfitting(GAUSSIAN, sample) ** 2
        pairs = cls(z - mass @ z, mass, own, overfit, np.diag((ROUNDED * sample.steps) ** 2))
        return replace(pairs, constant=-pairs.value(pairs.finest + pairs.rounding))

    def value(self, covariance: Array) -> float:
        return self._sum(2 * covariance, False)[0] - 2 * self._sum(covariance + self.finest, False)[0] + self.constant

    def with_gradient(self, covariance: Array) -> tuple[float, Array]:
        wide, wide_slope = self._sum(2 * covariance, True)
        narrow, narrow_slope = self._sum(covariance + self.finest, True)
        return wide - 2 * narrow + self.constant, 2 * (wide_slope - narrow_slope)

    def _sum(self, covariance: Array, gradient: bool) -> tuple[float, Array]:
        """Σ over i ≠ j of wᵢ wⱼ N(xᵢ − xⱼ), and its derivative in the covariance."""
        whitening = np.linalg.inv(np.linalg.cholesky(covariance))
        u = self.z @ whitening.T
        (count, d) = u.shape
        half = -0.5 * np.sum(u * u, axis=1)
        one = np.ones(len(u))
        left = np.column_stack([u, half, one])
        right = np.vstack([u.T, one, half])
        weighted = np.column_stack([one, u] if gradient else [one]) * self.mass[:, None]
        near = np.zeros_like(weighted)  # Σⱼ kernel × wⱼ × (1, uⱼ), for each i
        for rows in blocks(count, count, 1 << 17):  # the upper triangle, which also serves the lower
            kernel = left[rows] @ right[:, rows.start :]
            np.exp(np.maximum(kernel, -60, out=kernel), out=kernel)
            near[rows] += kernel @ weighted[rows.start :]
            near[rows.stop :] += kernel[:, rows.stop - rows.start :].T @ weighted[rows]
        height = np.linalg.det(whitening) / (2 * np.pi) ** (d / 2)
        total = self.mass @ near[:, 0] - self.own
        if not gradient:
            return height * total, np.zeros((d, d))
        scatter = 2 * weighted[:, 1:].T @ (near[:, :1] * u - near[:, 1:])
        return height * total, 0.5 * height * whitening.T @ (scatter - total * np.eye(d)) @ whitening
