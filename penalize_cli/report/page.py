"""A report's blocks as one HTML page. Its charts are SVG paths: matplotlib takes 0.1 s and 30 kB for each."""

import sys
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.report.console import number, visible
from penalize_cli.report.content import Chart
from penalize_cli.report.document import Block, Section
from penalize_cli.report.frame import axes_of, strokes_of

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
    strokes = list(strokes_of(chart))
    across, up = axes_of(chart, strokes, margin=0.05)
    paths = []
    for stroke in strokes:
        points = SIDE * np.column_stack([across.share(stroke.x), 1 - up.share(stroke.y)])
        paths.append((stroke, (_dots if stroke.kind == "points" else _line)(points, most)))
    marks = zip(across.share([*chart.marks.values()]).tolist(), chart.marks, strict=True)
    shown = [(at, label) for at, label in marks if 0 <= at <= 1]
    return {"paths": paths, "x_ticks": across.ticks(), "y_ticks": up.ticks(), "marks": shown}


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
