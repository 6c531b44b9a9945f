"""Goldenshluger-Lepski selection for a density, with its constant read from the explosion."""

from dataclasses import dataclass, replace

import numpy as np

from penalize_cli.bandwidth import answer, classical, regression
from penalize_cli.bandwidth.answer import Ladder
from penalize_cli.bandwidth.binning import Binned, outer
from penalize_cli.bandwidth.choice import CALIBRATION_POINTS, Choice, points_asked, pointwise_answer, usable_grid
from penalize_cli.bandwidth.cloud import Cloud, cloud_of
from penalize_cli.bandwidth.density import Density
from penalize_cli.bandwidth.explosion import Lepski
from penalize_cli.bandwidth.losses import distances, simulated_variance, variance_term, with_factor
from penalize_cli.bandwidth.observed import Observed
from penalize_cli.bandwidth.options import LepskiOptions
from penalize_cli.bandwidth.spectrum import ROUNDED, Spectrum
from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.report.content import Report
from penalize_cli.terms.kernels import KERNELS, Kernel

STEP = 1.1
MOST_CELLS = {1: 1 << 17, 2: 768}
RESAMPLES = 5
PLANE = 1.07  # in two dimensions the complexity falls to a quarter sooner, so λ̂ needs a larger factor


def rough_end(n: float, d: int) -> float:
    """The smallest bandwidth, in standard units: 10/n at n = 1000, and a like share of the best one at any n.

    It decides λ̂. Much rougher, and the explosion is over before the noise of the useful bandwidths is paid.
    """
    return 0.01 * (1000 / n) ** 0.25 if d == 1 else 0.07 * (1000 / n) ** (1 / 6)


@dataclass(frozen=True)
class Estimates:
    """Kernel estimates of a binned cloud, in standard units."""

    cloud: Cloud
    binned: Binned
    kernel: Kernel

    def values(self, widths: Array, counts: Array | None = None) -> Array:
        """A row for each bandwidth."""
        binned = self.binned
        transform = (
            np.fft.rfftn(binned.counts if counts is None else counts) / binned.damping() / binned.spacings.prod()
        )
        rows = np.empty((len(widths), binned.counts.size), np.float64 if self.cloud.d == 1 else np.float32)
        for row, h in zip(rows, widths, strict=True):
            smooth = transform * outer([self.kernel.transform((h * t) ** 2) for t in binned.frequencies])
            row[:] = np.fft.irfftn(smooth, binned.counts.shape, range(self.cloud.d)).ravel()
        return rows.clip(0, out=rows)

    def complexity(self, widths: Array) -> Array:
        return (self.kernel.roughness / widths) ** self.cloud.d

    def rule(self, widths: Array, options: LepskiOptions) -> Lepski:
        values, complexity, n = self.values(widths), self.complexity(widths), self.cloud.n
        if isinstance(options.loss, str):
            spans = np.prod(np.ptp(self.cloud.z, axis=1)[:, None] / widths, axis=0)
            variance = variance_term(options.loss, complexity / n, spans)
        else:
            random = np.random.default_rng(options.seed)
            copies = [self.values(widths, random.poisson(n * self.binned.counts) / n) for _ in range(RESAMPLES)]
            variance = simulated_variance(options.loss, values, copies, complexity)
        cell = self.binned.spacings.prod() / self.binned.copies
        return Lepski(distances(options.loss, values, cell), variance, complexity)

    def at(self, widths: Array, z: Array) -> tuple[Array, Array]:
        """The estimates at some points, and V.

        The variance at a point is the density there times ‖K_h‖²/n. The density is taken from the highest of
        the smoother estimates, plus one row, so that a dip by chance does not pass for precision.
        """
        (grid,), variance = self.binned.grids, self.complexity(widths)[:, None] / self.cloud.n
        cells, position = np.arange(grid.cells), (z - grid.origin) / grid.spacing
        values = np.array([np.interp(position, cells, row, period=grid.cells) for row in self.values(widths)])
        local = variance * (np.maximum.accumulate(values) + variance)
        return values, variance_term("pointwise", local, self.cloud.widest / widths[:, None])


