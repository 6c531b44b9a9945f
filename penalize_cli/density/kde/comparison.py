"""PCO's comparison term, ‖f_H − f_H₀‖² − ‖K_H₀ − K_H‖²/n.

In one and two dimensions it is a sum over the power spectrum: with φ̂ the sample's characteristic function,
(2π)⁻ᵈ ∫ (|φ̂|² − 1/n) (K̂_H − K̂_H₀)². From three on it is a sum over pairs of rows: with N the Gaussian density and w
the rows' weights, Σ over i ≠ j of wᵢ wⱼ (N_2H − 2 N_H+H₀ + N_2H₀)(xᵢ − xⱼ).
"""

from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array, blocks, snap, thinned_range
from penalize_cli.data.datatype import datatype
from penalize_cli.density.kde.fourier import FourierGrid
from penalize_cli.density.kde.sample import StandardSample
from penalize_cli.terms.binning import mesh, outer
from penalize_cli.terms.kernels import GAUSSIAN, Kernel

MOST_CELLS = {1: 1 << 20, 2: 2048}
UNPOOLED = {1: 1200, 2: 120}  # higher frequencies are summed in narrow bands
RESOLVED = 2.0  # cells in the smallest bandwidth
ROUNDED = 0.6  # rounding steps in the smallest bandwidth: below that, the estimate is a comb
CUT_PENALTY = 3  # times 1/n: 2 would be unbiased, and would often run on into the noise
MOST_ROWS = 4000  # eight million pairs, for each of the search's hundred or so steps
PAIRS_ROUNDED = 0.8  # steps in the smallest bandwidth: the lattice then adds under 10⁻⁵ of a norm


@datatype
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
        framed = sample if np.array_equal(frame, np.eye(d)) else sample.moved(inverse @ sample.z)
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


@datatype
class Pairs:
    z: Array  # a row for each point
    mass: Array
    own: float  # the weight of the pairs of a row with itself
    finest: Array  # H₀
    rounding: Array
    constant: float = 0.0

    @classmethod
    def of(cls, sample: StandardSample, frame: Array, seed: int) -> "Pairs":
        """Past MOST_ROWS points, a sample of them estimates the term; the penalty keeps the full n."""
        z = sample.z.T
        mass = sample.mass
        own = 1 / sample.n
        if len(z) > MOST_ROWS:
            rows = np.sort(np.random.default_rng(seed).choice(len(z), MOST_ROWS, replace=False))
            share = mass[rows].sum()
            z = z[rows]
            mass = mass[rows] / share
            own = sample.variance[rows].sum() / share**2
        overfit = frame @ frame.T * overfitting(GAUSSIAN, sample) ** 2
        pairs = cls(z - mass @ z, mass, own, overfit, np.diag((PAIRS_ROUNDED * sample.steps) ** 2))
        return replace(pairs, constant=-pairs.value(pairs.finest + pairs.rounding))

    def value(self, covariance: Array) -> float:
        return self._sum(2 * covariance, False)[0] - 2 * self._sum(covariance + self.finest, False)[0] + self.constant

    def with_gradient(self, covariance: Array) -> tuple[float, Array]:
        wide, wide_slope = self._sum(2 * covariance, True)
        narrow, narrow_slope = self._sum(covariance + self.finest, True)
        return wide - 2 * narrow + self.constant, 2 * (wide_slope - narrow_slope)

    def _sum(self, covariance: Array, gradient: bool) -> tuple[float, Array]:
        """Σ over i ≠ j of wᵢ wⱼ N(xᵢ − xⱼ), and its derivative in the covariance."""
        whitening = np.linalg.inv(np.linalg.cholesky(covariance))
        u = self.z @ whitening.T
        count, d = u.shape
        half = -0.5 * np.sum(u * u, axis=1)
        may_underflow = 4 * half.min() < -600  # which is slow, and worth a pass to prevent
        one = np.ones(count)
        left = np.column_stack([u, half, one])
        right = np.vstack([u.T, one, half])
        weighted = np.column_stack([one, u] if gradient else [one]) * self.mass[:, None]
        near = np.zeros_like(weighted)  # Σⱼ kernel × wⱼ × (1, uⱼ), for each i
        for rows in blocks(count, count, 1 << 17):  # the upper triangle, which also serves the lower
            kernel = left[rows] @ right[:, rows.start :]
            np.exp(np.maximum(kernel, -60, out=kernel) if may_underflow else kernel, out=kernel)
            near[rows] += kernel @ weighted[rows.start :]
            near[rows.stop :] += kernel[:, rows.stop - rows.start :].T @ weighted[rows]
        height = np.linalg.det(whitening) / (2 * np.pi) ** (d / 2)
        total = self.mass @ near[:, 0] - self.own
        if not gradient:
            return height * total, np.zeros((d, d))
        scatter = 2 * weighted[:, 1:].T @ (near[:, :1] * u - near[:, 1:])
        return height * total, 0.5 * height * whitening.T @ (scatter - total * np.eye(d)) @ whitening


Comparison = Spectrum | Pairs
