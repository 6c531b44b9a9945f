"""Good segmentations at many prices in linear time, by screening the places where a break may fall.

A segmentation is the array of its segments' ends, the last of which is n.
"""

from functools import lru_cache

import numpy as np

from penalize_cli.changes.segmentation.costs import Costs
from penalize_cli.data.arrays import Array

MOST_BOUNDS = 500  # the quadratic search takes a few milliseconds up to here
SHORT = 1000  # rows, up to which every cut of every width is tried at once


def segmentations(costs: Costs, prices: Array) -> list[Array]:
    """One segment, and the best at each of the rising prices, from the coarsest and with none twice.

    Each is the best among the cuts that stand out in a window of some width.
    """
    bounds = _peaks(costs, 0.75 * prices[0]) if costs.n <= SHORT else _screened(costs, prices[0] / 2)
    found: list[Array] = []
    for i, price in enumerate(prices):
        if len(bounds) > MOST_BOUNDS:
            bounds = _merged(costs, bounds, price / 2)
        if len(bounds) <= MOST_BOUNDS:
            found += partitions(costs, prices[i:], bounds) if len(bounds) > 2 else []
            break
        found.append(_merged(costs, bounds, price)[1:])
    return list({ends.tobytes(): ends for ends in [np.array([costs.n]), *found[::-1]]}.values())


def partitions(costs: Costs, prices: Array, bounds: Array) -> list[Array]:
    """Optimal partitioning: at each price, the least cost + price × breaks, among `bounds` that run from 0 to n."""
    least = np.zeros((len(prices), 1, len(bounds)))
    table = costs.allowed(bounds, bounds)
    # No segment fits between ends that are closer than the least size, so these are solved together.
    following = bounds.searchsorted(bounds + costs.model.min_size).tolist()
    first = 1
    while first < len(bounds):
        ends = slice(first, following[first])
        totals = least[:, :, :first] + table[ends, :first]
        least[:, 0, ends] = np.minimum.reduce(totals, axis=2) + prices[:, None]
        first = ends.stop
    found = []
    for starts in (least + table).argmin(axis=2).tolist():
        path = [len(bounds) - 1]
        while starts[path[-1]]:
            path.append(starts[path[-1]])
        found.append(bounds[path[::-1]])
    return found


def largest_gain(costs: Costs) -> float:
    """About the most that a cut gains in any window, at the cost of `SHORT` rows."""
    stride = -(-costs.n // SHORT)
    windows = (stride * each[:, ::3] for each in _windows(costs.n // stride, costs.model.min_size))
    return float(costs.gains(*windows).max(initial=0))


@lru_cache(16)
def _windows(n: int, size: int) -> tuple[Array, Array, Array]:
    """Starts, cuts and ends: a column for each cut, and a row for each dyadic width."""
    cuts = np.arange(size, n - size + 1)[None, :]
    widths = size << np.arange((n // size).bit_length())[:, None]
    return np.maximum(cuts - widths, 0), cuts, np.minimum(cuts + widths, n)


def _peaks(costs: Costs, threshold: float) -> Array:
    """0, n, and the cuts that gain more than their neighbours do in windows of the same width."""
    starts, cuts, ends = _windows(costs.n, costs.model.min_size)
    gains = costs.gains(starts, cuts, ends)
    peaks = gains > threshold
    peaks[:, 1:] &= gains[:, 1:] >= gains[:, :-1]
    peaks[:, :-1] &= gains[:, :-1] >= gains[:, 1:]
    return np.concatenate([[0], cuts[0, peaks.any(axis=0)], [costs.n]])


def _screened(costs: Costs, threshold: float) -> Array:
    """As `_peaks` in linear time: each width is tried on a grid of its own, and then near its peaks."""
    n = costs.n
    step = size = costs.model.min_size
    bounds = [np.array([0, n])]
    while step <= n // 2:
        cuts = np.arange(step, n - size + 1, step)
        starts = np.maximum(cuts - 2 * step, 0)
        ends = np.minimum(cuts + 2 * step, n)
        gains = np.pad(costs.gains(starts, cuts, ends), 1)
        peaks = (gains[1:-1] > threshold / 2) & (gains[1:-1] >= gains[:-2]) & (gains[1:-1] > gains[2:])
        starts, cuts, ends = (each[peaks, None] for each in (starts, cuts, ends))
        reach = step
        while reach > 1:  # close in on the top of each peak
            reach = -(-reach // 4)
            trials = np.clip(cuts + reach * np.arange(-3, 4), starts + size, ends - size)
            cuts = np.take_along_axis(trials, costs.gains(starts, trials, ends).argmax(axis=1)[:, None], 1)
        bounds.append(cuts[costs.gains(starts, cuts, ends) > threshold])
        step *= 2
    return np.unique(np.concatenate(bounds))


def _merged(costs: Costs, bounds: Array, price: float) -> Array:
    """Drop the breaks that gain less than the price, or leave too short a segment, the weakest first."""
    while len(bounds) > 2:
        gains = costs.gains(bounds[:-2], bounds[1:-1], bounds[2:])
        short = np.diff(bounds) < costs.model.min_size
        spare = (gains < price) | short[:-1] | short[1:]
        if not spare.any():
            break
        rank = np.pad(np.where(spare, gains, np.inf), 1, constant_values=np.inf)
        weakest = spare & (rank[1:-1] <= rank[:-2]) & (rank[1:-1] <= rank[2:])
        weakest[1::2] &= ~np.r_[weakest, False][2::2] & ~weakest[:-1:2]  # of equals, never two neighbours
        bounds = np.delete(bounds, 1 + np.flatnonzero(weakest))
    return bounds
