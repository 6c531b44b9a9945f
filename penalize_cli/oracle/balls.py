"""Nested linear classes under squared loss, cut down to one ball so that every supremum is finite.

In a basis orthonormal under the population, both risks are quadratics in the coefficients β:
R = ‖β‖² − 2 bᵀβ + E y² and R̂ = βᵀSβ − 2 zᵀβ + mean y². Each supremum is a trust-region problem.
"""

from collections.abc import Callable

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.oracle.population import Population
from penalize_cli.oracle.spaces import Spaces
from penalize_cli.oracle.theorems import Classes, Risks

RADIUS = 1.25  # standard deviations of y; any value from 1 up holds the best function of every class
MOST_STEPS = 50  # of Newton's method, which takes about five
CONVERGED = 1e-12  # of ‖β‖ over the radius


def maximise_in_ball(a: Array, q: Array, radius: float) -> tuple[Array, Array]:
    """The maximum of Σ a β² + 2 q β over ‖β‖ ≤ radius along the last axis, and where it is reached.

    It equals the minimum over μ ≥ max(a, 0) of μ radius² + Σ q² / (μ − a), which is convex in μ. Newton's method on
    1/‖β‖ rises to that μ from below (Moré and Sorensen).
    """
    least = np.maximum(a.max(axis=-1, keepdims=True), 0)
    q = q / radius
    gaps = least - a
    # The floor keeps β at zero along directions that only rounding error tells apart.
    shift = np.max(np.maximum(np.abs(q) - gaps, CONVERGED * np.abs(q) + 1e-30), axis=-1, keepdims=True)
    for _ in range(MOST_STEPS):
        beta = q / (gaps + shift)
        square = np.sum(beta**2, axis=-1, keepdims=True)
        if square.max() < 1 + CONVERGED:
            break
        fall = np.sum(beta**2 / (gaps + shift), axis=-1, keepdims=True)
        shift = shift + np.maximum(np.sqrt(square) - 1, 0) * square / (fall + 1e-300)
    return ((least + shift)[..., 0] + np.sum(q * beta, axis=-1)) * radius**2, beta * radius


class Balls(Classes):
    bounded = False
    exact = True

    def __init__(self, population: Population, spaces: Spaces) -> None:
        self.spaces = spaces
        self.sizes = spaces.sizes
        self.dimension = spaces.dimension
        self.centre = population.mean
        self.variance = population.variance
        self.radius = RADIUS * float(np.sqrt(self.variance))
        self.inside = np.arange(self.dimension[-1]) < self.dimension[:, None]  # a row for each class
        signal = population.weights * (population.truth - self.centre)
        self.target = self.inside * sum(basis @ signal[rows] for rows, basis in spaces.blocks(population.nodes))
        self.approximation = np.maximum(self.variance - population.noise - np.sum(self.target**2, axis=1), 0)

    def _diagonalised(self, sample: Data) -> tuple[Array, Array, Array, float]:
        """For each class, the eigenvalues and eigenvectors of S, and z along the latter; then mean y²."""
        y = sample.response.values - self.centre
        size = self.dimension[-1]
        gram = np.zeros((size, size))
        moments = np.zeros(size)
        for rows, basis in self.spaces.blocks(sample):
            gram += basis @ basis.T / len(y)
            moments += basis @ y[rows] / len(y)
        # A class is padded to the full size with directions on which S is the identity and z is zero.
        s, vectors = np.linalg.eigh(np.where(self.inside[:, :, None] & self.inside[:, None], gram, np.eye(size)))
        return s.clip(0), vectors, np.einsum("kij,ki->kj", vectors, self.inside * moments), float(y @ y) / len(y)

    def minimisers(self, sample: Data) -> tuple[Array, Callable[[int], Array]]:
        s, vectors, z, square = self._diagonalised(sample)
        gain, beta = maximise_in_ball(-s, z, self.radius)
        return square - gain, lambda k: self.centre + self.spaces.values(sample, vectors[k] @ beta[k])

    def risks(self, draw: Data) -> Risks:
        s, vectors, z, square = self._diagonalised(draw)
        b = np.einsum("kij,ki->kj", vectors, self.target)
        # Each problem maximises a combination t (R − E y²) + e (R̂ − mean y²).
        t, e = np.array([(0, -1), (1, -2), (-2, 1), (1, -1), (-1, 1)]).T[:, :, None, None]
        (gain, one, two, above, below), (beta, *_) = maximise_in_ball(t + e * s, -t * b - e * z, self.radius)
        true = -np.sum(b * b, axis=1)  # at f*
        empirical = np.sum(s * b * b - 2 * z * b, axis=1)
        offset = self.variance - square
        return Risks(
            contrast=square - gain,
            excess=self.approximation + np.sum((beta - b) ** 2, axis=1),
            empirical_excess=empirical + gain,
            condition_1=one - true + 2 * empirical,
            condition_2=two - empirical + 2 * true,
            deviation=np.maximum(above + offset, below - offset),
        )
