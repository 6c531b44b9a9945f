"""PCO's search for a bandwidth or a bandwidth matrix, under squared L2 loss."""

from dataclasses import dataclass

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.density.kde.matrices import Comparison, MatrixSearch, correlation, floor_of, least_multiple
from penalize_cli.density.kde.pairs import Pairs
from penalize_cli.density.kde.sample import StandardSample
from penalize_cli.density.kde.spectrum import RESOLVED, Spectrum, overfitting
from penalize_cli.terms.kernels import GAUSSIAN, Kernel

STEP = 1.1  # between candidates: the risk is then within 1% of its least
FINEST_SPACING = 1e-4  # in standard units


@dataclass(frozen=True)
class Candidates:
    """Bandwidth matrices on a ray through the best, from smooth to rough, in standard units."""

    covariances: Array
    comparison: Comparison
    plain: Comparison  # the same, unless that is stabilized


def search_bandwidths(
    sample: StandardSample, kernel: Kernel, constant: float, stabilize: bool, own: Array
) -> Candidates:
    """The whole range of bandwidths, then ever more closely around the best; or the user's `own`, falling."""
    one = np.eye(1)
    finest = min([max(overfitting(kernel, sample), sample.steps[0] / 4), *own[-1:]])
    widest = max([sample.widest, *own[:1]])
    plain = Spectrum.of(sample, kernel, max(finest / RESOLVED, FINEST_SPACING), 7 * widest, one)
    spectrum = plain.stabilized(one) if stabilize else plain
    if len(own):
        return Candidates(own[:, None, None] ** 2, spectrum, plain)

    least = np.sqrt(floor_of(spectrum)[0, 0])
    widths = near = np.geomspace(widest, least, max(int(np.log(widest / least) / np.log(STEP)), 1) + 2)
    for _ in range(3):
        bias = np.array([spectrum.value(one * h * h) for h in near])
        i = int(np.argmin(bias + constant * kernel.roughness / (sample.n * near)))
        best = near[i]
        near = np.geomspace(near[max(i - 1, 0)], near[min(i + 1, len(near) - 1)], 21)
    widths[np.argmin(np.abs(np.log(widths / best)))] = best
    return Candidates(widths[:, None, None] ** 2, spectrum, plain)


def stabilized_width(sample: StandardSample, kernel: Kernel = GAUSSIAN) -> float:
    """The bandwidth of stabilized PCO for one variable, in standard units."""
    candidates = search_bandwidths(sample, kernel, 1.0, True, np.empty(0))
    risks = [candidates.comparison.value(h) + kernel.squared_norm(h) / sample.n for h in candidates.covariances]
    return float(np.sqrt(candidates.covariances[np.argmin(risks), 0, 0]))


def search_matrices(sample: StandardSample, form: str, constant: float, stabilize: bool, seed: int) -> Candidates:
    d = sample.d
    frame = np.linalg.cholesky(correlation(sample) + 1e-9 * np.eye(d)) if form == "full" else np.eye(d)

    def search(comparison: Comparison) -> Array:
        return MatrixSearch(comparison, constant / sample.n, frame, sample.widest).best(form)

    plain: Comparison
    comparison: Comparison
    if d > 2:
        plain = comparison = Pairs.of(sample, frame, seed)
        best = search(plain)
    else:
        # The grid slants with a thin scatter, unless the rounding is coarse enough to show across it.
        slant = frame if frame[1, 1] < 0.5 and sample.steps.max() < 0.05 * frame[1, 1] else np.eye(d)
        spacing = sample.n ** (-1 / 6) / 8  # an eighth of a Gaussian sample's bandwidth
        for _ in range(4):  # until the answer is well above the grid's own spacing
            plain = Spectrum.of(sample, GAUSSIAN, spacing, 4 * sample.widest, slant)
            comparison = plain.stabilized(frame) if stabilize else plain
            best = search(comparison)
            spacing = spacing / 2.5
            if least_multiple(best, plain.finest) < 0.65:
                break
    least = min(least_multiple(best, floor_of(plain)), 1.0)
    step = np.log(STEP) * (1 if d == 2 else 2)
    multiples = np.exp(step * np.arange(int(np.log(3) / step), np.log(least) / step - 1e-9, -1))
    return Candidates(multiples[:, None, None] ** 2 * best, comparison, plain)
