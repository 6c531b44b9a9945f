"""Dependent noise, as AR(1).

A signal also makes neighbours alike. Along x it is therefore taken out by a parabola in each short block of rows,
and ρ maximises the blocks' restricted likelihood. What the parabolas miss of a signal lies in a few blocks, which
are left out, and grows quickly with their length, which dependence does not. A spectrum, as in `memory`, would
spread a jump or a peak over every frequency, so it serves only for residuals.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.dataset import Data
from penalize_cli.noise.chance import price
from penalize_cli.noise.memory import RHOS, Memory

BLOCK = 16  # rows, in which dependence must show
FEWEST_PLACES = 3 * BLOCK  # along x, from which it can be read
MOST_ROWS = 1 << 14  # they give ρ to about 0.01
LEAST = 0.1  # a smaller correlation changes the penalty by under a quarter, which costs next to nothing
REFUTED = 10  # a deviance that chance passes once in a thousand
CONSISTENT = 5  # and once in eighty
# Standard errors by which a block's RSS may exceed the usual. The first keeps signal from passing for dependence;
# the second, once there is dependence, keeps the blocks that tell how strong it is.
STRICT = 1.3
LENIENT = 3
GRID = RHOS[RHOS < 0.9915]  # short blocks tell no higher ones apart
ZERO = int(np.abs(GRID).argmin())


class Profile(NamedTuple):
    """The deviance of each ρ, over the least."""

    rhos: Array
    deviance: Array

    @property
    def rho(self) -> float:
        return float(self.rhos[self.deviance.argmin()])

    @property
    def error(self) -> float:
        return float(np.ptp(self.rhos[self.deviance <= 4])) / 4

    def against(self, rho: float) -> float:
        return float(np.interp(rho, self.rhos, self.deviance))


def correlation_along(x: Array, y: Array, sd: Array) -> Profile | None:
    """Of the noise of up to MOST_ROWS sorted by x, or None if it is not significant."""
    n = len(y)
    profile = partial(_in_blocks, x, y, sd)
    if n < FEWEST_PLACES or profile(BLOCK, GRID[[ZERO - 3, ZERO, ZERO + 3]], STRICT).against(0) < 1:
        return None
    strict = profile(BLOCK, GRID, STRICT)
    if strict.against(0) < price(n) or abs(strict.rho) < LEAST:
        return None
    shorter = profile(BLOCK // 2, GRID, LENIENT)
    if shorter.rho < strict.rho and shorter.against(strict.rho) > REFUTED:  # the signal oscillates within a block
        return shorter if shorter.against(0) > price(n) and abs(shorter.rho) >= LEAST else None
    # Longer blocks tell ρ better, until the signal in them moves the estimate (Lepski's rule).
    accepted = [strict]
    for doublings in range(min(7, int(np.log2(n / BLOCK / 3)) + 1)):
        longer = profile(BLOCK * 2**doublings, GRID, LENIENT)
        if any(longer.rho > earlier.rho and earlier.against(longer.rho) > CONSISTENT for earlier in accepted[-2:]):
            break
        accepted.append(longer)
    best = accepted[-1]
    return best if abs(best.rho) >= LEAST else None


def _in_blocks(x: Array, y: Array, sd: Array, length: int, rhos: Array, cut: float) -> Profile:
    """Each block has its own variance. Those that fit far worse than the rest hold signal, and do not count."""
    firsts = evenly(len(y) - length + 1, len(y) // length)
    rows = firsts[:, None] + np.arange(length)
    u = x[rows] - x[rows].mean(axis=1, keepdims=True)
    values = y[rows] - y[rows].mean(axis=1, keepdims=True)
    u /= np.maximum(u[:, -1:] - u[:, :1], 1e-300)
    z = np.stack([u**0, u, u * u, values / (np.abs(values).max() or 1)], axis=1) * (sd.min() / sd[rows])[:, None]
    lagged = z[..., 1:] @ z[..., :-1].mT
    # The precision of AR(1) noise is tridiagonal, so each block's Gram matrix is a quadratic in ρ.
    r = rhos[:, None, None, None]
    plain = z @ z.mT
    plain += np.eye(4) * (1e-11 * plain + 1e-200)  # tied x, or an exact fit, would make it singular
    gram = plain - r * (lagged + lagged.mT) + r * r * (z[..., 1:-1] @ z[..., 1:-1].mT)
    logs = 2 * np.log(np.linalg.cholesky(gram).diagonal(axis1=2, axis2=3))
    freedom = length - 3
    log_rss = logs[..., 3]
    deviance = freedom * log_rss + logs[..., :3].sum(axis=2) - np.log(1 - rhos**2)[:, None]

    # At the true ρ a block's RSS says nothing of its correlation, so leaving blocks out by it biases nothing.
    best = int(np.abs(rhos).argmin())
    varying = np.ptp(values, axis=1) > 0
    if varying.sum() < 3:
        return Profile(rhos, 1e-9 * np.abs(rhos))
    for _ in range(3):
        usual = np.sort(log_rss[best, varying])[varying.sum() // 2]
        total = deviance[:, varying & (log_rss[best] <= usual + cut * np.sqrt(2 / freedom))].sum(axis=1)
        best = int(total.argmin())
    return Profile(rhos, total - total[best])


def lag_one(values: Array) -> Array:
    """The correlation of each value with the next, along the last axis."""
    centred = values - values.mean(axis=-1, keepdims=True)
    return np.sum(centred[..., 1:] * centred[..., :-1], axis=-1) / np.maximum(np.sum(centred**2, axis=-1), 1e-300)


def correlation_of(residuals: Array) -> float:
    """Of a fit's residuals in their own order, or 0 if it is not significant: a table's rows seldom have an order."""
    n = len(residuals)
    rho = Memory.of(residuals, highest=0.995, toll=price(n) + 2 - np.log(n)).rho
    return rho if abs(rho) >= LEAST else 0.0


def is_sorted_by_y(data: Data) -> bool:
    """Whether the order of the rows owes something to y: throughout, or among those that share their x."""
    rows = slice(MOST_ROWS)
    if not np.diff(data.rows[rows]).all():  # counts, written out
        return True
    steps = np.sign(np.diff(data.response.values[rows]))
    tied = ~np.diff(data.block(rows), axis=0).any(axis=1)
    among_ties = abs(steps[tied].sum()) > max(0.8 * np.count_nonzero(steps[tied]), 8)
    return bool(among_ties or abs(steps.sum()) > 0.8 * np.count_nonzero(steps))
