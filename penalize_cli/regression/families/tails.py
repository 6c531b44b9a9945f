"""Heavy tails, as a search along x meets them.

A search is priced for the largest gain that Gaussian noise offers. One row at 5σ, too mild to be set aside as an
outlier, offers more, and would get a bump of its own.
"""

import numpy as np

from penalize_cli.data.arrays import Array, blocks, evenly
from penalize_cli.noise.neighbours import differences, may_stand_out
from penalize_cli.noise.outliers import is_tail

REACH = 1.5  # in σ: the neighbours' range lies about σ/2 from the curve, so this is near Huber's usual 2σ
USUAL_RANGE = 3  # in σ: neighbours that differ by more lie on a jump, a slope or a peak, which may reach further
GAUSSIAN_QUARTILE = 1.15  # the upper quartile of |z|
SAMPLE = 20_000


def winsorised(x: Array, y: Array, weight: Array) -> tuple[Array, int, float]:
    """Rows in order of x, with lone ones pulled towards their neighbours; and how many of those were beyond doubt.

    Last, the sum of squares that was taken from a one-sided tail, which is noise all the same.
    Nothing is changed unless some row stands further out than Gaussian noise would.
    """
    n = len(y)
    root = np.sqrt(weight)
    if n < 20:
        return y, 0, 0.0
    second = differences(y, weight, 2, x, evenly(n - 2, SAMPLE))
    sd = (np.quantile(np.abs(second), 0.75) / GAUSSIAN_QUARTILE or second.std()) / root  # if most rows are alike
    universal = (np.sqrt(2 * np.log(n)) + 0.5) * (1 + 1.5 / np.sqrt(n))  # with room for the error of sd
    beyond = _beyond_neighbours(x, y, sd, may_stand_out(y, universal * sd), 2)
    wild = int(np.count_nonzero(np.abs(beyond) > universal * sd))
    if not wild or sd.max() <= 1e-9 * np.ptp(y):
        return y, 0, 0.0
    # Where lone rows are common, some fall side by side: a run must be longer than chance gives in one file of ten.
    run = int(np.clip(np.log(10 * n) / -np.log(min(2 * wild / n, 0.5)), 2, n // 5))
    whole_sd = np.hypot(sd, np.sqrt(np.mean(weight * beyond**2)) / root)  # and then they are most of the noise
    beyond = _beyond_neighbours(x, y, whole_sd if run > 2 else sd, np.arange(n), run)
    cut = beyond - np.clip(beyond, -REACH * sd, REACH * sd)
    if not is_tail(beyond[np.abs(beyond) > universal * sd]):
        return y - cut + np.mean(cut * root) / root, wild, 0.0
    # A tail is part of the mean, so what is cut from it goes back to the rows around, which hold about ten like it.
    ends = np.clip(np.arange(n) + np.array([[-5], [5]]) * (n // wild), 0, n)
    sums, totals = (np.diff(np.r_[0, np.cumsum(values)][ends], axis=0)[0] for values in (weight * cut, weight))
    spread = y - cut + sums / totals
    spread += np.average(y - spread, weights=weight)
    return spread, wild, max(float(weight @ ((y - spread) * (y + spread - 2 * np.average(y, weights=weight)))), 0.0)


def _beyond_neighbours(x: Array, y: Array, sd: Array, rows: Array, run: int) -> Array:
    """How far some rows lie outside the range of their neighbours, less the `run` − 1 highest and lowest of those.

    The range widens with what they differ by beyond the noise. A peak's top is spared, and a row far off in x.
    """
    side = 2 * run - 1
    beyond = np.zeros(len(y))
    for block in blocks(len(rows), 2 * side, 1 << 16):
        own = rows[block]
        window = np.clip(own - side, 0, len(y) - 2 * side - 1)[:, None] + np.arange(2 * side)
        window += window >= own[:, None]
        low, high = np.sort(y[window])[:, [run - 1, -run]].T
        first = x[window[:, 0]]
        last = x[window[:, -1]]
        is_near = np.abs(x[own] - (first + last) / 2) <= last - first
        slack = 2 * np.maximum(high - low - USUAL_RANGE * sd[own], 0)
        beside = y[window[:, side - 1 : side + 1]]
        is_peak = (beside.min(axis=1) >= high) | (beside.max(axis=1) <= low)
        is_spared = ~is_near | (is_peak & (slack > 0))
        beyond[own] = np.where(is_spared, 0, y[own] - np.clip(y[own], low - slack, high + slack))
    return beyond
