"""What is said of a selection by `pco` or `lepski`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.text import listing
from penalize_cli.density.bandwidths import DensityFit
from penalize_cli.models.densities import GridDensity
from penalize_cli.models.model import Model
from penalize_cli.report.content import Chart, Estimate, Report, Series, candidates, criterion_chart, rows_of
from penalize_cli.report.densities import density_estimate
from penalize_cli.report.density_recipes import density_recipes
from penalize_cli.report.regression import with_regression
from penalize_cli.selection.bandwidth_options import LepskiOptions, PcoOptions
from penalize_cli.selection.bandwidths import BandwidthSelection, Criterion, Pointwise, RegressionFit
from penalize_cli.selection.given_estimators import EstimatorSelection


def label(bandwidth: Array) -> str:
    return "h = " + ", ".join(f"{h:.4g}" for h in bandwidth)


def _compared(family: str, n: int, labels: Sequence[str], criterion: Criterion, loss: str) -> Report:
    penalty = criterion.constant * criterion.variance
    return Report(
        "lepski",
        family,
        n,
        {"model": labels[criterion.index], "complexity": criterion.complexity[criterion.index]},
        criterion.explosion.critical,
        criterion.constant,
        candidates(labels, criterion.complexity, criterion.variance, criterion.comparison, penalty),
        criterion.index,
        {"method": "explosion", "loss": loss},
    )


def bandwidth_report(selection: BandwidthSelection) -> Report:
    options = selection.options
    fit = selection.fit
    data = selection.data
    h = selection.bandwidth
    is_pco = isinstance(options, PcoOptions)
    loss = options.loss_name if isinstance(options, LepskiOptions) else options.loss
    report = _compared("local-linear", data.n, [*map(label, selection.bandwidths)], selection.criterion, loss)
    report.command = "pco" if is_pco else "lepski"
    widths = selection.bandwidths[:, 0] if len(h) == 1 else selection.bandwidths
    report.table = {"model": (), "bandwidth": widths} | report.table
    report.selected |= {"bandwidth": h, "bandwidth_matrix": np.diag(h**2)}
    report.baselines = {rule: {"model": label(h), "bandwidth": h} for rule, h in selection.baselines.items()}
    report.doubts = selection.doubts
    report.shows_estimate = is_pco and len(h) <= 2
    axis = "bandwidth" if len(h) == 1 else f"bandwidth of {data.x[0].name}"
    report.charts = lambda: _evidence(selection.criterion, axis, selection.bandwidths[:, 0], label(h), is_pco)
    if isinstance(fit, DensityFit):
        assumed = _of_density(report, fit, options)
        report.estimate = lambda: density_estimate(data, fit.density, fit.observations.n)
    else:
        assert isinstance(fit, RegressionFit)
        assumed = [f"local-linear regression of {data.response.name} on {data.x[0].name_and_unit}"]
        report.selected["noise_variance"] = fit.noise_variance
        report = with_regression(report, fit.regression) if fit.regression else report
    if any(options.period):
        assumed.append(f"period {listing(f'{period:g}' for period in options.period)}")
    report.assumed = assumed if is_pco and loss == "l2" else [*assumed, f"{loss} loss"]
    if pointwise := selection.pointwise:
        _at_points(report, pointwise, data.x[0], "fitted" if data.y else "density")
        if data.y:  # the model is the line through these points, so others are outside its range
            data = replace(data, x=(data.x[0].holding(pointwise.at),))
    if not report.regression:
        report.model = lambda: Model.of(report.family, report.selected["model"], data, fit.function())
    return report


def _of_density(report: Report, fit: DensityFit, options: PcoOptions | LepskiOptions) -> list[str]:
    """Adds its fields, and returns what was assumed."""
    report.family = "density"
    report.n = fit.observations.n
    data = fit.observations.data
    support = fit.observations.support
    report.selected.update(bandwidth_matrix=fit.covariance, kernel=options.kernel, use=density_recipes(fit))
    report.calibration["effective_n"] = fit.effective_n
    assumed = [f"density of {listing(x.name_and_unit for x in data.x)}", f"{options.kernel} kernel"]
    if data.weights:
        assumed.append(f"weighted by {data.weights.name}")
    if (support.bounded > support.periodic).any():
        assumed.append("reflected at the bounds")
    if isinstance(options, PcoOptions):
        report.calibration["stabilized"] = options.stabilize or options.adaptive
        report.selected["adaptive"] = isinstance(fit.density, GridDensity)
        if report.selected["adaptive"]:
            report.selected["model"] = f"adaptive, around {report.selected['model']}"
        if len(data.x) > 1:
            assumed.append(f"{options.matrix} matrix")
    return assumed


def _at_points(report: Report, pointwise: Pointwise, x: Column, name: str) -> None:
    at, bandwidths, values = pointwise
    ends = np.array([bandwidths.min(), bandwidths.max()])
    report.selected["model"] = "h from {:.4g} to {:.4g}".format(*ends) if np.ptp(ends) else label(ends[:1])
    report.selected["pointwise"] = rows_of({"at": at, "bandwidth": bandwidths, name: values})
    series = [Series("line" if len(at) > 10 else "points", np.sort(at), values[np.argsort(at)])]
    columns = [x.holding(at), Column("bandwidth", bandwidths), Column(name, values)]
    report.estimate = lambda: Estimate(columns, [Chart("Locally adaptive estimate", x.name, name, series)])
    report.regression = None


def estimator_report(selection: EstimatorSelection) -> Report:
    estimators, points, loss, criterion, doubts = selection
    names = [column.name for column in estimators]
    index = criterion.index
    lines = [Series("line", points.values, estimators[i].values, names[i]) for i in (-1, index)]
    chart = Chart("Roughest and selected estimates", points.name, "value", lines)
    report = _compared("estimates", len(points.values), names, criterion, loss)
    report.estimate = lambda: Estimate([points, replace(estimators[index], name="estimate")], [chart])
    report.charts = lambda: _evidence(criterion, "complexity", criterion.complexity, names[index], is_pco=False)
    report.assumed = [f"{len(names)} estimators, from {names[0]} to {names[-1]}", f"{loss} loss"]
    report.doubts = doubts
    return report


def _evidence(criterion: Criterion, axis: str, x: Array, selected: str, is_pco: bool) -> list[Chart]:
    critical, complexity_at = criterion.explosion
    used = criterion.constant
    marks = {"λ used": used} if critical is None else {"λ̂": critical, "λ used": used}
    if is_pco:
        constants = np.linspace(min(*marks.values(), 0) - 0.5, max(used, 1) + 0.5, 300)
    else:
        constants = np.linspace(0, 1.5 * max(marks.values()) or 1, 100)
    line = Series("line", constants, complexity_at(constants))
    minimum = criterion_chart(axis, x, criterion.values, criterion.index, selected, log_x=True)
    return [Chart("Explosion", "λ", "selected complexity", [line], marks), minimum]