def select_lepski(data: Data, options: LepskiOptions) -> Report:
    if data.y:
        return regression.select_lepski(data, options)
    observed, kernel, d = Observed.of(data, options), KERNELS[options.kernel], len(data.x)
    if d > (1 if options.loss == "pointwise" else 2):
        most = "one column under `loss=pointwise`" if options.loss == "pointwise" else "one or two columns"
        raise InputError(f"lepski takes {most}, not {d}; choose with `x`, or use pco")
    cloud = cloud_of(observed, options.grid)
    estimates, widths, choice = _choose(observed, cloud, kernel, options)

    widths = widths[: len(choice.variance)]
    ladder = Ladder(widths[:, None] * cloud.scales, estimates.complexity(widths), choice.variance)
    covariance = np.diag(ladder.bandwidths[choice.index] ** 2)
    fields = {"kernel": kernel.name, "use": answer.conventions(observed, kernel, covariance)}
    estimate = Density(observed, kernel, covariance).estimate
    if options.loss == "pointwise":
        at, local = (observed.data.x[0].holding(points_asked(observed.data.x[0], options)), ladder.bandwidths[:, 0])
        values = np.empty(len(at.values))
        for i in np.unique(choice.indices):
            here = choice.indices == i
            values[here] = Density(observed, kernel, np.array([[local[i] ** 2]])).near(at.values[here])
        fields, adaptive = pointwise_answer(at, "density", local[choice.indices], values)
        estimate = lambda: adaptive  # noqa: E731

    baselines = {"silverman": classical.silverman(cloud)}
    if d == 1:
        spectrum = Spectrum.of(cloud, kernel, estimates.binned.spacings[0], 7 * cloud.widest, np.eye(1))
        baselines["sheather-jones"] = classical.sheather_jones(cloud, spectrum)
    assumed, notes = answer.density_assumption(observed, kernel), [*observed.data.doubts, *cloud.notes]
    selection = choice.selection("density", observed.n, ladder, options, estimate, fields, assumed, notes)
    return replace(
        selection,
        baselines={rule: answer.baseline(h) for rule, h in baselines.items()},
        warnings=answer.collinear_warnings(answer.collinear_columns(observed)) or selection.warnings,
    )


def _choose(
    observed: Observed, cloud: Cloud, kernel: Kernel, options: LepskiOptions
) -> tuple[Estimates, Array, Choice]:
    spread, widest = cloud.jittered(options.seed), max(cloud.widest, max(options.grid, default=0) / cloud.scales[0])
    options = with_factor(options, 1.0 if cloud.d == 1 else PLANE)
    roughest = rough_end(spread.n, cloud.d)
    if options.loss in ("sup", "pointwise") and cloud.d == 1:  # these losses care for one narrow peak
        roughest = float(np.clip(10 / spread.n, roughest / 2.5, roughest))
    for _ in range(3 if cloud.d == 1 else 2):  # fine detail calls for a rougher end
        binned = Binned.of(spread, roughest / (4 if cloud.d == 1 else 1.3), 4 * widest, MOST_CELLS[cloud.d])
        estimates, least = Estimates(spread, binned, kernel), max(roughest, 1.2 * binned.spacings.max())
        grid = least * STEP ** np.arange(max(int(np.log(cloud.widest / least) / np.log(STEP)), 8), -1, -1)
        own = usable_grid(options.grid, least * cloud.scales[0]) / cloud.scales[0]
        # The user's candidates are also compared with our rougher ones, so their grid's end matters little.
        widths = np.r_[own, grid[grid < own[-1]]] if len(own) else grid
        allowed = len(own) or max(int(np.sum(grid >= ROUNDED * cloud.steps.max())), 2)
        if options.loss == "pointwise":
            values, variance = estimates.at(
                grid, np.quantile(spread.z[0, :: 1 + len(spread.mass) // 10**5], CALIBRATION_POINTS)
            )
            reference = Lepski(distances("pointwise", values, 1), variance.T, estimates.complexity(grid))
            (axis,), points = cloud.axes, points_asked(observed.data.x[0], options)
            choice = Choice.pointwise(
                reference, *estimates.at(widths, axis.standard(axis.near_data(points))), options, allowed
            )
        else:
            reference = estimates.rule(grid, options)
            choice = Choice.overall(
                reference, estimates.rule(widths, options) if len(own) else reference, options, allowed
            )
        if not choice.doubts:
            break
        roughest /= 3
    return estimates, widths, choice
