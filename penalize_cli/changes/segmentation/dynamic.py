"""The best segmentation for every number of segments, by dynamic programming in O(D n²)."""

from collections.abc import Callable

import numpy as np

from penalize_cli.changes.segmentation.costs import SegmentModel
from penalize_cli.data.arrays import Array, blocks


def _costs_up_to(model: SegmentModel, y: Array, positions: Array, end: int) -> Array:
    """The deviance of rows[start:end] for start = 0, …, end − 1.

    Sums run backwards from the segment's last value, so that a huge level elsewhere costs no precision.
    """
    back = y[:, end - 1 :: -1] - y[:, end - 1 : end]
    times = positions[end - 1 :: -1] - positions[end - 1]
    sums = (np.cumsum(values, axis=-1) for values in model.statistics(back, np.ones(end), times))
    return (model.cost(*sums) + np.cumsum(model.remainder(back), axis=-1)).sum(axis=0)[::-1]


def best_segmentations(model: SegmentModel, y: Array, positions: Array, most: int) -> tuple[Array, list[Array]]:
    """The least deviance with 1, …, `most` segments, and where the segments end. `y` has a row for each column."""
    n = y.shape[1]
    min_size = model.min_size
    least = np.full((most, n + 1), np.inf)
    last_start = np.zeros((most, n + 1), np.int32)
    for end in range(min_size, n + 1):
        cost = np.ascontiguousarray(_costs_up_to(model, y, positions, end)[: end - min_size + 1])
        least[0, end] = cost[0]
        for k in blocks(min(most, end // min_size) - 1, end, 1 << 16):
            totals = least[k, : len(cost)] + cost
            starts = totals.argmin(axis=1)
            after = slice(k.start + 1, k.stop + 1)
            last_start[after, end] = starts
            least[after, end] = totals[np.arange(len(starts)), starts]
    return least[:, n], traced_back(lambda k, ends: last_start[k, ends], n, most)


def traced_back(last_start: Callable[[int, Array], Array], n: int, most: int) -> list[Array]:
    """`last_start(k, ends)` is where the last of k + 1 segments starts, in the best way to reach each end."""
    ends = np.full((most, most), n)
    for k in range(most - 1, 0, -1):
        ends[k:, k - 1] = last_start(k, ends[k:, k])
    return [ends[k, : k + 1] for k in range(most)]
