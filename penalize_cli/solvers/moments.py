"""Moments of rows in cells: all that a smooth curve, or a linear model, needs of them."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.solvers.least_squares import Triangle


@dataclass(frozen=True)
class BinnedMoments:
    """A statistic that takes in rows block by block, and merges with another on the same cells."""

    cuts: Array  # the left edge of each cell
    weight: Array
    means: Array  # a row for u, and one for y
    products: Array  # Σ weight × (du², du dy, dy²), about each cell's means

    @classmethod
    def empty(cls, cuts: Array) -> "BinnedMoments":
        return cls(cuts, np.zeros(len(cuts)), np.zeros((2, len(cuts))), np.zeros((3, len(cuts))))

    def update(self, u: Array, y: Array, weight: Array) -> "BinnedMoments":
        """With more rows, which are sorted by u."""
        starts = np.r_[0, np.searchsorted(u, self.cuts[1:])]
        sizes = np.diff(starts, append=len(u))

        def sums(values: Array) -> Array:
            total = np.zeros(len(sizes))
            total[sizes > 0] = np.add.reduceat(values, starts[sizes > 0])
            return total

        total = sums(weight)
        firsts = u[starts.clip(max=len(u) - 1)]  # from which a cell of one position is exactly that
        means = np.array([sums(weight * (u - firsts.repeat(sizes))), sums(weight * y)]) / np.maximum(total, 1e-300)
        means[0] += firsts
        du, dy = u - np.repeat(means[0], sizes), y - np.repeat(means[1], sizes)
        products = np.array([sums(weight * a * b) for a, b in ((du, du), (du, dy), (dy, dy))])
        return self.merge(BinnedMoments(self.cuts, total, means, products))

    def merge(self, other: "BinnedMoments") -> "BinnedMoments":
        """By the pairwise formula of Chan, Golub and LeVeque, which loses no precision to large means."""
        weight, gaps = self.weight + other.weight, other.means - self.means
        share = other.weight / np.maximum(weight, 1e-300)
        between = self.weight * share * gaps[[0, 0, 1]] * gaps[[0, 1, 1]]
        return BinnedMoments(self.cuts, weight, self.means + share * gaps, self.products + other.products + between)

    def nodes(self) -> tuple[Array, Array, Array, float]:
        """Positions, weights and responses that a smooth function fits as it fits the rows, and the RSS left over.

        A cell becomes two nodes, at its mean ± its standard deviation, on its own least-squares line. That is
        exact for a function that is linear across the cell.
        """
        held = self.weight > 0
        weight, (u, y), (uu, uy, yy) = self.weight[held], self.means[:, held], self.products[:, held]
        spread = np.sqrt(uu / weight)
        spread[spread < 1e-15] = 0  # a lone position, but for rounding
        slope = uy / np.where(spread > 0, uu, np.inf)
        nodes, index = np.unique(np.r_[u - spread, u + spread].clip(0, 1), return_inverse=True)
        halves = np.r_[weight, weight] / 2
        merged = np.bincount(index, halves)
        responses = np.bincount(index, halves * np.r_[y - slope * spread, y + slope * spread]) / merged
        return nodes, merged, responses, float(np.maximum(yy - slope * uy, 0).sum())


@dataclass(frozen=True)
class StratifiedMoments:
    """The means of some numbers at each combination of levels, and their pooled scatter about those means.

    Indicators of levels are constant within a stratum, so these give every product of the columns of a linear model.
    """

    keys: Array  # a line for each text variable, a column for each stratum
    weight: Array
    means: Array  # a line for each number
    scatter: Triangle

    @classmethod
    def empty(cls, texts: int, numbers: int) -> "StratifiedMoments":
        return cls.of(np.empty((texts, 0)), np.empty((numbers, 0)), np.empty(0))

    @classmethod
    def of(cls, keys: Array, values: Array, weight: Array, *scatters: Triangle) -> "StratifiedMoments":
        index, firsts = np.zeros(len(weight), int), np.arange(min(len(weight), 1))
        for line in keys.astype(int):
            _, firsts, index = np.unique(index * (line.max(initial=0) + 1) + line, True, True)
        total = np.bincount(index, weight)
        means = np.array([np.bincount(index, weight * line) for line in values]) / total
        deviations = Triangle(((values - means[:, index]) * np.sqrt(weight)).T)
        none = Triangle(np.empty((0, len(values))))
        return cls(keys[:, firsts], total, means, reduce(Triangle.merge, (deviations, *scatters), none))

    def merge(self, other: "StratifiedMoments") -> "StratifiedMoments":
        keys, means = np.hstack([self.keys, other.keys]), np.hstack([self.means, other.means])
        return self.of(keys, means, np.r_[self.weight, other.weight], self.scatter, other.scatter)

    def points(self) -> tuple[Array, Array, Array]:
        """Keys, numbers and weights with these moments: the means, of which the heaviest is spread out in pairs."""
        heaviest, steps = self.weight.argmax(), np.vstack([self.scatter.rows, -self.scatter.rows]).T
        others, count = np.delete(np.arange(len(self.weight)), heaviest), steps.shape[1]
        strata, share = np.r_[others, [heaviest] * count], self.weight[heaviest] / count
        numbers = self.means[:, strata] + np.pad(steps / np.sqrt(2 * share), ((0, 0), (len(others), 0)))
        return self.keys[:, strata], numbers, np.r_[self.weight[others], [share] * count]
