"""Penalized Comparison to Overfitting, of Lacour, Massart and Rivoirard."""

from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import listing
from penalize_cli.density.bandwidths import MOST_SUMMED, density_selection
from penalize_cli.density.kde.adaptive import adaptive_density, is_uneven
from penalize_cli.density.kde.comparison import MOST_ROWS, ROUNDED, Spectrum, overfitting
from penalize_cli.density.kde.fourier import FourierGrid
from penalize_cli.density.kde.observations import Observations
from penalize_cli.density.kde.plug_in import classical_bandwidths
from penalize_cli.density.kde.sample import StandardSample
from penalize_cli.density.kde.search import Candidates, least_multiple, search_bandwidths, search_matrices
from penalize_cli.selection.bandwidth_options import PcoOptions
from penalize_cli.selection.bandwidths import BandwidthSelection, Criterion, edge_warnings, pco_explosion
from penalize_cli.terms.kernels import KERNELS, Kernel

AT_FLOOR = 0.9  # within one step of the search
FAR_ABOVE = 2.5  # times too small a bandwidth about doubles the risk
POWERS = {"l1": 0.5, "hellinger": 1.0}  # of 1/f in the weight
OVERFIT = 4  # the pilot's bandwidth over h₀. The weight is local, so a rougher h₀ would only add noise
MOST_CELLS = {1: 1 << 17, 2: 768}


def density_pco(observations: Observations, options: PcoOptions) -> BandwidthSelection:
    _require_possible(observations, options)
    sample = StandardSample.of(observations, options.grid)
    stabilize = options.stabilize or options.adaptive
    if sample.d == 1:
        own = np.unique(options.grid)[::-1] / sample.scales
        candidates = search_bandwidths(sample, KERNELS[options.kernel], options.used_constant, stabilize, own)
    else:
        candidates = search_matrices(sample, options.matrix, options.used_constant, stabilize, options.seed)
    criterion = _criterion(sample, candidates, options)
    covariances = candidates.covariances[: len(criterion.values)]
    rules = classical_bandwidths(sample, candidates.plain)
    best = covariances[criterion.index]
    doubts = _edges(sample, candidates, criterion, rules, options)
    varying = adaptive_density(sample, best) if options.adaptive else None
    if sample.d > 2 and len(sample.mass) > MOST_ROWS:
        doubts.append(note("subsampled.pairs", rows=MOST_ROWS, centres=MOST_SUMMED))
    if options.adaptive and not varying:
        doubts.append(note("not-adapted"))
    if sample.d <= 2 and not options.adaptive and is_uneven(sample, best):
        doubts.append(note("uneven-density"))
    return density_selection(sample, options, covariances, criterion, rules, doubts, varying)


def _require_possible(observations: Observations, options: PcoOptions) -> None:
    d = len(observations.names)
    collinear = observations.collinear
    if options.matrix == "full" and collinear:
        raise InputError(f"{listing(collinear)} are collinear, so they have no joint density; leave one out of `x`")
    if options.matrix == "full" and d > 1 and observations.support.bounded.any():
        raise InputError("a full matrix would tilt across `lower`, `upper` or `period`; use `matrix=diagonal`")
    for name in {"stabilize", "adaptive", "loss"}.intersection(options.changed()) if d > 2 else ():
        raise InputError(f"`{name}` works in one and two dimensions, not in {d}")


def _criterion(sample: StandardSample, candidates: Candidates, options: PcoOptions) -> Criterion:
    """Squared norms are in the data's units. λ̂ always comes from the plain criterion under L2."""
    covariances = candidates.covariances
    kernel = KERNELS[options.kernel]
    volume = sample.scales.prod()
    norms = kernel.squared_norm(covariances)
    comparison = plain = np.array([candidates.comparison.value(h) for h in covariances]) / volume
    if candidates.plain is not candidates.comparison:
        plain = np.array([candidates.plain.value(h) for h in covariances]) / volume
    variance = norms / (sample.n * volume)
    criterion = Criterion(norms, comparison, variance, options.used_constant, pco_explosion(norms, plain, variance))
    if options.loss == "l2":
        return criterion
    passband = candidates.comparison.t if options.stabilize and isinstance(candidates.comparison, Spectrum) else None
    comparison, variance = _weighted_terms(sample, kernel, options.loss, covariances, criterion.index, passband)
    return replace(criterion, complexity=norms[: len(variance)], comparison=comparison, variance=variance)


def _edges(
    sample: StandardSample, candidates: Candidates, criterion: Criterion, rules: dict[str, Array], options: PcoOptions
) -> list[Doubt]:
    """Doubts about a bandwidth at the end of what was tried."""
    index = criterion.index
    plain = candidates.plain
    if options.grid:
        return edge_warnings(index == len(criterion.values) - 1, index == 0, own_grid=True)
    best: Array = candidates.covariances[index]
    at_step = least_multiple(best, plain.rounding) > AT_FLOOR
    if at_step and sample.rounded:
        # On many rows every rule comes down to the floor. Where the plug-in stays far above, heaps have drawn h there.
        plug_in = rules.get("sheather-jones", 0) / sample.scales
        return [warning("at-edge.heaped") if plug_in[0] > FAR_ABOVE * np.sqrt(best[0, 0]) else note("rounded.floor")]
    is_overfit = AT_FLOOR * np.sqrt(best.diagonal().max()) < overfitting(KERNELS[options.kernel], sample)
    smallest = at_step or is_overfit or least_multiple(best, plain.finest) > AT_FLOOR
    return edge_warnings(smallest, index == 0, False)


def _weighted_terms(
    sample: StandardSample, kernel: Kernel, loss: str, covariances: Array, best: int, passband: Array | None
) -> tuple[Array, Array]:
    """Under the L1 or Hellinger loss, each candidate's comparison term and variance, down to those too near h₀.

    An estimate's error e has the size √f. So |e| is about e²/√f, and (√f̂ − √f)² about e²/f, up to constants. With such
    a weight w taken from a pilot estimate, each of PCO's three terms is an integral against w. This is our extension.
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
