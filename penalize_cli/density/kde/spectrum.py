"""PCO's comparison term as a sum over the power spectrum, in one and two dimensions.

By Parseval's identity, with φ̂ the sample's characteristic function,

    ‖f_H − f_H₀‖² − ‖K_H₀ − K_H‖²/n = (2π)⁻ᵈ ∫ (|φ̂|² − 1/n) (K̂_H − K̂_H₀)²
"""

from dataclasses import dataclass, replace

import numpy as np

from penalize_cli.data.arrays import Array, snap, thinned_range
from penalize_cli.density.kde.fourier import FourierGrid
from penalize_cli.density.kde.sample import StandardSample
from penalize_cli.terms.binning import mesh, outer
from penalize_cli.terms.kernels import Kernel

MOST_CELLS = {1: 1 << 20, 2: 2048}
UNPOOLED = {1: 1200, 2: 120}  # higher frequencies are summed in narrow bands
RESOLVED = 2.0  # cells in the smallest bandwidth
ROUNDED = 0.6  # rounding steps in the smallest bandwidth: below that, the estimate is a comb
CUT_PENALTY = 3  # times 1/n: 2 would be unbiased, and would often run on into the noise


@dataclass(frozen=True)
class Spectrum:
    kernel: Kernel
    t: Array  # a row for each axis
    signal: Array  # the integral of (|φ̂|² − 1/n) / (2π)ᵈ over each band
    noise: Array  # that of 1/n
    overfit: Array  # K̂_H₀
    finest: Array  # the smallest bandwidth matrix that the grid resolves
    rounding: Array  # the smallest that the rounding allows

    @classmethod
    def of(cls, sample: StandardSample, kernel: Kernel, spacing: float, margin: float, frame: Array) -> "Spectrum":
        """The grid's axes are the columns of `frame`, so that it can follow a thin, slanting scatter."""
        d = sample.d
        inverse = np.linalg.inv(frame)
        framed = sample
        if not np.array_equal(frame, np.eye(d)):
            framed = replace(sample, z=inverse @ sample.z, axes=[replace(a, step=0.0) for a in sample.axes])
        grid = FourierGrid.of(framed, spacing, margin, MOST_CELLS[d])
        frequencies = list(grid.frequencies)
        transform = np.fft.rfftn(grid.binned(framed.z, framed.mass))
        power = (transform.real**2 + transform.imag**2) / grid.copies
        # Each row's pair with itself, as binning spreads it.
        power -= outer([(2 + np.cos(t * dx)) / 3 for t, dx in zip(frequencies, grid.spacings, strict=True)]) / sample.n
        power /= grid.damping**2

        sizes = [np.ones(len(t)) for t in frequencies]
        sizes[-1][1:-1] = 2  # each stands for its opposite too
        power *= sizes[-1]
        for j, t in enumerate(frequencies):
            starts = _bands(len(t), UNPOOLED[d], two_sided=j < d - 1)
            power = np.add.reduceat(power, starts, axis=j)
            frequencies[j] = np.add.reduceat(t * sizes[j], starts) / np.add.reduceat(sizes[j], starts)
            sizes[j] = np.add.reduceat(sizes[j], starts)
        t = inverse.T @ mesh(frequencies)
        volume = np.prod(grid.shape) * grid.cell * np.linalg.det(frame)
        real = np.all(np.abs(t) * sample.steps[:, None] <= np.pi * (1 + 1e-9), axis=0)  # the rest only echoes these
        t = t[:, real]
        signal = power.ravel()[real] / volume
        noise = outer(sizes).ravel()[real] / (volume * sample.n)
        overfit = kernel.transform(_quadratic(t, frame @ frame.T * overfitting(kernel, sample) ** 2))
        finest = frame @ np.diag((RESOLVED * grid.spacings) ** 2) @ frame.T
        return cls(kernel, t, signal, noise, overfit, finest, np.diag((ROUNDED * sample.steps) ** 2))

    def value(self, covariance: Array) -> float:
        return float(self.signal @ (self.kernel.transform(_quadratic(self.t, covariance)) - self.overfit) ** 2)

    def with_gradient(self, covariance: Array) -> tuple[float, Array]:
        """For the Gaussian kernel."""
        smooth = self.kernel.transform(_quadratic(self.t, covariance))
        weighted = self.signal * (smooth - self.overfit)
        return float(weighted @ (smooth - self.overfit)), -(self.t * (weighted * smooth)) @ self.t.T

    def stabilized(self, frame: Array) -> "Spectrum":
        """Compare with a low-pass estimate, whose cut-off is itself chosen by a penalty (after Chiu)."""
        order = np.argsort(snap(_quadratic(self.t, frame @ frame.T)), kind="stable")
        gain = np.cumsum((self.signal - (CUT_PENALTY - 1) * self.noise)[order])
        low = order[: max(int(np.argmax(gain)) + 1, 2)]
        return replace(
            self, t=self.t[:, low], signal=self.signal[low], noise=self.noise[low], overfit=np.ones(len(low))
        )


def overfitting(kernel: Kernel, sample: StandardSample) -> float:
    """h₀ along each axis, such that their product is ‖K‖∞ / n."""
    return kernel.peak * sample.n ** (-1 / sample.d)


def _quadratic(t: Array, matrix: Array) -> Array:
    return t[0] ** 2 * matrix[0, 0] if len(t) == 1 else np.einsum("ij,ij->j", t, matrix @ t)


def _bands(count: int, dense: int, two_sided: bool) -> Array:
    """The first index of each band. On a two-sided axis, the negative frequencies come last."""
    starts = thinned_range(0, (count // 2 if two_sided else count) - 1, dense)
    return np.union1d(starts, np.r_[count // 2, count + 1 - starts[2:]]) if two_sided else starts
