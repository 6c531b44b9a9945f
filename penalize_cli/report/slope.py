"""A selection by `slope`, from one list or as an average of families ▶ what is said of it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.text import listing, plural
from penalize_cli.report.content import FEW, Chart, Estimate, Report, Series, candidates, criterion_chart
from penalize_cli.report.recipes import smoother_recipes
from penalize_cli.report.regression import fitted_estimate, with_regression
from penalize_cli.selection.path import exact_path
from penalize_cli.selection.result import Averaged, Selection
from penalize_cli.selection.table import is_log_likelihood

if TYPE_CHECKING:
    from penalize_cli.changes.changepoints import SegmentPath


def slope_report(selection: Selection | Averaged) -> Report:
    report = _of_ensemble(selection) if isinstance(selection, Averaged) else _of_list(selection)
    return with_regression(report, selection.regression) if selection.regression else report


def _of_list(selection: Selection) -> Report:
    path = selection.path
    calibration = selection.calibration
    rows = calibration.frontier.eligible
    columns = (path.complexity, path.shapes.minimal, path.contrast, calibration.penalty)
    estimates = {
        name: {"lambda_hat": reading.constant, "model": path.labels[reading.index], "used": reading.used}
        for name, reading in calibration.readings.items()
    }
    return Report(
        "slope",
        selection.family,
        path.n,
        _selected(selection),
        calibration.constant,
        calibration.factor * calibration.inflation * calibration.constant,
        candidates([path.labels[i] for i in rows.tolist()], *(column[rows] for column in columns)),
        int(np.searchsorted(rows, selection.index)),
        {
            "method": calibration.method,
            "shape": path.shapes.name,
            "inflation": calibration.inflation,
            "constants": list(calibration.constants or [calibration.constant]),
            "estimates": estimates,
        },
        estimate=lambda: _estimate(selection),
        charts=lambda: list(_evidence(selection)),
        assumed=[_assumption(selection.family, selection.kind, selection.data), f"shape {path.shapes.name}"],
        baselines={rule: {"model": path.labels[i]} for rule, i in selection.baselines.items()},
        doubts=selection.doubts,
        shows_estimate=selection.kind == "series",
        model=selection.model,
    )


def _of_ensemble(result: Averaged) -> Report:
    """The table holds the ensemble, then each family's model. λ̂ is the dispersion over n."""
    ensemble = result.ensemble
    data = result.regression.data
    constant = ensemble.dispersion / result.regression.fit.rows.size
    others = [part for part in ensemble.parts if part.weight < 1]
    labels = [ensemble.label, *(f"{part.family}: {part.label}" for part in others)]
    rows: list[Any] = [ensemble, *others]
    complexity, contrast, penalty = np.array([(r.complexity, r.contrast, r.criterion - r.contrast) for r in rows]).T
    selected: dict[str, Any] = {"model": ensemble.label, "complexity": ensemble.complexity}
    selected |= ensemble.fields if len(ensemble.used) > 1 else ensemble.used[0].parameters()
    selected["parts"] = [
        {"family": part.family, "model": part.label, "criterion": part.criterion, "weight": part.weight}
        for part in ensemble.used
    ]
    calibration = {"method": ensemble.method, "shape": "of each family", "inflation": 1.0, "constants": [constant]}
    calibration["estimates"] = {ensemble.method: {"lambda_hat": constant, "model": ensemble.label, "used": True}}
    weights = np.array([part.weight for part in ensemble.parts])
    bars = Series("points", weights, np.arange(len(weights)), ends=np.array([0 * weights, weights]))
    chart = Chart("Weight of each family", "weight", "", [bars], categories=[part.family for part in ensemble.parts])
    return Report(
        "slope",
        result.family,
        data.size,
        selected,
        constant,
        ensemble.factor * constant,
        candidates(labels, complexity, penalty / (2 * constant), contrast, penalty),
        0,
        calibration,
        charts=lambda: [chart],
        shows_estimate=data.is_curve,
        assumed=[_assumption(result.family, "regression", data)],
        doubts=result.doubts,
    )


def _selected(selection: Selection) -> dict[str, Any]:
    path = selection.path
    fields: dict[str, Any] = {"model": selection.label, "complexity": path.complexity[selection.index]}
    if path.shapes.is_trace:
        fields[selection.data.loss.dispersion_name] = (path.n or 0) * selection.calibration.constant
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
    return fields | smoother_recipes(selection, fields)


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


def _assumption(name: str, kind: str, data: Data) -> str:
    x = listing((column.name_and_unit for column in data.x if not column.marks), 5)
    y = listing((column.name_and_unit for column in data.y), 5)
    if kind == "table":
        sign = "−" if is_log_likelihood(y) else ""
        return f"a table of {plural(data.n, 'model')} with contrast {sign}{y} and complexity {data.x[0].name}"
    if kind == "series":
        return f"{name} of {y}, in the order of the rows"
    return f"{name} regression of {y} on {x}" if data.y else f"{name} of {x}"


def _evidence(selection: Selection) -> Iterator[Chart]:
    path = selection.path
    calibration = selection.calibration
    frontier = calibration.frontier
    shape = frontier.shape
    contrast = frontier.contrast
    slope = 1.0 if calibration.constants else calibration.constant  # two shapes are drawn as their fitted sum

    # The smallest models can be so bad that they would flatten the rest of the picture.
    places = np.arange(len(shape))
    selected = min(int(np.searchsorted(frontier.complexity, path.complexity[selection.index])), len(shape) - 1)
    ceiling = contrast[selected] + 0.7 * (contrast[selected] - contrast.min())
    shown = (contrast <= ceiling) | (places >= selected - 1) | (len(shape) < FEW)
    large = places >= frontier.tail.start
    ends = shape[[shown.argmax(), -1]]
    intercepts = np.sort((contrast + slope * shape)[frontier.tail])
    series = [
        Series("line", ends, intercepts[len(intercepts) // 2] - slope * ends, "slope −λ̂"),
        Series("points", shape[shown & ~large], contrast[shown & ~large], "models"),
        Series("points", shape[large], contrast[large], "fitted range"),
    ]
    name = "fitted minimal penalty" if calibration.constants else f"shape: {path.shapes.name}"
    yield Chart("Contrast against shape", name, "contrast", series, {selection.label: shape[selected]})

    jumps = exact_path(shape, contrast).positive()
    if slope and len(jumps.knots):
        knots = np.r_[min(jumps.knots[0], slope) / 1.5, jumps.knots, np.inf].clip(slope / 30, 30 * slope)
        steps = np.flatnonzero(np.diff(knots))
        heights = frontier.complexity[jumps.models][steps]
        line = Series("line", knots[steps[:, None] + [0, 1]].ravel(), heights.repeat(2))
        yield Chart("Dimension jump", "λ", "selected complexity", [line], {"λ̂": slope}, log_x=True)

    rows = frontier.eligible
    criterion = (path.contrast + calibration.penalty)[rows]
    index = int(np.searchsorted(rows, selection.index))
    yield criterion_chart("complexity", path.complexity[rows], criterion, index, selection.label)
