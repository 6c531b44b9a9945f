"""Dependence in the residuals of a series or a regression: AR(1), perhaps over a slow drift, by Whittle's likelihood.

The cosine transform makes such noise nearly independent, and a random walk exactly so. With λ = 2 − 2 cos ω, the
variance of the coefficient at the frequency ω is proportional to

    1 / ((1 − ρ)² + ρ λ)  ×  (1 + (corner² / (λ + floor²))^order).

The drift takes over below the frequency `corner`. It is a random walk at order 1 and a smooth curve at order 2,
and it keeps returning to its level if `floor` is above 0.
"""

from functools import lru_cache
from math import log

import numpy as np

from penalize_cli.data.arrays import Array, distinct, fast_length
from penalize_cli.data.datatype import datatype

RHOS = np.tanh(np.arange(-30, 84) / 20)  # from −0.9 to 0.9995, through 0, evenly in Fisher's z
RHOS_OVER_DRIFT = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
DRIFTS = ((1, 0.0), (1, 1 / 8), (1, 1 / 3), (2, 0.0))  # the order, and the floor over the corner
BANDS = 100  # of frequency, each 15% wide at most, within which a spectrum is taken as flat


@datatype
class Memory:
    rho: float = 0.0
    corner: float = 0.0
    order: int = 1
    floor: float = 0.0
    unexplained: float = 1.0  # the share of the variance that is left once the noise is whitened

    @classmethod
    def of(cls, residuals: Array, highest: float | None = None, toll: float = 0.0) -> "Memory":
        """The best by penalized likelihood, on a grid. Given the `highest` ρ, it has no drift.

        Any memory must gain a `toll` beyond its price.
        """
        n = len(residuals)
        if not residuals.any():
            return WHITE
        spectrum = _transform(residuals)[1:]
        memories, prices, starts, precisions = _grid(len(spectrum) + 1, highest)
        power = np.add.reduceat(spectrum.real**2 + spectrum.imag**2, starts)
        unexplained = precisions @ power / max(power.sum(), 1e-300) + 1e-12
        best = int(np.argmin(n * np.log(unexplained) + prices + toll * (prices > 0)))
        if not prices[best]:
            return WHITE
        # The rows that were mirrored to pad a long series may hold more than their share of its variance.
        padding = power.sum() / (2 * (len(spectrum) + 1) ** 2 * residuals.var()) if len(spectrum) >= n else 1
        return cls(*memories[best], float(unexplained[best] * padding))

    def price(self, n: int) -> float:
        """BIC's, in deviance: at a higher one, a short series' dependence passes for steps."""
        return log(n) * ((self.rho != 0) + 3 * (self.corner > 0))

    @property
    def persists(self) -> bool:
        """Whether neighbours are alike, as a missed trend or missed steps would make them."""
        return self.rho > 0 or self.corner > 0

    def spectrum(self, frequencies: Array) -> Array:
        bend = 4 * np.sin(frequencies / 2) ** 2
        drift = (self.corner**2 / (bend + self.floor**2)) ** self.order
        return (1 + drift) / ((1 - self.rho) ** 2 + self.rho * bend)

    def inflation(self, rows: Array | float, n: int) -> Array:
        """How far the variance of a difference between two means of so many rows exceeds that for white noise.

        For long runs of AR(1) noise it is (1 + ρ)/(1 − ρ).
        """
        centres, widths = _bands(n)[1:]
        frequencies = 0.74 * np.pi / np.clip(rows, 1, n / 2)  # where such a difference is most sensitive
        return self.spectrum(frequencies) / np.average(self.spectrum(centres), weights=widths)

    def whitened(self, residuals: Array) -> Array:
        """With the determinant 1, so that the density of the result is that of the residuals."""
        if self is WHITE:
            return residuals
        spectrum = _transform(residuals)
        length = len(spectrum)
        logarithm = np.log(self.spectrum(np.pi * np.arange(1, length) / length))
        spectrum[1:] *= np.exp((logarithm.mean() - logarithm) / 2)
        return np.fft.irfft(spectrum, 2 * length)[: len(residuals)]


WHITE = Memory()


def _transform(values: Array) -> Array:
    """The cosine transform, but for its phases. A long series is mirrored up to a length that is quick."""
    if len(values) > 4096:
        values = np.pad(values, (0, fast_length(len(values)) - len(values)), "symmetric")
    return np.fft.rfft(np.concatenate([values, values[::-1]]))[:-1]


@lru_cache(64)
def _bands(n: int) -> tuple[Array, Array, Array]:
    """Of the frequencies 1, …, n − 1: where each band starts, its centre, and its width."""
    edges = distinct(np.r_[np.geomspace(1, n, BANDS), np.linspace(1, n, BANDS // 4)].round().astype(int))
    return edges[:-1] - 1, np.pi * (edges[:-1] + edges[1:] - 1) / (2 * n), np.diff(edges)


@lru_cache(64)
def _grid(n: int, highest: float | None) -> tuple[list[tuple[float, float, int, float]], Array, Array, Array]:
    """The memories' fields, their prices, the bands, and each inverse spectrum, scaled to the geometric mean 1."""
    starts, centres, widths = _bands(n)
    corners = [] if highest else (2.0 ** np.arange(1, np.log2(2 * np.pi / n), -0.75)).tolist()
    memories = [(rho, 0.0, 1, 0.0) for rho in RHOS.tolist() if rho <= (highest or 1)]
    memories += [(rho, c, order, c * floor) for rho in RHOS_OVER_DRIFT for c in corners for order, floor in DRIFTS]
    together = Memory(*np.array(memories).T[..., None])
    logarithms = np.log(together.spectrum(centres))
    precisions = np.exp((logarithms @ widths / widths.sum())[:, None] - logarithms)
    return memories, np.ravel(together.price(n)), starts, precisions
