"""One step of the exact search under any model, with the starts that cannot win pruned by duality.

The time is linear in n if changes keep coming, and for `Mean` near n log n without them.
"""

import numpy as np

from penalize_cli.changes.segmentation.costs import Costs
from penalize_cli.data.arrays import Array

BLOCK = 96  # ends taken at once: enough to hide the overhead of numpy's calls, few enough to stay in the cache
STEPS = (2.4, 1.2, 0.6, 0.3, 0.15, 0.07)  # of the search for a multiplier's logit


def one_more_segment(costs: Costs, before: Array, budget: float = np.inf) -> tuple[Array, Array | None]:
    """From the least cost of each prefix, that with one more segment, and where that segment starts.

    It gives no starts if that takes more than `budget` costs for each row.
    """
    n = costs.n
    least = np.full(n + 1, np.inf)
    last_start = np.zeros(n + 1, np.int32)
    alive = np.array([0])
    work = 0
    crowd = 3.0 * BLOCK
    for first in range(1, n + 1, BLOCK):
        ends = np.arange(first, min(first + BLOCK, n + 1))
        starts = np.concatenate([alive, ends])
        totals = costs.allowed(starts, ends) + before[starts]
        best = totals.argmin(axis=1)
        least[ends] = totals[ends - first, best]
        last_start[ends] = starts[best]
        alive = starts[before[starts] < np.inf]
        if len(alive) > crowd:
            alive = _undominated(costs, before, alive, max(int(ends[-1]) + 1 - costs.model.min_size, 0))
            crowd = 1.1 * len(alive) + 1.5 * BLOCK  # pruning costs as much as a few blocks
        work += totals.size
        if work > budget * max(first, n / 10):  # a tenth of the way is enough to see the pace
            return least, None
    return least, last_start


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
