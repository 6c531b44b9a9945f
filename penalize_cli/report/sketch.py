"""A chart in a few lines of Braille dots."""

from dataclasses import replace

import numpy as np
import plotille
from rich.text import Text

from penalize_cli.data.arrays import Array
from penalize_cli.report.console import number, visible
from penalize_cli.report.content import Chart, Series

HEIGHT = 8
MARGIN = 11  # columns for the y axis


def _numeric(values: Array, log: bool) -> Array:
    values = values.astype("int64") if values.dtype.kind == "M" else values
    return np.log(np.where(values > 0, values, np.nan)) if log else np.asarray(values, float)


def _outline(series: Series) -> tuple[Array, Array]:
    """The corners through which a series is drawn."""
    if series.style == "bars":
        return np.repeat(series.x, 2), np.pad(np.repeat(series.y, 2), 1)
    if series.style == "steps":
        return np.repeat(series.x, 2)[1:], np.repeat(series.y, 2)[:-1]
    if series.style == "contour" and series.z is not None:  # three narrow bands of height
        i, j = np.nonzero(np.abs((series.z / series.z.max() * 3 + 0.2) % 1 - 0.5) < 0.05)
        return series.x[i], series.y[j]
    return series.x, series.y


def _dots(chart: Chart, layers: list[Array], columns: int) -> list[str]:
    """The rows of the plot, from points scaled to the unit square."""
    canvas = plotille.Canvas(columns, HEIGHT, 0, 0, 2 * columns, 4 * HEIGHT)
    for series, layer in zip(chart.series, layers, strict=True):
        cells = np.rint(layer * [[2 * columns - 1], [4 * HEIGHT - 1]]).astype(int)
        if series.style in ("points", "contour", "intervals"):
            for key in np.flatnonzero(np.bincount(cells[0] * (4 * HEIGHT) + cells[1])).tolist():
                canvas.point(*divmod(key, 4 * HEIGHT))
        elif cells.size:
            corners = cells[:, np.r_[True, np.diff(cells).any(axis=0)]].T.tolist()
            for start, end in zip(corners, corners[1:] or corners, strict=False):
                canvas.line(*start, *end)
    return canvas.plot("\n").replace("\u2800", " ").split("\n")


def _ends(pair: Array, log: bool, dtype: np.dtype, most_digits: int) -> list[str]:
    """The labels of an axis, with enough digits to tell them apart."""
    pair = np.exp(pair) if log else pair
    if dtype.kind == "M":
        return np.datetime_as_string(pair.astype("int64").astype(dtype), "auto").tolist()
    digits = int(np.clip(np.log10(np.abs(pair).max() / np.ptp(pair)) + 3, 3, most_digits))
    return [number(value, digits) for value in pair.tolist()]


def sketch(chart: Chart, width: int) -> Text:
    if any(series.style == "contour" for series in chart.series):  # dots for the data would hide it
        chart = replace(chart, series=chart.series[-1:])
    layers = []  # each a line of x and a line of y, along which numpy is many times quicker than across
    for x, y in map(_outline, chart.series):
        points = np.array([_numeric(x, chart.log_x), _numeric(y, chart.log_y)])
        finite = np.isfinite(points).all(axis=0)
        layers.append(points if finite.all() else points.compress(finite, axis=1))
    ends = np.array([end(layer, axis=1) for layer in layers if layer.size for end in (np.min, np.max)])
    if not len(ends):
        return Text()
    low, high = ends.min(axis=0), ends.max(axis=0)
    high = np.where(high > low, high, low + np.maximum(np.abs(low), 1))

    columns = max(10, width - MARGIN - 1)
    axis = ["─"] * columns
    for share in (_numeric(np.array([*chart.marks.values()]), chart.log_x) - low[0]) / (high[0] - low[0]):
        if 0 <= share <= 1:
            axis[round(share * (columns - 1))] = "▲"
    left, right = _ends(np.array([low[0], high[0]]), chart.log_x, chart.series[0].x.dtype, 12)
    if chart.ticks:
        left, right = (visible(chart.ticks.get(at, ""))[:20] for at in (low[0], high[0]))
    bottom, top = _ends(np.array([low[1], high[1]]), chart.log_y, ends.dtype, 5)

    legend = f"  (▲ {', '.join(chart.marks)})" if "▲" in axis else ""
    text = Text(visible(chart.title + legend), "dim", no_wrap=True, overflow="ellipsis")
    rows = _dots(chart, [(layer - low[:, None]) / (high - low)[:, None] for layer in layers], columns)
    for label, row in zip([top, *[""] * (HEIGHT - 2), bottom], rows, strict=True):
        text.append(f"\n{label:>{MARGIN - 1}}│").append(row.rstrip(), "not dim cyan")
    name = visible(chart.x_label + (", log scale" if chart.log_x else ""))
    text.append(f"\n{'└':>{MARGIN}}{''.join(axis)}")
    return text.append(f"\n{'':{MARGIN}}{left}{name:^{max(1, columns - len(left + right))}}{right}")
