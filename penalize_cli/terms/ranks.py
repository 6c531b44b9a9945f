"""A rough function of a variable's rank, which no skew and no far value can upset."""

from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array, evenly, run_starts
from penalize_cli.data.datatype import datatype
from penalize_cli.terms.term import Term

QUANTILES = 100  # between which the rank is interpolated


@datatype
class Ranks(Term):
    """Cosines of the rank, the k-th over k, less their `means`: the penalty is that of a random walk along the ranks.

    Ties share their middle rank, so a value that many rows have, such as a zero, stands apart from its neighbours.
    """

    variable: int
    values: Array
    ranks: Array  # of the values, between 0 and 1
    means: Array

    @classmethod
    def of(cls, variable: int, ordered: Array, most: int) -> Self:
        """From the variable's sorted values, which must vary."""
        sample = ordered[evenly(len(ordered), 100 * QUANTILES)]
        distinct = sample[run_starts(sample)]
        values = np.union1d(sample[evenly(len(sample), QUANTILES)], distinct[evenly(len(distinct), QUANTILES // 4)])
        ranks = (np.searchsorted(sample, values) + np.searchsorted(sample, values, "right")) / (2 * len(sample))
        means = _cosines(np.interp(sample, values, ranks), min(most, len(values) - 1)).mean(axis=1)
        return cls(variable, values, ranks, means)

    def __len__(self) -> int:
        return len(self.means)

    def __call__(self, x: Array) -> Array:
        ranks = np.interp(x[:, self.variable], self.values, self.ranks)
        return _cosines(ranks, len(self)) - self.means[:, None]

    def is_sound(self, width: int) -> bool:
        shaped = self.values.ndim == self.means.ndim == 1 and self.values.shape == self.ranks.shape
        return super().is_sound(width) and shaped and 0 < len(self.means) < len(self.values)


def _cosines(ranks: Array, count: int) -> Array:
    """By Chebyshev's recurrence, which is several times as fast as `cos`."""
    return np.polynomial.chebyshev.chebvander(np.cos(np.pi * ranks), count).T[1:] / np.arange(1, count + 1)[:, None]
