"""PCO and Lepski for local-linear regression: an extension of ours, described in docs/pco.md."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from penalize_cli.bandwidth import answer
from penalize_cli.bandwidth.answer import Ladder
from penalize_cli.bandwidth.choice import CALIBRATION_POINTS, Choice, points_asked, pointwise_answer, usable_grid
from penalize_cli.bandwidth.explosion import Lepski, pco_explosion
from penalize_cli.bandwidth.losses import distances, simulated_variance, variance_term, with_factor
from penalize_cli.bandwidth.options import BandwidthOptions, LepskiOptions, PcoOptions
from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import require_numeric, require_varying
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import listing
from penalize_cli.families.criteria import gcv
from penalize_cli.report.content import Estimate, Report
from penalize_cli.report.regression import fitted_estimate
from penalize_cli.solvers.local import LocalSmoother, Smooth
from penalize_cli.solvers.nodes import pooled_nodes

STEP = 1.1
CELLS = 500
ROUGHEST = 23  # times the fourth root of n: the degrees of freedom of Lepski's roughest fit
LEAST_ROWS = 10
CEILINGS = {"l2": 0.6, "l1": 0.65}  # λ̂ on pure noise
ADJUSTMENTS = {"l2": 0.92}  # of the factors for densities


@dataclass(frozen=True)
class Smoothers:
    """Local-linear fits from smooth to rough, on the unit interval."""

    data: Data
    smoother: LocalSmoother
    widths: Array
    fits: list[Smooth]
    roughest: Smooth  # of our own grid, which gives the noise

    @classmethod
    def of(cls, data: Data, options: BandwidthOptions) -> "Smoothers":
        data = _checked(data, options)
        smoother = LocalSmoother(pooled_nodes(data, CELLS), degree=1)
        u = smoother.nodes.x[:, 0]
        if len(u) < 4:
            raise InputError(f"{data.x[0].name} has only {len(u)} distinct values, too few to smooth over")
        spacing = float(np.median(u[4:] - u[:-4]) / 4) if len(u) > 4 else 1 / 3
        least = spacing * min(max(0.5, (len(u) / 200) ** 0.7), 2)
        widths = least * STEP ** np.arange(min(int(-np.log(least) / np.log(STEP)), 120), -1, -1)
        blocks = list(smoother.blocks(least))
        fits = [smoother.smooth(h, blocks) for h in widths]
        return cls(data, smoother, widths, fits, fits[-1])

    def down_to(self, freedom: float) -> "Smoothers":
        """Without the fits that have more degrees of freedom."""
        count = max(sum(fit.trace <= freedom for fit in self.fits), min(len(self.fits), 10))
        return replace(self, widths=self.widths[:count], fits=self.fits[:count])

    def on_grid(self, grid: Array) -> "Smoothers":
        """The user's bandwidths, followed by those of ours that are rougher."""
        own = np.unique(grid)[::-1] / self.smoother.nodes.scales
        rougher = np.flatnonzero(self.widths < own[-1])
        blocks = list(self.smoother.blocks(min(own[-1], self.widths[-1])))
        fits = [self.smoother.smooth(h, blocks) for h in own] + [self.fits[i] for i in rougher]
        return replace(self, widths=np.r_[own, self.widths[rougher]], fits=fits)

    @property
    def noise(self) -> float:
        fit, nodes = self.roughest, self.smoother.nodes
        least = 1e-20 * nodes.rss(np.zeros(1))  # without noise, rounding error must not decide
        return max(fit.rss, least) / (self.data.n - 2 * fit.trace + fit.square)

    def ladder(self, variance: Array) -> Ladder:
        count = len(variance)
        traces = np.array([fit.trace for fit in self.fits[:count]])
        return Ladder(self.widths[:count, None] * self.smoother.nodes.scales, traces, variance)

    def estimate(self, index: int) -> Estimate:
        nodes, h = self.smoother.nodes, self.widths[index]
        return fitted_estimate(
            self.data,
            nodes.at_rows(self.fits[index].fitted) + nodes.centre,
            answer.label(h * nodes.scales),
            lambda points: self.smoother.at(h, nodes.place(points)) + nodes.centre,
        )

    def finished(self, selection: Report) -> Report:
        count, (x,), (y,) = len(selection.table["model"]), self.data.x, self.data.y
        rss, traces = np.array([(fit.rss, fit.trace) for fit in self.fits[:count]]).T
        by_gcv = self.widths[np.argmin(gcv(rss, traces, self.data.n))] * self.smoother.nodes.scales
        return replace(
            selection,
            selected=selection.selected | {"noise_variance": self.noise},
            assumed=[f"local-linear regression of {y.name} on {x.name_and_unit}", *selection.assumed],
            baselines={"gcv": answer.baseline(by_gcv)},
            notes=[*self.data.doubts, *self.smoother.nodes.notes, *selection.notes],
        )

    def at(self, points: Array) -> tuple[Array, Array]:
        """The fits at points of the unit interval, and their standard deviations."""
        nodes, values, spreads = self.smoother.nodes, [], []
        for h in self.widths:
            rows = self.smoother.weights(h, points[:, None])
            values.append(rows @ nodes.y + nodes.centre)
            spreads.append(variance_term("pointwise", self.noise * (rows**2 @ (1 / nodes.weight)), 1 / h))
        return np.array(values), np.maximum.accumulate(spreads)

    def rule(self, options: LepskiOptions) -> Lepski:
        nodes, n = self.smoother.nodes, self.data.n
        values, squares = (np.array([fit.fitted for fit in self.fits]), np.array([fit.square for fit in self.fits]))
        if isinstance(options.loss, str):
            variance = variance_term(options.loss, self.noise * squares / n, 1 / self.widths)
        else:
            jolts = np.random.default_rng(options.seed).standard_normal((3, len(nodes.y))) * np.sqrt(
                self.noise / nodes.weight
            )
            others = (LocalSmoother(replace(nodes, y=nodes.y + jolt), 1) for jolt in jolts)
            values += nodes.centre
            copies = [np.array([other.smooth(h).fitted for h in self.widths]) + nodes.centre for other in others]
            variance = simulated_variance(options.loss, values, copies, squares)
        return Lepski(
            distances(options.loss, values, nodes.weight / n),
            variance,
            squares,
            CEILINGS.get(options.loss_name, np.inf),
        )


