"""A report's blocks on a terminal."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import rich.table
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.text import Text

from penalize_cli.data.arrays import run_starts
from penalize_cli.report.console import number, spelt, visible
from penalize_cli.report.content import Chart
from penalize_cli.report.document import Block, Charts, Facts, Table
from penalize_cli.report.frame import axes_of, strokes_of

WIDEST = 100
PAGE = 500  # rich holds a whole table in memory, so a longer one is printed in pages
HEIGHT = 8  # lines, of a sketch
MARGIN = 11  # columns, for its y axis
STYLES = {"plain": "", "good": "bold green", "doubtful": "yellow", "bad": "bold red"}


class Screen(Console):
    def __init__(self) -> None:
        super().__init__(markup=False, emoji=False, highlight=False)

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError


def print_blocks(blocks: Iterable[Block]) -> None:
    console = Screen()
    width = min(console.width, WIDEST)
    parts = (_parts(block, width, console.encoding.startswith("utf")) for block in blocks)
    for k, (i, part) in enumerate(numbered for each in parts for numbered in enumerate(each)):
        if k and not i:
            console.print()
        console.print(part, width=None if isinstance(part, rich.table.Table) and part.show_header else width)


def _parts(block: Block, width: int, has_braille: bool) -> Iterator[RenderableType]:
    if isinstance(block, Facts | Table):
        for start in range(0, len(block.rows), PAGE):
            yield _facts(block, start) if isinstance(block, Facts) else _table(block, start)
    if isinstance(block, Table) and block.caption:
        yield Padding(_cell(block.caption, "dim"), (0, 0, 0, 2), expand=False)
    if isinstance(block, Charts) and has_braille:
        for chart in [chart for chart in block.charts if not chart.categories][: block.sketched]:
            yield _sketch(chart, width)


def _cell(value: Any, style: str = "") -> Text:
    return Text(spelt(visible(number(value))), style)


def _facts(facts: Facts, start: int) -> rich.table.Table:
    table = rich.table.Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True, min_width=8)
    table.add_column(overflow="fold")
    for name, text, tone, code in facts.rows[start : start + PAGE]:
        table.add_row(_cell(name), _cell(text, STYLES[tone]).append(code and f" [{code}]", "dim"))
    return table


def _table(block: Table, start: int) -> rich.table.Table:
    table = rich.table.Table(box=None, padding=(0, 0, 0, 2), header_style="bold")
    for j, name in enumerate(block.header):
        table.add_column(_cell(name), justify="left" if j in block.left else "right", overflow="fold")
    for i, row in enumerate(block.rows[start : start + PAGE], start):
        table.add_row(*map(_cell, row), style=STYLES["good"] if i == block.mark else "")
    return table


def _sketch(chart: Chart, width: int) -> Text:
    """In Braille dots."""
    import plotille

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
