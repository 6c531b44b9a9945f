"""A panel for each term of an additive model."""

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.dataset import Data
from penalize_cli.models.model import Model
from penalize_cli.models.predictors import Capped
from penalize_cli.report.content import Chart, Series

MOST_PANELS = 20  # past which the terms that vary most are drawn
POINTS, GRID = 1500, 200


def term_panels(data: Data, model: Model) -> list[Chart]:
    """Each term about its mean, on the scale of the link; under least squares, among its partial residuals."""
    rows = data.take(evenly(data.n, POINTS))
    x, is_bounded = rows.matrix, data.loss.is_bounded
    terms = model.function.function if isinstance(model.function, Capped) else model.function
    residuals = None if is_bounded else rows.y[0].values - terms(x)
    y_label = f"effect on {data.y[0].name}" + {"binomial": " (log odds)", "poisson": " (log)"}.get(data.likelihood, "")

    def term(j: int, values: Array) -> Array:
        points = np.tile(x[0], (len(values), 1))
        points[:, j] = values
        return terms(points)

    at_rows = [term(j, x[:, j]) for j in range(len(data.x))]
    charts = []
    for j in np.sort(np.argsort([-values.std() for values in at_rows], kind="stable")[:MOST_PANELS]):
        column, centre = data.x[j], at_rows[j].mean()
        is_text = column.kind == "text"
        grid = np.arange(len(column.levels)) if is_text else np.linspace(column.values.min(), column.values.max(), GRID)
        effect = term(j, grid) - centre
        title = column.name if np.ptp(effect) else f"{column.name} (dropped)"
        if is_text:
            series = [Series("points", effect * bool(np.ptp(effect)), grid)]
            charts.append(Chart(title, y_label, "", series, categories=column.levels))
            continue
        series = [Series("line", column.holding(grid).as_axis(), effect * bool(np.ptp(effect)))]
        if residuals is not None:
            series.insert(0, Series("points", rows.x[j].as_axis(), at_rows[j] - centre + residuals))
        charts.append(Chart(title, column.name, y_label, series))
    return charts
