"""A bandwidth for each point of a density, by Lepski's comparisons in a window around it.

At a single point a distance is one noisy number, and the margin that makes it safe costs more than adapting gains.
A window averages that noise, and the logarithm that pays for the search starts at the best single bandwidth.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.scales import quantiles
from penalize_cli.density.bandwidths import density_selection
from penalize_cli.density.kde.comparison import RESOLVED, ROUNDED, overfitting
from penalize_cli.density.kde.estimates import KernelEstimates
from penalize_cli.density.kde.observations import Observations
from penalize_cli.density.kde.plug_in import classical_bandwidths
from penalize_cli.density.kde.sample import StandardSample
from penalize_cli.density.kde.search import FINEST_SPACING, stabilized_width
from penalize_cli.models.densities import GridDensity
from penalize_cli.selection.bandwidth_options import LepskiOptions
from penalize_cli.selection.bandwidths import BandwidthSelection, Criterion, Pointwise, edge_warnings, points_asked
from penalize_cli.selection.lepski import LepskiRule, usable_grid
from penalize_cli.terms.kernels import KERNELS

STEP = 1.15
ROUGHEST = 6  # the best single bandwidth over the smallest candidate
MOST_CENTRES = 5000  # summed at each knot of the curve
ANCHORS = 200  # places where the rule is applied, at quantiles
# These were set on simulations of sixteen laws.
WINDOW = 3  # bandwidths on each side
SEARCH_PRICE = 2  # on the noise, for each factor e by which the rougher estimate is below the single bandwidth
VARIANCE_SHARE = 0.4  # B sees only part of the bias, so only part of the variance is set against it


def pointwise_density(sample: StandardSample, options: LepskiOptions) -> BandwidthSelection:
    kernel = KERNELS[options.kernel]
    (axis,) = sample.axes
    single = stabilized_width(sample, kernel)
    least = max(single / ROUGHEST, ROUNDED * axis.step)
    # The smallest candidates only serve in comparisons over a window, for which half as many cells will do.
    estimates = KernelEstimates.of(sample, kernel, 2 * least, options.grid)
    ours = estimates.widths(least, STEP, 2)
    own, trimmed = usable_grid(options.grid, ours[-1] * axis.scale)
    widths = own / axis.scale if len(own) else ours
    compared = np.r_[widths, ours[ours < widths[-1]]]
    count = len(widths)

    levels = quantiles(sample.z[0], sample.mass, np.linspace(0, 1, ANCHORS))
    anchors = np.unique(levels)
    complexity = estimates.complexity(compared)
    noise = estimates.pair_noise(compared) * (1 + SEARCH_PRICE * np.log(single / compared).clip(0))
    apart = estimates.local_distances(compared, anchors, WINDOW)
    rule = LepskiRule(apart, VARIANCE_SHARE * complexity / sample.n, complexity, noise=noise)
    # The noise of each distance is known, so theory gives λ = 1.
    given = 1.0 if options.constant is None and options.factor is None else options.constant
    constant = replace(rule, distances=apart[::4]).calibrated(options.multiple(), given)
    comparison = rule.comparison(constant.value)[:, :count]
    variance = rule.variance[:count]
    indices = np.argmin(comparison + constant.value * variance, axis=1)

    def bandwidths(x: Array) -> Array:
        """Between the anchors, the logarithm of the bandwidth is interpolated."""
        period = axis.period if np.isfinite(axis.period) else None
        logs = np.interp(axis.standard(x), anchors, np.log(widths[indices]), period=period)
        return own[np.abs(logs[:, None] - np.log(widths)).argmin(axis=1)] if len(own) else np.exp(logs) * axis.scale

    typical = np.searchsorted(anchors, levels)
    typical = typical[np.argsort(indices[typical], kind="stable")[ANCHORS // 2]]
    criterion = Criterion(complexity[:count], comparison[typical], variance, constant.value, constant.explosion)
    is_finest = single < STEP * max(overfitting(kernel, sample), RESOLVED * FINEST_SPACING)
    doubts = constant.doubts + edge_warnings(is_finest, False, own_grid=False) + trimmed
    rules = classical_bandwidths(sample, spacing=estimates.grid.spacings[0])
    at = points_asked(sample.observations.data.x[0].values, options)
    curve, values = _balloon(sample.observations, options.kernel, widths[indices] * axis.scale, bandwidths, at)
    selection = density_selection(sample, options, widths[:, None, None] ** 2, criterion, rules, doubts, curve)
    return replace(selection, pointwise=Pointwise(at, bandwidths(at), values / curve.margin()))


def _balloon(
    observations: Observations, kernel: str, used: Array, bandwidths: Callable[[Array], Array], at: Array
) -> tuple[GridDensity, Array]:
    """The estimate with each point's own bandwidth, as a curve and at the points asked. Its integral is not quite 1."""
    narrow = observations.density(kernel, np.array([[used.min() ** 2]])).compressed(MOST_CENTRES)
    wide = replace(narrow, covariance=np.array([[used.max() ** 2]]))

    def estimate(x: Array) -> Array:
        return wide.summed(x[:, None], bandwidths(x) / used.max())

    # Knots as far out as the widest kernel reaches, then more wherever they are not yet close beside the bandwidth.
    low = wide.support.low[0]
    high = wide.support.high[0]
    (centres,) = wide.centres
    cells = np.unique(np.rint((centres - centres[0]) / used.max()))[:, None] + np.arange(-6, 7)
    knots = wide.support.wrap_along(0, centres[0] + used.max() * np.unique(cells)).clip(low, high)
    knots = np.union1d(knots, [low, high] if wide.support.periodic[0] else [])
    for _ in range(12):
        coarse = np.flatnonzero((np.diff(knots) > bandwidths(knots[1:]) / 12) & (np.diff(knots) < 1.5 * used.max()))
        knots = np.union1d(knots, (knots[coarse] + knots[coarse + 1]) / 2)
    skips = np.pad(np.diff(knots) >= 1.5 * used.max(), 1)
    return GridDensity((knots,), estimate(knots) * ~(skips[1:] | skips[:-1]), wide.support), estimate(at)
