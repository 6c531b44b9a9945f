"""All that a linear fit by least squares needs of its rows, however many they are."""

import numpy as np

from penalize_cli.data.arrays import Array, Indices
from penalize_cli.data.datatype import datatype


@datatype
class Moments:
    """Of each number, each level's indicator, and last the response."""

    keys: tuple[tuple[int, int], ...]  # of each column but the last: its variable, and its level or −1
    means: Array
    root: Array  # of their covariance matrix, which is rootᵀ root

    def places(self, owners: Indices, levels: Indices) -> Indices:
        index = {key: place for place, key in enumerate(self.keys)}
        return np.array([index[key] for key in zip(owners.tolist(), levels.tolist(), strict=True)])
