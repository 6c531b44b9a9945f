"""A periodic grid, on which smoothing by a kernel is a product of Fourier transforms."""

from functools import cached_property, reduce
from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array, fast_length
from penalize_cli.data.datatype import datatype
from penalize_cli.density.kde.sample import Axis, StandardSample
from penalize_cli.terms.binning import linear_bins, outer


@datatype
class FourierGrid:
    """Each array has an entry for each axis. Along a bounded one, the data are mirrored about the origin."""

    origins: Array
    spacings: Array
    shape: tuple[int, ...]
    mirrored: Array

    @classmethod
    def of(cls, sample: StandardSample, spacing: Array | float, margin: float, most: int) -> Self:
        """About as fine as `spacing`. Rather than coarsen it, far tails wrap around a period of `most` cells."""
        wanted = zip(sample.z, sample.axes, np.broadcast_to(spacing, sample.d), strict=True)
        origins, spacings, cells, mirrored = zip(*(_along(*axis, margin, most) for axis in wanted), strict=True)
        return cls(np.array(origins), np.array(spacings), cells, np.array(mirrored))

    @property
    def copies(self) -> int:
        return 2 ** int(self.mirrored.sum())

    @property
    def cell(self) -> float:
        return float(self.spacings.prod())

    @cached_property
    def frequencies(self) -> list[Array]:
        """Angular frequencies along each axis of the real FFT."""
        kinds = [np.fft.fftfreq] * (len(self.shape) - 1) + [np.fft.rfftfreq]
        return [2 * np.pi * kind(cells, dx) for kind, cells, dx in zip(kinds, self.shape, self.spacings, strict=True)]

    @cached_property
    def damping(self) -> Array:
        """The factor by which binning shrinks each Fourier coefficient."""
        angles = zip(self.frequencies, self.spacings, strict=True)
        return outer([np.sinc(t * dx / (2 * np.pi)) ** 2 for t, dx in angles])

    def quadratic(self, covariance: Array) -> Array:
        """tᵀHt at each frequency, of which a kernel's transform is a function."""
        t = np.meshgrid(*self.frequencies, indexing="ij", sparse=True)
        return reduce(np.add, (t[i] * t[j] * entry for (i, j), entry in np.ndenumerate(covariance)))

    def binned(self, z: Array, mass: Array) -> Array:
        """With the mirror images, so that the total is `copies` times the mass."""
        counts = linear_bins(self.positions(z), mass, self.shape)
        for j in np.flatnonzero(self.mirrored).tolist():
            counts = counts + np.roll(np.flip(counts, j), 1, j)
        return counts

    def transform(self, counts: Array) -> Array:
        """Of binned masses, as a density and without the blur of binning."""
        return np.fft.rfftn(counts) / self.damping / self.cell

    def inverse(self, transform: Array) -> Array:
        return np.fft.irfftn(transform, self.shape, range(len(self.shape)))

    def smoothed(self, values: Array, kernel: Array) -> Array:
        """A function on the grid, convolved with the kernel that has this transform."""
        return self.inverse(np.fft.rfftn(values) * kernel)

    def positions(self, z: Array) -> Array:
        return (z - self.origins[:, None]) / self.spacings[:, None]


def length_needed(z: Array, axis: Axis, margin: float) -> float:
    """The period that holds all the rows and their images, with `margin` between the ends that are open."""
    span = np.ptp([z.min(), z.max(), *axis.bounds])
    length = (2 if axis.bounds else 1) * span + margin * (len(axis.bounds) < 2)
    return axis.period if np.isfinite(axis.period) else length


def _along(z: Array, axis: Axis, spacing: float, margin: float, most: int) -> tuple[float, float, int, bool]:
    length = length_needed(z, axis, margin)
    cells = min(fast_length(max(length / spacing, 16)), most)
    if (len(axis.bounds) == 2 or np.isfinite(axis.period)) and length < 2 * cells * spacing:  # the period must be exact
        spacing = length / cells
    return axis.bounds[0] if axis.bounds else z.min(), spacing, cells, bool(axis.bounds)
