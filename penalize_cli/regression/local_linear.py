"""PCO and Lepski for local-linear regression: an extension of ours, described in docs/methods/selection.md."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import Doubt
from penalize_cli.data.errors import InputError
from penalize_cli.data.support import Support
from penalize_cli.losses.base import gcv
from penalize_cli.models.curves import Periodic, Pieces
from penalize_cli.models.function import Function
from penalize_cli.noise.model import Noise
from penalize_cli.noise.variance import residual_variance
from penalize_cli.regression.bands import ROUGHER
from penalize_cli.regression.families.neighbours import local_curve, local_variance
from penalize_cli.regression.recipe import regress
from penalize_cli.regression.solvers.circular import CircularSmoother
from penalize_cli.regression.solvers.local import LocalSmoother, Smooth
from penalize_cli.regression.solvers.nodes import pooled_nodes
from penalize_cli.regression.untold import with_untold_groups
from penalize_cli.selection.bandwidth_options import LepskiOptions, PcoOptions
from penalize_cli.selection.bandwidths import (
    BandwidthSelection,
    Criterion,
    Pointwise,
    RegressionFit,
    edge_warnings,
    pco_explosion,
    period_notes,
    points_asked,
)
from penalize_cli.selection.lepski import LepskiRule, distances, simulated_variance, usable_grid, variance_term
from penalize_cli.selection.regression import Choice, Fit

STEP = 1.1  # between bandwidths: half a step from the best costs under 1%
CELLS = 500  # of pooled rows: over twice the degrees of freedom that a million rows call for
ROUGHEST = 23  # times the fourth root of n: the degrees of freedom of Lepski's roughest fit
CEILINGS = {"l2": 0.6, "l1": 0.65}  # λ̂ on pure noise
ADJUSTMENTS = {"l2": 0.92}  # of the factors for densities
CALIBRATION_POINTS = np.linspace(0.02, 0.98, 100)  # quantiles, at which a pointwise λ̂ is read


@datatype
class Smoothers:
    """Local-linear fits from smooth to rough, on the unit interval."""

    data: Data
    options: PcoOptions | LepskiOptions
    smoother: LocalSmoother
    widths: Array
    fits: list[Smooth]
    noise: float  # its variance, by the roughest fit of our own grid
    dependence: Noise

    @classmethod
    def of(cls, data: Data, noise: Noise, options: PcoOptions | LepskiOptions) -> Self:
        support = Support.of(data, (), (), options.period)
        if support.periodic[0]:
            smoother: LocalSmoother = CircularSmoother.of(data, support, CELLS)
        else:
            smoother = LocalSmoother(pooled_nodes(data, CELLS), degree=1)
        u = smoother.nodes.x[:, 0]
        if len(u) < 4:
            raise InputError(f"{data.x[0].name} has only {len(u)} distinct values, too few to smooth over")
        # The roughest fit spans half a spacing on few nodes, where signal would pass for noise, and two on many.
        spacing = float(np.median(u[4:] - u[:-4]) / 4) if len(u) > 4 else 1 / 3
        least = spacing * min(max(0.5, (len(u) / 200) ** 0.7), 2)
        widths = least * STEP ** np.arange(min(int(-np.log(least) / np.log(STEP)), 120), -1, -1)
        roughest = smoother.matrix(least)
        fits = [smoother.smooth(h, roughest) for h in widths]
        freedom = float(noise.through_kernel(np.array([fits[-1].trace, fits[-1].square]), data.size) @ [2, -1])
        floor = 1e-20 * smoother.nodes.rss(np.zeros(1))  # without noise, rounding error must not decide
        variance = residual_variance(max(fits[-1].rss, floor), data.size, freedom, least_spare=1e-3) or floor
        return cls(data, options, smoother, widths, fits, variance, noise)

    def on_grid(self, grid: Array) -> Self:
        """The user's bandwidths, followed by those of ours that are rougher."""
        own = np.unique(grid)[::-1] / self.smoother.nodes.scales
        rougher = np.flatnonzero(self.widths < own[-1])
        roughest = self.smoother.matrix(min(own[-1], self.widths[-1]))
        fits = [self.smoother.smooth(h, roughest) for h in own] + [self.fits[i] for i in rougher]
        return replace(self, widths=np.r_[own, self.widths[rougher]], fits=fits)

    @property
    def traces(self) -> Array:
        return np.array([fit.trace for fit in self.fits])

    def noise_in(self, traces: Array) -> Array:
        """Each trace of a product of smoothers, with the noise's correlation matrix between the two."""
        return self.dependence.through_kernel(traces, self.data.size)

    @cached_property
    def squares(self) -> Array:
        return self.noise_in(np.array([fit.square for fit in self.fits]))

    def at(self, points: Array) -> tuple[Array, Array]:
        """The fits at points of the unit interval, and their standard deviations."""
        nodes = self.smoother.nodes
        values = []
        spreads = []
        for h, fit, square in zip(self.widths, self.fits, self.squares, strict=True):
            rows = self.smoother.weights(h, points[:, None])
            noise = self.noise * square / fit.square
            values.append(rows @ nodes.y + nodes.centre)
            spreads.append(variance_term("pointwise", noise * (rows**2 @ (1 / nodes.weight)), 1 / h))
        return np.array(values), np.maximum.accumulate(spreads)

    def rule(self, options: LepskiOptions) -> LepskiRule:
        nodes = self.smoother.nodes
        n = self.data.size
        values = np.array([fit.fitted for fit in self.fits])
        if options.loss == "pointwise":
            return LepskiRule.at_points(*self.at(np.quantile(nodes.x[:, 0], CALIBRATION_POINTS)), self.squares)
        if isinstance(options.loss, str):
            variance = variance_term(options.loss, self.noise * self.squares / n, 1 / self.widths)
        else:
            jolts = np.random.default_rng(options.seed).normal(0, np.sqrt(self.noise / nodes.weight), (3, len(nodes.y)))
            jolts *= np.sqrt(self.dependence.inflation)
            others = (replace(self.smoother, nodes=replace(nodes, y=nodes.y + jolt)) for jolt in jolts)
            values += nodes.centre
            copies = [np.array([other.smooth(h).fitted for h in self.widths]) + nodes.centre for other in others]
            variance = simulated_variance(options.loss, values, copies, self.squares)
        ceiling = CEILINGS.get(options.loss_name, np.inf)
        return LepskiRule(distances(options.loss, values, nodes.weight / n), variance, self.squares, ceiling)

    def curve(self, choice: float | Pointwise) -> Function:
        """The fit with one bandwidth, or the broken line through the values at the points asked."""
        nodes = self.smoother.nodes
        is_circular = isinstance(self.smoother, CircularSmoother)
        if isinstance(choice, Pointwise):
            u, first = np.unique(nodes.place(choice.at)[:, 0], return_index=True)
            values = choice.values[first]
            if is_circular:
                values = np.interp(np.union1d(u, [0, 1]), u, values, period=1)
                u = np.union1d(u, [0, 1])
            line = Pieces.through(nodes.coding.means[0], nodes.scales[0], u, values)
        else:
            line = local_curve(self.smoother, choice)
        return Periodic(line.origin, line.span, line) if is_circular else line

    def fit(
        self, criterion: Criterion, doubts: list[Doubt], pointwise: Pointwise | None = None
    ) -> Fit[BandwidthSelection]:
        nodes = self.smoother.nodes
        count = len(criterion.values)
        i = criterion.index
        n = self.data.size
        bandwidths = self.widths[:count, None] * nodes.scales
        (x,) = self.data.x
        h = self.widths[i]
        by_gcv = np.argmin(gcv(np.array([fit.rss for fit in self.fits[:count]]), self.traces[:count], n))
        curve = RegressionFit(lambda: self.curve(h if pointwise is None else pointwise), self.noise)
        periodic = [] if any(self.options.period) else period_notes(x.name, x.values, np.ones(self.data.n))
        doubts = [*nodes.doubts, *periodic, *doubts]
        baselines = {"gcv": bandwidths[by_gcv]}
        trace = float(self.traces[i])
        rougher = h / ROUGHER
        return Fit(
            BandwidthSelection(self.data, self.options, bandwidths, criterion, curve, baselines, doubts, pointwise),
            self.data,
            f"h = {bandwidths[i, 0]:.4g}",
            Choice(trace, None),
            trace,
            self.fits[i].rss / n,
            lambda: self.curve(h),
            lambda: local_variance(self.smoother, h),
            lambda: (self.curve(rougher), local_variance(self.smoother, rougher)),
        )


