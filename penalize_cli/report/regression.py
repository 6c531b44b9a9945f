"""A regression's fitted values, as columns and as a chart."""

from collections.abc import Callable

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.models.model import Model
from penalize_cli.report.content import Chart, Estimate, Series

CURVE_POINTS = 600


def fitted_estimate(data: Data, fitted: Array, label: str, curve: Callable[[Array], Array] | None = None) -> Estimate:
    """`curve` is the fit as a function of points, by which the chart fills the gaps between few rows."""
    (y,), x = data.y, data.x[0]
    columns = [Column("row", data.rows), *data.x[: len(data.x) == 1], y]
    columns += [Column("fitted", fitted), Column("residual", y.values - fitted)]
    if len(data.x) == 1 and (at := x.as_axis()) is not None:
        order = np.argsort(at)
        line = Series("line", at[order], fitted[order], label)
        if curve and x.kind == "number" and data.n < CURVE_POINTS:
            grid = np.linspace(at.min(), at.max(), CURVE_POINTS)
            values = curve(grid[:, None])
            in_view = np.abs(values - np.median(y.values)) < 1.5 * np.ptp(y.values)
            line = Series("line", grid, np.where(in_view, values, np.nan), label)
        return Estimate(columns, Chart("Data and fit", x.name, y.name, [Series("points", at, y.values, "data"), line]))
    ends = np.array([fitted.min(), fitted.max()])
    series = [Series("points", fitted, y.values, "data"), Series("line", ends, ends, label)]
    return Estimate(columns, Chart("Data against fit", f"fitted {y.name}", y.name, series))


def regression_estimate(data: Data, model: Model) -> Estimate:
    fitted = np.concatenate([model.mean(data.block(rows)) for rows in blocks(data.n, len(data.x))])
    return fitted_estimate(data, fitted, model.label, model.mean)
