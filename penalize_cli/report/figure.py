"""Charts as a figure for a paper."""

import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from penalize_cli.data.arrays import evenly
from penalize_cli.report.console import shortened, visible
from penalize_cli.report.content import Chart
from penalize_cli.report.frame import Stroke, axes_of, strokes_of

MOST_POINTS = 20_000
LONGEST_LABEL = 60
LEGEND_LETTERS = 66  # that fit across a panel
PANEL = (4.4, 3.2)  # inches
WIDE_PANEL = (9, 2.8)
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name such as "$ per m^2 in $" is no formula
    "axes.formatter.limits": (-4, 6),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "date.converter": "concise",
    "font.size": 9,
    "legend.borderpad": 0,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "legend.labelspacing": 0.3,
    "legend.loc": "lower left",
    "legend.markerscale": 1.8,
    "legend.title_fontsize": 10,
    "pdf.fonttype": 42,
    "svg.hashsalt": "penalize",
}


def save_figure(path: Path, runs: Sequence[tuple[str, Sequence[Chart]]]) -> None:
    """A row of panels for each run of a batch. One run fills a grid or, if its charts are wide, a column."""
    most = max(len(charts) for _, charts in runs)
    panels = [(name, chart) for name, charts in runs for chart in [*charts, *[None] * (most - len(charts))]]
    across = most if len(runs) > 1 or most <= 3 else int(np.clip(np.sqrt(most + 4), 2, 4))
    width, height = PANEL
    if any(chart and chart.wide for _, chart in panels):
        panels = [(name, chart) for name, chart in panels if chart]
        across = 1
        width, height = WIDE_PANEL
    down = math.ceil(len(panels) / across)
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings(action="ignore"):
        figure = Figure(figsize=(width * across, height * down), layout="constrained")
        for place, (name, chart) in enumerate(panels, 1):
            if chart:
                _draw(figure.add_subplot(down, across, place), chart, name)
        undated = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}.get(path.suffix.lower())
        figure.savefig(path, dpi=150, metadata=undated)


def _label(text: str) -> str:
    return shortened(visible(text), LONGEST_LABEL)


def _draw(axes: Axes, chart: Chart, name: str) -> None:
    strokes = list(strokes_of(chart))
    entries = {stroke.label: _paint(axes, stroke) for stroke in strokes}
    for dashes, (label, at) in zip(("--", ":", "-."), chart.marks.items(), strict=False):
        entries[label] = axes.axvline(at, color="black", linestyle=dashes, linewidth=0.8)
    axes.set(xlabel=_label(chart.x_label), ylabel=_label(chart.y_label))
    axes.yaxis.get_offset_text().set_horizontalalignment("right")  # clear of the legend
    for letter, side, axis in zip("xy", (axes.xaxis, axes.yaxis), axes_of(chart, strokes), strict=True):
        if axis.log:
            axes.set(**{f"{letter}scale": "log"})
        if axis.log or axis.names:
            ticks = {axis.low + share * (axis.high - axis.low): _label(label) for share, label in axis.ticks()}
            side.set_ticks(np.exp([*ticks]) if axis.log else [*ticks], [*ticks.values()])
            side.minorticks_off()
        elif axis.dtype.kind != "M":  # few enough ticks for labels of five digits
            side.set_major_locator(MaxNLocator(6, integer=axis.dtype.kind == "i", steps=[1, 2, 5, 10]))
    if chart.categories:
        axes.set_ylim(len(chart.categories) - 0.5, -0.5)
    if chart.ticks:
        axes.set_xticklabels(axes.get_xticklabels(), rotation=30, ha="right")
    # The legend stands above the plot, where it covers nothing, and carries the title.
    entries.pop("", None)
    labels = [*map(_label, entries)]
    columns = LEGEND_LETTERS * (1 + chart.wide) // (max(map(len, labels), default=0) + 8)  # 8 for the sign
    title = _label(f"{name}: {chart.title}" if name else chart.title)
    axes.legend(entries.values(), labels, ncols=max(1, columns), title=title, alignment="left", bbox_to_anchor=(0, 1))


def _paint(axes: Axes, stroke: Stroke) -> Any:
    kind, x, y, colour, _ = stroke
    if kind == "area":
        return axes.fill(x, y, color=colour, alpha=0.2, linewidth=0, zorder=0.5)
    if kind == "line":
        return axes.plot(x, y, color=colour, linewidth=1.2)[0]
    shown = evenly(len(x), MOST_POINTS)
    many = len(x) > 2000
    return axes.plot(x[shown], y[shown], "o", color=colour, markersize=1.6 if many else 3.5, mew=0, rasterized=many)[0]
