"""The report on a terminal: one screen for a run, one row for each run of a batch."""

import math
from collections.abc import Iterable, Iterator

from rich.columns import Columns
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from penalize_cli.report import details
from penalize_cli.report.console import number
from penalize_cli.report.grid import cell, grid
from penalize_cli.report.outcome import Outcome
from penalize_cli.report.record import Record
from penalize_cli.report.sketch import sketch

AROUND = 3  # rows shown on each side of the selected one
WIDEST = 100
PAGE = 500  # rich holds a whole table in memory, so a longer one is printed in pages
NOT_SHOWN = ("selected", "shape", "bandwidth")


class Screen(Console):
    def __init__(self) -> None:
        super().__init__(markup=False, emoji=False, highlight=False)

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError


def print_report(outcomes: Iterable[Outcome], all_rows: bool) -> None:
    (outcome,), console = outcomes, Screen()
    record, width = outcome.record, min(console.width, WIDEST)
    parts: list[RenderableType] = [_answer(record), *details.tables(record, all_rows)]
    drawable = [chart for chart in outcome.charts if not chart.categories]  # those have a table instead
    if drawable and console.encoding.startswith("utf"):
        parts.append(sketch(drawable[0], width))
    if rivals := list(_rivals(record)):
        beside = sum(console.measure(table).maximum + 2 for table in rivals) - 2 <= width
        parts += [Columns(rivals, padding=(0, 2))] if beside else rivals
    for part in parts:
        console.print(part, width=width)
        console.print()
    _print_criterion(console, record, all_rows)


def _answer(record: Record) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    rows = "" if record["n"] is None else f"; n = {record['n']:,}"
    table.add_row("Assumed", cell("; ".join(record["assumed"]) + rows))
    table.add_row("Selected", cell(record["selected"]["model"], "bold green"))
    table.add_row(cell("λ̂"), cell(details.constant(record)))
    for name, text in details.lines(record):
        table.add_row(cell(name), cell(text))
    table.add_row("Verdict", Text(record["verdict"], "bold green" if record["verdict"] == "ok" else "bold yellow"))
    for failure in record.get("failures", ()):
        table.add_row("Failed", cell(failure, "bold red"))
    for name, key, style in (("Warning", "warnings", "yellow"), ("Note", "notes", "")):
        for item in record[key]:
            table.add_row(name, cell(item["message"], style).append(f" [{item['code']}]", "dim"))
    if record["command"] == "slope" and record["family"] in ("polynomial", "nested"):  # the defaults
        table.add_row("Next", "--family auto averages several families, and usually predicts better.")
    return table


def _rivals(record: Record) -> Iterator[Table]:
    """What each calibration and each classical rule would choose."""
    estimates = record["calibration"].get("estimates", {})
    if len(estimates) > 1:
        rows = [(k, e["lambda_hat"], e["model"], "" if e["used"] else "unused") for k, e in estimates.items()]
        yield grid(["calibration", "λ̂", "selects", ""], rows, left=(0, 2))
    if record["baselines"]:
        yield grid(["rule", "selects"], [(k, b["model"]) for k, b in record["baselines"].items()], left=(0, 1))


def _print_criterion(console: Console, record: Record, all_rows: bool) -> None:
    table = record["table"]
    index = next(i for i, row in enumerate(table) if row["selected"])
    first = 0 if all_rows else max(0, min(index - AROUND, len(table) - 2 * AROUND - 1))
    shown = table if all_rows else table[first : first + 2 * AROUND + 1]
    names = [name for name in table[0] if name not in NOT_SHOWN]
    if "bound" in names:  # all would not fit 80 columns
        names.remove("complexity")
    near = [row["criterion"] for row in table[max(0, index - 1) : index + 2] if row["criterion"]]
    spread = max(near, default=0) - min(near, default=0)
    digits = min(10, max(4, math.ceil(math.log10(abs(near[0]) / spread)) + 2)) if spread else 4

    def cells(row: Record) -> list[str]:
        texts = [number(row[name], digits if name in ("contrast", "criterion") else 4) for name in names]
        return [*texts, "◀" if row["selected"] else ""]

    for start in range(0, len(shown), PAGE):
        console.print(grid([*names, ""], map(cells, shown[start : start + PAGE]), mark=index - first - start))
    if len(shown) < len(table):
        console.print(Text(f"  {len(shown)} of {len(table):,} candidates; --all shows them all.", "dim"))


def print_batch(outcomes: Iterable[Outcome]) -> None:
    rows, keys, assumed = list[tuple](), list[str](), ""
    for outcome in outcomes:
        record, keys = outcome.record, max(keys, list(outcome.keys), key=len)
        if "error" in record:
            rows.append((outcome.keys, None, record["error"], None, "error"))
            continue
        assumed = assumed or "; ".join(record["assumed"])
        codes = dict.fromkeys(warning["code"] for warning in record["warnings"])
        verdict = "failed" if record.get("failures") else f"doubtful: {', '.join(codes)}" if codes else "ok"
        rows.append((outcome.keys, record["n"], record["selected"]["model"], record["lambda_hat"], verdict))
    console, count = Screen(), len(keys)
    if assumed and "file" not in keys:
        console.print(Text.assemble(("Assumed  ", "bold"), cell(assumed), "\n"))
    for start in range(0, len(rows), PAGE):
        page = [(*(named.get(key, "") for key in keys), *rest) for named, *rest in rows[start : start + PAGE]]
        console.print(grid([*keys, "n", "selected", "λ̂", "verdict"], page, [*range(count), count + 1, count + 3]))
