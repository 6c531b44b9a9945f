"""Goldenshluger-Lepski selection, with its constant read from the explosion."""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.density.bandwidths import density_selection
from penalize_cli.density.kde.comparison import ROUNDED
from penalize_cli.density.kde.estimates import KernelEstimates
from penalize_cli.density.kde.observations import Observations
from penalize_cli.density.kde.plug_in import classical_bandwidths
from penalize_cli.density.kde.sample import StandardSample
from penalize_cli.density.kde.search import STEP
from penalize_cli.density.pointwise import pointwise_density
from penalize_cli.selection.bandwidth_options import LepskiOptions
from penalize_cli.selection.bandwidths import BandwidthSelection, edge_warnings
from penalize_cli.selection.lepski import LepskiRule, distances, simulated_variance, usable_grid, variance_term
from penalize_cli.terms.kernels import KERNELS

RESAMPLES = 5  # for a loss with no formula; a line is fitted across the bandwidths, so few will do
PLANE = 1.07  # in two dimensions the complexity falls to a quarter sooner, so λ̂ needs a larger factor


def density_lepski(data: Data, options: LepskiOptions) -> BandwidthSelection:
    observations = Observations.of(data, options)
    d = len(data.x)
    if d > (1 if options.loss == "pointwise" else 2):
        most = "one column under `loss=pointwise`" if options.loss == "pointwise" else "one or two columns"
        raise InputError(f"lepski takes {most}, not {d}; choose with `x`, or use pco")
    sample = StandardSample.of(observations, options.grid)
    kernel = KERNELS[options.kernel]
    if options.loss == "pointwise":
        return pointwise_density(sample, options)

    roughest = _rough_end(sample, options)
    scale = sample.scales[0]
    # The rough estimates must show noise, not the comb of the rounding.
    spread = sample.jittered(options.seed) if sample.rounded and sample.steps.max() > roughest / 10 else sample
    for _ in range(3 if d == 1 else 2):  # fine detail calls for a rougher end
        estimates = KernelEstimates.of(spread, kernel, roughest, options.grid)
        ours = estimates.widths(roughest, STEP, 8)
        rule = _rule(estimates, ours, options)
        constant = rule.calibrated(options.multiple(1.0 if d == 1 else PLANE), options.constant)
        if not constant.doubts:
            break
        roughest /= 3

    own, trimmed = usable_grid(options.grid, ours[-1] * scale)
    widths = own / scale if len(own) else ours[: max(int(np.sum(ours >= ROUNDED * sample.steps.max())), 2)]
    if len(own):  # they are also compared with our rougher ones, so the end of the user's grid matters little
        rule = _rule(estimates, np.r_[widths, ours[ours < widths[-1]]], options)
    criterion = constant.criterion(rule, estimates.complexity(widths))
    edges = edge_warnings(criterion.index == (len(own) or len(ours)) - 1, criterion.index == 0, len(own) > 0)
    rules = classical_bandwidths(sample, spacing=estimates.grid.spacings[0])
    covariances = widths[:, None, None] ** 2 * np.eye(d)
    return density_selection(sample, options, covariances, criterion, rules, constant.doubts + edges + trimmed)


def _rough_end(sample: StandardSample, options: LepskiOptions) -> float:
    """The smallest bandwidth, in standard units: 10/n at n = 1000, and a like share of the best one at any n.

    It decides λ̂. Much rougher, and the explosion is over before the noise of the useful bandwidths is paid.
    """
    if sample.d == 2:
        return 0.07 * (1000 / sample.n) ** (1 / 6)
    usual = 0.01 * (1000 / sample.n) ** 0.25
    return float(np.clip(10 / sample.n, usual / 2.5, usual)) if options.loss == "sup" else usual  # for a narrow peak


def _rule(estimates: KernelEstimates, widths: Array, options: LepskiOptions) -> LepskiRule:
    values = estimates.values(widths)
    complexity = estimates.complexity(widths)
    n = estimates.sample.n
    if isinstance(options.loss, str):
        spans = np.prod(np.ptp(estimates.sample.z, axis=1)[:, None] / widths, axis=0)
        variance = variance_term(options.loss, complexity / n, spans)
    else:
        random = np.random.default_rng(options.seed)
        copies = [estimates.values(widths, random.poisson(n * estimates.counts) / n) for _ in range(RESAMPLES)]
        variance = simulated_variance(options.loss, values, copies, complexity)
    return LepskiRule(
        distances(options.loss, values, estimates.grid.cell / estimates.grid.copies), variance, complexity
    )
