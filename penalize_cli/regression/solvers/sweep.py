"""Shrinking along eigenvectors, by s / (s + α) for the eigenvalue s: one decomposition serves every α."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array

SMALLEST_ALPHA = 1e-12  # of the largest eigenvalue: below it, rounding error would pass for signal


@dataclass(frozen=True)
class Sweep:
    alphas: Array  # falling
    factors: Array  # s / (s + α), a row for each α

    @classmethod
    def of(cls, eigenvalues: Array) -> "Sweep":
        """Values of α whose degrees of freedom cover the list, both evenly and geometrically."""
        top = eigenvalues.max()
        s = np.where(eigenvalues > 1e-3 * SMALLEST_ALPHA * top, eigenvalues, 0)
        trial = np.geomspace(1e3 * s.sum(), max(s[s > 0].min() / 1e3, SMALLEST_ALPHA * top), 300)
        freedom = np.sum(s / (s + trial[:, None]), axis=1)
        low = np.geomspace(freedom[-1] / 4 + 1, 1 + freedom[0], 60)[:0:-1] - 1
        wanted = np.r_[low, np.linspace(freedom[-1] / 4, freedom[-1], 31)]
        alphas = np.exp(np.interp(wanted, freedom, np.log(trial)))
        return cls(alphas, s / (s + alphas[:, None]))

    def down_to_noise(self, eigenvalues: Array, coordinates: Array, variance: float) -> "Sweep":
        """With a smaller last α, if under so little noise even that one costs more in bias than the fit in variance."""
        last = self.factors[-1]
        bias = np.sum((last * (1 - last) * coordinates) ** 2)
        noise = variance * last.sum()
        if bias <= noise or last[last > 0].min() < 0.99:  # an eigenvalue near rounding error sets the limit
            return self
        # The bias falls as α², to a hundredth of the variance here.
        alphas = np.r_[self.alphas[:-1], self.alphas[-1] * max(np.sqrt(noise / bias) / 10, SMALLEST_ALPHA)]
        s = np.where(last > 0, eigenvalues, 0)
        return Sweep(alphas, s / (s + alphas[:, None]))

    def sums(self, coordinates: Array, rest: float, fixed: int, share: Any = 1.0) -> tuple[Array, Array, Array]:
        """Tr A, Tr AᵀA and the RSS, when `fixed` dimensions are not shrunk and `rest` is never fitted."""
        trace, square = (fixed + np.sum(share * self.factors**power, axis=1) for power in (1, 2))
        return trace, square, rest + (1 - self.factors) ** 2 @ coordinates**2
