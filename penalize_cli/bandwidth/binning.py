"""Linear binning on a periodic grid, and its Fourier transform."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from penalize_cli.bandwidth.axis import Axis
from penalize_cli.bandwidth.cloud import Cloud
from penalize_cli.data.arrays import Array, blocks


def linear_bins(z: Array, mass: Array, origins: Array, spacings: Array, shape: Sequence[int]) -> Array:
    """Share each point's mass among the corners of its cell. Points beyond the grid wrap around."""
    total = np.zeros(int(np.prod(shape)))
    for rows in blocks(z.shape[1], cells=max(1 << 16, len(total))):
        position = (z[:, rows] - origins[:, None]) / spacings[:, None]
        cell = np.floor(position)
        above, cell = position - cell, cell.astype(np.intp)
        for corner in product((0, 1), repeat=len(shape)):
            shares = mass[rows]
            for j, up in enumerate(corner):
                shares = shares * (above[j] if up else 1 - above[j])
            index = np.ravel_multi_index(tuple(cell + np.array(corner)[:, None]), tuple(shape), mode="wrap")
            total += np.bincount(index, shares, len(total))
    return total.reshape(shape)


def _fast_length(least: float) -> int:
    """An even length that the FFT likes."""
    return min(base << max(1, int(np.ceil(np.log2(least / base) - 1e-9))) for base in (4, 5, 6, 7))


@dataclass(frozen=True)
class Grid:
    """One axis of the grid. If the variable is bounded, the data are mirrored about the origin."""

    origin: float
    spacing: float
    cells: int
    mirrored: bool

    @classmethod
    def of(cls, z: Array, axis: Axis, spacing: float, margin: float, most: int) -> "Grid":
        """About as fine as `spacing`. Rather than coarsen it, far tails wrap around a shorter period."""
        bounds = [bound for bound in (axis.lower, axis.upper) if np.isfinite(bound)]
        low, high = min([z.min(), *bounds]), max([z.max(), *bounds])
        copies = 2 if bounds else 1
        period = copies * (high - low) + margin * (len(bounds) < 2)
        core = np.ptp(np.quantile(z[:: 1 + len(z) // 5000], [0.01, 0.99]))
        spacing = max(spacing, min(period, 1.5 * copies * core) / most)
        if axis.step:  # rounded values then stay in phase with the cells, and make no false pattern
            ratio = spacing / axis.step
            spacing = axis.step * (np.ceil(ratio) if ratio > 1 else 1 / np.floor(1 / ratio + 1e-9))
        cells = min(_fast_length(max(period / spacing, 16)), most)
        if len(bounds) == 2 and period < 2 * cells * spacing:
            spacing = period / cells
        return cls(bounds[0] if bounds else low, spacing, cells, bool(bounds))


@dataclass(frozen=True)
class Binned:
    grids: list[Grid]
    counts: Array  # with the mirror images, so they sum to `copies`

    @classmethod
    def of(cls, cloud: Cloud, spacing: float, margin: float, most: int) -> "Binned":
        grids = [Grid.of(z, axis, spacing, margin, most) for z, axis in zip(cloud.z, cloud.axes, strict=True)]
        origins, spacings = np.array([(grid.origin, grid.spacing) for grid in grids]).T
        return cls.mirroring(grids, linear_bins(cloud.z, cloud.mass, origins, spacings, [g.cells for g in grids]))

    @classmethod
    def mirroring(cls, grids: list[Grid], counts: Array) -> "Binned":
        for j, grid in enumerate(grids):
            if grid.mirrored:
                counts = counts + np.roll(np.flip(counts, j), 1, j)
        return cls(grids, counts)

    @property
    def copies(self) -> int:
        return 2 ** sum(grid.mirrored for grid in self.grids)

    @property
    def spacings(self) -> Array:
        return np.array([grid.spacing for grid in self.grids])

    @property
    def frequencies(self) -> list[Array]:
        """Angular frequencies along each axis of the real FFT."""
        kinds = [np.fft.fftfreq] * (len(self.grids) - 1) + [np.fft.rfftfreq]
        return [2 * np.pi * kind(grid.cells, grid.spacing) for kind, grid in zip(kinds, self.grids, strict=True)]

    def damping(self) -> Array:
        """The factor by which binning shrinks each Fourier coefficient."""
        return outer(
            [np.sinc(t * dx / (2 * np.pi)) ** 2 for t, dx in zip(self.frequencies, self.spacings, strict=True)]
        )


def outer(factors: Sequence[Array]) -> Array:
    return factors[0] if len(factors) == 1 else np.multiply.outer(factors[0], outer(factors[1:]))
