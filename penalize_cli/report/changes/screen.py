"""`changes` on a terminal: one screen for a run; for a batch, the failures and then a row for each run."""

from collections.abc import Iterable

from rich.table import Table
from rich.text import Text

from penalize_cli.data.text import plural
from penalize_cli.report.changes import phrases
from penalize_cli.report.grid import cell, grid
from penalize_cli.report.outcome import Outcome
from penalize_cli.report.record import Record
from penalize_cli.report.screen import PAGE, WIDEST, Screen
from penalize_cli.report.sketch import sketch

MOST_CHANGES, MOST_RUNS = 12, 40


def _lines() -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    return table


def _answer(record: Record) -> Table:
    table = _lines()
    table.add_row("Assumed", cell(f"{'; '.join(record['assumed'])}; n = {record['n']:,}"))
    table.add_row("Selected", cell(record["selected"]["model"], "bold green"))
    table.add_row("Verdict", Text(record["verdict"], "bold green" if record["verdict"] == "ok" else "bold yellow"))
    if record["gate"] and not record["failures"]:
        table.add_row("Passed", cell(f"no {phrases.rule(record['gate'])}"))
    for failure in record["failures"]:
        table.add_row("Failed", cell(failure, "bold red"))
    for name, key, style in (("Warning", "warnings", "yellow"), ("Note", "notes", "")):
        for item in record[key]:
            table.add_row(name, cell(item["message"], style).append(f" [{item['code']}]", "dim"))
    return table


def print_run(outcomes: Iterable[Outcome], all_rows: bool) -> None:
    (outcome,), console = outcomes, Screen()
    record, width = outcome.record, min(console.width, WIDEST)
    console.print(_answer(record), width=width)
    if changes := record["selected"]["changes"]:
        shown = changes if all_rows else changes[-MOST_CHANGES:]
        console.print()
        for start in range(0, len(shown), PAGE):
            rows = (phrases.cells(record, change) for change in shown[start : start + PAGE])
            console.print(grid(phrases.header(record), rows, left=(0, 1)), width=width)
        if len(shown) < len(changes):
            console.print(Text(f"  The last {len(shown)} of {len(changes):,}; --all shows them all.", "dim"))
    if console.encoding.startswith("utf"):
        console.print()
        console.print(sketch(outcome.charts[0], width), width=width)
    if all_rows:
        rows = (
            [column["name"], *kind.values()] for column in record["selected"]["columns"] for kind in column["kinds"]
        )
        console.print()
        console.print(grid(["column", "kind", "logarithm", "season", "segments", "criterion"], rows, left=(0, 1)))


def _row(record: Record) -> list[object]:
    status, changes = phrases.status(record), record.get("selected", {}).get("changes")
    if status == "doubtful":
        status += ": " + ", ".join(dict.fromkeys(warning["code"] for warning in record["warnings"]))
    latest = (phrases.label(changes[-1]), phrases.size(changes[-1])[0]) if changes else ("", "")
    return [
        phrases.name_of(record),
        record.get("n"),
        None if changes is None else plural(len(changes), "change"),
        *latest,
        status,
    ]


def print_batch(outcomes: Iterable[Outcome], all_rows: bool) -> None:
    records, console = phrases.by_urgency(phrases.essentials(outcome.record) for outcome in outcomes), Screen()
    lines = [("Runs", cell(f"{len(records):,}: {phrases.tally(records)}"))]
    if gate := next((record["gate"] for record in records if record.get("gate")), None):
        lines.append(("Gate", cell(f"fails on a {phrases.rule(gate)}")))
    for record in records:
        name = phrases.name_of(record)
        lines += [("Failed", cell(f"{name}: {failure}", "bold red")) for failure in record.get("failures", ())]
        lines += [("Error", cell(f"{name}: {record['error']}", "red"))] if "error" in record else []
    for start in range(0, len(lines), PAGE):
        table = _lines()
        for line in lines[start : start + PAGE]:
            table.add_row(*line)
        console.print(table)
    console.print()
    shown = records if all_rows else records[:MOST_RUNS]
    for start in range(0, len(shown), PAGE):
        header = ["run", "n", "selected", "the last at", "by", "result"]
        console.print(grid(header, map(_row, shown[start : start + PAGE]), left=(0, 2, 3, 5)))
    if len(shown) < len(records):
        console.print(Text(f"  {plural(len(records) - len(shown), 'more run')} with --all.", "dim"))
