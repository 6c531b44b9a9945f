"""A selection by the slope heuristics ▶ what is said of it."""

from typing import TYPE_CHECKING, Any, cast

import numpy as np

from penalize_cli.data.columns import Column
from penalize_cli.data.text import listing, plural
from penalize_cli.report.calibration import calibration_charts
from penalize_cli.report.content import Estimate, Report
from penalize_cli.report.recipes import recipes
from penalize_cli.report.regression import fitted_estimate, with_regression
from penalize_cli.selection.result import Averaged, Selection
from penalize_cli.selection.table import is_log_likelihood

if TYPE_CHECKING:
    from penalize_cli.changes.changepoints import SegmentPath


def slope_report(selection: Selection | Averaged) -> Report:
    if isinstance(selection, Averaged):
        from penalize_cli.report.auto import ensemble_report

        return ensemble_report(selection)
    path = selection.path
    calibration = selection.calibration
    rows = calibration.frontier.eligible
    table: dict[str, Any] = {
        "model": [path.labels[i] for i in rows.tolist()],
        "complexity": path.complexity[rows],
        "shape": path.shapes.minimal[rows],
        "contrast": path.contrast[rows],
        "penalty": calibration.penalty[rows],
        "criterion": path.contrast[rows] + calibration.penalty[rows],
    }
    estimates = {
        name: {"lambda_hat": reading.constant, "model": path.labels[reading.index], "used": reading.used}
        for name, reading in calibration.readings.items()
    }
    report = Report(
        "slope",
        selection.family,
        path.n,
        _selected(selection),
        calibration.constant,
        calibration.factor * calibration.inflation * calibration.constant,
        table,
        int(np.searchsorted(rows, selection.index)),
        {
            "method": calibration.method,
            "shape": path.shapes.name,
            "inflation": calibration.inflation,
            "constants": list(calibration.constants or [calibration.constant]),
            "estimates": estimates,
        },
        estimate=lambda: _estimate(selection),
        charts=lambda: calibration_charts(path, calibration),
        assumed=[_assumption(selection), f"shape {path.shapes.name}"],
        baselines={rule: {"model": path.labels[i]} for rule, i in selection.baselines.items()},
        doubts=selection.doubts,
        shows_estimate=selection.kind == "series",
        model=selection.model,
    )
    return with_regression(report, selection.regression) if selection.regression else report


def _selected(selection: Selection) -> dict[str, Any]:
    path = selection.path
    fields: dict[str, Any] = {"model": selection.label, "complexity": path.complexity[selection.index]}
    if path.shapes.is_trace or not selection.data.loss.is_quadratic:
        name = "noise_variance" if selection.data.loss.is_quadratic else "dispersion"
        fields[name] = (path.n or 0) * selection.calibration.constant
    fields |= path.parameters(selection.index)
    if selection.regression and selection.regression.fit.is_moved:
        from penalize_cli.regression.coefficients import moved_fields

        fields |= moved_fields(fields, selection.regression.fit)
    estimates = path.estimates(selection.index)
    if estimates and selection.regression:
        from penalize_cli.regression.coefficients import coefficient_fields

        fields |= coefficient_fields(estimates, selection.regression)
    if selection.kind == "series":
        from penalize_cli.report.segments import SegmentTable

        segments = cast("SegmentPath", path).segments(selection.index)
        fields["segment_table"] = SegmentTable.of(selection.data, segments).records()
    return fields | recipes(selection, fields)


def _estimate(selection: Selection) -> Estimate:
    path = selection.path
    index = selection.index
    if selection.kind == "table":
        return row_estimate(selection.label, path.complexity[index], path.contrast[index])
    if selection.kind == "series":
        from penalize_cli.report.segments import segments_estimate

        return segments_estimate(selection.data, cast("SegmentPath", path).segments(index))
    assert selection.model
    if selection.data.y:  # in an audit, which selects without the recipe for noise
        return fitted_estimate(selection.data, selection.model().mean(selection.data.matrix), selection.label)
    from penalize_cli.report.densities import density_estimate

    return density_estimate(selection.data, selection.model().function, path.n or 0)


def row_estimate(label: str, complexity: float, contrast: float) -> Estimate:
    numbers = {"complexity": complexity, "contrast": contrast}
    return Estimate([Column.of_text("model", [label]), *(Column(k, np.array([v])) for k, v in numbers.items())])


def _assumption(selection: Selection) -> str:
    data = selection.data
    name = selection.family
    x = listing((column.name_and_unit for column in data.x if not column.marks), 5)
    y = listing((column.name_and_unit for column in data.y), 5)
    if selection.kind == "table":
        sign = "−" if is_log_likelihood(y) else ""
        return f"a table of {plural(data.n, 'model')} with contrast {sign}{y} and complexity {data.x[0].name}"
    if selection.kind == "series":
        return f"{name} of {y}, in the order of the rows"
    return f"{name} regression of {y} on {x}" if data.y else f"{name} of {x}"
