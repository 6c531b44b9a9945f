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
BINS = 20  # of rows, in which the share of a class is drawn


def with_regression(report: Report, regression: Regression[Any]) -> Report:
    data = regression.data
    noise = regression.noise
    found: dict[str, Any] = {"sd": None, "sd_ratio": None}
    if data.loss.is_quadratic:
        sd = noise.relative_sd(data.take(evenly(data.n, DRAWN_ROWS)))
        found = {"sd": regression.scale * np.sqrt(np.mean(sd**2)), "sd_ratio": sd.max() / sd.min()}
    found |= {"rho": noise.rho, "outliers": noise.outliers, "far": noise.far, "copies": noise.copies}
    fields = {"likelihood": data.loss.name, "noise": found}
    fields |= {name: value for name, value in data.loss.parameters.items() if name != "smoothing"}
    found["group_sd"] = regression.groups and np.sqrt(regression.groups.variance)
    if regression.groups:
        fields["groups"] = {"column": regression.groups.variable.name, "count": len(regression.groups.variable.levels)}
    if regression.held_out:
        fields["held_out"] = regression.held_out
    if regression.stability:
        fields["stability"] = asdict(regression.stability)
    return replace(
        report,
        n=data.size,
        estimate=lambda: Estimate(row_columns(regression), _chart(regression)),
        glimpse=lambda: Estimate([], _chart(regression)),
        extra={**report.extra, **fields},
        model=regression.model,
        regression=regression,
    )


def row_columns(regression: Regression[Any]) -> list[Column]:
    data = regression.data
    mean = data.loss.mean(at_rows(regression.fit.function, data))
    groups = np.full(data.n, UNSEEN)
    if regression.groups and data.group:
        groups = regression.groups.of_rows({data.group.name: data.group}, data.n)
        mean = regression.groups.mean(data.loss, mean, groups)
        if (uncertainty := regression.model().uncertainty) and uncertainty.is_never_negative:
            mean = mean.clip(0)
    columns = _fitted_columns(data, mean)
    if regression.interval and data.loss.width == 1:
        parts = [
            regression.model().columns(data.block(rows), regression.interval, groups[rows])
            for rows in blocks(data.n, len(data.x))
        ]
        columns += [Column(end, np.concatenate([part[end] for part in parts])) for end in ("lower", "upper")]
    if isinstance(data.loss, ExponentialFamily):
        sd = regression.scale * regression.noise.relative_sd(data) * np.sqrt(data.loss.variance(mean))
        columns.append(Column("sd", sd))
    aside = np.isin(data.rows, regression.noise.set_aside)
    return [*columns, Column("outlier", aside.astype(int)), Column("weight", regression.weights)]


def _fitted_columns(data: Data, mean: Array) -> list[Column]:
    given = [Column("row", data.rows), *data.x[: len(data.x) == 1], data.response]
    if mean.ndim == 1:
        return [*given, Column("fitted", mean), Column("residual", data.response.values - mean)]
    likeliest, *chances = (Column(*item) for item in data.loss.columns(mean).items())
    return [*given, replace(likeliest, kind="text", levels=data.response.levels), *chances]


def fitted_estimate(data: Data, fitted: Array, label: str) -> Estimate:
    """From the fitted values alone."""
    at = data.x[0].as_axis() if data.is_curve else fitted
    assert at is not None
    series = [
        Series("points", at, data.response.values, "data"),
        Series("line", np.sort(at), fitted[np.argsort(at)], label),
    ]
    return Estimate(_fitted_columns(data, fitted), _data_and_fit(data, series))


def _data_and_fit(data: Data, series: list[Series]) -> Chart:
    name = data.response.name
    return Chart("Data and fit", data.x[0].name if data.is_curve else f"fitted {name}", name, series)


def _chart(regression: Regression[Any]) -> Chart | None:
    """The rows along x or, on a table, along their fitted values. Classes there have other charts."""
    data = regression.data
    if data.loss.support == (0, 1):
        return _data_and_fit(data, list(_chances(regression))) if data.is_curve else None
    y = data.response.values
    aside = np.flatnonzero(np.isin(data.rows, regression.noise.set_aside))
    usual = np.setdiff1d(np.r_[evenly(data.n, DRAWN_ROWS), y.argmin(), y.argmax()], aside)
    series = []
    for name, some in (("data", usual), ("set aside", aside)):
        if len(some):
            rows = data.take(some)
            at = rows.x[0].as_axis() if data.is_curve else data.loss.mean(at_rows(regression.fit.function, rows))
            series.append(Series("points", np.asarray(at), y[some], name))
    ends = np.array([series[0].x.min(), series[0].x.max()])
    fit = _curves(regression) if data.is_curve else [Series("line", ends, ends, regression.fit.label)]
    return _data_and_fit(data, [*series, *fit])


def _chances(regression: Regression[Any]) -> Iterator[Series]:
    rows = regression.data.take(evenly(regression.data.n, DRAWN_ROWS)).sorted()
    weights = Response.of(rows).weights
    starts = run_starts(np.searchsorted(rows.x[0].values, rows.x[0].values) * BINS // rows.n)
    outcomes = rows.loss.as_fitted(rows.response.values).reshape(rows.n, -1)
    x, *shares = np.add.reduceat(weights * np.c_[rows.x[0].values, outcomes].T, starts, axis=1) / np.add.reduceat(
        weights, starts
    )
    for k, share in enumerate(shares):
        yield Series(
            "points", np.asarray(rows.x[0].holding(x).as_axis()), share, "" if k else "observed shares", group=k
        )
    yield from _curves(regression)


def _curves(regression: Regression[Any]) -> Iterator[Series]:
    data = regression.data
    (x,) = data.x
    grid = np.linspace(x.values.min(), x.values.max(), CURVE_POINTS)
    grid = np.union1d(grid, np.sort(x.values)[evenly(data.n, 4 * CURVE_POINTS)])
    at = np.asarray(x.holding(grid).as_axis())
    mean = data.loss.mean(regression.fit.function(grid[:, None]))
    if mean.ndim > 1:
        yield from (Series("line", at, chance, name) for name, chance in zip(data.response.levels, mean.T, strict=True))
        return

    def shown(values: Array) -> Array:
        """A polynomial may swing so far between sparse rows that the data would be a flat line beside it."""
        y = data.response.values
        return np.where(np.abs(values - np.median(y)) < 1.5 * np.ptp(y), values, np.nan)

    if regression.noise.log_sd and data.loss.is_quadratic and not data.weights:
        sd = regression.scale * np.exp(regression.noise.log_sd(grid[:, None]))
        ends = shown(np.array([mean - 2 * sd, mean + 2 * sd]))
        yield Series("band", at, shown(mean), "± 2 sd of the noise", ends, group=1)
    if level := regression.interval:
        band = regression.model().columns(grid[:, None], level)
        label = f"{regression.fit.label}, with its {100 * level:g}% band"
        yield Series("band", at, shown(mean), label, shown(np.array([band["lower"], band["upper"]])))
    else:
        yield Series("line", at, shown(mean), regression.fit.label)
