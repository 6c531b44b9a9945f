"""The best segmentations in mean of one column, by Rigaill's functional pruning; near O(D n log n).

As a function of the last segment's level μ, the cost of each possible last start is a parabola. Only the
starts on their lower envelope can ever win again, and on noisy data there are about log n of those.
"""

import numba
import numpy as np

from penalize_cli.data.arrays import Array, run_starts
from penalize_cli.data.errors import InputError
from penalize_cli.data.progress import track
from penalize_cli.solvers.segmentation.dynamic import traced_back

MOST_PIECES = 4000  # on average; more are kept only for a smooth curve, which makes the time quadratic
UPPER, START, MEAN, COST = range(4)


def best_segmentations(y: Array, most: int, min_size: int) -> tuple[Array, list[Array]]:
    """The least residual sum of squares with 1, …, `most` segments, and where the segments end."""
    n = len(y)
    means, within = _windows(y, min_size)
    before = np.r_[0.0, np.full(n, np.inf)]
    least, runs, budget = [], [], max(MOST_PIECES * n, 2 * 10**9)
    for _ in track(range(most), most, "segments"):
        before, starts, work = _one_more_segment(y, before, min_size, means, within, budget)
        budget -= work - 30 * n
        if work < 0:
            raise InputError(
                "the series is too smooth for its length, and the exact search would take hours; "
                "average it in blocks, take differences, or fit a curve with `family=spline`"
            )
        least.append(before[n])
        changes = run_starts(starts).astype(np.int32)  # the best start seldom changes from one end to the next
        runs.append((changes, starts[changes]))
    return np.array(least), traced_back(
        lambda k, ends: runs[k][1][np.searchsorted(runs[k][0], ends, "right") - 1], n, most
    )


def _windows(y: Array, size: int) -> tuple[Array, Array]:
    """The mean and the residual sum of squares of each run of `size` values."""
    if size == 1:
        return y, np.zeros(len(y))
    sums, squares = (np.r_[0, np.cumsum(y.astype(np.longdouble) ** power)] for power in (1, 2))
    total = sums[size:] - sums[:-size]
    return (total / size).astype(float), (squares[size:] - squares[:-size] - total**2 / size).astype(float)


@numba.njit(cache=True, error_model="numpy")
def _one_more_segment(
    y: Array, before: Array, size: int, means: Array, within: Array, budget: int
) -> tuple[Array, Array, int]:
    """From the least cost of each prefix, that with one more segment, its last start, and the work done.

    The envelope is a list of pieces in order of μ. It lags `size` rows behind the end: the rows that every
    allowed segment holds add the same to each parabola, so they play no part in the pruning.
    """
    n, low, high = len(y), y.min() - 1.0, y.max() + 1.0
    least, starts = np.full(n + 1, np.inf), np.zeros(n + 1, np.int32)
    pieces, fresh, count, work = np.empty((64, 4)), np.empty((64, 4)), 0, 0
    for t in range(n - size + 1):
        level = before[t]
        if count == 0 and level == np.inf:
            continue
        if 2 * count + 1 > len(fresh):
            fresh = np.empty((4 * count + 1, 4))

        # The start t enters as a constant, and takes over wherever it is below the envelope.
        kept, lower, reached = 0, low, low
        for i in range(count):
            upper, start, mean, cost = pieces[i, UPPER], pieces[i, START], pieces[i, MEAN], pieces[i, COST]
            if cost < level:
                radius = np.sqrt((level - cost) / (t - start))
                left, right = max(lower, mean - radius), min(upper, mean + radius)
                if left <= right:
                    if left > reached:
                        _put(fresh, kept, left, t, 0.0, level)
                        kept += 1
                    _put(fresh, kept, right, start, mean, cost)
                    kept, reached = kept + 1, right
            lower = upper
        if reached < high:
            _put(fresh, kept, high, t, 0.0, level)
            kept += 1
        pieces, fresh, count, work = fresh, pieces, kept, work + kept
        if work > budget:
            return least, starts, -1

        best, best_start = np.inf, 0.0
        for i in range(count):
            rows = t - pieces[i, START]
            total = pieces[i, COST] + rows * size / (rows + size) * (pieces[i, MEAN] - means[t]) ** 2
            if total < best or (total == best and pieces[i, START] < best_start):
                best, best_start = total, pieces[i, START]
            step = (y[t] - pieces[i, MEAN]) / (rows + 1)
            pieces[i, MEAN] += step
            pieces[i, COST] += rows * (rows + 1) * step * step
        least[t + size], starts[t + size] = best + within[t], int(best_start)
    return least, starts, work


@numba.njit(inline="always")
def _put(pieces: Array, i: int, upper: float, start: float, mean: float, cost: float) -> None:
    pieces[i, UPPER], pieces[i, START], pieces[i, MEAN], pieces[i, COST] = upper, start, mean, cost
