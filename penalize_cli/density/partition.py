"""The histogram of greatest likelihood for each number of bins, by dynamic programming."""

from collections.abc import Callable

import numpy as np

from penalize_cli.data.arrays import Array, blocks


def best_partitions(edges: Array, before: Array, most: int) -> tuple[Array, Callable[[int], Array]]:
    """The mean log-likelihood with 1 to `most` bins, and a function from their number to their edges.

    `before` is the share of the rows before each of the m candidate edges. It takes O(most × m²).
    """
    shares = before[:, None] - before
    widths = edges[:, None] - edges  # of the bin that ends at i and starts at j
    gain = np.where(widths > 0, shares * np.log(shares.clip(1e-300) / widths.clip(1e-300)), -np.inf)
    best = np.full((most, len(edges)), -np.inf)
    starts = np.zeros((most, len(edges)), int)
    best[0] = gain[:, 0]
    for k in range(1, most):
        for ends in blocks(len(edges), len(edges), 1 << 16):
            totals = gain[ends, : ends.stop] + best[k - 1, : ends.stop]
            starts[k, ends] = totals.argmax(axis=1)
            best[k, ends] = totals[np.arange(len(totals)), starts[k, ends]]

    def partition(bins: int) -> Array:
        chosen = [len(edges) - 1]
        for k in reversed(range(bins)):
            chosen.append(starts[k, chosen[-1]])
        return edges[chosen[::-1]]

    return best[:, -1], partition
