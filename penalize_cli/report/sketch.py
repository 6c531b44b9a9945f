"""A chart in a few lines of Braille dots."""

import math
from itertools import pairwise

import numpy as np
import plotille
from rich.text import Text

from penalize_cli.data.arrays import run_starts
from penalize_cli.report.console import visible
from penalize_cli.report.content import Chart
from penalize_cli.report.frame import axes_of, strokes_of

HEIGHT = 8
MARGIN = 11  # columns for the y axis


def sketch(chart: Chart, width: int) -> Text:
    drawn = chart._replace(series=[series for series in chart.series if series.is_sketched])
    strokes = [stroke for stroke in strokes_of(drawn) if stroke.kind != "area"]
    across, up = axes_of(chart, strokes)
    columns = max(10, width - MARGIN - 1)
    canvas = plotille.Canvas(columns, HEIGHT, 0, 0, 2 * columns, 4 * HEIGHT)
    for kind, x, y, *_ in strokes:
        dots = np.rint(across.share(x) * (2 * columns - 1)) * 4 * HEIGHT + np.rint(up.share(y) * (4 * HEIGHT - 1))
        if kind == "points":
            for dot in np.flatnonzero(np.bincount(dots[np.isfinite(dots)].astype(int))).tolist():
                canvas.point(*divmod(dot, 4 * HEIGHT))
        else:
            for start, end in pairwise(dots[run_starts(dots)].tolist()):
                if math.isfinite(start + end):
                    canvas.line(*divmod(start, 4 * HEIGHT), *divmod(end, 4 * HEIGHT))

    axis = ["─"] * columns
    for share in across.share([*chart.marks.values()]):
        if 0 <= share <= 1:
            axis[round(share * (columns - 1))] = "▲"
    left, right = (visible(label)[:20] for label in across.labels(np.array([across.low, across.high])))
    bottom, top = up.labels(np.array([up.low, up.high]), 5)

    legend = f"  (▲ {', '.join(chart.marks)})" if "▲" in axis else ""
    text = Text(visible(chart.title + legend), "dim", no_wrap=True, overflow="ellipsis")
    rows = canvas.plot("\n").replace("\u2800", " ").split("\n")
    for label, row in zip([top, *[""] * (HEIGHT - 2), bottom], rows, strict=True):
        text.append(f"\n{label:>{MARGIN - 1}}│").append(row.rstrip(), "not dim cyan")
    name = visible(chart.x_label + (", log scale" if chart.log_x else ""))
    text.append(f"\n{'└':>{MARGIN}}{''.join(axis)}")
    return text.append(f"\n{'':{MARGIN}}{left}{name:^{max(1, columns - len(left + right))}}{right}")
