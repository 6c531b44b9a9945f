"""A report's blocks on a terminal."""

from collections.abc import Iterable, Iterator
from typing import Any

import rich.table
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.text import Text

from penalize_cli.report.console import number, spelt, visible
from penalize_cli.report.document import Block, Charts, Facts, Table

WIDEST = 100
PAGE = 500  # rich holds a whole table in memory, so a longer one is printed in pages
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
            from penalize_cli.report.sketch import sketch

            yield sketch(chart, width)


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
