"""A density whose smoothing varies from place to place, by multiplicative corrections from coarse to fine.

Start from a kernel estimate f that is too smooth. At each smaller bandwidth, smooth both the rows and f, and multiply
f by their ratio, as in Jones, Linton and Nielsen's bias correction; but only so far as the two differ, near that
place, by more than noise. So detail is added where the rows show it, and f stays positive.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.frequencies import summed_by_point
from penalize_cli.data.scales import quantiles
from penalize_cli.data.support import Support
from penalize_cli.solvers.kde.fourier import FourierGrid, length_needed
from penalize_cli.solvers.kde.sample import StandardSample
from penalize_cli.solvers.kde.spectrum import ROUNDED
from penalize_cli.terms.binning import mesh
from penalize_cli.terms.kernels import GAUSSIAN

# These were set on simulations of sixteen laws, over which halving or doubling any one costs under 5%.
STEP = 2 ** (1 / 3)  # between bandwidths
FINEST = 0.5  # times the best single bandwidth
WINDOW = 3  # bandwidths, over which the evidence is averaged
NO_EVIDENCE, FULL_EVIDENCE = 0.2, 2.8  # the share of a correction that is applied rises from 0 to 1 between these
PSEUDO_ROWS = 0.1  # added under each kernel, so that the ratio is 1 where there is nothing
SPARSE_ROWS = 4  # under a kernel: with fewer, even a wide one needs evidence

CELLS_PER_BANDWIDTH = {1: 8, 2: 2.5}
MOST_CELLS = {1: 1 << 17, 2: 1024}


def is_uneven(sample: StandardSample, best: Array) -> bool:
    """Whether the density varies so much from row to row that no one bandwidth suits them all.

    The variance of log f(X) is d/2 for a Gaussian, and at most d for any log-concave law. f is read from a histogram.
    """
    cells = np.floor(sample.z / (3 * np.sqrt(best.diagonal())[:, None]))
    shares = summed_by_point(cells, sample.mass[None])[1][0].clip(1e-300)
    return bool(np.cov(np.log(shares), aweights=shares, ddof=0) > sample.d) if len(shares) > 1 else False


def adaptive_density(sample: StandardSample, support: Support, best: Array) -> tuple[tuple[Array, ...], Array] | None:
    """A grid's axes in the data's units, and a multiple of the density on it. None if no grid is fine enough.

    `best` is the best single bandwidth matrix, in standard units.
    """
    d, narrow = sample.d, 1 / np.sqrt(np.linalg.inv(best).diagonal())
    # The first estimate bridges the gaps between rows, as far as a closed gap has room for it.
    gaps = np.array([np.diff(np.sort(z)).max() for z in sample.z])
    coarsest = max(np.clip(gaps.max() / 2, 0.8, sample.axes[0].gap / 8) / np.sqrt(best.diagonal().max()), 2.5)
    multiples = STEP ** np.arange(np.ceil(np.log(coarsest) / np.log(STEP)), np.log(FINEST) / np.log(STEP) - 0.5, -1)
    multiples = multiples[multiples >= min(np.max(ROUNDED * sample.steps / narrow), 1) * (1 - 1e-9)]
    spacings, margin = narrow / CELLS_PER_BANDWIDTH[d], 7 * multiples[0] * np.sqrt(best.diagonal().max())

    warps = [_Warp.of(sample, j, margin, MOST_CELLS[d] * spacings[j]) for j in range(d)]
    axes = [
        replace(axis, lower=float(warp(axis.lower)), upper=float(warp(axis.upper)), step=0.0)
        for warp, axis in zip(warps, sample.axes, strict=True)
    ]
    warped = replace(sample, z=np.array([warp(z) for warp, z in zip(warps, sample.z, strict=True)]), axes=axes)
    if any(length_needed(warped.z[j], axes[j], margin) > MOST_CELLS[d] * spacings[j] for j in range(d)):
        return None
    grid = FourierGrid.of(warped, spacings, margin, MOST_CELLS[d])
    density = _corrected(warped, grid, best, multiples)

    knots = []
    for j, (axis, warp, u) in enumerate(zip(sample.axes, warps, warped.z, strict=True)):
        cells = np.arange(
            *(np.array([u.min() - margin / 2, u.max() + margin / 2]) - grid.origins[j]) // grid.spacings[j]
        )
        cells = cells[: grid.shape[j]] if np.isfinite(axis.period) else cells
        x = axis.original(warp.inverse(grid.origins[j] + grid.spacings[j] * cells))
        ends = [support.low[j], support.high[j]] * support.periodic[j]
        knots.append(np.union1d(support.wrap_along(j, x).clip(support.low[j], support.high[j]), ends))
    z = [axis.standard(x) for axis, x in zip(sample.axes, knots, strict=True)]
    values = grid.at(density, mesh([warp(line) for warp, line in zip(warps, z, strict=True)])).reshape([*map(len, z)])
    for j, (axis, warp, x) in enumerate(zip(sample.axes, warps, knots, strict=True)):
        # What lies between two knots that skip an empty stretch must integrate to 0.
        widths = np.diff(x) / axis.scale * np.minimum(warp.slope(z[j][1:]), warp.slope(z[j][:-1]))
        skips = np.pad(widths > 2 * grid.spacings[j], 1)
        np.moveaxis(values, j, -1)[...] *= warp.slope(z[j]) * ~(skips[1:] | skips[:-1])
    return tuple(knots), values


def _corrected(sample: StandardSample, grid: FourierGrid, best: Array, multiples: Array) -> Array:
    empirical, radius = grid.transform(grid.binned(sample.z, sample.mass)), grid.quadratic(best)

    def kernel(multiple: float) -> Array:
        return GAUSSIAN.transform(multiple**2 * radius)

    def estimate(mass: Array, multiple: float) -> Array:
        return grid.inverse(grid.transform(grid.binned(sample.z, mass)) * kernel(multiple)).clip(0)

    # The weight of a row near each place: 1/n, unless importance weights vary with x.
    prior = GAUSSIAN.squared_norm(best) / sample.n
    weight = (estimate(sample.variance, WINDOW) + prior / sample.n) / (estimate(sample.mass, WINDOW) + prior)
    density = estimate(sample.mass, multiples[0])
    for multiple in multiples:
        smooth, one_row = kernel(multiple), weight * GAUSSIAN.squared_norm(multiple**2 * best)
        observed, expected = grid.inverse(empirical * smooth).clip(0), grid.smoothed(density, smooth).clip(0)
        rows = (observed + expected) / (2 * one_row) + PSEUDO_ROWS
        chi_square = grid.smoothed(((observed - expected) / one_row) ** 2 / rows, kernel(WINDOW * multiple))
        evidence = chi_square * np.minimum(multiple, np.maximum(rows / SPARSE_ROWS, 1))  # finer detail needs more
        share = ((evidence - NO_EVIDENCE) / (FULL_EVIDENCE - NO_EVIDENCE)).clip(0, 1)
        density *= 1 + share * (observed - expected) / (expected + PSEUDO_ROWS * one_row)
        density *= grid.copies / (density.sum() * grid.cell)
    return density + estimate(sample.heaps, 1) if sample.heaps.any() else density


@dataclass(frozen=True)
class _Warp:
    """The identity from `low` to `high`, and logarithmic beyond: tails too long for the grid are drawn in."""

    low: float = -1e300
    high: float = 1e300
    unit: float = 1.0

    @classmethod
    def of(cls, sample: StandardSample, j: int, margin: float, room: float) -> Self:
        z, axis, order = sample.z[j], sample.axes[j], np.argsort(sample.z[j])
        if np.isfinite(axis.period) or length_needed(z, axis, margin) <= room:
            return cls()
        low, high = quantiles(z[order], sample.mass[order], [0.02, 0.98])
        return cls(low, high, room / 100)  # tails of 10⁴ units then take a tenth of the room each

    def __call__(self, z: Array | float) -> Array:
        inner = np.clip(z, self.low, self.high)
        return inner + self.unit * np.arcsinh((z - inner) / self.unit)

    def inverse(self, u: Array) -> Array:
        inner = u.clip(self.low, self.high)
        return inner + self.unit * np.sinh((u - inner) / self.unit)

    def slope(self, z: Array) -> Array:
        return 1 / np.hypot(1, (z - z.clip(self.low, self.high)) / self.unit)
