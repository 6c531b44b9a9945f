"""A sum of kernels on a grid that skips empty stretches, by the fast Fourier transform."""

from typing import NamedTuple, Self

import numpy as np

from penalize_cli.data.arrays import Array, fast_length
from penalize_cli.data.support import Support
from penalize_cli.models.densities import GridDensity
from penalize_cli.terms.binning import linear_bins, mesh
from penalize_cli.terms.kernels import Kernel

MOST_CELLS = 4_000_000  # about 400 MB at the peak


def convolved(
    x: Array, weights: Array, kernel: Kernel, covariance: Array, support: Support, fineness: int
) -> GridDensity | None:
    """With `fineness` cells in a bandwidth; None if that makes too many. `x` includes any images of the centres."""
    narrow = 1 / np.sqrt(np.linalg.inv(covariance).diagonal())
    reach = kernel.reach * np.sqrt(covariance.diagonal())
    lines = list(filter(None, map(_Line.of, x, narrow / fineness, reach, support.low, support.high)))
    if len(lines) < len(x) or np.prod([float(len(line.cells)) for line in lines]) > MOST_CELLS:
        return None
    shape = [len(line.cells) for line in lines]
    spacings = np.array([line.spacing for line in lines])
    counts = linear_bins(np.array([*map(_Line.positions, lines, x)]), weights, shape)
    # Binning spreads each row by a variance of spacing²/6, which is taken off the kernel.
    narrower = covariance - np.diag(spacings**2 / 6)
    sizes = list(map(fast_length, shape))
    offsets = mesh([np.fft.fftfreq(size) * size * dx for size, dx in zip(sizes, spacings, strict=True)])
    bump = kernel.profile(np.sum(offsets * (np.linalg.inv(narrower) @ offsets), axis=0)).reshape(sizes)
    product = np.fft.rfftn(counts, sizes, range(len(x))) * np.fft.rfftn(bump / (bump.sum() * spacings.prod()))
    values = np.fft.irfftn(product, sizes, range(len(x)))[tuple(map(slice, shape))]
    axes = list[Array]()
    values[values < 1e-13 * values.max()] = 0  # the transform's rounding error
    for j, (line, low, high) in enumerate(zip(lines, support.low, support.high, strict=True)):
        skips = np.flatnonzero(np.diff(line.cells) > 1)
        axis = line.origin + line.spacing * line.cells
        np.moveaxis(values, j, 0)[np.r_[skips, skips + 1]] = 0  # so that a skipped stretch integrates to 0
        axis[np.abs(axis - high) < line.spacing / 2] = high  # exactly, or a row on the bound would be outside
        inside = np.flatnonzero((axis >= low) & (axis <= high))
        axis, first = np.unique(axis[inside], return_index=True)
        axes = [*axes, axis]
        values = values.take(inside[first], axis=j)
    return GridDensity(tuple(axes), values, support)


class _Line(NamedTuple):
    """One axis of a grid: the points origin + spacing × cell."""

    origin: float
    spacing: float
    cells: Array

    @classmethod
    def of(cls, values: Array, spacing: float, reach: float, low: float, high: float) -> Self | None:
        """The cells within reach of the values, with one on each bound. None if they are too many."""
        if np.isfinite(high - low):
            spacing = (high - low) / np.ceil((high - low) / spacing)
        origin = low if np.isfinite(low) else high if np.isfinite(high) else values[len(values) // 2]
        margin = int(reach / spacing) + 2
        occupied = np.unique(np.floor((values - origin) / spacing))
        apart = np.flatnonzero(np.diff(occupied) > 2 * margin)
        firsts = occupied[np.r_[0, apart + 1]] - margin
        lasts = occupied[np.r_[apart, -1]] + margin
        if np.sum(lasts - firsts) > MOST_CELLS or np.abs(occupied).max() > 1e15:
            return None
        return cls(origin, spacing, np.concatenate([*map(np.arange, firsts, lasts + 1)]))

    def positions(self, values: Array) -> Array:
        return np.interp((values - self.origin) / self.spacing, self.cells, np.arange(len(self.cells)))
