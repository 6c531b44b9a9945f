"""The best segmentation for every number of segments, by dynamic programming in O(D n²)."""

from collections.abc import Callable

import numpy as np

from penalize_cli.data.arrays import Array, blocks

# An end ▶ the cost of rows[start:end] for start = 0, …, end − 1
Costs = Callable[[int], Array]


def segment_costs(model: str, y: Array, positions: Array, floors: Array) -> Costs:
    """Residual sums of squares, or for `meanvar` the negative log-likelihood with variances above `floors`.

    `y` has a row for each column of the series. Sums run backwards from the segment's last value, so that
    a huge level elsewhere costs no precision.
    """
    lengths = np.arange(1.0, y.shape[1] + 1)

    def costs(end: int) -> Array:
        back, count = y[:, end - 1 :: -1] - y[:, end - 1 : end], lengths[:end]
        total = np.cumsum(back, axis=1)
        rss = np.cumsum(back**2, axis=1) - total**2 / count
        if model == "linear":
            t = positions[end - 1 :: -1] - positions[end - 1]
            t_total = np.cumsum(t)
            spread = np.maximum(np.cumsum(t * t) - t_total**2 / count, 1e-9)
            rss -= (np.cumsum(back * t, axis=1) - total * t_total / count) ** 2 / spread
        if model == "meanvar":
            variance = np.maximum(rss / count, floors[:, None])
            rss = 0.5 * (count * np.log(2 * np.pi * variance) + rss / variance)
        return rss.sum(axis=0)[::-1]

    return costs


def best_segmentations(costs: Costs, n: int, most: int, min_size: int) -> tuple[Array, list[Array]]:
    """The least cost with 1, …, `most` segments, and where the segments end."""
    least, last_start = np.full((most, n + 1), np.inf), np.zeros((most, n + 1), np.int32)
    for end in range(min_size, n + 1):
        cost = np.ascontiguousarray(costs(end)[: end - min_size + 1])
        least[0, end] = cost[0]
        for k in blocks(min(most, end // min_size) - 1, end, 1 << 16):
            totals = least[k, : len(cost)] + cost
            starts, after = totals.argmin(axis=1), slice(k.start + 1, k.stop + 1)
            last_start[after, end], least[after, end] = starts, totals[np.arange(len(starts)), starts]
    return least[:, n], traced_back(lambda k, ends: last_start[k, ends], n, most)


def traced_back(last_start: Callable[[int, Array], Array], n: int, most: int) -> list[Array]:
    """`last_start(k, ends)` is where the last of k + 1 segments starts, in the best way to reach each end."""
    ends = np.full((most, most), n)
    for k in range(most - 1, 0, -1):
        ends[k:, k - 1] = last_start(k, ends[k:, k])
    return [ends[k, : k + 1] for k in range(most)]
