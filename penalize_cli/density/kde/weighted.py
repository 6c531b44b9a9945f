"""PCO under the L1 and Hellinger losses: our extension, through a weighted squared loss.

An estimate's error e has the size √f. So |e| is about e²/√f, and (√f̂ − √f)² about e²/f, up to constants. With such a
weight w taken from a pilot estimate, each of PCO's three terms is an integral against w.
"""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.density.kde.fourier import FourierGrid
from penalize_cli.density.kde.sample import StandardSample
from penalize_cli.density.kde.spectrum import ROUNDED
from penalize_cli.terms.kernels import Kernel

POWERS = {"l1": 0.5, "hellinger": 1.0}  # of 1/f in the weight
OVERFIT = 4  # the pilot's bandwidth over h₀. The weight is local, so a rougher h₀ would only add noise
MOST_CELLS = {1: 1 << 17, 2: 768}


def weighted_terms(
    sample: StandardSample, kernel: Kernel, loss: str, covariances: Array, best: int, passband: Array | None
) -> tuple[Array, Array]:
    """The comparison term and the variance of each candidate, down to those that are too near h₀.

    The pilot is the candidate `best`. `passband` has the frequencies of a low-pass estimate to compare with.
    """
    pilot = covariances[best]
    narrow = 1 / np.sqrt(np.linalg.inv(pilot).diagonal())
    grid = FourierGrid.of(sample, narrow / (1.5 * OVERFIT), 4 * sample.widest, MOST_CELLS[sample.d])
    empirical = grid.transform(grid.binned(sample.z, sample.mass))
    radius = grid.quadratic(pilot)
    one_row = kernel.squared_norm(pilot) / sample.n  # keeps the weight finite where there are none
    weight = (grid.inverse(empirical * kernel.transform(radius)).clip(0) + one_row) ** -POWERS[loss]
    if passband is None:
        overfit = kernel.transform(grid.quadratic(pilot / OVERFIT**2 + np.diag((ROUNDED * sample.steps) ** 2)))
    else:
        overfit = radius <= np.sum(passband * (pilot @ passband), axis=0).max()
    around_rows = grid.inverse(np.fft.rfftn(grid.binned(sample.z, sample.variance)).conj() * np.fft.rfftn(weight))

    def noise(transform: Array) -> float:
        """∫ w × the variance of the estimate with this kernel."""
        return float(np.sum(grid.inverse(transform) ** 2 * around_rows)) / grid.cell

    terms = []
    for covariance in covariances[covariances[:, 0, 0] > pilot[0, 0] * (1.5 / OVERFIT) ** 2]:
        smooth = kernel.transform(grid.quadratic(covariance))
        apart = np.sum(weight * grid.inverse(empirical * (smooth - overfit)) ** 2) * grid.cell
        terms.append((apart - noise(smooth - overfit), noise(smooth)))
    comparison, variance = np.array(terms).T / grid.copies
    return comparison, variance
