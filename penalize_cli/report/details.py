"""The parts of the report that only some records have."""

from collections.abc import Iterator

from rich.table import Table

from penalize_cli.errors import listing
from penalize_cli.report.console import number
from penalize_cli.report.grid import grid
from penalize_cli.report.record import Record

MOST_ROWS = 12


def constant(record: Record) -> str:
    calibration, found, used = record["calibration"], record["lambda_hat"], record["lambda_used"]
    if len(calibration.get("constants", ())) > 1:
        return f"{' and '.join(map(number, calibration['constants']))} ({calibration['method']})"
    inflation = calibration.get("inflation", 1)
    raised = f", raised {inflation:.3g} times for dependence" if inflation > 1 else ""
    text = "none found" if found is None else f"{number(found)} ({calibration['method']})"
    return text if used is None else f"{text}; the penalty uses {number(used)}{raised}"


def lines(record: Record) -> Iterator[tuple[str, str]]:
    selected = record["selected"]
    if "noise_variance" in selected:
        yield (
            "Fit",
            f"{number(selected['complexity'])} degrees of freedom; σ̂² = {number(selected['noise_variance'])}",
        )
    if "variables" in selected and "coefficients" not in selected:
        yield "Uses", listing(selected["variables"], 20) or "no variable"
    yield from selected.get("use", {}).items()
    if theorem := record.get("theorem"):
        counts = (f"{theorem[key]:,}" for key in ("conditions_held", "reps", "bound_held", "violations"))
        yield "Theorem", "conditions held in {} of {} draws, the bound in {}; {} violations".format(*counts)


def tables(record: Record, all_rows: bool) -> Iterator[Table]:
    selected = record["selected"]
    listed = [selected.get(key) for key in ("segment_table", "clusters", "pointwise")]
    if "coefficients" in selected:
        terms = [("(intercept)", selected["intercept"]), *selected["coefficients"].items()]
        listed.append([{"term": name, "coefficient": value} for name, value in terms])
    if rules := record.get("rules"):
        listed.append([{"rule": name, **audit} for name, audit in rules.items()])
    listed += [record.get(key) for key in ("rates", "sweep")]
    for rows in filter(None, listed):
        shown = rows if all_rows else rows[:MOST_ROWS]
        table = grid(list(rows[0]), ([_brief(value) for value in row.values()] for row in shown))
        if len(shown) < len(rows):
            table.caption, table.caption_justify = f"  {len(rows) - len(shown):,} more with --all", "left"
        yield table


def _brief(value: object) -> object:
    return listing(map(number, value), 4) if isinstance(value, list) else value
