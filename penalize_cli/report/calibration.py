"""The charts that show why a candidate was selected."""

import numpy as np

from penalize_cli.models.path import ModelPath
from penalize_cli.report.content import Chart, Series
from penalize_cli.selection.calibrate import Calibrated
from penalize_cli.selection.path import exact_path


def calibration_charts(candidates: ModelPath, calibration: Calibrated) -> list[Chart]:
    frontier, label = calibration.frontier, candidates.labels[calibration.index]
    slope = 1.0 if calibration.constants else calibration.constant  # two shapes are drawn as their fitted sum
    shape, contrast = frontier.shape, frontier.contrast
    intercept = np.median((contrast + slope * shape)[frontier.tail])

    # The smallest models can be so bad that they would flatten the rest of the picture.
    position = min(int(np.searchsorted(frontier.complexity, candidates.complexity[calibration.index])), len(shape) - 1)
    ceiling = contrast[position] + 0.7 * (contrast[position] - contrast.min())
    shown = (contrast <= ceiling) | (np.arange(len(shape)) >= position - 1) | (len(shape) < 20)
    large = np.arange(len(shape)) >= frontier.tail.start
    ends = shape[[shown.argmax(), -1]]
    slope_chart = Chart(
        "Contrast against shape",
        "fitted minimal penalty" if calibration.constants else f"shape: {candidates.shapes.name}",
        "contrast",
        [
            Series("line", ends, intercept - slope * ends, "slope −λ̂"),
            Series("points", shape[shown & ~large], contrast[shown & ~large], "models"),
            Series("points", shape[large], contrast[large], "fitted range"),
        ],
        {label: shape[position]},
    )
    rows = frontier.eligible
    criterion = (candidates.contrast + calibration.penalty)[rows]
    near = (criterion <= criterion[-1]) | (rows >= calibration.index - 1) | (len(rows) < 20)
    series = [Series("line", candidates.complexity[rows][near], criterion[near])]
    marks = {label: candidates.complexity[calibration.index]}
    criterion_chart = Chart("Penalized criterion", "complexity", "contrast + penalty", series, marks)

    path = exact_path(shape, contrast).positive()
    if not (slope and len(path.knots)):
        return [slope_chart, criterion_chart]
    knots = np.r_[min(path.knots[0], slope) / 1.5, path.knots]
    visible = (knots <= 30 * slope) & (np.r_[path.knots, np.inf] >= slope / 30)
    steps = np.r_[np.maximum(knots[visible], slope / 30), 30 * slope]
    along = frontier.complexity[path.models][visible]
    series = [Series("steps", steps, np.r_[along, along[-1]])]
    jump_chart = Chart("Dimension jump", "λ", "selected complexity", series, {"λ̂": slope}, log_x=True)
    return [slope_chart, jump_chart, criterion_chart]
