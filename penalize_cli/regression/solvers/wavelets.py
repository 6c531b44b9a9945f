"""Hard thresholding in every shift of a wavelet basis at once (Coifman and Donoho's cycle spinning).

The cells are taken in order, as if equally spaced, and mirrored so that the ends meet. The undecimated transform
is then a product of spectra, which asks for no power of two. A coefficient of level j belongs to a share 2⁻ʲ of
the shifted bases, so counts and sums of squares weighted by that share are their means over the shifts.
"""

from typing import NamedTuple

import numpy as np
from numpy.fft import irfft, rfft

from penalize_cli.data.arrays import Array
from penalize_cli.regression.solvers.cells import Cells


class Thresholded(NamedTuple):
    transform: "Transform"
    kept: Array  # the number of coefficients at each level: the largest, in standard errors
    shape: float
    rss: float
    dimension: float  # the mean included


class Transform:
    def __init__(self, cells: Cells, wavelet: str) -> None:
        self.name = wavelet
        self.size = 2 * len(cells)
        self.filters, coarse = _filters(wavelet, self.size)
        self.share = 0.5 ** np.arange(1, len(self.filters) + 1)[:, None]
        spectrum = rfft(np.r_[cells.y, cells.y[::-1]])
        self.coarse = self.share[-1] * np.abs(coarse) ** 2 * spectrum
        self.coefficients = irfft(self.filters * spectrum)
        self.variances = _variances(cells, self.filters)
        squares = self.coefficients**2 / self.variances
        self.order = np.argsort(-squares, axis=1, kind="stable")

        # By level and count; the mirror image holds half of everything.
        counts = np.arange(self.size + 1)
        ranked = np.take_along_axis(squares, self.order, axis=1)
        self.dropped = np.pad(np.cumsum(ranked[:, ::-1], axis=1)[:, ::-1], ((0, 0), (0, 1))) * self.share / 2
        self.dimensions = counts * self.share / 2
        self.shapes = self.dimensions * (2 + np.log(self.size / np.maximum(counts, 1)))
        self.largest = float(ranked.max())

    def thresholded(self, constant: float) -> Thresholded:
        """The model that minimises RSS + constant × shape. A level of m pays D (2 + log(m/D)) for D coefficients."""
        kept = np.argmin(self.dropped + constant * self.shapes, axis=1)
        at = np.arange(len(kept)), kept
        return Thresholded(self, kept, self.shapes[at].sum() + 2, self.dropped[at].sum(), self.dimensions[at].sum() + 1)

    def fitted(self, kept: Array) -> Array:
        details = self.share * rfft(self.coefficients * self._mask(kept)) * self.filters.conj()
        return self._folded(self.coarse + details.sum(axis=0))

    def error(self, kept: Array) -> Array:
        """The mean squared error at each cell over σ², the mean's own aside.

        A kept coefficient brings its variance. The ones that were missed lie near those kept, and the oracle
        inequality bounds their cost by the penalty; half of the search's share of it gives bands their coverage.
        """
        missed = np.log(self.size / np.maximum(kept, 1))[:, None] / 2
        errors = self.variances * self._mask(kept) * (1 + missed) * self.share
        return self._folded(np.sum(rfft(errors) * rfft(irfft(self.filters) ** 2).conj(), axis=0)).clip(0)

    def _mask(self, kept: Array) -> Array:
        mask = np.zeros(self.order.shape, bool)
        np.put_along_axis(mask, self.order, np.arange(self.size) < kept[:, None], axis=1)
        return mask

    def _folded(self, spectrum: Array) -> Array:
        """The mean of the cells' half and the mirror image's, which was fitted by the mirrored wavelet."""
        both = irfft(spectrum)
        return (both + both[::-1])[: self.size // 2] / 2


def _filters(wavelet: str, size: int) -> tuple[Array, Array]:
    """The spectrum of the wavelet at each level, finest first, and that of the last scaling function."""
    from pywt import Wavelet

    low, high = (np.fft.fft(np.bincount(np.arange(len(f)) % size, f, size)) for f in Wavelet(wavelet).filter_bank[:2])
    frequency = np.arange(size // 2 + 1)
    coarse = np.ones(len(frequency), complex)
    details = []
    for level in range(int(np.log2(size))):
        details.append(coarse * high[(frequency << level) % size])
        coarse = coarse * low[(frequency << level) % size]
    return np.array(details), coarse


def _variances(cells: Cells, filters: Array) -> Array:
    """Of each coefficient over σ², under the weights (Kovac and Silverman) and AR(1) noise."""
    size = 2 * len(cells)
    rho = cells.rho
    power = np.abs(filters) ** 2
    wavelets = irfft(filters)
    variances = irfft(rfft(wavelets**2) * rfft(1 / np.r_[cells.weight, cells.weight[::-1]]))
    # A wavelet across an end meets the same noise twice.
    twice = irfft(filters**2)[:, (2 * np.arange(size) + 1) % size] / np.sum(wavelets**2, axis=1, keepdims=True)
    density = (1 - rho**2) / (1 + rho**2 - 2 * rho * np.cos(np.linspace(0, np.pi, power.shape[1])))
    least = 1e-12 * variances.max()  # the transform's rounding error, under very unequal weights
    return np.maximum(variances, least) * (1 + np.maximum(twice, 0)) * (power @ density / power.sum(axis=1))[:, None]
