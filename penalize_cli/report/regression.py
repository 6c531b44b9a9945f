"""What is said of any regression: its noise, its fitted values, and its chart."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, blocks, evenly
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.models.model import Model
from penalize_cli.report.content import Chart, Estimate, Report, Series
from penalize_cli.selection.regression import Regression

CURVE_POINTS = 600
SKETCHED_ROWS = 50_000  # ten for each dot of a terminal's plot
SD_ROWS = 20_000  # at which the record's sd is read


def with_regression(report: Report, regression: Regression[Any]) -> Report:
    data, noise = regression.data, regression.noise
    fields: dict[str, Any] = {"likelihood": data.likelihood}
    if data.likelihood == "gaussian":
        sd = noise.relative_sd(data.take(evenly(data.n, SD_ROWS)))
        fields["noise"] = {"sd": regression.scale * np.sqrt(np.mean(sd**2)), "sd_ratio": sd.max() / sd.min()}
    else:
        fields["noise"] = {"sd": None, "sd_ratio": None}
    fields["noise"] |= {"rho": noise.rho, "outliers": noise.outliers, "far": noise.far, "copies": noise.copies}
    if regression.held_out:
        fields["held_out"] = regression.held_out
    if regression.stability:
        fields["stability"] = asdict(regression.stability)
    return replace(
        report,
        n=data.size,
        estimate=lambda: _estimate(regression),
        glimpse=lambda: _estimate(replace(regression, data=_some_rows(regression))),
        extra={**report.extra, **fields},
        model=regression.model,
        regression=regression,
    )


def _some_rows(regression: Regression[Any]) -> Data:
    """With those at the ends of y, which set the axis."""
    data, y = regression.data, regression.data.y[0].values
    return data.take(np.union1d(evenly(data.n, SKETCHED_ROWS), [y.argmin(), y.argmax()]))


def _estimate(regression: Regression[Any]) -> Estimate:
    data, noise, level = regression.data, regression.noise, regression.interval
    model = regression.model() if level else Model.of("", regression.fit.label, data, regression.fit.function)
    estimate, aside = regression_estimate(data, model, level), np.isin(data.rows, np.r_[noise.outliers, noise.far])
    fitted = next(column.values for column in estimate.columns[::-1] if column.name == "fitted")
    sd = regression.scale * noise.relative_sd(data) * np.sqrt(data.loss.variance(fitted))
    columns = [
        *estimate.columns,
        Column("sd", sd),
        Column("outlier", aside.astype(int)),
        Column("weight", regression.weights),
    ]
    assert estimate.chart
    points, *rest = estimate.chart.series
    series = [replace(points, x=points.x[~aside], y=points.y[~aside]), *rest]
    if aside.any():
        series.append(Series("points", points.x[aside], points.y[aside], "set aside"))
    if noise.log_sd and data.is_curve and not data.weights:
        some = evenly(data.n, SD_ROWS)
        order = some[np.argsort(points.x[some])[evenly(len(some), CURVE_POINTS)]]
        at, sides = points.x[order], fitted[order] + np.outer([-2, 2], sd[order])
        series.append(Series("line", np.r_[at, at[-1], at], np.r_[sides[0], np.nan, sides[1]], "± 2 sd of the noise"))
    return Estimate(columns, replace(estimate.chart, series=series))


def regression_estimate(data: Data, model: Model, level: float | None = None) -> Estimate:
    """The columns and the chart of a model, with its band at `level`."""
    parts = [model.columns(data.block(rows), level) for rows in blocks(data.n, len(data.x))]
    values = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    columns = _row_columns(data, values["fitted"])
    columns += [Column(name, values[name]) for name in ("lower", "upper") if level]
    if not data.is_curve:
        return Estimate(columns, _against_fit(data, values["fitted"], model.label))
    (x,), y = data.x, data.y[0].values
    grid = np.linspace(x.values.min(), x.values.max(), CURVE_POINTS)
    grid = np.union1d(grid, np.sort(x.values)[evenly(data.n, 4 * CURVE_POINTS)])
    curve, at = model.columns(grid[:, None], level), x.holding(grid).as_axis()
    assert at is not None
    # A polynomial may swing so far between sparse rows that the data would be a flat line beside it.
    middle, reach = np.median(y), 1.5 * np.ptp(y)
    shown = {name: np.where(np.abs(v - middle) < reach, v, np.nan) for name, v in curve.items()}
    line = Series("line", at, shown["fitted"], model.label)
    if level:
        ends = np.array([shown["lower"], shown["upper"]])
        line = Series("band", at, line.y, f"{model.label}, with its {100 * level:g}% band", ends)
    return Estimate(columns, _over_data(data, line))


def fitted_estimate(data: Data, fitted: Array, label: str) -> Estimate:
    """From the fitted values alone."""
    if data.is_curve and (at := data.x[0].as_axis()) is not None:
        order = np.argsort(at)
        return Estimate(_row_columns(data, fitted), _over_data(data, Series("line", at[order], fitted[order], label)))
    return Estimate(_row_columns(data, fitted), _against_fit(data, fitted, label))


def _row_columns(data: Data, fitted: Array) -> list[Column]:
    (y,), given = data.y, [Column("row", data.rows), *data.x[: len(data.x) == 1]]
    return [*given, y, Column("fitted", fitted), Column("residual", y.values - fitted)]


def _over_data(data: Data, curve: Series) -> Chart:
    (x,), (y,) = data.x, data.y
    at = x.as_axis()
    assert at is not None
    return Chart("Data and fit", x.name, y.name, [Series("points", at, y.values, "data"), curve])


def _against_fit(data: Data, fitted: Array, label: str) -> Chart:
    (y,), ends = data.y, np.array([fitted.min(), fitted.max()])
    series = [Series("points", fitted, y.values, "data"), Series("line", ends, ends, label)]
    return Chart("Data against fit", f"fitted {y.name}", y.name, series)
