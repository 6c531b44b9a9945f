"""The parts of the report that only some records have."""

from collections.abc import Iterator

from penalize_cli.data.text import listing
from penalize_cli.report.console import number
from penalize_cli.report.document import Fact, Table
from penalize_cli.report.record import Record

MOST_ROWS = 12
MOST_MEANS = 4  # of a mixture, which is what 80 columns hold
MOST_TERMS = 5  # of a polynomial: more say nothing to the eye


def _constant(record: Record) -> str:
    calibration = record["calibration"]
    constants = calibration.get("constants") or [record["lambda_hat"]]
    if constants == [None]:
        text = "none: this rule estimates no constant" if record["command"] == "oracle-check" else "none found"
    else:
        used = [name for name, reading in calibration.get("estimates", {}).items() if reading["used"]]
        text = f"{' and '.join(map(number, constants))} ({used[0] if len(used) == 1 else calibration['method']})"
    if record["lambda_used"] is not None and len(constants) == 1:
        text += f"; the penalty uses {number(record['lambda_used'])}"
    if calibration.get("inflation", 1) > 1:
        text += f", raised {calibration['inflation']:.3g} times for dependence"
    return text


def _is_long_polynomial(selected: Record) -> bool:
    return "basis" in selected and selected["degree"] >= MOST_TERMS


def facts(record: Record) -> Iterator[Fact]:
    yield Fact("Selected", record["selected"]["model"], "good")
    yield Fact("λ̂", _constant(record))
    yield from (Fact(name, text) for name, text in _lines(record))


def _lines(record: Record) -> Iterator[tuple[str, str]]:
    selected = record["selected"]
    if "noise_variance" in selected:
        yield "Fit", f"{number(selected['complexity'])} degrees of freedom"
    if "parts" in selected:
        yield "Families", listing(f"{part['family']} {part['weight']:.0%}" for part in selected["parts"])
    if "quantile" in record:
        yield "Response", f"its {record['quantile']:g} quantile"
    elif "dispersion" in selected:
        yield "Response", f"{record['likelihood']}, with dispersion {number(selected['dispersion'], 3)}"
    elif (noise := record.get("noise")) and noise["sd"]:
        yield "Noise", f"sd {number(noise['sd'])}" + (" on average" if noise["sd_ratio"] > 1 else "")
    if groups := record.get("groups"):
        sd = number(record["noise"]["group_sd"])
        yield "Groups", f"{groups['count']:,} of {groups['column']}, whose effects have sd {sd}"
    if stability := record.get("stability"):
        same = "the same model in {same_model:.0%} of {runs:,} resamples".format(**stability)
        yield "Stability", same + "; complexity {complexity_low:.3g} to {complexity_high:.3g}".format(**stability)
    if selected.get("basis", {}).get("name") == "chebyshev":
        yield "Basis", "Chebyshev's polynomials on [{:.10g}, {:.10g}]".format(*selected["basis"]["domain"])
    if _is_long_polynomial(selected):
        yield "Terms", f"{selected['degree'] + 1} coefficients, which --all shows"
    in_a_table = "coefficients" in selected or "smooths" in selected or "clusters" in selected
    if "variables" in selected and not in_a_table:
        yield "Uses", listing(selected["variables"], 20) or "no variable"
    yield from selected.get("use", {}).items()
    if theorem := record.get("theorem"):
        text = (
            "conditions held in {conditions_held:,} of {reps:,} draws and the bound in {bound_held:,}; "
            "{violations:,} violations; least slack {least_slack:.3g}"
        )
        yield f"Theorem {theorem['number']}", text.format(**theorem)
    if check := record.get("inequality"):
        yield "Bound", f"the risk is {number(check['risk'])}, against a bound of {number(check['bound'])}"


def tables(record: Record, all_rows: bool) -> Iterator[Table]:
    yield from _coefficients(record["selected"], all_rows)
    for rows in filter(None, _listed(record)):
        yield _table(rows, all_rows)


def _table(rows: list[Record], all_rows: bool, caption: str = "") -> Table:
    shown = rows if all_rows or len(rows) <= MOST_ROWS + 2 else rows[:MOST_ROWS]
    more = f"{len(rows) - len(shown):,} more with --all. " if len(shown) < len(rows) else ""
    cells = [[listing(map(number, v), 4) if isinstance(v, list) else v for v in row.values()] for row in shown]
    return Table(list(rows[0]), cells, caption=more + caption)


def _coefficients(selected: Record, all_rows: bool) -> Iterator[Table]:
    if "terms_note" in selected and "basis" not in selected:
        ratio = selected["terms_ratio"]
        names = {"name": "term", "estimate": "estimate", "se": "se"}
        names |= (
            {"ratio": ratio, "ratio_low": "2.5%", "ratio_high": "97.5%"} if ratio else {"low": "2.5%", "high": "97.5%"}
        )
        rows = [{name: term.get(key) for key, name in names.items()} for term in selected["terms"]]
        yield _table(rows, all_rows, selected["terms_note"])
    elif "coefficients" in selected and (all_rows or not _is_long_polynomial(selected)):
        terms = ({"(intercept)": selected["intercept"]} if "intercept" in selected else {}) | selected["coefficients"]
        digits = 11 if selected.get("degree", 0) > 1 else 4  # powers of x cancel
        yield _table([{"term": name, "coefficient": number(value, digits)} for name, value in terms.items()], all_rows)


def _listed(record: Record) -> Iterator[list[Record] | None]:
    selected = record["selected"]
    yield from map(selected.get, ("segment_table", "leaf_table", "pointwise", "length_scales"))
    yield sorted([*selected.get("smooths", ()), *selected.get("pairs", ())], key=lambda term: -term["df"])
    yield [feature | {"at": number(feature["at"], 7)} for feature in selected.get("features", ())]
    if clusters := selected.get("clusters"):
        names = ["label", "weight", *(f"mean {name}" for name in selected["variables"][:MOST_MEANS])]
        yield [dict(zip(names, [c["label"], c["weight"], *c["mean"]], strict=False)) for c in clusters]
    shares = sorted(record.get("stability", {}).get("variables", {}).items(), key=lambda pair: -pair[1])
    yield [{"variable": name, "selected in": f"{share:.0%}"} for name, share in shares if share]
    yield [{"rule": name, **audit} for name, audit in record.get("rules", {}).items()]
    if rates := record.get("rates"):
        first, *_, last = (f"n = {size:,}" for size in record["sizes"])
        yield [
            {"rate of": name, "exponent": rate["exponent"], first: rate["values"][0], last: rate["values"][-1]}
            for name, rate in rates.items()
        ]
    yield from map(record.get, ("sweep", "excess_losses", "concentration"))
