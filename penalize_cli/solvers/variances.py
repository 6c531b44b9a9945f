"""An amount of shrinkage for each block of columns, by the Fellner-Schall iteration.

A block's coefficients are read as random effects of one variance, φ/strength. The restricted likelihood is
stationary where strength = φ × df / ‖β‖², and iterating that equation climbs to it (Wood and Fasiolo, 2017).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.solvers.matrix import solve
from penalize_cli.solvers.newton import Newton, Solution
from penalize_cli.solvers.penalties import Ridge

DORMANT = 0.01  # degrees of freedom at which a fading block waits, in case the others' changes revive it
WORTH_KEEPING = 0.5  # a lone column has 1 − 1/z² degrees of freedom, so this is AIC's threshold, z² = 2
SETTLED = 0.005  # degrees of freedom
MOST_ROUNDS, MOST_UPDATES = 12, 20  # by then only blocks that hardly matter are still moving


def block_ridge(blocks: Array, strengths: Array) -> Ridge:
    """`blocks` numbers the block of each column. One of infinite strength is left out."""
    columns = np.flatnonzero(np.isfinite(strengths[blocks]))
    return Ridge(columns, strengths[blocks[columns]])


def block_strengths(
    newton: Newton, blocks: Array, dispersion: Callable[[Solution, float], float]
) -> tuple[Array, Solution]:
    """The strengths, and their fit. Block 0 is not shrunk. `dispersion` gives φ from a fit and its degrees of freedom.

    Each round settles the strengths on the quadratic expansion of the deviance, without a pass over the rows.
    """
    fit, n = newton.null, newton.response.n
    sizes = np.bincount(blocks, newton.information(fit.mean).diagonal())
    # From too smooth a start, a wiggle is never found; from too rough a one, few rows are interpolated.
    strengths = np.r_[0, sizes[1:] / n * 10 * len(blocks) / n]
    before, pruned = np.full(len(sizes), np.inf), False
    for rounds_left in range(MOST_ROUNDS, -1, -1):
        fit = newton.fit(ridge := block_ridge(blocks, strengths), fit)
        if pruned:
            break
        information = newton.information(fit.mean)
        freedom = np.bincount(blocks, np.diag(ridge.shrinkage(information)))
        gram = information.among(ridge.columns)
        expansion = _Expansion(gram, gram @ fit.coefficients + fit.score, blocks, dispersion(fit, freedom.sum()))
        strengths = expansion.settled(strengths, 1e-12 * sizes)
        if rounds_left == 1 or np.abs(freedom - before).max() < 10 * SETTLED:
            strengths, pruned = expansion.pruned(strengths, 1e-12 * sizes), True
        before = freedom
    return strengths, fit


class _Expansion(NamedTuple):
    gram: Array
    sums: Array
    blocks: Array
    dispersion: float

    def update(self, strengths: Array, least: Array) -> tuple[Array, Array]:
        """The next strengths, and each block's degrees of freedom under these."""
        ridge, count = block_ridge(self.blocks, strengths), len(strengths)
        columns, blocks = ridge.columns, self.blocks[ridge.columns]
        inverse = solve(self.gram[np.ix_(columns, columns)] + np.diag(ridge.strengths), np.eye(len(columns)))
        freedom = np.bincount(blocks, 1 - ridge.strengths * np.diag(inverse), count).clip(1e-9)
        squares = np.bincount(blocks, (inverse @ self.sums[columns]) ** 2, count).clip(1e-200)
        following = np.minimum(self.dispersion / squares, strengths / DORMANT) * freedom
        following = np.where(np.isfinite(strengths), np.maximum(following, least), np.inf)
        return np.r_[0, following[1:]], freedom

    def settled(self, strengths: Array, least: Array) -> Array:
        before = np.zeros(len(strengths))
        for _ in range(MOST_UPDATES):
            strengths, freedom = self.update(strengths, least)
            if np.abs(freedom - before).max() < SETTLED:
                break
            before = freedom
        return strengths

    def pruned(self, strengths: Array, least: Array) -> Array:
        """Without the blocks that are not worth keeping. The weakest go first, since two may share one effect."""
        while True:
            strengths, freedom = self.update(strengths, least)
            freedom[np.isinf(strengths)] = np.inf
            if freedom.min() >= WORTH_KEEPING:
                return strengths
            weak = np.flatnonzero(freedom < WORTH_KEEPING)
            strengths[weak[np.argsort(freedom[weak])[: 1 + len(weak) // 5]]] = np.inf
