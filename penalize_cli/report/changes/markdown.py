"""`changes` as a summary for a CI job's page."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from penalize_cli.report.changes import phrases
from penalize_cli.report.console import visible
from penalize_cli.report.outcome import Outcome
from penalize_cli.report.record import Record

MOST_ROWS = 100  # in each table, which keeps the page within the 65,536 characters of a GitHub comment


def code(text: str) -> str:
    """A code span, within which nothing is markup, a link, a mention or an emoji."""
    text = visible(text).replace("|", "¦")  # renderers disagree on an escaped bar in a table's code span
    fence = "`" * (1 + max((len(list(run)) for mark, run in groupby(text) if mark == "`"), default=0))
    gap = " " if "`" in text else ""
    return f"{fence}{gap}{text}{gap}{fence}" if text.strip() else ""


def _table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]], all_rows: bool) -> Iterator[str]:
    if rows:
        shown = rows if all_rows else rows[:MOST_ROWS]
        yield f"\n### {title}\n"
        yield from (f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *shown))
        if len(shown) < len(rows):
            yield f"\n{len(rows) - len(shown):,} more with `--all`."


def _changes(records: list[Record], failing: bool) -> Iterator[list[str]]:
    for record in records:
        for change in reversed(record.get("selected", {}).get("changes", [])):
            for column, fields in change["by_column"].items():
                if fields["fails"] == failing:
                    names = [code(phrases.name_of(record)), code(column), code(phrases.label(change))]
                    yield [*names, phrases.place(change), *phrases.sides(fields), *phrases.size(fields)]


def print_markdown(outcomes: Iterable[Outcome], all_rows: bool) -> None:
    records = phrases.by_urgency(phrases.essentials(outcome.record) for outcome in outcomes)
    gate = next((record["gate"] for record in records if record.get("gate")), None)
    statuses = set(map(phrases.status, records))
    result = "failed" if "failed" in statuses else "incomplete" if "error" in statuses else "passed"
    print(f"## Changes: the gate {'is ' * (result == 'incomplete')}{result}\n" if gate else "## Changes\n")
    print(
        f"{len(records):,} series: {phrases.tally(records)}."
        + (f" The gate fails on a {phrases.rule(gate)}." if gate else "")
    )

    header = ["Run", "Column", "At", "Place", "Before", "After", "Change", "95% interval"]
    errors = [[code(phrases.name_of(record)), code(record["error"])] for record in records if "error" in record]
    doubts = [
        [code(phrases.name_of(record)), warning["code"], code(warning["message"])]
        for record in records
        for warning in record.get("warnings", ())
    ]
    first = 0 if any(map(phrases.name_of, records)) else 1  # a single run has no name
    for title, names, rows in (
        ("Failures", header, list(_changes(records, failing=True))),
        ("Errors", ["Run", "Error"], errors),
        ("Other changes" if gate else "Found", header, list(_changes(records, failing=False))),
        ("Doubts", ["Run", "Code", "Reason"], doubts),
    ):
        for line in _table(title, names[first:], [row[first:] for row in rows], all_rows):
            print(line)
