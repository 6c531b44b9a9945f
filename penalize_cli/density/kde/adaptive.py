"""A density whose smoothing varies from place to place, by multiplicative corrections from coarse to fine.

Start from a kernel estimate f that is too smooth. At each smaller bandwidth, smooth both the rows and f, and multiply
f by their ratio, as in Jones, Linton and Nielsen's bias correction; but only so far as the two differ, near that
place, by more than noise. So detail is added where the rows show it, and f stays positive.
A long tail is first drawn in by a change of variable, so that it is easier to estimate or fits on a grid.
"""

from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.data.frequencies import summed_by_point
from penalize_cli.data.scales import quantiles
from penalize_cli.density.kde.comparison import ROUNDED
from penalize_cli.density.kde.fourier import FourierGrid, length_needed
from penalize_cli.density.kde.sample import StandardSample
from penalize_cli.density.kde.search import stabilized_width
from penalize_cli.models.densities import GridDensity
from penalize_cli.terms.binning import interpolate, mesh, outer
from penalize_cli.terms.kernels import GAUSSIAN

# For a warp from a bound. Both were set on simulations of ten positive laws.
UNIT = 0.5  # times the median distance from the bound; a smaller one makes noise there
TOLERANCE = 1.2  # on the ratio of risks, which flatters the plain estimate wherever reflection leaves a kink
# These were set on simulations of sixteen laws.
STEP = 2 ** (1 / 3)  # between bandwidths
COARSE = 8  # above this multiple of the single bandwidth, every third one is enough
WINDOW = 3  # bandwidths, over which the evidence is averaged
EVIDENCE = (0.2, 2.8)  # the share of a correction that is applied rises from 0 to 1 between these; noise gives under 1
PSEUDO_ROWS = 0.1  # added under each kernel, so that the ratio is 1 where there is nothing

FINEST = {1: 0.2, 2: 0.5}  # times the single bandwidth: as far as the cells below resolve
CELLS_PER_BANDWIDTH = {1: 8, 2: 2.5}
MOST_CELLS = {1: 1 << 17, 2: 1024}


@datatype
class Warp:
    """The identity from `low` to `high`, turning logarithmic within a few `unit` beyond."""

    low: float = -1e300
    high: float = 1e300
    unit: float = 1.0

    def __call__(self, z: Array | float) -> Array:
        inner = np.clip(z, self.low, self.high)
        return inner + self.unit * np.arcsinh((z - inner) / self.unit)

    def inverse(self, u: Array) -> Array:
        inner = u.clip(self.low, self.high)
        return inner + self.unit * np.sinh((u - inner) / self.unit)

    def slope(self, z: Array) -> Array:
        return 1 / np.hypot(1, (z - z.clip(self.low, self.high)) / self.unit)


def warped(sample: StandardSample, warps: list[Warp]) -> StandardSample:
    pairs = zip(warps, sample.axes, strict=True)
    axes = [replace(axis, lower=float(warp(axis.lower)), upper=float(warp(axis.upper))) for warp, axis in pairs]
    return replace(sample, z=np.array([warp(z) for warp, z in zip(warps, sample.z, strict=True)]), axes=axes)


def unskewing(sample: StandardSample) -> tuple[Warp, float] | None:
    """For one variable with one bound: a warp from there, unless it raises the risk; and its factor on the bandwidth.

    At the best bandwidth h the risk is in proportion to the variance, and so to the mean slope of the warp over h.
    """
    bounds = sample.axes[0].bounds
    if sample.d > 1 or len(bounds) != 1:
        return None
    warp = Warp(bounds[0], bounds[0], UNIT * abs(float(quantiles(sample.z[0], sample.mass, 0.5)) - bounds[0]))
    if warp.unit <= sample.steps[0]:
        return None
    plain = stabilized_width(sample)
    width = stabilized_width(warped(sample, [warp]))
    risk = sample.mass @ warp.slope(sample.z[0]) * plain / width
    return (warp, width / plain) if risk < TOLERANCE and width > sample.steps[0] else None  # else rounding has set it


def fitting(sample: StandardSample, j: int, room: float) -> Warp:
    """Leaves the middle 96% of variable j alone. Tails of 10⁴ units then take a tenth of the `room` each."""
    order = np.argsort(sample.z[j])
    low, high = quantiles(sample.z[j, order], sample.mass[order], [0.02, 0.98])
    return Warp(low, high, room / 100)


def is_uneven(sample: StandardSample, best: Array) -> bool:
    """Whether the density varies so much from row to row that no one bandwidth suits them all.

    The variance of log f(X) is d/2 for a Gaussian, and at most d for any log-concave law. f is read from a histogram.
    """
    cells = np.floor(sample.z / (3 * np.sqrt(best.diagonal())[:, None]))
    shares = summed_by_point(cells, sample.mass[None])[1][0].clip(1e-300)
    return bool(np.cov(np.log(shares), aweights=shares, ddof=0) > sample.d) if len(shares) > 1 else False


