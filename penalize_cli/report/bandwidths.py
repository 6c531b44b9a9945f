"""What is said of a selection by `pco` or `lepski`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.text import listing
from penalize_cli.density.bandwidths import DensityFit
from penalize_cli.models.densities import GridDensity
from penalize_cli.models.model import Model
from penalize_cli.report.calibration import criterion_chart
from penalize_cli.report.content import Chart, Estimate, Report, Series
from penalize_cli.report.densities import density_estimate
from penalize_cli.report.density_recipes import density_recipes
from penalize_cli.report.regression import with_regression
from penalize_cli.selection.bandwidth_options import LepskiOptions, PcoOptions
from penalize_cli.selection.bandwidths import BandwidthSelection, Criterion, RegressionFit
from penalize_cli.selection.given_estimators import EstimatorSelection


def label(bandwidth: Array) -> str:
    return "h = " + ", ".join(f"{h:.4g}" for h in bandwidth)


def _report(command: str, family: str, labels: Sequence[str], criterion: Criterion, loss: str, **more: Any) -> Report:
    """Of any comparison of estimators."""
    table = {
        "model": labels,
        **more.pop("columns", {}),
        "complexity": criterion.complexity,
        "shape": criterion.variance,
        "contrast": criterion.comparison,
        "penalty": criterion.constant * criterion.variance,
        "criterion": criterion.values,
    }
    return Report(
        command,
        family,
        selected={"model": labels[criterion.index], "complexity": criterion.complexity[criterion.index]},
        lambda_hat=criterion.explosion.critical,
        lambda_used=criterion.constant,
        table=table,
        index=criterion.index,
        calibration={"method": "explosion", "loss": loss},
        **more,
    )


def bandwidth_report(selection: BandwidthSelection) -> Report:
    options = selection.options
    fit = selection.fit
    h = selection.bandwidth
    is_pco = isinstance(options, PcoOptions)
    loss = options.loss_name if isinstance(options, LepskiOptions) else options.loss
    assumed = [f"period {listing(f'{period:g}' for period in options.period)}"] if any(options.period) else []

    def charts() -> list[Chart]:
        evidence = [_explosion_chart(selection.criterion, is_pco), _bandwidth_chart(selection)]
        return evidence[::-1] if is_pco else evidence

    report = _report(
        "pco" if is_pco else "lepski",
        "density" if isinstance(fit, DensityFit) else "local-linear",
        [*map(label, selection.bandwidths)],
        selection.criterion,
        loss,
        columns={"bandwidth": selection.bandwidths[:, 0] if len(h) == 1 else selection.bandwidths},
        n=fit.observations.n if isinstance(fit, DensityFit) else selection.data.n,
        estimate=lambda: _estimate(selection),
        charts=charts,
        assumed=assumed if is_pco and loss == "l2" else [*assumed, f"{loss} loss"],
        baselines={rule: {"model": label(h), "bandwidth": h} for rule, h in selection.baselines.items()},
        doubts=selection.doubts,
        shows_estimate=is_pco and len(h) <= 2,
    )
    report.selected.update(model=label(h), bandwidth=h, bandwidth_matrix=np.diag(h**2))
    data = selection.data
    if isinstance(fit, DensityFit):
        report = _of_density(report, fit, options)
    elif isinstance(fit, RegressionFit):
        report.selected["noise_variance"] = fit.noise_variance
        subject = f"local-linear regression of {data.response.name} on {data.x[0].name_and_unit}"
        report = replace(report, assumed=[subject, *report.assumed])
    if pointwise := selection.pointwise:
        names = ("at", "bandwidth", "fitted" if data.y else "density")
        report.selected["pointwise"] = [dict(zip(names, row, strict=True)) for row in zip(*pointwise, strict=True)]
        ends = np.array([pointwise.bandwidths.min(), pointwise.bandwidths.max()])
        report.selected["model"] = "h from {:.4g} to {:.4g}".format(*ends) if np.ptp(ends) else label(ends[:1])
        if data.y:  # the model is the line through these points, so others are outside its range
            data = replace(data, x=(data.x[0].holding(pointwise.at),))
    own = replace(report, model=lambda: Model.of(report.family, report.selected["model"], data, fit.function()))
    if not isinstance(fit, RegressionFit) or fit.regression is None:
        return own
    whole = with_regression(own, fit.regression)
    return replace(own, n=whole.n, extra=whole.extra) if pointwise else whole


def _of_density(report: Report, fit: DensityFit, options: PcoOptions | LepskiOptions) -> Report:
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
    return replace(report, assumed=[*assumed, *report.assumed])


def estimator_report(selection: EstimatorSelection) -> Report:
    estimators, points, loss, criterion, doubts = selection
    names = [column.name for column in estimators]
    index = criterion.index
    lines = [Series("line", points.values, estimators[i].values, names[i]) for i in (-1, index)]
    chart = Chart("Roughest and selected estimates", points.name, "value", lines)
    marks = {names[index]: criterion.complexity[index]}
    minimum = criterion_chart("complexity", criterion.complexity, criterion.values, marks, log_x=True)
    return _report(
        "lepski",
        "estimates",
        names,
        criterion,
        loss,
        n=len(points.values),
        estimate=lambda: Estimate([points, replace(estimators[index], name="estimate")], chart),
        charts=lambda: [_explosion_chart(criterion, is_pco=False), minimum],
        assumed=[f"{len(names)} estimators, from {names[0]} to {names[-1]}", f"{loss} loss"],
        doubts=doubts,
    )


def _estimate(selection: BandwidthSelection) -> Estimate:
    if selection.pointwise is None:
        assert isinstance(selection.fit, DensityFit)
        return density_estimate(selection.data, selection.fit.density, selection.fit.observations.n)
    at, bandwidths, values = selection.pointwise
    x = selection.data.x[0]
    name = "fitted" if selection.data.y else "density"
    series = [Series("line" if len(at) > 10 else "points", np.sort(at), values[np.argsort(at)])]
    columns = [x.holding(at), Column("bandwidth", bandwidths), Column(name, values)]
    return Estimate(columns, Chart("Locally adaptive estimate", x.name, name, series))


def _bandwidth_chart(selection: BandwidthSelection) -> Chart:
    """The criterion near its minimum, without the highest values, which would flatten the rest."""
    h = selection.bandwidths[:, 0]
    best = selection.bandwidth
    values = selection.criterion.values
    near = (np.abs(np.log(h / best[0])) < np.log(5)) | (len(h) < 15)
    near &= values <= np.quantile(values[near], 0.85 if len(h) >= 15 else 1)
    name = "bandwidth" if len(best) == 1 else f"bandwidth of {selection.data.x[0].name}"
    return criterion_chart(name, h[near], values[near], {label(best): best[0]}, log_x=True)


def _explosion_chart(criterion: Criterion, is_pco: bool) -> Chart:
    critical, complexity_at = criterion.explosion
    used = criterion.constant
    marks = {"λ used": used} if critical is None else {"λ̂": critical, "λ used": used}
    if is_pco:
        constants = np.linspace(min(*marks.values(), 0) - 0.5, max(used, 1) + 0.5, 300)
    else:
        constants = np.linspace(0, 1.5 * max(marks.values()) or 1, 100)
    return Chart("Explosion", "λ", "selected complexity", [Series("steps", constants, complexity_at(constants))], marks)
