"""An amount of shrinkage for each block of coefficients, by the Fellner-Schall iteration.

A block's coefficients are read as random effects of one variance, φ/strength. The restricted likelihood is
stationary where strength = φ × df / ‖β‖², and iterating that equation climbs to it (Wood and Fasiolo, 2017).
"""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.solvers.matrix import solve
from penalize_cli.solvers.newton import Newton, Solution
from penalize_cli.solvers.penalties import Ridge

FADED = 0.02  # degrees of freedom at which a shrinking block is let go
SETTLED = 0.1  # about what an update adds to twice the log of the likelihood
JITTER = 1e-11  # of the diagonal, so that Cholesky's method passes dependent columns
UPDATES = 5  # on one quadratic expansion of the loss


def block_ridge(blocks: Array, strengths: Array) -> Ridge:
    """`blocks` numbers the block of each coefficient. One of infinite strength is left out."""
    places = np.flatnonzero(np.isfinite(strengths[blocks]))
    return Ridge(places, strengths[blocks[places]])


def log_update(dispersion: float, freedom: Array, penalty: Array) -> Array:
    """Of a strength, from its penalty, strength × ‖β‖². An exact fit would ask for −∞, and an idle block for ∞."""
    return np.clip(np.log(dispersion) + np.log(freedom + 1e-300) - np.log(penalty + 1e-300), -7, 7)


@datatype
class Expansion:
    """The loss as a quadratic about a fit, on which strengths are found with no pass over the rows.

    Block 0 is not shrunken.
    """

    places: Array
    blocks: Array  # of each of those
    gram: Array
    sums: Array
    dispersion: float

    @classmethod
    def at(cls, newton: Newton, fit: Solution, blocks: Array, strengths: Array, dispersion: float) -> "Expansion":
        places = block_ridge(blocks, strengths).columns
        gram = newton.information(fit.mean).among(places)
        return cls(places, blocks[places], gram, gram @ fit.coefficients[places] + fit.score[places], dispersion)

    def _posterior(self, strengths: Array) -> tuple[Array, Array, Array]:
        """For the coefficients that are in: their blocks, their values, and R, where φRᵀR is their covariance."""
        ridge = block_ridge(self.blocks, strengths)
        kept = ridge.columns
        precision = self.gram[np.ix_(kept, kept)]
        np.fill_diagonal(precision, precision.diagonal() * (1 + JITTER) + ridge.strengths)
        root = _lower_inverse(np.linalg.cholesky(precision))
        return self.blocks[kept], root @ self.sums[kept] @ root, root

    def updated(self, strengths: Array) -> tuple[Array, Array]:
        """The log of the factor on each strength, and each block's degrees of freedom."""
        blocks, beta, root = self._posterior(strengths)
        variances = np.einsum("ij,ij->j", root, root)
        freedom = np.bincount(blocks, 1 - strengths[blocks] * variances, len(strengths)).clip(0)
        squares = np.bincount(blocks, strengths[blocks] * beta**2, len(strengths))
        floors = JITTER * np.bincount(self.blocks, self.gram.diagonal(), len(strengths))
        steps = log_update(self.dispersion, freedom, squares)
        return np.where((strengths == 0) | ((strengths < floors) & (steps < 0)), 0, steps), freedom

    def settled(self, strengths: Array) -> tuple[Array, Array, bool]:
        """After a few updates: the strengths, their degrees of freedom, and whether they were settled already.

        The iteration creeps where a block is weak, so a slow step that goes the way of the last is tripled.
        """
        last = np.zeros(len(strengths))
        for taken in range(UPDATES):
            steps, freedom = self.updated(strengths)
            creeping = (steps * last > last**2 / 3) & (np.abs(steps) < 1)
            strengths = strengths * np.exp(steps * (1 + 2 * creeping))
            strengths[(freedom < FADED) & (steps > 0)] = np.inf
            if freedom @ steps**2 < SETTLED:
                return strengths, freedom, not taken
            last = steps
        return strengths, freedom, False

    def gains(self, strengths: Array) -> Array:
        """What each block adds to twice the log of the restricted likelihood, beside the others."""
        blocks, beta, root = self._posterior(strengths)
        gains = np.zeros(len(strengths))
        for block in np.unique(blocks)[1:]:
            own = blocks == block
            covariance = root[:, own].T @ root[:, own]
            wald = beta[own] @ solve(covariance, beta[own]) / self.dispersion
            gains[block] = wald + np.linalg.slogdet(strengths[block] * covariance)[1]
        return gains

    def pruned(self, strengths: Array, prices: Array) -> tuple[Array, Array]:
        """Without the blocks that gain less than their price; and the degrees of freedom of the others.

        The weakest go first, since two may share one effect.
        """
        while True:
            steps, freedom = self.updated(strengths)
            strengths = strengths * np.exp(steps)
            excess = self.gains(strengths) - prices
            weak = np.flatnonzero((excess < 0) & np.isfinite(strengths))
            if not len(weak):
                return strengths, freedom
            strengths[weak[np.argsort(excess[weak])[: 1 + len(weak) // 3]]] = np.inf


def _lower_inverse(lower: Array) -> Array:
    """Of a lower triangle, by halves. numpy's general inverse is four times slower, and scipy slow to import."""
    if len(lower) <= 64:
        return np.linalg.inv(lower)
    half = len(lower) // 2
    inverse = np.zeros_like(lower)
    inverse[:half, :half] = _lower_inverse(lower[:half, :half])
    inverse[half:, half:] = _lower_inverse(lower[half:, half:])
    inverse[half:, :half] = -inverse[half:, half:] @ (lower[half:, :half] @ inverse[:half, :half])
    return inverse
