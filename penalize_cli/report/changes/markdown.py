"""`changes` as a summary for a CI job's page."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from penalize_cli.report.changes import phrases
from penalize_cli.report.console import visible
from penalize_cli.report.content import Record
from penalize_cli.report.outcome import Outcome

ROOM = 64_000  # bytes for the rows of all the tables, which keeps the page within the 65,536 of a GitHub comment
LONGEST_CELL = 400


def code(text: str) -> str:
    """A code span, within which nothing is markup, a link, a mention or an emoji."""
    text = visible(text).replace("|", "¦")  # renderers disagree on an escaped bar in a table's code span
    text = text if len(text) <= LONGEST_CELL else f"{text[: LONGEST_CELL // 2]}…{text[-LONGEST_CELL // 2 :]}"
    fence = "`" * (1 + max((len(list(run)) for mark, run in groupby(text) if mark == "`"), default=0))
    gap = " " if "`" in text else ""
    return f"{fence}{gap}{text}{gap}{fence}" if text.strip() else ""


def _table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]], room: float) -> str:
    lines = [f"\n### {title}\n"]
    for i, row in enumerate([header, ["---"] * len(header), *rows]):
        line = f"| {' | '.join(row)} |"
        room -= len(line.encode()) + 1
        if room < 0:
            return "\n".join([*lines, f"\n{len(rows) + 2 - i:,} more with `--all`."])
        lines.append(line)
    return "\n".join(lines)


def _row(record: Record, column: str, change: Record, fields: Record) -> list[str]:
    names = [code(phrases.name_of(record)), code(column), code(phrases.label(change["at"]))]
    return [*names, phrases.place(change), *phrases.sides(fields), *phrases.size(fields)]


def _other_changes(records: list[Record]) -> Iterator[list[str]]:
    """The latest first, so that those of one commit stand together."""
    changes = [
        (record, change) for record in records if "selected" in record for change in record["selected"]["changes"]
    ]
    for record, change in sorted(changes, key=lambda pair: (pair[0]["positions"] - pair[1]["row"], pair[1]["at"])):
        yield from (_row(record, name, change, each) for name, each in change["by_column"].items() if not each["fails"])


def print_markdown(outcomes: Iterable[Outcome], all_rows: bool) -> None:
    records = phrases.by_urgency(phrases.essentials(outcome.record) for outcome in outcomes)
    gate = phrases.gate_of(records)
    statuses = set(map(phrases.status, records))
    passed = "passed, with doubts" if "doubtful" in statuses else "passed"
    result = "failed" if "failed" in statuses else "is incomplete" if "error" in statuses else passed
    print(f"## Changes: the gate {result}\n" if gate else "## Changes\n")
    print(f"{len(records):,} series: {phrases.tally(records)}.", *(f"The gate {sentence}." for sentence in gate))

    header = ["Series", "Column", "At", "Place", "Before", "After", "Change", "95% interval"]
    failures = [_row(record, each["column"], each, each) for record in records for each in phrases.findings(record)]
    errors = [[code(phrases.name_of(record)), code(record["error"])] for record in records if "error" in record]
    shared = [[f"{len(members):,}", code(at), sizes] for at, members, sizes in phrases.together(records)]
    doubts = [[code(phrases.first_of(names)), name, code(text)] for name, text, names in phrases.doubts_of(records)]
    incidents = [
        [code(phrases.name_of(record)), *map(code, phrases.incident_cells(incident, True))]
        for record in records
        for incident in record.get("selected", {}).get("incidents", ())[:3]
    ]
    tables = [
        ("Failures", header, failures),
        ("Errors", ["Series", "Error"], errors),
        ("Changed together", ["Series", "At", "By"], shared),
        ("Doubts", ["Series", "Code", "Reason"], doubts),
        ("Other changes" if gate else "Found", header, [*_other_changes(records)]),
        ("Incidents", ["Series", "From", "Until", "Column", "Peak", "Usual"], incidents),
    ]
    first = 0 if any(map(phrases.name_of, records)) else 1  # a single run has no name
    room = math.inf if all_rows else ROOM
    for title, names, rows in tables:
        if rows:
            text = _table(title, names[first:], [row[first:] for row in rows], room / 2)
            room -= len(text.encode())
            print(text)
