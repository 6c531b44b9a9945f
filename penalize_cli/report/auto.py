"""What is said of an average of families."""

from typing import Any

import numpy as np

from penalize_cli.data.text import listing
from penalize_cli.report.content import Chart, Estimate, Report, Series
from penalize_cli.report.regression import row_columns, with_regression
from penalize_cli.selection.ensemble import Ensemble
from penalize_cli.selection.result import Averaged


def ensemble_report(result: Averaged) -> Report:
    """The table holds the ensemble, then each family's model. λ̂ is the dispersion over n."""
    ensemble = result.ensemble
    data = result.regression.data
    constant = ensemble.dispersion / result.regression.fit.rows.size
    used = ensemble.used
    rows = [(ensemble.label, ensemble.complexity, ensemble.contrast, ensemble.criterion)]
    others = [part for part in ensemble.parts if part.weight < 1]
    rows += [(f"{part.family}: {part.label}", part.complexity, part.contrast, part.criterion) for part in others]
    complexity, contrast, criterion = np.array([row[1:] for row in rows]).T
    table = {
        "model": [row[0] for row in rows],
        "complexity": complexity,
        "shape": (criterion - contrast) / (2 * constant),
        "contrast": contrast,
        "penalty": criterion - contrast,
        "criterion": criterion,
    }
    selected: dict[str, Any] = {"model": ensemble.label, "complexity": ensemble.complexity}
    if not data.loss.is_quadratic:
        selected["dispersion"] = ensemble.dispersion
    selected |= ensemble.fields if len(used) > 1 else used[0].parameters()
    selected["parts"] = [
        {"family": part.family, "model": part.label, "criterion": part.criterion, "weight": part.weight}
        for part in used
    ]
    calibration = {"method": ensemble.method, "shape": "of each family", "inflation": 1.0, "constants": [constant]}
    calibration["estimates"] = {ensemble.method: {"lambda_hat": constant, "model": ensemble.label, "used": True}}
    predictors = listing((column.name_and_unit for column in data.x if not column.marks), 5)
    report = Report(
        "slope",
        result.family,
        data.size,
        selected,
        constant,
        ensemble.factor * constant,
        table,
        0,
        calibration,
        estimate=lambda: Estimate(row_columns(result.regression)),
        charts=lambda: [_weights_chart(ensemble)],
        shows_estimate=data.is_curve,
        assumed=[f"{result.family} regression of {data.response.name_and_unit} on {predictors}"],
        doubts=result.doubts,
    )
    return with_regression(report, result.regression)


def _weights_chart(ensemble: Ensemble) -> Chart:
    weights = np.array([part.weight for part in ensemble.parts])
    bars = Series("intervals", weights, np.arange(len(weights)), z=np.array([0 * weights, weights]))
    return Chart("Weight of each family", "weight", "", [bars], categories=[part.family for part in ensemble.parts])