def _checked(data: Data, options: BandwidthOptions) -> Data:
    asked = {
        "`weights`": data.weights,
        "`counts`": data.counts,
        "`lower`": len(options.lower),
        "`upper`": len(options.upper),
        "`kernel`": options.kernel != "gaussian",
        "`stabilize`": getattr(options, "stabilize", False),
        "`loss=hellinger`": getattr(options, "loss", "") == "hellinger",
    }
    if unfit := [option for option, given in asked.items() if given]:
        raise InputError(f"{listing(unfit)} is for densities, and `y` asks for a regression; drop one of them")
    if len(data.x) != 1 or len(data.y) != 1:
        names = listing(column.name for column in data.columns)
        raise InputError(
            f"a regression takes one `x` and one `y`, not {names}; for more, see slope `family=local-linear`"
        )
    require_numeric(*data.columns)
    data = data.complete(LEAST_ROWS)
    require_varying(*data.columns)
    return data


def select_pco(data: Data, options: PcoOptions) -> Report:
    """Minimise ‖(A − A₀) y‖² − σ̂² ‖A − A₀‖² + λ σ̂² ‖A‖², over n."""
    found = Smoothers.of(data, options)
    count = len(set(options.grid)) or len(found.widths)
    found = found.on_grid(np.array(options.grid)) if len(options.grid) else found
    weight, n, rough, fits = found.smoother.nodes.weight, found.data.n, found.fits[-1], found.fits[:count]
    apart = np.array([weight @ (fit.fitted - rough.fitted) ** 2 for fit in fits])
    bias = (apart - found.noise * np.array([fit.square - 2 * fit.overlap + rough.square for fit in fits])) / n
    ladder = found.ladder(found.noise * np.array([fit.square for fit in fits]) / n)
    table = ladder.table(bias, options.used_constant)
    index = int(np.argmin(table["criterion"]))
    critical, explosion = pco_explosion(ladder, bias, options.used_constant)
    selection = Report(
        "pco",
        "local-linear",
        n,
        ladder.fields(index),
        critical,
        options.used_constant,
        table,
        index,
        {"method": "explosion"},
        estimate=lambda: found.estimate(index),
        charts=lambda: [ladder.criterion_chart(table["criterion"], index), explosion],
        warnings=answer.edge_warnings(index == count - 1, index == 0 and len(options.grid) > 0, len(options.grid) > 0),
        shows_estimate=True,
    )
    return found.finished(selection)


def select_lepski(data: Data, options: LepskiOptions) -> Report:
    options = with_factor(options, ADJUSTMENTS.get(options.loss_name, 1.0))
    every = Smoothers.of(data, options)
    # As for a density, the rough end keeps in proportion to the best bandwidth, unless that shows no explosion.
    ours = every.down_to(ROUGHEST * every.data.n**0.25)
    plain = ours.rule(LepskiOptions())
    ours = every if plain.doubts(plain.critical()) else ours
    own = usable_grid(options.grid, ours.widths[-1] * ours.smoother.nodes.scales[0])
    found, allowed = (ours.on_grid(own), len(own)) if len(own) else (ours, None)
    nodes, (x,), n = ours.smoother.nodes, ours.data.x, ours.data.n
    if options.loss != "pointwise":
        reference = ours.rule(options)
        choice = Choice.overall(reference, reference if found is ours else found.rule(options), options, allowed)
        fields, estimate = dict[str, Any](), lambda: found.estimate(choice.index)
    else:
        values, spreads = ours.at(np.quantile(nodes.x[:, 0], CALIBRATION_POINTS))
        reference = Lepski(distances("pointwise", values, 1), spreads.T, np.array([fit.square for fit in ours.fits]))
        at = x.holding(points_asked(x, options))
        if at.values.min() < x.values.min() or at.values.max() > x.values.max():
            raise InputError(f"`at` must lie within {x.name}, which runs from {x.values.min():g} to {x.values.max():g}")
        values, spreads = found.at(nodes.place(at.values))
        choice = Choice.pointwise(reference, values, spreads, options, allowed)
        local, fitted = (found.widths[choice.indices] * nodes.scales, values[choice.indices, np.arange(len(at.values))])
        fields, adaptive = pointwise_answer(at, "fitted", local, fitted)
        estimate = lambda: adaptive  # noqa: E731
    ladder = found.ladder(choice.variance)
    return found.finished(choice.selection("local-linear", n, ladder, options, estimate, fields, [], []))
