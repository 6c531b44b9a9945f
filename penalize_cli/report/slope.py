"""The table and the charts that show why a candidate was selected."""

from typing import Any

import numpy as np

from penalize_cli.models.path import ModelPath
from penalize_cli.report.content import Chart, Series
from penalize_cli.selection.calibrate import Calibration
from penalize_cli.selection.path import exact_path


def criterion_table(candidates: ModelPath, found: Calibration) -> dict[str, Any]:
    rows = found.frontier.eligible
    return {
        "model": [candidates.labels[i] for i in rows.tolist()],
        "complexity": candidates.complexity[rows],
        "shape": candidates.shape[rows],
        "contrast": candidates.contrast[rows],
        "penalty": found.penalty[rows],
        "criterion": candidates.contrast[rows] + found.penalty[rows],
    }


def summary(candidates: ModelPath, found: Calibration, method: str) -> dict[str, Any]:
    """The `calibration` field of the record."""
    readings = {
        name: {"lambda_hat": reading.constant, "model": candidates.labels[reading.index], "used": reading.used}
        for name, reading in found.readings.items()
    }
    return {
        "method": "regression" if found.constants else method,
        "shape": candidates.shape_name,
        "inflation": found.inflation,
        "constants": list(found.constants or [found.constant]),
        "estimates": readings,
    }


def charts(candidates: ModelPath, found: Calibration) -> list[Chart]:
    frontier, label = found.frontier, candidates.labels[found.index]
    slope = 1.0 if found.constants else found.constant  # two shapes are drawn as their fitted sum
    shape, contrast = frontier.shape, frontier.contrast
    intercept = np.median((contrast + slope * shape)[frontier.tail])

    # The smallest models can be so bad that they would flatten the rest of the picture.
    position = min(int(np.searchsorted(frontier.complexity, candidates.complexity[found.index])), len(shape) - 1)
    ceiling = contrast[position] + 0.7 * (contrast[position] - contrast.min())
    shown = (contrast <= ceiling) | (np.arange(len(shape)) >= position - 1) | (len(shape) < 20)
    large = np.arange(len(shape)) >= frontier.tail.start
    ends = shape[[shown.argmax(), -1]]
    slope_chart = Chart(
        "Contrast against shape",
        "fitted minimal penalty" if found.constants else f"shape: {candidates.shape_name}",
        "contrast",
        [
            Series("line", ends, intercept - slope * ends, "slope −λ̂"),
            Series("points", shape[shown & ~large], contrast[shown & ~large], "models"),
            Series("points", shape[large], contrast[large], "fitted range"),
        ],
        {label: shape[position]},
    )
    rows = frontier.eligible
    criterion = (candidates.contrast + found.penalty)[rows]
    near = (criterion <= criterion[-1]) | (rows >= found.index - 1) | (len(rows) < 20)
    series = [Series("line", candidates.complexity[rows][near], criterion[near])]
    marks = {label: candidates.complexity[found.index]}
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
