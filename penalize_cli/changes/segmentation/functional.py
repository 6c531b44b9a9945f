"""The best segmentations in mean of one column, by Rigaill's functional pruning; near O(D n log n).

As a function of the last segment's level μ, the cost of each possible last start is a parabola. Only the
starts on their lower envelope can ever win again, and on noisy data there are about log n of those.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from penalize_cli.data.arrays import Array

UPPER, START, MEAN, COST = range(4)
USUAL_PIECES = 30  # about 2 log n


def functional_step(y: Array, min_size: int, most_pieces: int) -> Callable[[Array], tuple[Array, Array | None]]:
    """From the least residual sum of squares of each prefix, that with one more segment, and where this starts.

    It gives no starts once all its calls together have kept `most_pieces` for each row beyond the usual, as on a
    smooth curve, and have taken more than a few seconds.
    """
    means, within = _windows(y, min_size)
    budget = max(most_pieces * len(y), 2 * 10**9)

    def step(before: Array) -> tuple[Array, Array | None]:
        nonlocal budget
        least, starts, work = _one_more_segment(y, before, min_size, means, within, budget)
        budget -= work - USUAL_PIECES * len(y)
        return least, None if work < 0 else starts

    return step


def _compiled(function: Callable[..., Any]) -> Any:
    """Without the GIL, so that Ctrl-C is heard; cached, unless there is nowhere to write."""
    try:
        return numba.njit(function, cache=True, nogil=True, error_model="numpy")
    except RuntimeError:
        return numba.njit(function, nogil=True, error_model="numpy")


def _windows(y: Array, size: int) -> tuple[Array, Array]:
    """The mean and the residual sum of squares of each run of `size` values."""
    if size == 1:
        return y, np.zeros(len(y))
    sums, squares = (np.r_[0, np.cumsum(y.astype(np.longdouble) ** power)] for power in (1, 2))
    total = sums[size:] - sums[:-size]
    return (total / size).astype(float), (squares[size:] - squares[:-size] - total**2 / size).astype(float)


@_compiled
def _one_more_segment(
    y: Array, before: Array, size: int, means: Array, within: Array, budget: int
) -> tuple[Array, Array, int]:
    """From the least cost of each prefix, that with one more segment, its last start, and the work done.

    The envelope is a list of pieces in order of μ. It lags `size` rows behind the end: the rows that every
    allowed segment holds add the same to each parabola, so they play no part in the pruning.
    """
    n = len(y)
    low = y.min() - 1.0
    high = y.max() + 1.0
    least = np.full(n + 1, np.inf)
    starts = np.zeros(n + 1, np.int32)
    pieces = np.empty((64, 4))
    fresh = np.empty((64, 4))
    count = 0
    work = 0
    for t in range(n - size + 1):
        level = before[t]
        if count == 0 and level == np.inf:
            continue
        if 2 * count + 1 > len(fresh):
            fresh = np.empty((4 * count + 1, 4))

        # The start t enters as a constant, and takes over wherever it is below the envelope.
        kept = 0
        lower = low
        reached = low
        for i in range(count):
            upper = pieces[i, UPPER]
            start = pieces[i, START]
            mean = pieces[i, MEAN]
            cost = pieces[i, COST]
            if cost < level:
                radius = np.sqrt((level - cost) / (t - start))
                left = max(lower, mean - radius)
                right = min(upper, mean + radius)
                if left <= right:
                    if left > reached:
                        _put(fresh, kept, left, t, 0.0, level)
                        kept += 1
                    _put(fresh, kept, right, start, mean, cost)
                    kept += 1
                    reached = right
            lower = upper
        if reached < high:
            _put(fresh, kept, high, t, 0.0, level)
            kept += 1
        pieces, fresh = fresh, pieces
        count = kept
        work += kept
        if work > budget:
            return least, starts, -1

        best = np.inf
        best_start = 0.0
        for i in range(count):
            rows = t - pieces[i, START]
            total = pieces[i, COST] + rows * size / (rows + size) * (pieces[i, MEAN] - means[t]) ** 2
            if total < best or (total == best and pieces[i, START] < best_start):
                best = total
                best_start = pieces[i, START]
            step = (y[t] - pieces[i, MEAN]) / (rows + 1)
            pieces[i, MEAN] += step
            pieces[i, COST] += rows * (rows + 1) * step * step
        least[t + size] = best + within[t]
        starts[t + size] = int(best_start)
    return least, starts, work


@numba.njit(inline="always")
def _put(pieces: Array, i: int, upper: float, start: float, mean: float, cost: float) -> None:
    pieces[i, UPPER] = upper
    pieces[i, START] = start
    pieces[i, MEAN] = mean
    pieces[i, COST] = cost
