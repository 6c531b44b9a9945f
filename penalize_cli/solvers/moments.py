"""Moments of (u, y) in cells of the unit interval: all that a smooth curve needs of its rows."""

from dataclasses import dataclass

import numpy as np

from penalize_cli.data.arrays import Array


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
        means = np.array([sums(weight * u), sums(weight * y)]) / np.maximum(total, 1e-300)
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
