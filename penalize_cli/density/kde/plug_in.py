"""The classical bandwidths that are shown beside the answer, in the data's units."""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.scales import classic_scale
from penalize_cli.density.kde.comparison import Comparison, Spectrum
from penalize_cli.density.kde.sample import StandardSample
from penalize_cli.terms.kernels import GAUSSIAN


def classical_bandwidths(
    sample: StandardSample, spectrum: Comparison | None = None, spacing: float = 0
) -> dict[str, Array]:
    """By the name of each rule. Sheather and Jones's reads a spectrum: the one given, or one on a grid of `spacing`."""
    if sample.d > 1:
        return {"silverman": silverman(sample)}
    if not isinstance(spectrum, Spectrum):
        spectrum = Spectrum.of(sample, GAUSSIAN, spacing, 7 * sample.widest, np.eye(1))
    return {"silverman": silverman(sample), "sheather-jones": sheather_jones(sample, spectrum)}


def silverman(sample: StandardSample) -> Array:
    """The rule of thumb, as R's `bw.nrd0`; in several dimensions, the normal reference."""
    d = sample.d
    return (0.9 if d == 1 else (4 / (d + 2)) ** (1 / (d + 4))) * sample.classic * sample.n ** (-1 / (d + 4))


def sheather_jones(sample: StandardSample, spectrum: Spectrum) -> Array:
    """The solve-the-equation plug-in, as R's `bw.SJ`, with its double sums read from the spectrum."""
    squared = spectrum.t[0] ** 2
    n = sample.n
    has_gaps = len(sample.axes[0].firsts) > 1
    scale = classic_scale(sample.z[0], sample.mass) if has_gaps else sample.classic[0] / sample.scales[0]

    def roughness(order: int, pilot: float) -> float:
        """∫ of the square of the density's second or third derivative."""
        own = {2: 3, 3: 15}[order] * GAUSSIAN.peak / (n * pilot ** (2 * order + 1))
        return max(spectrum.signal @ (squared**order * GAUSSIAN.transform(squared * pilot**2)) + own, 1e-3 * own)

    # The pilots' constants are Sheather and Jones's, with the scale in place of the interquartile range.
    ratio = roughness(2, 1.24 * scale * n ** (-1 / 7)) / roughness(3, 1.23 * scale * n ** (-1 / 9))
    h = 1.144 * scale * n**-0.2
    for _ in range(100):
        h, before = (GAUSSIAN.roughness / (n * roughness(2, 1.357 * (ratio * h**5) ** (1 / 7)))) ** 0.2, h
        if abs(h / before - 1) < 1e-5:
            break
    return h * sample.scales
