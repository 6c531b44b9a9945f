"""What is said of any regression: its noise, its fitted values, and its chart."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, blocks, evenly, run_starts
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.levels import UNSEEN
from penalize_cli.losses import ExponentialFamily
from penalize_cli.losses.response import Response
from penalize_cli.models.function import at_rows
from penalize_cli.report.content import Chart, Estimate, Report, Series
from penalize_cli.selection.regression import Regression

CURVE_POINTS = 600
DRAWN_ROWS = 20_000  # and those at which the record's sd is read


def with_regression(report: Report, regression: Regression[Any]) -> Report:
    data = regression.data
    noise = regression.noise
    sd = regression.scale * noise.relative_sd(data.take(evenly(data.n, DRAWN_ROWS)))
    found: dict[str, Any] = data.loss.noise_figures(sd)
    if found["sd"] is None and report.lambda_hat is not None:
        report.selected.setdefault("dispersion", regression.fit.rows.size * report.lambda_hat)
    found |= {"rho": noise.rho, "outliers": noise.outliers, "far": noise.far, "copies": noise.copies}
    fields = report.extra
    fields |= {"likelihood": data.loss.name, "noise": found}
    fields |= {name: value for name, value in data.loss.parameters.items() if name != "smoothing"}
    found["group_sd"] = regression.groups and np.sqrt(regression.groups.variance)
    if regression.groups:
        fields["groups"] = {"column": regression.groups.variable.name, "count": len(regression.groups.variable.levels)}
    if regression.held_out:
        fields["held_out"] = regression.held_out
    if regression.stability:
        fields["stability"] = asdict(regression.stability)
    report.n = data.size
    report.estimate = lambda: Estimate(row_columns(regression), list(_fit_charts(regression)))
    report.model = regression.model
    report.regression = regression
    return report


def row_columns(regression: Regression[Any]) -> Iterator[Column]:
    data = regression.data
    groups = np.full(data.n, UNSEEN)
    if regression.groups and data.group:
        groups = regression.groups.of_rows({data.group.name: data.group}, data.n)
    mean = regression.mean(at_rows(regression.fit.function, data), groups)
    yield from _fitted_columns(data, mean)
    if regression.interval and data.loss.width == 1:
        parts = [
            regression.model().columns(data.block(rows), regression.interval, groups[rows])
            for rows in blocks(data.n, len(data.x))
        ]
        yield from (Column(end, np.concatenate([part[end] for part in parts])) for end in ("lower", "upper"))
    if isinstance(data.loss, ExponentialFamily):
        yield Column("sd", regression.scale * regression.noise.relative_sd(data) * np.sqrt(data.loss.variance(mean)))
    yield Column("outlier", np.isin(data.rows, regression.noise.set_aside).astype(int))
    yield Column("weight", regression.weights)


def _fitted_columns(data: Data, mean: Array) -> list[Column]:
    given = [Column("row", data.rows), *data.x[: len(data.x) == 1], data.response]
    if mean.ndim == 1:
        return [*given, Column("fitted", mean), Column("residual", data.response.values - mean)]
    likeliest, *chances = (Column(*item) for item in data.loss.columns(mean).items())
    return [*given, replace(likeliest, kind="text", levels=data.response.levels), *chances]


def fitted_estimate(data: Data, fitted: Array, label: str) -> Estimate:
    """From the fitted values alone."""
    at = np.asarray(data.x[0].as_axis() if data.is_curve else fitted)
    line = Series("line", np.sort(at), fitted[np.argsort(at)], label)
    chart = _data_and_fit(data, Series("points", at, data.response.values, "data"), line)
    return Estimate(_fitted_columns(data, fitted), [chart])


def _data_and_fit(data: Data, *series: Series) -> Chart:
    name = data.response.name
    return Chart("Data and fit", data.x[0].name if data.is_curve else f"fitted {name}", name, series)


def _fit_charts(regression: Regression[Any]) -> Iterator[Chart]:
    """The rows along x or, on a table, along their fitted values. Of classes, their shares along x."""
    data = regression.data
    if data.loss.support == (0, 1):
        if data.is_curve:
            rows = data.take(evenly(data.n, DRAWN_ROWS))
            x, *shares = binned(rows.x[0].values, rows.loss.as_fitted(rows.response.values), Response.of(rows).weights)
            bins = np.asarray(rows.x[0].holding(x).as_axis())
            observed = (
                Series("points", bins, y, "" if k else "observed shares", group=k) for k, y in enumerate(shares)
            )
            yield _data_and_fit(data, *observed, *_curves(regression))
        return
    y = data.response.values
    is_aside = np.isin(data.rows, regression.noise.set_aside)
    drawn = np.append(evenly(data.n, DRAWN_ROWS), [y.argmin(), y.argmax()])
    dots = []
    for name, some in (("data", drawn[~is_aside[drawn]]), ("set aside", np.flatnonzero(is_aside))):
        if len(some):
            rows = data.take(some)
            at = rows.x[0].as_axis() if data.is_curve else regression.mean(at_rows(regression.fit.function, rows))
            dots.append(Series("points", np.asarray(at), y[some], name))
    ends = np.array([dots[0].x.min(), dots[0].x.max()])
    fit = _curves(regression) if data.is_curve else [Series("line", ends, ends, regression.fit.label)]
    yield _data_and_fit(data, *dots, *fit)


def binned(x: Array, outcomes: Array, weights: Array, count: int = 20) -> Array:
    """The means of x and of each column of outcomes, in bins of equally many rows. Ties stay together."""
    order = np.argsort(x)
    starts = run_starts(np.searchsorted(x[order], x[order]) * count // len(x))
    sums = np.add.reduceat((weights * np.c_[np.ones(len(x)), x, outcomes].T)[:, order], starts, axis=1)
    return sums[1:] / sums[0]


def _curves(regression: Regression[Any]) -> Iterator[Series]:
    data = regression.data
    (x,) = data.x
    grid = np.linspace(x.values.min(), x.values.max(), CURVE_POINTS)
    grid = np.sort(np.append(grid, np.sort(x.values)[evenly(data.n, 4 * CURVE_POINTS)]))
    at = np.asarray(x.holding(grid).as_axis())
    mean = regression.mean(regression.fit.function(grid[:, None]))
    if mean.ndim > 1:
        yield from (Series("line", at, chance, name) for name, chance in zip(data.response.levels, mean.T, strict=True))
        return
    y = data.response.values
    # A polynomial may swing so far between sparse rows that the data would be a flat line beside it.
    low, high = y.mean() + 1.5 * np.ptp(y) * np.array([-1, 1])
    curve = np.where((low <= mean) & (mean <= high), mean, np.nan)
    if regression.noise.log_sd and not data.weights:
        sd = regression.scale * np.exp(regression.noise.log_sd(grid[:, None]))
        ends = np.clip([mean - 2 * sd, mean + 2 * sd], low, high)
        yield Series("line", at, curve, "± 2 sd of the noise", ends, group=1)
    if level := regression.interval:
        band = regression.model().columns(grid[:, None], level)
        label = f"{regression.fit.label}, with its {100 * level:g}% band"
        yield Series("line", at, curve, label, np.clip([band["lower"], band["upper"]], low, high))
    else:
        yield Series("line", at, curve, regression.fit.label)
