"""Changes in words, from the fields of their record."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from penalize_cli.data.text import listing, plural
from penalize_cli.report.console import number
from penalize_cli.report.content import Record

Fields = Mapping[str, Any]

KINDS = {
    "mean": "steps in the mean",
    "log-mean": "steps in the logarithm",
    "meanvar": "steps in the mean or the spread",
    "linear": "straight lines",
    "counts": "counts",
    "binary": "a probability",
    "amounts": "occasional amounts",
    "curve": "a smooth curve",
}
MEASURES = {"level": "", "spread": "sd", "trend": "slope", "drift": ""}
STATUSES = ("failed", "error", "doubtful", "changed", "steady")


def _known(value: float | None) -> bool:
    return value is not None and math.isfinite(value)


def _percent(value: float) -> str:
    return f"{value:+,.0f}%" if abs(value) >= 99.95 else f"{value:+.1f}%" if abs(value) >= 0.1 else f"{value:+.2g}%"


def label(at: str) -> str:
    """A place, without the endless decimals of such a fraction as a month of the year."""
    whole = re.fullmatch(r"-?(\d+)\.\d{9,}", at)
    return f"{float(at):.{len(whole[1]) + 5}g}" if whole else at


def sides(fields: Fields) -> tuple[str, str]:
    """Before and after, of whatever changed, with enough digits to tell them apart."""
    measure = MEASURES[fields["aspect"]]
    before, after = (float(fields[f"{measure}_{side}".lstrip("_")]) for side in ("before", "after"))
    scale = max(abs(before), abs(after)) / (abs(after - before) or math.inf)
    digits = min(max(math.ceil(math.log10(scale or 1)) + 2, 3), 12)
    return f"{measure} {number(before, digits)}".strip(), number(after, digits)


def size(fields: Fields) -> tuple[str, str]:
    """The change and its interval: in percent, unless the level before may be 0."""
    if MEASURES[fields["aspect"]]:
        return fields["aspect"], ""
    if _known(fields["percent_low"]):
        values = [_percent(fields[key]) for key in ("percent", "percent_low", "percent_high")]
    else:
        values = [f"{fields[key]:+.3g}" for key in ("size", "size_low", "size_high")]
    return values[0], "" if values[1] == values[2] else f"{values[1]} to {values[2]}"


def described(finding: Fields, x: str) -> str:
    column = finding["column"]
    before, after = sides(finding)
    amount, interval = size(finding)
    when = f"{'since' if finding['aspect'] == 'drift' else 'at'} {x} {label(finding['at'])}"
    when += " (provisional)" if finding["provisional"] else ""
    if MEASURES[finding["aspect"]]:
        return f"the {amount} of {column} changed {when}, from {before} to {after}"
    way = "rose" if finding["size"] > 0 else "fell"
    return f"{column} {way} {amount.lstrip('+-')} {when}, from {before} to {after}{interval and f' (95%: {interval})'}"


def place(change: Fields) -> str:
    """The interval for the place, in positions from it."""
    if change["provisional"] or change["aspect"] == "drift":
        return "provisional" if change["provisional"] else "drift since"
    early, late = (change[end] - change["row"] for end in ("row_low", "row_high"))
    return f"{early} to {'+' if late else ''}{late}" if early or late else "exact"


def cells(change: Fields, several: bool) -> list[str]:
    columns = [listing(change["columns"], 3)] if several else []
    return [label(change["at"]), place(change), *columns, *sides(change), *size(change)]


def incident_cells(incident: Fields, several: bool) -> list[str]:
    values = [number(incident["peak"], 4), number(incident["peak"] - incident["size"], 4)]
    return [label(incident["at"]), label(incident["until"]), *([incident["column"]] if several else []), *values]


def rule(gate: Fields) -> str:
    way = {"any": "change", "worse": "change for the worse"}.get(gate["fail_on"], gate["fail_on"])
    least = f" of {gate['min_change']} or more" if gate["min_change"] else ""
    span = plural(gate["within"], "position") if isinstance(gate["within"], int) else gate["within"]
    return f"{way}{least}" + (f" in the last {span}" if span else "")


def findings(record: Record) -> list[Record]:
    return list(record["gate"]["findings"]) if record.get("gate") else []


def status(record: Record) -> str:
    if "error" in record or record["failures"]:
        return "error" if "error" in record else "failed"
    return "doubtful" if record["warnings"] else "changed" if record["selected"]["changes"] else "steady"


def latest(record: Record) -> list[str]:
    """Its status, and the size and place of what failed, or else of its last change."""
    events = findings(record) or record.get("selected", {}).get("changes")
    return [status(record), *((size(events[-1])[0], label(events[-1]["at"])) if events else ("", ""))]


def by_urgency(records: Iterable[Record]) -> list[Record]:
    """Failures, the largest first; then errors, doubts, and changes from the latest."""

    def urgency(record: Record) -> tuple[int, float]:
        rank = STATUSES.index(status(record))
        if findings(record):
            return rank, -max(abs(each["percent"] or math.inf) for each in findings(record))
        changes = record.get("selected", {}).get("changes")
        return rank, record["positions"] - changes[-1]["row"] if changes else math.inf

    return sorted(records, key=urgency)


def name_of(record: Record) -> str:
    return ", ".join(record[key] for key in ("file", "group") if key in record)


def first_of(names: list[str]) -> str:
    return listing(names, 1)


def tally(records: list[Record]) -> str:
    counts = Counter(map(status, records))
    return ", ".join(f"{count:,} {'could not run' if each == 'error' else each}" for each, count in counts.items())


def gate_of(records: list[Record]) -> list[str]:
    """What the gate asks of a suite, and what it could see there; nothing if there is none."""
    gates = [record["gate"] for record in records if record.get("gate")]
    limits = sorted(gate["resolution"] for gate in gates if gate["resolution"])
    noise = f"; the noise would hide {number(limits[len(limits) // 2], 2)}% in a typical series" if limits else ""
    return [f"fails on a {rule(gates[0])}{noise}"] if gates else []


def together(records: list[Record]) -> list[tuple[str, list[str], str]]:
    """The places at which several series changed, as on a new runner: the series, and the range of their changes."""
    places = defaultdict(list)
    for record in records:
        for change in record.get("selected", {}).get("changes", ()):
            if change["aspect"] == "level" and _known(change["percent"]):
                places[label(change["at"])].append((change["percent"], name_of(record)))
    return [
        (at, [name for _, name in members], f"{_percent(min(members)[0])} to {_percent(max(members)[0])}")
        for at, members in sorted(places.items(), key=lambda item: -len(item[1]))
        if len(members) > 1
    ]


def doubts_of(records: list[Record]) -> list[tuple[str, str, list[str]]]:
    """Each warning once, with its code, and the series that have it."""
    names = defaultdict(list)
    for record in records:
        for warning in record.get("warnings", ()):
            names[warning["code"], warning["message"]].append(name_of(record))
    return [(code, message, members) for (code, message), members in names.items()]


def essentials(record: Record) -> Record:
    """What the report of a batch needs, so that thousands of runs take little memory."""
    kept = {key: value for key, value in record.items() if key not in ("table", "notes", "assumed")}
    if "selected" in record:
        kept["selected"] = {key: record["selected"][key] for key in ("changes", "incidents")}
    return kept
