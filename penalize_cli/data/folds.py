"""The one way to hold rows out: by rows, by blocks under dependence, or by groups, and always with copies together."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from penalize_cli.data.arrays import Array, Indices
from penalize_cli.data.copies import originals
from penalize_cli.data.dataset import Data

FOLDS = 5  # Arlot and Lerasle (2016): more folds lower the variance of a V-fold penalty very little
MEMORIES = 4  # in a block, so that most of its rows are independent of those outside it
FEWEST_BLOCKS = 10
STRATA = 20
RESAMPLED = 1 - np.exp(-1)  # of the units: those that a bootstrap sample holds. Its copies would reward overfitting


def numbered(values: Array) -> Indices:
    """Equal values get one number, from 0 with no gap. Each missing value gets one of its own."""
    return np.unique(values, return_inverse=True, equal_nan=False)[1]


def is_constant_within(groups: Indices, values: Array) -> bool:
    last = np.empty(groups.max() + 1)
    last[groups] = values
    return np.array_equal(last[groups], values)


@dataclass(frozen=True, eq=False)
class Folds:
    """Rows that tell of each other make one unit, and a unit is held out whole."""

    by: Literal["rows", "blocks", "groups"]
    units: Indices  # of each row, numbered from 0 with no gap
    strata: Array  # of each row; units that are alike in it go to different folds
    count: int = FOLDS
    seed: int = 0

    @classmethod
    def of(cls, data: Data, count: int = FOLDS, seed: int = 0, rho: float = 0.0, along_x: bool = False) -> Self:
        """`rho` is the lag-one correlation of the noise, along the first x or else along the rows of the file."""
        if data.group:
            units = numbered(data.group.values)
            return cls("groups", units, np.bincount(units)[units], count, seed)
        first = originals(data)
        if not rho:
            return cls("rows", numbered(first), data.response.values, count, seed)
        memory = (1 + abs(rho)) / (1 - abs(rho))
        length = np.ceil(min(MEMORIES * memory, data.n / max(FEWEST_BLOCKS, count)))
        places = np.argsort(np.argsort(data.x[0].values if along_x else data.rows, kind="stable"))
        units = numbered(places[first] // length)
        return cls("blocks", units, units, count, seed)

    @property
    def n_units(self) -> int:
        return int(self.units.max()) + 1

    @cached_property
    def fold(self) -> Indices:
        """Of each row. The units are sorted by stratum, shuffled within it, and dealt in turn."""
        values = np.empty(self.n_units)
        values[self.units] = self.strata
        ranks = numbered(values)
        strata = ranks * STRATA // (ranks.max() + 1)
        order = np.lexsort((np.random.default_rng(self.seed).random(self.n_units), strata))
        return np.argsort(order)[self.units] % len(self)

    def __len__(self) -> int:
        return min(self.count, self.n_units)

    def __iter__(self) -> Iterator[tuple[Indices, Indices]]:
        """For each fold, the rows that are fitted and the rows that are held out."""
        for k in range(len(self)):
            yield np.flatnonzero(self.fold != k), np.flatnonzero(self.fold == k)

    def take(self, rows: Indices) -> Self:
        """Folds of some of the rows, with the same units."""
        return replace(self, units=numbered(self.units[rows]), strata=self.strata[rows])

    def resample(self, run: int) -> Indices:
        """The rows of a random share of the units."""
        kept = np.random.default_rng([self.seed, run]).permutation(self.n_units) < RESAMPLED * self.n_units
        return np.flatnonzero(kept[self.units])
