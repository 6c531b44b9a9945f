"""Penalized Comparison to Overfitting, of Lacour, Massart and Rivoirard."""

from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import listing
from penalize_cli.density.bandwidths import MOST_SUMMED, DensityFit, density_doubts
from penalize_cli.density.kde.adaptive import adaptive_density, is_uneven
from penalize_cli.density.kde.matrices import least_multiple
from penalize_cli.density.kde.observations import Observations
from penalize_cli.density.kde.pairs import MOST_ROWS
from penalize_cli.density.kde.plug_in import classical_bandwidths
from penalize_cli.density.kde.sample import StandardSample
from penalize_cli.density.kde.search import Candidates, search_bandwidths, search_matrices
from penalize_cli.density.kde.spectrum import Spectrum
from penalize_cli.density.kde.weighted import weighted_terms
from penalize_cli.models.densities import GridDensity
from penalize_cli.selection.bandwidth_options import PcoOptions
from penalize_cli.selection.bandwidths import BandwidthSelection, Criterion, edge_warnings, pco_explosion
from penalize_cli.terms.kernels import KERNELS

AT_FLOOR = 0.9  # within one step of the search
FAR_ABOVE = 2.5  # times too small a bandwidth about doubles the risk


def density_pco(observations: Observations, options: PcoOptions) -> BandwidthSelection:
    collinear = observations.collinear()
    _require_possible(observations, collinear, options)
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
    doubts = sample.doubts + _edges(sample, candidates, criterion, rules, options)

    fit = DensityFit.of(observations, options.kernel, best * np.outer(sample.scales, sample.scales), sample.n)
    if sample.d > 2:
        if len(sample.mass) > MOST_ROWS:
            doubts.append(note("subsampled.pairs", rows=MOST_ROWS, centres=MOST_SUMMED))
    elif not options.adaptive:
        if is_uneven(sample, best):
            doubts.append(note("uneven-density"))
    elif grid := adaptive_density(sample, observations.support, best):
        fit = replace(fit, density=GridDensity(*grid, observations.support).normalised())
    else:
        doubts.append(note("not-adapted"))
    return BandwidthSelection(
        observations.data,
        options,
        np.sqrt(covariances.diagonal(axis1=1, axis2=2)) * sample.scales,
        criterion,
        fit,
        rules,
        density_doubts(observations, collinear, doubts),
    )


def _require_possible(observations: Observations, collinear: list[str], options: PcoOptions) -> None:
    d = len(observations.names)
    support = observations.support
    if options.matrix == "full" and collinear:
        raise InputError(f"{listing(collinear)} are collinear, so they have no joint density; leave one out of `x`")
    if options.matrix == "full" and d > 1 and support.bounded.any():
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
    comparison, variance = weighted_terms(sample, kernel, options.loss, covariances, criterion.index, passband)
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
    smallest = at_step or least_multiple(best, plain.finest) > AT_FLOOR
    return edge_warnings(smallest, index == 0 or np.sqrt(best.diagonal().max()) > 0.98 * sample.widest, False)
