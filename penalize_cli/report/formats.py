"""The forms of standard output."""

import csv
import json
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from penalize_cli.data.text import defused
from penalize_cli.report.outcome import Outcome

if TYPE_CHECKING:
    from penalize_cli.report.document import Layout

FORMATS = ("table", "json", "csv", "html")

Printer = Callable[[Iterable[Outcome]], None]


def printer(form: str, is_batch: bool, all_rows: bool, layout: "Layout | None" = None, title: str = "") -> Printer:
    """`layout` is a command's own, in place of that of a selection. `title` heads a page."""
    if form not in ("table", "html"):
        return print_json if form == "json" else print_csv
    from penalize_cli.report.layout import batch, one_run

    blocks_of = layout or (batch if is_batch else one_run)
    if form == "html":
        from penalize_cli.report.page import print_page

        return lambda outcomes: print_page(blocks_of(outcomes, all_rows), title or "penalize")
    from penalize_cli.report.screen import print_blocks

    return lambda outcomes: print_blocks(blocks_of(outcomes, all_rows))


def print_json(outcomes: Iterable[Outcome]) -> None:
    for outcome in outcomes:
        print(json.dumps(outcome.record, allow_nan=False))


def print_csv(outcomes: Iterable[Outcome]) -> None:
    """The criterion tables, one below the other, in the columns of the first."""
    header: list[str] = []
    for outcome in outcomes:
        if rows := outcome.record.get("table"):
            if not header:
                header = list(rows[0])
                _write_rows([[*outcome.keys, *header]])
            _write_rows([*outcome.keys.values(), *map(row.get, header)] for row in rows)


def _write_rows(rows: Iterable[Iterable[object]]) -> None:
    cleaned = ([defused(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(sys.stdout, lineterminator="\n").writerows(cleaned)
