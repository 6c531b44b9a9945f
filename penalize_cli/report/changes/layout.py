"""The report of `changes`: for one run its answer; for a suite, the failures and then a row for each series."""

import os
import re
from collections.abc import Iterable, Iterator

from penalize_cli.report.changes import phrases
from penalize_cli.report.console import number
from penalize_cli.report.content import Record
from penalize_cli.report.document import Block, Charts, Fact, Facts, Section, Table, verdict_facts
from penalize_cli.report.outcome import Outcome

MOST_CHANGES = 12
MOST_INCIDENTS = 5
MOST_SERIES = 40


def one_run(outcomes: Iterable[Outcome], all_rows: bool) -> Iterator[Block]:
    (outcome,) = outcomes
    record = outcome.record
    yield Facts([Fact("Assumed", f"{'; '.join(record['assumed'])}; n = {record['n']:,}"), *_answer(record)])
    yield from _events(record, all_rows)
    yield Charts(outcome.charts)
    if all_rows:
        rows = [[each["name"], *kind.values()] for each in record["selected"]["columns"] for kind in each["kinds"]]
        yield Table(["column", "kind", "logarithm", "season", "segments", "criterion"], rows, left=(0, 1))


def _answer(record: Record) -> Iterator[Fact]:
    yield Fact("Selected", record["selected"]["model"], "good")
    if record["gate"] and not record["failures"]:
        limit = record["gate"]["resolution"]
        noise = f"; the noise would hide one under {number(limit, 2)}%" if limit else ""
        yield Fact("Passed", f"no {phrases.rule(record['gate'])}{noise}")
    yield from verdict_facts(record)


def _events(record: Record, all_rows: bool) -> Iterator[Table]:
    selected = record["selected"]
    several = ["columns"] if len(selected["columns"]) > 1 else []
    changes = selected["changes"] if all_rows else selected["changes"][-MOST_CHANGES:]
    if changes:
        rows = [phrases.cells(change, bool(several)) for change in changes]
        header = [record["x"], "place", *several, "before", "after", "change", "95% interval"]
        yield Table(header, rows, left=(0, 1), caption=_shown("last", changes, selected["changes"]))
    incidents = selected["incidents"] if all_rows else selected["incidents"][:MOST_INCIDENTS]
    if incidents:
        rows = [phrases.incident_cells(incident, bool(several)) for incident in incidents]
        header = ["incident from", "until", *several, "peak", "usual"]
        yield Table(header, rows, left=(0, 1), caption=_shown("worst", incidents, selected["incidents"]))


def _shown(which: str, shown: list[Record], whole: list[Record]) -> str:
    return f"The {which} {len(shown)} of {len(whole):,}; --all shows them all." if len(shown) < len(whole) else ""


def suite(outcomes: Iterable[Outcome], all_rows: bool) -> Iterator[Block]:
    sections = {}
    records = []
    for outcome in outcomes:
        records.append(phrases.essentials(outcome.record))
        if outcome.charts:
            blocks: list[Block] = [Facts([*_answer(outcome.record)]), *_events(outcome.record, all_rows)]
            sections[phrases.name_of(outcome.record)] = [*blocks, Charts(outcome.charts[:1])]
    records = phrases.by_urgency(records)
    names = [phrases.name_of(record) for record in records]
    prefix = re.sub(r"[^\W_]*$", "", os.path.commonprefix(names))  # noqa: RUF071
    prefix = prefix if len(prefix) >= 10 and len(names) > 1 else ""
    shown = records if all_rows else records[:MOST_SERIES]

    facts = [Fact("Series", f"{len(records):,}: {phrases.tally(records)}")]
    facts += [Fact("Gate", sentence) for sentence in phrases.gate_of(records)]
    for record in shown:
        name = phrases.name_of(record)
        facts += [Fact("Failed", f"{name}: {failure}", "bad") for failure in record.get("failures", ())]
        facts += [Fact("Error", f"{name}: {record['error']}", "bad")] if "error" in record else []
    for at, members, sizes in phrases.together(records)[: None if all_rows else MOST_INCIDENTS]:
        facts.append(Fact("Together", f"{len(members):,} series changed at {at}, by {sizes}"))
    for code, message, members in phrases.doubts_of(records)[: None if all_rows else MOST_CHANGES]:
        facts.append(Fact("Warning", f"{phrases.first_of(members).removeprefix(prefix)}: {message}", "doubtful", code))
    yield Facts(facts)
    rows = [[*phrases.latest(record), phrases.name_of(record).removeprefix(prefix)] for record in shown]
    caption = f"{f'Each name begins {prefix} ' if prefix else ''}{_shown('first', shown, records)}".strip()
    yield Table(["result", "change", "at", "series"], rows, left=(0, 2, 3), caption=caption)
    yield from (Section(name, sections[name]) for name in names if name in sections)
