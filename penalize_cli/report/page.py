"""A report's blocks as one HTML page. Its charts are SVG paths: matplotlib takes 0.1 s and 30 kB for each."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.report.console import number, visible
from penalize_cli.report.content import Chart, Series
from penalize_cli.report.document import Block, Section
from penalize_cli.report.frame import Axis, axes_of, outline

SIDE = 1000  # of the square in which paths are written; the page stretches it
PAGE_POINTS = 250_000  # shared among the runs of a batch, so that 1,000 of them take under 10 MB
CHART_POINTS = 5000


def print_page(blocks: Iterable[Block], title: str) -> None:
    blocks = list(blocks)
    runs = sum(isinstance(block, Section) for block in blocks)
    most = int(np.clip(PAGE_POINTS // max(runs, 1), 100, CHART_POINTS))
    pages = Environment(loader=PackageLoader(__package__, ""), autoescape=True, trim_blocks=True, lstrip_blocks=True)
    pages.filters |= {"text": lambda value: visible(number(value)), "drawn": partial(_drawn, most=most)}
    sys.stdout.writelines(pages.get_template("page.html").generate(blocks=blocks, title=title))


def _drawn(chart: Chart, most: int) -> dict[str, Any]:
    """The paths, and where each label stands, as a share of the width or the height."""
    across, up = axes_of(chart, margin=0.05)
    if chart.categories:
        up = up._replace(low=len(chart.categories) - 0.5, high=-0.5)
    return {
        "layers": [
            (series.label, colour, list(_paths(series, across, up, most)))
            for series, colour in zip(chart.series, chart.colours(), strict=True)
        ],
        "x_ticks": _placed(across, [*chart.ticks], [*chart.ticks.values()]) or _ticks(across),
        "y_ticks": _placed(up, range(len(chart.categories)), chart.categories) or _ticks(up),
        "marks": _placed(across, [*chart.marks.values()], [*chart.marks]),
    }


def _placed(axis: Axis, values: Sequence[Any], labels: Sequence[str]) -> list[tuple[float, str]]:
    return [pair for pair in zip(axis.share(np.array(values)).tolist(), labels, strict=True) if 0 <= pair[0] <= 1]


def _ticks(axis: Axis) -> list[tuple[float, str]]:
    """A few round values."""
    span = axis.high - axis.low
    places = axis.low + span * np.array([0.15, 0.5, 0.85])
    if axis.log and span > np.log(3):
        places = np.log([float(f"{value:.1g}") for value in np.exp(places)])
    elif not axis.log and axis.dtype.kind != "M":
        steps = 10 ** np.floor(np.log10(span / 5)) * np.array([1, 2, 5, 10])
        step = steps[np.argmax(span / steps < 6)]
        places = step * np.arange(np.ceil(axis.low / step), np.floor(axis.high / step) + 1) + 0.0  # never −0
    return list(zip(((places - axis.low) / span).tolist(), axis.labels(places), strict=True))


def _paths(series: Series, across: Axis, up: Axis, most: int) -> Iterator[tuple[str, str]]:
    """Each with the class of CSS that paints it."""

    def square(x: Array, y: Array) -> Array:
        return SIDE * np.column_stack([across.share(x), 1 - up.share(y)])

    x, y = outline(series)
    z = series.z
    if series.style == "band" and z is not None:
        known = np.isfinite(z).all(axis=0)
        yield "area", _line(square(np.r_[x[known], x[known][::-1]], np.r_[z[0, known], z[1, known][::-1]]), most)
    if series.style == "intervals" and z is not None:
        yield "line", "".join(_line(square(ends, np.full(2, at)), most) for ends, at in zip(z.T, y, strict=True))
    if series.style == "contour" and z is not None:
        for level in z.max() * np.linspace(0.05, 0.9, 6):  # the runs of cells above it, in each row of the grid
            rows, edges = np.nonzero(np.diff(np.pad(level < z.T, ((0, 0), (1, 1)))))
            ends = square(x[edges.clip(max=len(x) - 1)], y[rows]).reshape(-1, 4)
            yield "area", "".join(f"M{a:.0f} {b:.1f}H{c:.0f}v{SIDE / len(y):.1f}H{a:.0f}" for a, b, c, _ in ends)
    elif series.style == "rug":
        yield "rug", "".join(f"M{at:.0f} {SIDE}v-30" for at in np.unique(np.rint(SIDE * across.share(x))))
    elif series.style in ("points", "intervals"):
        yield "dots" if len(x) < 500 else "dots many", _dots(square(x, y), most)
    else:
        yield "line area" if series.style == "bars" else "line", _line(square(x, y), most)


def _dots(points: Array, most: int) -> str:
    """One for each cell of a grid that is as fine as `most` allows, so that no lone point is lost."""
    points = points[np.isfinite(points).all(axis=1)]
    cell = 1.0
    while len(points) > most:
        cell *= 1.5
        points = points[np.unique(points // cell @ [SIDE, 1], return_index=True)[1]]
    return "".join(f"M{x:.0f} {y:.0f}h0" for x, y in points.tolist())


def _line(points: Array, most: int) -> str:
    """Through the points at which it bends, with a gap wherever one is missing."""
    dx, dy = np.diff(points, axis=0).T
    straight = np.flatnonzero(np.abs(dx[1:] * dy[:-1] - dx[:-1] * dy[1:]) < 1e-9) + 1
    points = np.delete(points, straight, axis=0)
    points = points[evenly(len(points), most)]
    known = np.isfinite(points).all(axis=1)
    moves = np.where(np.r_[False, known][:-1], " ", "M")[known]
    return "".join(f"{move}{x:.0f} {y:.0f}" for move, (x, y) in zip(moves, points[known].tolist(), strict=True))
