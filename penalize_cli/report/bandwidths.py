"""What is said of a selection by `pco` or `lepski`."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.text import listing
from penalize_cli.density.bandwidths import DensityFit
from penalize_cli.models.densities import GridDensity
from penalize_cli.models.model import Model
from penalize_cli.report.content import Chart, Estimate, Report, Series
from penalize_cli.report.densities import density_estimate
from penalize_cli.report.density_recipes import density_recipes
from penalize_cli.report.regression import with_regression
from penalize_cli.selection.bandwidth_options import LepskiOptions, PcoOptions
from penalize_cli.selection.bandwidths import BandwidthSelection, Pointwise, RegressionFit
from penalize_cli.selection.comparison import Criterion
from penalize_cli.selection.given_estimators import EstimatorSelection


def label(bandwidth: Array) -> str:
    return "h = " + ", ".join(f"{h:.4g}" for h in bandwidth)


def bandwidth_report(selection: BandwidthSelection) -> Report:
    criterion, bandwidths, options, fit = selection.criterion, selection.bandwidths, selection.options, selection.fit
    is_pco, labels, h = isinstance(options, PcoOptions), [*map(label, bandwidths)], selection.bandwidth
    charts = [lambda: _explosion_chart(criterion, is_pco), lambda: _bandwidth_chart(selection)]
    loss = options.loss_name if isinstance(options, LepskiOptions) else options.loss
    report = Report(
        command="pco" if is_pco else "lepski",
        family="density" if isinstance(fit, DensityFit) else "local-linear",
        n=fit.observations.n if isinstance(fit, DensityFit) else selection.data.n,
        selected={
            "model": label(h),
            "complexity": criterion.complexity[criterion.index],
            "bandwidth": h,
            "bandwidth_matrix": np.diag(h**2),
        },
        lambda_hat=criterion.explosion.critical,
        lambda_used=criterion.constant,
        table={"model": labels, "bandwidth": bandwidths[:, 0] if len(h) == 1 else bandwidths, **_table(criterion)},
        index=criterion.index,
        calibration={"method": "explosion", "loss": loss},
        estimate=lambda: _estimate(selection),
        charts=lambda: [chart() for chart in (charts[::-1] if is_pco else charts)],
        assumed=[f"{loss} loss"] * (loss != "l2" or not is_pco),
        baselines={rule: {"model": label(h), "bandwidth": h} for rule, h in selection.baselines.items()},
        doubts=selection.doubts,
        shows_estimate=is_pco and len(h) <= 2,
    )
    report = (
        _of_regression(report, fit, selection)
        if isinstance(fit, RegressionFit)
        else _of_density(report, cast(DensityFit, fit), options)
    )
    if pointwise := selection.pointwise:
        names = ("at", "bandwidth", "density" if isinstance(fit, DensityFit) else "fitted")
        report.selected["pointwise"] = [dict(zip(names, row, strict=True)) for row in zip(*pointwise, strict=True)]
        low, high = pointwise.bandwidths.min(), pointwise.bandwidths.max()
        report.selected["model"] = f"h from {low:.4g} to {high:.4g}" if low < high else label(np.array([low]))
    data = selection.data
    if pointwise and data.y:  # the model is the line through these points, so others are outside its range
        data = replace(data, x=(data.x[0].holding(pointwise.at),))
    own = replace(report, model=lambda: Model.of(report.family, report.selected["model"], data, fit.function()))
    if not isinstance(fit, RegressionFit) or fit.regression is None:
        return own
    report = with_regression(own, fit.regression)
    return replace(report, estimate=own.estimate, model=own.model) if selection.pointwise else report


def _of_density(report: Report, fit: DensityFit, options: PcoOptions | LepskiOptions) -> Report:
    data, support = fit.observations.data, fit.observations.support
    selected = report.selected | {
        "bandwidth_matrix": fit.covariance,
        "kernel": options.kernel,
        "use": density_recipes(fit),
    }
    assumed = [f"density of {listing(x.name_and_unit for x in data.x)}", f"{options.kernel} kernel"]
    assumed += [f"weighted by {data.weights.name}"] if data.weights else []
    assumed += ["reflected at the bounds"] * bool((support.bounded > support.periodic).any())
    assumed += _periods(options)
    calibration = report.calibration | {"effective_n": fit.effective_n}
    if isinstance(options, PcoOptions):
        calibration["stabilized"] = options.stabilize or options.adaptive
        assumed += [f"{options.matrix} matrix"] * (len(data.x) > 1)
        selected["adaptive"] = isinstance(fit.density, GridDensity)
        selected["model"] = f"adaptive, around {selected['model']}" if selected["adaptive"] else selected["model"]
    return replace(report, selected=selected, calibration=calibration, assumed=[*assumed, *report.assumed])


def _of_regression(report: Report, fit: RegressionFit, selection: BandwidthSelection) -> Report:
    (x,), (y,) = selection.data.x, selection.data.y
    assumed = [
        f"local-linear regression of {y.name} on {x.name_and_unit}",
        *_periods(selection.options),
        *report.assumed,
    ]
    return replace(report, selected=report.selected | {"noise_variance": fit.noise_variance}, assumed=assumed)


def _periods(options: PcoOptions | LepskiOptions) -> list[str]:
    return [f"period {listing(f'{period:g}' for period in options.period)}"] * any(options.period)


def estimator_report(selection: EstimatorSelection) -> Report:
    estimators, points, loss, criterion, doubts = selection
    index, names, complexity = criterion.index, [column.name for column in estimators], criterion.complexity
    lines = [Series("line", points.values, estimators[i].values, names[i]) for i in (-1, index)]
    chart = Chart("Roughest and selected estimates", points.name, "value", lines)
    return Report(
        command="lepski",
        family="estimates",
        n=len(points.values),
        selected={"model": names[index], "complexity": complexity[index]},
        lambda_hat=criterion.explosion.critical,
        lambda_used=criterion.constant,
        table={"model": names} | _table(criterion),
        index=index,
        calibration={"method": "explosion", "loss": loss},
        estimate=lambda: Estimate([points, replace(estimators[index], name="estimate")], chart),
        charts=lambda: [
            _explosion_chart(criterion, is_pco=False),
            _criterion_chart("complexity", complexity, criterion.values, {names[index]: complexity[index]}),
        ],
        assumed=[f"{len(names)} estimators, from {names[0]} to {names[-1]}", f"{loss} loss"],
        doubts=doubts,
    )


def _table(criterion: Criterion) -> dict[str, Any]:
    return {
        "complexity": criterion.complexity,
        "shape": criterion.variance,
        "contrast": criterion.comparison,
        "penalty": criterion.constant * criterion.variance,
        "criterion": criterion.values,
    }


def _estimate(selection: BandwidthSelection) -> Estimate:
    data, fit = selection.data, selection.fit
    if selection.pointwise:
        return _pointwise_estimate(
            data.x[0], "density" if isinstance(fit, DensityFit) else "fitted", selection.pointwise
        )
    assert isinstance(fit, DensityFit)
    return density_estimate(data, fit.density, fit.observations.n)


def _pointwise_estimate(x: Column, name: str, pointwise: Pointwise) -> Estimate:
    (at, bandwidths, values), order = pointwise, np.argsort(pointwise.at)
    series = [Series("line" if len(order) > 10 else "points", at[order], values[order])]
    columns = [x.holding(at), Column("bandwidth", bandwidths), Column(name, values)]
    return Estimate(columns, Chart("Locally adaptive estimate", x.name, name, series))


def _bandwidth_chart(selection: BandwidthSelection) -> Chart:
    """The criterion near its minimum, without the highest values, which would flatten the rest."""
    h, best, values = selection.bandwidths[:, 0], selection.bandwidth, selection.criterion.values
    near = (np.abs(np.log(h / best[0])) < np.log(5)) | (len(h) < 15)
    near &= values <= np.quantile(values[near], 0.85 if len(h) >= 15 else 1)
    name = "bandwidth" if len(best) == 1 else f"bandwidth of {selection.data.x[0].name}"
    return _criterion_chart(name, h[near], values[near], {label(best): best[0]})


def _criterion_chart(name: str, x: Array, values: Array, marks: dict[str, float]) -> Chart:
    return Chart("Penalized criterion", name, "criterion", [Series("line", x, values)], marks, log_x=True)


def _explosion_chart(criterion: Criterion, is_pco: bool) -> Chart:
    (critical, complexity_at), used = criterion.explosion, criterion.constant
    marks = {"λ used": used} if critical is None else {"λ̂": critical, "λ used": used}
    if is_pco:
        constants = np.linspace(min(*marks.values(), 0) - 0.5, max(used, 1) + 0.5, 300)
    else:
        constants = np.linspace(0, 1.5 * max(marks.values()) or 1, 100)
    return Chart("Explosion", "λ", "selected complexity", [Series("steps", constants, complexity_at(constants))], marks)
