"""Rich tables whose cells are plain text."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from rich.table import Table
from rich.text import Text

from penalize_cli.report.console import number, spelt, visible


def cell(value: Any, style: str = "") -> Text:
    return Text(spelt(visible(number(value))), style)


def grid(header: Sequence[str], rows: Iterable[Sequence[Any]], left: Collection[int] = (0,), mark: int = -1) -> Table:
    """Columns are aligned right, but for those in `left`. The row at `mark` stands out."""
    table = Table(box=None, padding=(0, 0, 0, 2), header_style="bold")
    for j, name in enumerate(header):
        table.add_column(cell(name), justify="left" if j in left else "right", overflow="fold")
    for i, row in enumerate(rows):
        table.add_row(*map(cell, row), style="bold green" if i == mark else "")
    return table