def adaptive_density(sample: StandardSample, best: Array) -> GridDensity | None:
    """A multiple of the density, in the data's units. None if no grid is fine enough.

    `best` is the best single bandwidth matrix, in standard units.
    """
    d = sample.d
    warps = [Warp()] * sample.d
    if unskewed := unskewing(sample):
        warps = [unskewed[0]]
        best = best * unskewed[1] ** 2
    narrow = 1 / np.sqrt(np.linalg.inv(best).diagonal())
    wide = np.sqrt(best.diagonal().max())
    # The first estimate bridges the gaps between rows, as far as a closed gap has room for it.
    gap = np.diff(np.sort(warped(sample, warps).z)).max()
    coarsest = max(np.clip(gap / 2, 0.8, sample.axes[0].gap / 8) / wide, 2.5)
    finest = min(max(FINEST[d], *ROUNDED * sample.steps / narrow), 1)
    multiples = STEP ** np.arange(np.ceil(np.log(coarsest) / np.log(STEP)), np.log(finest) / np.log(STEP) - 0.1, -1)
    multiples = multiples[(multiples < COARSE) | (np.arange(len(multiples)) % 3 == 0)]
    spacings = narrow / CELLS_PER_BANDWIDTH[d]
    margin = 7 * multiples[0] * wide

    def overflows(j: int) -> bool:
        drawn_in = warped(sample, warps)
        return length_needed(drawn_in.z[j], drawn_in.axes[j], margin) > MOST_CELLS[d] * spacings[j]

    for j in filter(overflows, range(d)):
        if not unskewed and np.isinf(sample.axes[j].period):
            warps[j] = fitting(sample, j, MOST_CELLS[d] * spacings[j])
        if overflows(j):
            return None
    drawn_in = warped(sample, warps)
    grid = FourierGrid.of(drawn_in.moved(drawn_in.z), spacings, margin, MOST_CELLS[d])
    return _in_data_units(_corrected(drawn_in, grid, best, multiples), grid, margin, sample, warps)


def _in_data_units(
    density: Array, grid: FourierGrid, margin: float, sample: StandardSample, warps: list[Warp]
) -> GridDensity:
    support = sample.observations.support
    knots = []
    positions = []
    factors = []
    for j, (axis, warp, spacing) in enumerate(zip(sample.axes, warps, grid.spacings, strict=True)):
        ends = warp(np.array([sample.z[j].min(), sample.z[j].max()])) + np.array([-margin, margin]) / 2
        cells = np.arange(*(ends - grid.origins[j]) // spacing)[: grid.shape[j] if np.isfinite(axis.period) else None]
        low = support.low[j]
        high = support.high[j]
        z = warp.inverse(grid.origins[j] + spacing * cells)
        x = axis.original(z[(z > -axis.gap) & (z < sample.z[j].max() + axis.gap)])
        x = np.union1d(support.wrap_along(j, x).clip(low, high), [low, high] * support.periodic[j])
        slope = warp.slope(axis.standard(x))
        # What lies between two knots that skip an empty stretch must integrate to 0.
        skips = np.pad(np.diff(x) / axis.scale * np.minimum(slope[1:], slope[:-1]) > 2 * spacing, 1)
        knots.append(x)
        positions.append(warp(axis.standard(x)))
        factors.append(slope * ~(skips[1:] | skips[:-1]))
    values = interpolate(density, grid.positions(mesh(positions))).reshape([*map(len, knots)])
    return GridDensity(tuple(knots), values * outer(factors), support)


def _corrected(sample: StandardSample, grid: FourierGrid, best: Array, multiples: Array) -> Array:
    empirical = grid.transform(grid.binned(sample.z, sample.mass))
    radius = grid.quadratic(best)

    def kernel(multiple: float) -> Array:
        return GAUSSIAN.transform(multiple**2 * radius)

    def estimate(mass: Array, multiple: float) -> Array:
        return grid.inverse(grid.transform(grid.binned(sample.z, mass)) * kernel(multiple)).clip(0)

    # The weight of a row near each place: 1/n, unless importance weights vary with x.
    prior = GAUSSIAN.squared_norm(best) / sample.n
    weight = (estimate(sample.variance, WINDOW) + prior / sample.n) / (estimate(sample.mass, WINDOW) + prior)
    density = estimate(sample.mass, multiples[0])
    for multiple in multiples:
        smooth = kernel(multiple)
        one_row = weight * GAUSSIAN.squared_norm(multiple**2 * best)
        observed = grid.inverse(empirical * smooth).clip(0)
        expected = grid.smoothed(density, smooth).clip(0)
        rows = (observed + expected) / (2 * one_row) + PSEUDO_ROWS
        chi_square = grid.smoothed(((observed - expected) / one_row) ** 2 / rows, kernel(WINDOW * multiple))
        share = np.interp(chi_square * multiple**1.5, EVIDENCE, [0, 1])  # finer detail needs more evidence
        density *= 1 + share * (observed - expected) / (expected + PSEUDO_ROWS * one_row)
        density *= grid.copies / (density.sum() * grid.cell)
    return density + estimate(sample.heaps, 1) if sample.heaps.any() else density
