"""A chart in a few lines of Braille dots."""

import numpy as np
import plotille
from rich.text import Text

from penalize_cli.report.console import visible
from penalize_cli.report.content import Chart, Series
from penalize_cli.report.frame import Axis, axes_of, outline

HEIGHT = 8
MARGIN = 11  # columns for the y axis


def _draw(canvas: plotille.Canvas, series: Series, across: Axis, up: Axis) -> None:
    x, y = outline(series)
    if series.style == "contour" and series.z is not None:  # three narrow bands of height
        i, j = np.nonzero(np.abs((series.z / series.z.max() * 3 + 0.2) % 1 - 0.5) < 0.05)
        x = x[i]
        y = y[j]
    dots = np.array([across.share(x) * (2 * canvas.width - 1), up.share(y) * (4 * HEIGHT - 1)])
    dots = np.rint(dots.compress(np.isfinite(dots).all(axis=0), axis=1)).astype(int)
    if series.style in ("points", "contour", "intervals"):
        for key in np.flatnonzero(np.bincount(dots[0] * (4 * HEIGHT) + dots[1])).tolist():
            canvas.point(*divmod(key, 4 * HEIGHT))
    elif dots.size:
        corners = dots[:, np.r_[True, np.diff(dots).any(axis=0)]].T.tolist()
        for start, end in zip(corners, corners[1:] or corners, strict=False):
            canvas.line(*start, *end)


def sketch(chart: Chart, width: int) -> Text:
    across, up = axes_of(chart)
    columns = max(10, width - MARGIN - 1)
    canvas = plotille.Canvas(columns, HEIGHT, 0, 0, 2 * columns, 4 * HEIGHT)
    contours = [series for series in chart.series if series.style == "contour"]  # dots for the data would hide them
    for series in contours or chart.series:
        _draw(canvas, series, across, up)

    axis = ["─"] * columns
    for share in across.share(np.array([*chart.marks.values()])):
        if 0 <= share <= 1:
            axis[round(share * (columns - 1))] = "▲"
    left, right = across.labels(np.array([across.low, across.high]))
    if chart.ticks:
        left, right = (visible(chart.ticks.get(at, ""))[:20] for at in (across.low, across.high))
    bottom, top = up.labels(np.array([up.low, up.high]), 5)

    legend = f"  (▲ {', '.join(chart.marks)})" if "▲" in axis else ""
    text = Text(visible(chart.title + legend), "dim", no_wrap=True, overflow="ellipsis")
    rows = canvas.plot("\n").replace("\u2800", " ").split("\n")
    for label, row in zip([top, *[""] * (HEIGHT - 2), bottom], rows, strict=True):
        text.append(f"\n{label:>{MARGIN - 1}}│").append(row.rstrip(), "not dim cyan")
    name = visible(chart.x_label + (", log scale" if chart.log_x else ""))
    text.append(f"\n{'└':>{MARGIN}}{''.join(axis)}")
    return text.append(f"\n{'':{MARGIN}}{left}{name:^{max(1, columns - len(left + right))}}{right}")
