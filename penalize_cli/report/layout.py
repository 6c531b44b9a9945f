"""What the report of a selection holds, and in which order: the answer, what to distrust, then the evidence."""

import math
from collections.abc import Iterable, Iterator

from penalize_cli.report import details
from penalize_cli.report.console import number
from penalize_cli.report.document import Block, Charts, Fact, Facts, Section, Table, verdict_facts
from penalize_cli.report.outcome import Outcome
from penalize_cli.report.record import Record

AROUND = 3  # rows shown on each side of the selected one


def one_run(outcomes: Iterable[Outcome], all_rows: bool) -> Iterator[Block]:
    (outcome,) = outcomes
    record = outcome.record
    rows = "" if record["n"] is None else f"; n = {record['n']:,}"
    assumed = Fact("Assumed", "; ".join(record["assumed"]) + rows)
    yield Facts([assumed, *details.facts(record), *verdict_facts(record)])
    yield from details.tables(record, all_rows)
    yield Charts(sorted(outcome.charts, key=lambda chart: bool(chart.categories)))
    yield from _rivals(record, all_rows)
    yield _criterion(record["table"], all_rows)


def _rivals(record: Record, all_rows: bool) -> Iterator[Table]:
    """What each reading of λ̂ and each classical rule would select."""
    readings = record["calibration"].get("estimates", {})
    rows = [
        (name if reading["used"] else f"{name} (unused)", reading["lambda_hat"], reading["model"])
        for name, reading in readings.items()
        if len(readings) > 1 and (reading["used"] or all_rows)
    ]
    rows += [(rule, "", baseline["model"]) for rule, baseline in record["baselines"].items()]
    yield Table(["rule", "λ̂" if len(readings) > 1 else "", "selects"], rows, left=(0, 2))


def _criterion(table: list[Record], all_rows: bool) -> Table:
    index = next(i for i, row in enumerate(table) if row["selected"])
    first = 0 if all_rows else max(0, min(index - AROUND, len(table) - 2 * AROUND - 1))
    shown = table if all_rows else table[first : first + 2 * AROUND + 1]
    hidden = ("selected", "shape", "bandwidth", "complexity" if "bound" in table[0] else "")  # to fit 80 columns
    names = [name for name in table[0] if name not in hidden]

    near = [row["criterion"] for row in table[max(0, index - 1) : index + 2] if row["criterion"]]
    spread = max(near, default=0) - min(near, default=0)
    telling = min(10, max(4, math.ceil(math.log10(abs(near[0]) / spread)) + 2)) if spread else 4
    digits = {"contrast": telling, "criterion": telling}
    rows = [[*(number(row[n], digits.get(n, 4)) for n in names), "◀" if row["selected"] else ""] for row in shown]
    caption = f"{len(shown)} of {len(table):,} candidates; --all shows them all." if len(shown) < len(table) else ""
    return Table([*names, ""], rows, mark=index - first, caption=caption)


def batch(outcomes: Iterable[Outcome], all_rows: bool) -> Iterator[Block]:
    """A row for each run and, where they bring charts, a section for each, the doubtful ones first."""
    rows = []
    sections: dict[str, list[Section]] = {"doubtful": [], "ok": []}
    assumed = ""
    for outcome in outcomes:
        record = outcome.record
        if "error" in record:
            rows.append((outcome.keys, None, record["error"], None, "error"))
            continue
        assumed = assumed or "; ".join(record["assumed"])
        codes = dict.fromkeys(warning["code"] for warning in record["warnings"])
        verdict = "failed" if record.get("failures") else f"doubtful: {', '.join(codes)}" if codes else "ok"
        rows.append((outcome.keys, record["n"], record["selected"]["model"], record["lambda_hat"], verdict))
        if outcome.charts:
            facts = Facts([Fact("Selected", record["selected"]["model"]), *verdict_facts(record)])
            title = ", ".join(outcome.keys.values())
            sections[record["verdict"]].append(Section(title, [facts, Charts(outcome.charts[:1])]))
    keys = max((list(row[0]) for row in rows), key=len, default=[])
    if assumed and "file" not in keys:
        yield Facts([Fact("Assumed", assumed)])
    cells = [(*(named.get(key, "") for key in keys), *rest) for named, *rest in rows]
    yield Table([*keys, "n", "selected", "λ̂", "verdict"], cells, left=[*range(len(keys)), len(keys) + 1, len(keys) + 3])
    yield from sections["doubtful"] + sections["ok"]
