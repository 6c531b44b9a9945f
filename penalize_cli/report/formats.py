"""The three forms of standard output."""

import csv
import json
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import TextIO

from penalize_cli.data.text import defused
from penalize_cli.report.outcome import Outcome

FORMATS = ("table", "json", "csv")

Printer = Callable[[Iterable[Outcome]], None]


def printer(form: str, is_batch: bool, all_rows: bool) -> Printer:
    if form != "table":
        return print_json if form == "json" else print_csv
    from penalize_cli.report import screen

    return screen.print_batch if is_batch else partial(screen.print_report, all_rows=all_rows)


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
                write_rows(sys.stdout, [[*outcome.keys, *header]])
            write_rows(sys.stdout, ([*outcome.keys.values(), *map(row.get, header)] for row in rows))


def write_rows(stream: TextIO, rows: Iterable[Iterable[object]]) -> None:
    cleaned = ([defused(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(stream, lineterminator="\n").writerows(cleaned)
