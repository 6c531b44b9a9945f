"""What is said of an average of families."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from penalize_cli.data.arrays import evenly
from penalize_cli.models.sums import Sum
from penalize_cli.report.content import Chart, Series
from penalize_cli.selection.result import Selection

CURVE_POINTS = 1000
MINOR = 0.1  # a family with less weight is left out of the sentence


def carried_by(parts: Sequence[Mapping[str, Any]]) -> str:
    """Which families carry the answer, in a sentence."""
    if len(parts) == 1:
        return f"The {parts[0]['family']} family carries the answer alone."
    named = [f"{part['family']} ({part['weight']:.0%})" for part in parts if part["weight"] >= MINOR]
    listed = f"{', '.join(named[:-1])} and {named[-1]}" if len(named) > 1 else named[0]
    return f"The answer rests {'on' if len(named) == len(parts) else 'mostly on'} {listed}."


def average_charts(selection: Selection) -> list[Chart]:
    """Each family's weight and criterion and, for a curve, the models that were averaged."""
    path, calibration, data = selection.path, selection.calibration, selection.data
    weights = {part["family"]: part["weight"] for part in path.parameters(selection.index)["parts"]}
    alone = list(range(len(weights) > 1, len(path.labels)))  # the average comes first
    families, places = [path.labels[i].partition(":")[0] for i in alone], np.arange(len(alone))
    shares = np.array([weights.get(family, 0.0) for family in families])
    criteria = (path.contrast + calibration.penalty)[alone] / calibration.constant
    charts = [
        Chart(
            "Weight of each family",
            "weight",
            "",
            [Series("intervals", shares, places, z=np.array([0 * shares, shares]))],
            categories=families,
        ),
        Chart(
            "Criterion of each family's best model",
            "1 + excess over the best, in units of λ̂",
            "",
            [Series("points", 1 + criteria - criteria.min(), places)],
            log_x=True,
            categories=families,
        ),
    ]
    function = path.model(selection.index) if path.model else None
    if data.is_curve and isinstance(function, Sum) and (axis := data.x[0].as_axis()) is not None:
        rows, mean = np.argsort(axis)[evenly(data.n, CURVE_POINTS)], data.loss.mean
        x = data.x[0].values[rows, None]
        lines = [
            Series("line", axis[rows], mean(part(x)), name) for name, part in zip(weights, function.parts, strict=True)
        ]
        charts.insert(0, Chart("The models in the average", data.x[0].name, data.y[0].name, lines))
    return charts
