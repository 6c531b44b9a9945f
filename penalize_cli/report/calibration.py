"""The charts that show why a candidate was selected."""

from collections.abc import Iterator

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.models.path import ModelPath
from penalize_cli.report.content import Chart, Series
from penalize_cli.selection.calibrate import Calibrated
from penalize_cli.selection.frontier import Frontier
from penalize_cli.selection.path import exact_path

FEW = 20  # models, which are all drawn


def calibration_charts(path: ModelPath, calibration: Calibrated) -> list[Chart]:
    slope = 1.0 if calibration.constants else calibration.constant  # two shapes are drawn as their fitted sum
    rows = calibration.frontier.eligible
    criterion = (path.contrast + calibration.penalty)[rows]
    near = (criterion <= criterion[-1]) | (rows >= calibration.index - 1) | (len(rows) < FEW)
    marks = {path.labels[calibration.index]: path.complexity[calibration.index]}
    minimum = criterion_chart("complexity", path.complexity[rows][near], criterion[near], marks)
    return [_slope_chart(path, calibration, slope), *_jump_chart(calibration.frontier, slope), minimum]


def criterion_chart(name: str, x: Array, values: Array, marks: dict[str, float], log_x: bool = False) -> Chart:
    return Chart("Penalized criterion", name, "contrast + penalty", [Series("line", x, values)], marks, log_x)


def _slope_chart(path: ModelPath, calibration: Calibrated, slope: float) -> Chart:
    """Without the smallest models, which can be so bad that they would flatten the rest of the picture."""
    frontier = calibration.frontier
    shape = frontier.shape
    contrast = frontier.contrast
    places = np.arange(len(shape))
    selected = min(int(np.searchsorted(frontier.complexity, path.complexity[calibration.index])), len(shape) - 1)
    ceiling = contrast[selected] + 0.7 * (contrast[selected] - contrast.min())
    shown = (contrast <= ceiling) | (places >= selected - 1) | (len(shape) < FEW)
    large = places >= frontier.tail.start
    ends = shape[[shown.argmax(), -1]]
    series = [
        Series("line", ends, np.median((contrast + slope * shape)[frontier.tail]) - slope * ends, "slope −λ̂"),
        Series("points", shape[shown & ~large], contrast[shown & ~large], "models"),
        Series("points", shape[large], contrast[large], "fitted range"),
    ]
    name = "fitted minimal penalty" if calibration.constants else f"shape: {path.shapes.name}"
    return Chart("Contrast against shape", name, "contrast", series, {path.labels[calibration.index]: shape[selected]})


def _jump_chart(frontier: Frontier, slope: float) -> Iterator[Chart]:
    path = exact_path(frontier.shape, frontier.contrast).positive()
    if slope and len(path.knots):
        knots = np.r_[min(path.knots[0], slope) / 1.5, path.knots]
        visible = (knots <= 30 * slope) & (np.r_[path.knots, np.inf] >= slope / 30)
        steps = np.r_[np.maximum(knots[visible], slope / 30), 30 * slope]
        along = frontier.complexity[path.models][visible]
        series = [Series("line", np.repeat(steps, 2)[1:-1], np.repeat(along, 2))]
        yield Chart("Dimension jump", "λ", "selected complexity", series, {"λ̂": slope}, log_x=True)