def local_regression(data: Data, options: PcoOptions | LepskiOptions) -> BandwidthSelection:
    if options.noise == "auto":
        data = with_untold_groups(data)
    method: Callable[..., Fit[BandwidthSelection]] = _pco if isinstance(options, PcoOptions) else _lepski
    regression = regress("local-linear", data, partial(method, replace(options, map=map)), options)
    selection = regression.fit.evidence
    assert isinstance(selection.fit, RegressionFit)
    doubts = [*data.doubts, *selection.doubts, *regression.doubts]
    return replace(selection, data=data, fit=selection.fit._replace(regression=regression), doubts=doubts)


def _pco(options: PcoOptions, data: Data, noise: Noise) -> Fit[BandwidthSelection]:
    """Minimise ‖(A − A₀) y‖² − σ̂² ‖A − A₀‖² + λ σ̂² ‖A‖², over n."""
    smoothers = Smoothers.of(data, noise, options)
    own = bool(options.grid)
    n = data.size
    count = len(set(options.grid)) or len(smoothers.widths)
    smoothers = smoothers.on_grid(np.array(options.grid)) if own else smoothers
    rough = smoothers.fits[-1]
    fits = smoothers.fits[:count]
    squares = smoothers.squares
    apart = np.array([smoothers.smoother.nodes.weight @ (fit.fitted - rough.fitted) ** 2 for fit in fits])
    by_chance = squares[:count] - 2 * smoothers.noise_in(np.array([fit.overlap for fit in fits])) + squares[-1]
    terms = smoothers.traces[:count], (apart - smoothers.noise * by_chance) / n, smoothers.noise * squares[:count] / n
    criterion = Criterion(*terms, options.used_constant, pco_explosion(*terms))
    return smoothers.fit(criterion, edge_warnings(criterion.index == count - 1, own and criterion.index == 0, own))


