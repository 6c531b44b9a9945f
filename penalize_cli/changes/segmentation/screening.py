"""Good segmentations at many prices in linear time, by screening the places where a break may fall."""

import numpy as np

from penalize_cli.changes.segmentation.costs import Costs
from penalize_cli.changes.segmentation.partition import partitions
from penalize_cli.data.arrays import Array

MOST_BOUNDS = 500  # the quadratic search takes a few milliseconds up to here


def segmentations(costs: Costs, prices: Array) -> list[Array]:
    """One for each of the rising prices. They are the best ones if there are at most `MOST_BOUNDS` rows."""
    if costs.n <= MOST_BOUNDS:
        return partitions(costs, prices, np.arange(costs.n + 1))
    bounds, greedy = _screened(costs, prices[0] / 2), list[Array]()
    for i, price in enumerate(prices):
        if len(bounds) <= MOST_BOUNDS:
            return greedy + partitions(costs, prices[i:], bounds)
        bounds = _merged(costs, bounds, price / 2)
        if len(bounds) <= MOST_BOUNDS:
            return greedy + partitions(costs, prices[i:], bounds)
        greedy.append(_merged(costs, bounds, price)[1:])
    return greedy


def _screened(costs: Costs, threshold: float) -> Array:
    """0, n, and the best cut of each window, of any dyadic width, that gains more than its neighbours."""
    n, size, bounds = costs.n, costs.model.min_size, [np.array([0, costs.n])]
    step = size
    while step <= n // 2:
        cuts = np.arange(step, n - size + 1, step)
        starts, ends = np.maximum(cuts - 2 * step, 0), np.minimum(cuts + 2 * step, n)
        gains = np.pad(costs.gains(starts, cuts, ends), 1)
        peaks = (gains[1:-1] > threshold / 2) & (gains[1:-1] >= gains[:-2]) & (gains[1:-1] > gains[2:])
        starts, cuts, ends, reach = starts[peaks, None], cuts[peaks, None], ends[peaks, None], step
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
        gains, short = costs.gains(bounds[:-2], bounds[1:-1], bounds[2:]), np.diff(bounds) < costs.model.min_size
        spare = (gains < price) | short[:-1] | short[1:]
        if not spare.any():
            break
        rank = np.pad(np.where(spare, gains, np.inf), 1, constant_values=np.inf)
        weakest = spare & (rank[1:-1] <= rank[:-2]) & (rank[1:-1] <= rank[2:])
        weakest[1::2] &= ~np.r_[weakest, False][2::2] & ~weakest[:-1:2]  # of equals, never two neighbours
        bounds = np.delete(bounds, 1 + np.flatnonzero(weakest))
    return bounds
