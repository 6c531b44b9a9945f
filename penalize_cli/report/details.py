"""The parts of the report that only some records have."""

from collections.abc import Iterator

from rich.table import Table

from penalize_cli.data.text import listing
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
    if record["command"] == "oracle-check" and found is None:
        return "none: this rule estimates no constant"
    text = "none found" if found is None else f"{number(found)} ({calibration['method']})"
    return text if used is None else f"{text}; the penalty uses {number(used)}{raised}"


def lines(record: Record) -> Iterator[tuple[str, str]]:
    selected = record["selected"]
    if "noise_variance" in selected:
        yield ("Fit", f"{number(selected['complexity'])} degrees of freedom; σ̂² = {number(selected['noise_variance'])}")
    if "variables" in selected and "coefficients" not in selected:
        yield "Uses", listing(selected["variables"], 20) or "no variable"
    yield from selected.get("use", {}).items()
    for theorem in record.get("theorems", {}).values():
        text = (
            "conditions held in {conditions_held:,} of {reps:,} draws and the bound in {bound_held:,}; "
            "{violations:,} violations; least slack {least_slack:.3g}"
        )
        yield f"Theorem {theorem['number']}", text.format(**theorem)
    if check := record.get("inequality"):
        yield "Bound", f"the risk is {number(check['risk'])}, against a bound of {number(check['bound'])}"


def tables(record: Record, all_rows: bool) -> Iterator[Table]:
    selected = record["selected"]
    listed = [selected.get(key) for key in ("segment_table", "clusters", "pointwise", "parts", "smooths")]
    if "coefficients" in selected:
        terms = [("(intercept)", selected["intercept"]), *selected["coefficients"].items()]
        listed.append([{"term": name, "coefficient": value} for name, value in terms])
    if rules := record.get("rules"):
        listed.append([{"rule": name, **audit} for name, audit in rules.items()])
    if rates := record.get("rates"):
        ends = [f"n = {record['sizes'][i]:,}" for i in (0, -1)]
        rows = ((name, rate["exponent"], rate["values"][0], rate["values"][-1]) for name, rate in rates.items())
        listed.append([dict(zip(["rate of", "exponent", *ends], row, strict=True)) for row in rows])
    listed += [record.get(key) for key in ("sweep", "excess_losses")]
    for rows in filter(None, listed):
        shown = rows if all_rows else rows[:MOST_ROWS]
        table = grid(list(rows[0]), ([_brief(value) for value in row.values()] for row in shown))
        if len(shown) < len(rows):
            table.caption, table.caption_justify = f"  {len(rows) - len(shown):,} more with --all", "left"
        yield table


def _brief(value: object) -> object:
    return listing(map(number, value), 4) if isinstance(value, list) else value
