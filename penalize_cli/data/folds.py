"""The one way to hold rows out: by rows, by blocks under dependence, or by groups."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from penalize_cli.data.arrays import Indices
from penalize_cli.data.dataset import Data

FOLDS = 5  # Arlot and Lerasle (2016): more folds lower the variance of a V-fold penalty very little


@dataclass(frozen=True)
class Folds:
    """Rows that tell of each other make one unit, and a unit is held out whole."""

    by: Literal["rows", "blocks", "groups"]
    units: Indices  # of each row, numbered from 0 with no gap
    count: int = FOLDS
    seed: int = 0

    @classmethod
    def of(cls, data: Data, count: int = FOLDS, seed: int = 0, block: int = 1) -> Self:
        """`block` is how many successive rows are kept together, where the noise is dependent."""
        if data.group:
            return cls("groups", np.unique(data.group.values, return_inverse=True)[1], count, seed)
        return cls("blocks" if block > 1 else "rows", np.arange(data.n) // block, count, seed)

    def __iter__(self) -> Iterator[tuple[Indices, Indices]]:
        """For each fold, the rows that are fitted and the rows that are held out."""
        fold_of_unit = np.random.default_rng(self.seed).permutation(self.units.max() + 1) % self.count
        fold = fold_of_unit[self.units]
        for k in np.unique(fold):
            yield np.flatnonzero(fold != k), np.flatnonzero(fold == k)
