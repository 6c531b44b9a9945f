"""Changes in words, from the fields of their record."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from penalize_cli.data.text import listing, plural
from penalize_cli.report.console import number
from penalize_cli.report.record import Record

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
MEASURES = {"level": "", "spread": "sd", "trend": "slope"}


def _known(value: float | None) -> bool:
    return value is not None and math.isfinite(value)


def _percent(value: float) -> str:
    return f"{value:+,.0f}%" if abs(value) >= 99.95 else f"{value:+.1f}%" if abs(value) >= 0.1 else f"{value:+.2g}%"


def label(change: Fields) -> str:
    """Its place, without the endless decimals of such a fraction as a month of the year."""
    at = str(change["at"])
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
    if fields["aspect"] != "level":
        return fields["aspect"], ""
    if _known(fields["percent_low"]):
        values = [_percent(fields[key]) for key in ("percent", "percent_low", "percent_high")]
    else:
        values = [f"{fields[key]:+.3g}" for key in ("size", "size_low", "size_high")]
    return values[0], "" if values[1] == values[2] else f"{values[1]} to {values[2]}"


def described(change: Fields, column: str, x: str) -> str:
    fields = change["by_column"][column]
    (before, after), (amount, interval) = sides(fields), size(fields)
    place = f"at {x} {label(change)}" + (" (provisional)" if change["provisional"] else "")
    if fields["aspect"] != "level":
        return f"the {amount} of {column} changed {place}, from {before} to {after}"
    way = "rose" if fields["after"] > fields["before"] else "fell"
    return f"{column} {way} {amount.lstrip('+-')} {place}, from {before} to {after}" + (
        interval and f" (95%: {interval})"
    )


def place(change: Fields) -> str:
    """The interval for the place, in positions from it."""
    early, late = change["row_low"] - change["row"], change["row_high"] - change["row"]
    if change["provisional"]:
        return "provisional"
    return f"{early} to {'+' * (late > 0)}{late}" if early or late else "exact"


def header(record: Record) -> list[str]:
    several = len(record["selected"]["columns"]) > 1
    return [record["x"], "place", *["columns"] * several, "before", "after", "change", "95% interval"]


def cells(record: Record, change: Fields) -> list[str]:
    columns = [listing(change["columns"], 3)] * (len(record["selected"]["columns"]) > 1)
    return [label(change), place(change), *columns, *sides(change), *size(change)]


def rule(gate: Fields) -> str:
    way = {"any": "change"}.get(gate["fail_on"], gate["fail_on"])
    least = f" of {gate['min_change']} or more" if gate["min_change"] else ""
    return f"{way}{least}" + (f" in the last {plural(gate['within'], 'position')}" if gate["within"] else "")


def status(record: Record) -> str:
    if "error" in record or record["failures"]:
        return "error" if "error" in record else "failed"
    return "doubtful" if record["warnings"] else "changed" if record["selected"]["changes"] else "steady"


def by_urgency(records: Iterable[Record]) -> list[Record]:
    """Failures, the largest first; then errors, doubts, and changes from the latest."""

    def urgency(record: Record) -> tuple[int, float]:
        changes = record.get("selected", {}).get("changes", [])
        rank = ("failed", "error", "doubtful", "changed", "steady").index(status(record))
        if record.get("failures"):
            return rank, -max(abs(c["percent"]) if _known(c["percent"]) else math.inf for c in changes if c["fails"])
        return rank, record["positions"] - changes[-1]["row"] if changes else math.inf

    return sorted(records, key=urgency)


def name_of(record: Record) -> str:
    return ", ".join(record[key] for key in ("file", "group") if key in record)


def tally(records: list[Record]) -> str:
    statuses = [status(record) for record in records]
    words = {"error": "could not run"}
    return ", ".join(f"{statuses.count(each):,} {words.get(each, each)}" for each in dict.fromkeys(statuses))


def essentials(record: Record) -> Record:
    """What the report of a batch needs, so that thousands of runs take little memory."""
    kept = {key: value for key, value in record.items() if key not in ("table", "notes", "assumed")}
    if "selected" in record:
        kept["selected"] = {
            "changes": record["selected"]["changes"],
            "columns": [None] * len(record["selected"]["columns"]),
        }
    return kept
