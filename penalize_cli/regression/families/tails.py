"""Heavy tails, as a search along x meets them.

A search is priced for the largest gain that Gaussian noise offers. One row at 5σ, too mild to be set aside as an
outlier, offers more, and would get a bump of its own.
"""

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.noise.neighbours import differences, running_median
from penalize_cli.noise.outliers import is_tail

REACH = 1.5  # in σ: the neighbours' range lies about σ/2 from the curve, so this is near Huber's usual 2σ
USUAL_RANGE = 2  # in σ: neighbours that differ by more lie on a jump, a slope or a peak, which may reach further
GAUSSIAN_QUARTILE = 1.15  # the upper quartile of |z|
SAMPLE = 20_000


def winsorised(y: Array, weight: Array) -> tuple[Array, int, float]:
    """Rows in order of x, with lone ones pulled towards their neighbours; and how many of those were beyond doubt.

    Last, the sum of squares that was taken from a one-sided tail, which is noise all the same.
    Nothing is changed unless some row stands further out than Gaussian noise would.
    """
    n = len(y)
    root = np.sqrt(weight)
    if n < 20:
        return y, 0, 0.0
    second = differences(y, weight, 2, firsts=evenly(n - 2, SAMPLE))
    sd = (np.quantile(np.abs(second), 0.75) / GAUSSIAN_QUARTILE or second.std()) / root  # if most rows are alike
    beyond = _beyond_neighbours(y, sd, 2)
    universal = (np.sqrt(2 * np.log(n)) + 0.5) * (1 + 1.5 / np.sqrt(n))  # with room for the error of sd
    wild = int(np.count_nonzero(np.abs(beyond) > universal * sd))
    if not wild or sd.max() <= 1e-9 * np.ptp(y):
        return y, 0, 0.0
    # Where lone rows are common, some fall side by side: a run must be longer than chance gives in one file of ten.
    if (run := int(np.log(10 * n) / -np.log(min(2 * wild / n, 0.5)))) > 2:
        beyond = _beyond_neighbours(y, sd, run + 1)
    cut = beyond - np.clip(beyond, -REACH * sd, REACH * sd)
    if not is_tail(beyond[np.abs(beyond) > universal * sd]):
        return y - cut + np.mean(cut * root) / root, wild, 0.0
    # A tail is part of the mean, so what is cut from it goes back to the rows around, which hold about ten like it.
    ends = np.clip(np.arange(n) + np.array([[-5], [5]]) * (n // wild), 0, n)
    sums, totals = (np.diff(np.r_[0, np.cumsum(values)][ends], axis=0)[0] for values in (weight * cut, weight))
    spread = y - cut + sums / totals
    spread += np.average(y - spread, weights=weight)
    return spread, wild, max(float(weight @ ((y - spread) * (y + spread - 2 * np.average(y, weights=weight)))), 0.0)


def _beyond_neighbours(y: Array, sd: Array, run: int) -> Array:
    """A row is borne out by the level on either side of it, which a `run` of rows sets; or by both beside it."""
    padded = np.pad(y, 2 * run, mode="reflect")
    medians = running_median(padded, 2 * run - 1)
    left = medians[run : -3 * run]
    right = medians[3 * run : -run]
    before, after = (padded[3:-5], padded[5:-3]) if run == 2 else (left, right)
    high = np.maximum(np.maximum(left, right), np.minimum(before, after))
    low = np.minimum(np.minimum(left, right), np.maximum(before, after))
    slack = 2 * np.maximum(high - low - USUAL_RANGE * sd, 0)
    return y - np.clip(y, low - slack, high + slack)