def _lepski(options: LepskiOptions, data: Data, noise: Noise) -> Fit[BandwidthSelection]:
    every = Smoothers.of(data, noise, options)
    # As for a density, the rough end keeps in proportion to the best bandwidth, unless that shows no explosion.
    count = max(int(np.sum(every.traces <= ROUGHEST * data.size**0.25)), 10)
    ours = replace(every, widths=every.widths[:count], fits=every.fits[:count])
    ours = every if ours.rule(LepskiOptions()).calibrated(1, None).doubts else ours
    rule = ours.rule(options)
    nodes = ours.smoother.nodes
    (x,) = ours.data.x
    constant = rule.calibrated(options.multiple(ADJUSTMENTS.get(options.loss_name, 1.0)), options.constant)
    own, trimmed = usable_grid(options.grid, ours.widths[-1] * nodes.scales[0])
    smoothers = ours.on_grid(own) if len(own) else ours
    # A gradual fall is no cause for doubt where λ̂ is no more than the noise is known to give.
    is_noise = (constant.explosion.critical or 0) < rule.ceiling < np.inf
    traces = smoothers.traces[: len(own) or None]
    doubts = [*([] if is_noise else constant.doubts), *trimmed]
    if options.loss != "pointwise":
        criterion = constant.criterion(smoothers.rule(options) if len(own) else rule, traces)
        edges = edge_warnings(criterion.index == len(traces) - 1, len(own) > 0 and criterion.index == 0, len(own) > 0)
        return smoothers.fit(criterion, doubts + edges)
    at = points_asked(x.values, options)
    low = x.values.min()
    high = x.values.max()
    if not any(options.period) and (at.min() < low or at.max() > high):
        raise InputError(f"`at` must lie within {x.name}, which runs from {low:g} to {high:g}")
    values, spreads = smoothers.at(nodes.place(at)[:, 0])
    indices, criterion = constant.pointwise(values, spreads, traces)
    pointwise = Pointwise(at, smoothers.widths[indices] * nodes.scales, values[indices, np.arange(len(at))])
    return smoothers.fit(criterion, doubts, pointwise)
