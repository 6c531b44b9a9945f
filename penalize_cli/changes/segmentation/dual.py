"""The exact search under any model, with the starts that cannot win pruned by duality.

The time is linear in n if changes keep coming, and for `Mean` near n log n without them. A search gives None if it
would take more than `budget` costs for each row.
"""

import numpy as np

from penalize_cli.changes.segmentation.costs import Costs
from penalize_cli.data.arrays import Array

BLOCK = 96  # ends taken at once: enough to hide the overhead of numpy's calls, few enough to stay in the cache
STEPS = (2.4, 1.2, 0.6, 0.3, 0.15, 0.07)  # of the search for a multiplier's logit


def best_partition(costs: Costs, price: float, budget: float = np.inf) -> Array | None:
    """The ends of the segments with the least cost + price × breaks."""
    least = np.r_[0.0, np.full(costs.n, np.inf)]
    last_start = _sweep(costs, least, least, price, budget)
    if last_start is None:
        return None
    ends = [costs.n]
    while last_start[ends[-1]]:
        ends.append(last_start[ends[-1]])
    return np.array(ends[::-1], int)


def one_more_segment(costs: Costs, before: Array, budget: float = np.inf) -> tuple[Array, Array | None]:
    """From the least cost of each prefix, that with one more segment, and where that segment starts."""
    least = np.full(costs.n + 1, np.inf)
    return least, _sweep(costs, before, least, 0.0, budget)


def _sweep(costs: Costs, before: Array, least: Array, price: float, budget: float) -> Array | None:
    """Fill least[end] = min of before[start] + cost + price, and give those starts. The two arrays may be the same."""
    if budget < 3 * BLOCK:  # the least that a block needs
        return None
    n = costs.n
    last_start = np.zeros(n + 1, np.int32)
    alive = np.array([0])
    work = 0
    crowd = 3.0 * BLOCK
    for first in range(1, n + 1, BLOCK):
        ends = np.arange(first, min(first + BLOCK, n + 1))
        starts = np.concatenate([alive, ends])
        table = costs.allowed(starts, ends)
        is_settled = False
        while not is_settled:  # each pass allows one more break inside the block
            totals = table + before[starts]
            best = totals.argmin(axis=1)
            lower = totals[ends - first, best] + price
            is_settled = before is not least or np.array_equal(lower, least[ends])
            least[ends] = lower
        last_start[ends] = starts[best]
        alive = starts[before[starts] < np.inf]
        if len(alive) > crowd:
            alive = _undominated(costs, before, alive, max(int(ends[-1]) + 1 - costs.model.min_size, 0))
            crowd = 1.1 * len(alive) + 1.5 * BLOCK  # pruning costs as much as a few blocks
        work += totals.size
        if work > budget * max(first, n / 10):  # a tenth of the way is enough to see the pace
            return None
    return last_start


def _undominated(costs: Costs, before: Array, starts: Array, now: int) -> Array:
    """The starts that may still begin the last segment of a best segmentation.

    As a function of the last segment's parameters, each start has a cost. A start is of no more use if, wherever
    it beats an earlier start, a fresh start at `now` beats it. Lagrangian duality bounds its least cost in that
    region from below (Runge, Truong and Querné's DUST), and the multiplier 0 gives the rule of PELT.
    """
    old = starts[starts < now]
    if len(old) < 2:
        return starts
    tested = old[None, 1:]
    rivals = old[np.maximum(np.arange(len(old) - 1) - np.array([[0], [1], [4]]), 0)]
    since = costs.sums(tested, np.array([[now]]))
    between = costs.sums(rivals, tested)
    ratios = (since[0] / between[0]).reshape(rivals.shape)
    lead = before[tested] - before[rivals]
    least = costs.of_sums(since)[0]
    logits = np.full(rivals.shape, -3.0)
    for step in STEPS:  # the bound is concave in the multiplier, any of which is valid
        bounds = []
        for trial in (logits - step, logits + step):
            multipliers = ratios / (1 + np.exp(-trial))
            with np.errstate(all="ignore"):
                bound = costs.lower_bound([a - multipliers * b for a, b in zip(since, between, strict=True)])
            bounds.append(bound + multipliers * lead)
        logits += np.where(bounds[1] > bounds[0], step, -step)
        least = np.maximum(least, np.maximum(*bounds).max(axis=0))
    useless = before[tested[0]] + least > before[now] + 1e-6 + 1e-12 * abs(before[now])
    return np.delete(starts, 1 + np.flatnonzero(useless))
