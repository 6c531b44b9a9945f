"""The parts of the report that only some records have."""

from collections.abc import Iterator

from penalize_cli.data.text import listing
from penalize_cli.report.auto import carried_by
from penalize_cli.report.console import number
from penalize_cli.report.document import Fact, Table
from penalize_cli.report.record import Record

MOST_ROWS = 12
MOST_MEANS = 4  # of a mixture, which is what 80 columns hold
MOST_TERMS = 5  # of a polynomial: more say nothing to the eye


def _constant(record: Record) -> str:
    calibration, found, used = record["calibration"], record["lambda_hat"], record["lambda_used"]
    if len(calibration.get("constants", ())) > 1:
        return f"{' and '.join(map(number, calibration['constants']))} ({calibration['method']})"
    inflation = calibration.get("inflation", 1)
    raised = f", raised {inflation:.3g} times for dependence" if inflation > 1 else ""
    if record["command"] == "oracle-check" and found is None:
        return "none: this rule estimates no constant"
    counted = [name for name, estimate in calibration.get("estimates", {}).items() if estimate["used"]]
    method = counted[0] if len(counted) == 1 else calibration["method"]
    text = "none found" if found is None else f"{number(found)} ({method})"
    return text if used is None else f"{text}; the penalty uses {number(used)}{raised}"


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
        yield "Families", carried_by(selected["parts"])
    if "dispersion" in selected:
        yield "Response", f"{record['likelihood']}, with dispersion {number(selected['dispersion'], 3)}"
    elif (noise := record.get("noise")) and noise["sd"]:
        yield "Noise", f"sd {number(noise['sd'])}" + " on average" * (noise["sd_ratio"] > 1)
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
    in_a_table = "coefficients" in selected or ("clusters" in selected and len(selected["variables"]) <= MOST_MEANS)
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
    selected = record["selected"]
    listed = [selected.get(key) for key in ("segment_table", "leaf_table", "pointwise", "parts", "length_scales")]
    listed.append(sorted(selected.get("smooths", ()), key=lambda term: -term["df"]))
    listed.append([feature | {"at": number(feature["at"], 7)} for feature in selected.get("features", ())])
    if clusters := selected.get("clusters"):
        names = [f"mean {name}" for name in selected["variables"][:MOST_MEANS]]
        means = [dict(zip(names, cluster["mean"], strict=False)) for cluster in clusters]
        listed.append([{"label": c["label"], "weight": c["weight"]} | m for c, m in zip(clusters, means, strict=True)])
    if "coefficients" in selected and (all_rows or not _is_long_polynomial(selected)):
        terms = [("(intercept)", selected["intercept"]), *selected["coefficients"].items()]
        digits = 11 if selected.get("degree", 0) > 1 else 4  # powers of x cancel
        listed.append([{"term": name, "coefficient": number(value, digits)} for name, value in terms])
    if shares := record.get("stability", {}).get("variables"):
        ranked = sorted(shares.items(), key=lambda pair: -pair[1])
        listed.append([{"variable": name, "selected in": f"{share:.0%}"} for name, share in ranked if share])
    if rules := record.get("rules"):
        listed.append([{"rule": name, **audit} for name, audit in rules.items()])
    if rates := record.get("rates"):
        ends = [f"n = {record['sizes'][i]:,}" for i in (0, -1)]
        rows = ((name, rate["exponent"], rate["values"][0], rate["values"][-1]) for name, rate in rates.items())
        listed.append([dict(zip(["rate of", "exponent", *ends], row, strict=True)) for row in rows])
    listed += [record.get(key) for key in ("sweep", "excess_losses", "concentration")]
    for rows in filter(None, listed):
        shown = rows if all_rows or len(rows) <= MOST_ROWS + 2 else rows[:MOST_ROWS]
        more = f"{len(rows) - len(shown):,} more with --all" if len(shown) < len(rows) else ""
        yield Table(list(rows[0]), [[_brief(value) for value in row.values()] for row in shown], caption=more)


def _brief(value: object) -> object:
    return listing(map(number, value), 4) if isinstance(value, list) else value
