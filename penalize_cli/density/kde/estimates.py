"""Kernel estimates at many bandwidths on one grid, and the distances between them that Lepski's method compares."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.density.kde.fourier import FourierGrid
from penalize_cli.density.kde.sample import StandardSample
from penalize_cli.terms.binning import outer
from penalize_cli.terms.kernels import Kernel

MOST_CELLS = {1: 1 << 17, 2: 768}
CELLS_PER_BANDWIDTH = {1: 4, 2: 1.3}


@datatype
class KernelEstimates:
    """In standard units, with one bandwidth for all axes."""

    sample: StandardSample
    kernel: Kernel
    grid: FourierGrid
    counts: Array

    @classmethod
    def of(cls, sample: StandardSample, kernel: Kernel, roughest: float, own: Sequence[float]) -> Self:
        """`own` holds the user's bandwidths, in the data's units."""
        widest = max([sample.widest, *np.divide(own, sample.scales[0])])
        grid = FourierGrid.of(sample, roughest / CELLS_PER_BANDWIDTH[sample.d], 4 * widest, MOST_CELLS[sample.d])
        return cls(sample, kernel, grid, grid.binned(sample.z, sample.mass))

    @property
    def finest(self) -> float:
        """The smallest bandwidth that the grid resolves."""
        return 1.2 * self.grid.spacings.max()

    def widths(self, least: float, step: float, steps: int) -> Array:
        """From the widest down to `least`, or as far as the grid resolves, in at least so many steps."""
        least = max(least, self.finest)
        return least * step ** np.arange(max(int(np.log(self.sample.widest / least) / np.log(step)), steps), -1, -1)

    def complexity(self, widths: Array) -> Array:
        return (self.kernel.roughness / widths) ** self.sample.d

    def values(self, widths: Array, counts: Array | None = None) -> Array:
        """A line for each bandwidth."""
        transform = self.grid.transform(self.counts if counts is None else counts)
        lines = np.empty((len(widths), self.counts.size), np.float64 if self.sample.d == 1 else np.float32)
        for line, h in zip(lines, widths, strict=True):
            factors = [self.kernel.transform((h * t) ** 2) for t in self.grid.frequencies]
            line[:] = self.grid.inverse(transform * outer(factors)).ravel()
        return lines.clip(0, out=lines)

    def local_distances(self, widths: Array, z: Array, window: float) -> Array:
        """For each point z and pair m ≤ k, ∫ (f_m − f_k)² / ∫ f_m over `window` times h_m on each side of the point.

        A row is added to the denominator, so that empty ground does not pass for precision.
        """
        values = self.values(widths)
        cells = self.grid.shape[0]
        (spacing,) = self.grid.spacings
        centres = np.rint((z - self.grid.origins) / spacing).astype(int)
        apart = np.zeros((len(z), *[len(widths)] * 2))
        for m, h in enumerate(widths):
            reach = min(int(window * h / spacing) + 1, cells // 2)
            turns, ends = np.divmod([centres - reach, centres + reach], cells)
            terms = np.square(values[m:] - values[m])
            cuts = np.union1d(0, ends)
            terms[0] = values[m]
            running = np.pad(np.add.reduceat(terms, cuts, axis=1).cumsum(axis=1), [(0, 0), (1, 0)])
            sums = np.diff(running[:, np.searchsorted(cuts, ends)] + turns * running[:, -1:, None], axis=1)[:, 0]
            apart[:, m, m + 1 :] = (sums[1:] / (sums[0] + 1 / (self.sample.n * spacing))).T
        return apart

    def pair_noise(self, widths: Array) -> Array:
        """‖K_m − K_k‖²/n for each pair: the mean of those distances where the density is flat."""
        t = np.geomspace(1e-2 / widths.max(), 30 / widths.min(), 2000)
        transforms = self.kernel.transform(np.outer(widths, t) ** 2)
        gram = (transforms * np.gradient(t)) @ transforms.T / (np.pi * self.sample.n)
        return gram.diagonal() + gram.diagonal()[:, None] - 2 * gram
