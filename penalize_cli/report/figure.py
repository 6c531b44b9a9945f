"""Charts as a figure for a paper."""

import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure

from penalize_cli.data.arrays import evenly
from penalize_cli.report.console import shortened, visible
from penalize_cli.report.content import Chart, Series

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
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "date.converter": "concise",
    "font.size": 9,
    "legend.borderpad": 0,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "legend.labelspacing": 0.3,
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


def _plain_log_ticks(axis: Axis) -> None:
    low, high = sorted(axis.get_view_interval())
    labelled = "23456789" if high < 3 * low else "25" if high < 100 * low else ""
    axis.get_major_locator().set_params(numticks=6)  # type: ignore[call-arg]
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(lambda x, _: f"{x:g}" if f"{x:e}"[0] in labelled else "")


def _draw(axes: Axes, chart: Chart, name: str) -> None:
    layers = zip(chart.series, chart.colours(), strict=True)
    entries = {series.label: _layer(axes, series, colour) for series, colour in layers}
    for dashes, (label, at) in zip(("--", ":", "-."), chart.marks.items(), strict=False):
        entries[label] = axes.axvline(at, color="black", linestyle=dashes, linewidth=0.8)
    axes.set(xlabel=_label(chart.x_label), ylabel=_label(chart.y_label))
    axes.yaxis.get_offset_text().set_horizontalalignment("right")  # clear of the legend
    if chart.log_x:
        axes.set_xscale("log")
        _plain_log_ticks(axes.xaxis)
    elif all(series.x.dtype.kind == "i" for series in chart.series):
        axes.locator_params("x", integer=True)
    if chart.log_y:
        axes.set_yscale("log")
        _plain_log_ticks(axes.yaxis)
    if chart.categories:
        axes.set_yticks(range(len(chart.categories)), [_label(name) for name in chart.categories])
        axes.set_ylim(len(chart.categories) - 0.5, -0.5)
    if chart.ticks:
        axes.set_xticks([*chart.ticks], [*map(_label, chart.ticks.values())], rotation=30, ha="right")
    entries.pop("", None)
    lines = _legend(axes, entries, LEGEND_LETTERS * (1 + chart.wide)) if entries else 0
    axes.set_title(_label(f"{name}: {chart.title}" if name else chart.title), pad=8 + 11 * lines)


def _legend(axes: Axes, entries: dict[str, Any], letters: int) -> int:
    """Above the plot, where it covers nothing. Returns how many lines it takes."""
    labels = [*map(_label, entries)]
    columns = max(1, letters // (max(map(len, labels)) + 8))  # 8 for the sign
    legend = axes.legend(entries.values(), labels, ncols=columns, loc="lower left", bbox_to_anchor=(0, 1))
    for handle in legend.legend_handles:
        if isinstance(handle, PathCollection):  # the dots of a large scatter are too small to show a colour
            handle.set_sizes([16])
    return math.ceil(len(labels) / columns)


def _layer(axes: Axes, series: Series, colour: str) -> Any:
    x = series.x
    y = series.y
    z = series.z
    if series.style == "points":
        shown = evenly(len(x), MOST_POINTS)
        many = len(x) > 2000
        return axes.scatter(x[shown], y[shown], s=2 if many else 10, color=colour, linewidths=0, rasterized=many)
    if series.style == "rug":
        return axes.plot(x, np.full(len(x), 0.015), "|", color=colour, alpha=0.4, transform=axes.get_xaxis_transform())
    if series.style == "bars":
        return axes.stairs(y, x, fill=True, color=colour, alpha=0.7)
    if series.style == "contour" and z is not None:
        return axes.contour(x, y, z.T, levels=z.max() * np.linspace(0.05, 0.9, 7), colors=colour, linewidths=0.8)
    if series.style == "intervals" and z is not None:
        return axes.errorbar(x, y, xerr=np.abs(z - x), fmt="o", color=colour, capsize=3, markersize=4)
    if series.style == "band" and z is not None:
        axes.fill_between(x, *z, color=colour, alpha=0.15, linewidth=0, zorder=0.5)
    steps = "steps-post" if series.style == "steps" else "default"
    return axes.plot(x, y, color=colour, linewidth=1.3, drawstyle=steps)[0]
