"""What the report of a selection holds, and in which order: the answer, what to distrust, then the evidence."""

import math
from collections.abc import Iterable, Iterator
from itertools import starmap

from penalize_cli.data.text import listing
from penalize_cli.report.console import number, shortened
from penalize_cli.report.content import Record
from penalize_cli.report.document import Block, Charts, Fact, Facts, Section, Table, verdict_facts
from penalize_cli.report.outcome import Outcome

MOST_PREDICTORS = 8
MOST_ROWS = 12
MOST_MEANS = 4  # of a mixture, which is what 80 columns hold
MOST_TERMS = 5  # of a polynomial: more say nothing to the eye
BAR = 10  # letters, for the whole
AROUND = 3  # rows shown on each side of the selected one


def one_run(outcomes: Iterable[Outcome], all_rows: bool) -> Iterator[Block]:
    (outcome,) = outcomes
    record = outcome.record
    rows = "" if record["n"] is None else f"; n = {record['n']:,}"
    assumed = Fact("Assumed", "; ".join(record["assumed"]) + rows)
    answer = [Fact("Selected", record["selected"]["model"], "good"), *starmap(Fact, _details(record))]
    panels = Charts(outcome.panels, sketched=outcome.leads)
    if "importance" in record["selected"]:
        yield from _learnt(outcome, assumed, all_rows)
        yield from (panels, Facts(answer))
    else:
        yield from (Facts([assumed, *answer, *verdict_facts(record)]), panels)
    yield from _coefficients(record["selected"], all_rows)
    yield from (_table(rows, all_rows) for rows in _listed(record) if rows)
    yield Charts(outcome.charts, sketched=not outcome.leads)
    yield _rivals(record, all_rows)
    yield _criterion(record, all_rows)


def _learnt(outcome: Outcome, assumed: Fact, all_rows: bool) -> Iterator[Block]:
    record = outcome.record
    facts = [assumed, Fact("Predicts", _accuracy(record))]
    if len(record["selected"]["importance"]) > 1:
        yield Facts(facts)
        yield _importance(outcome, all_rows)
        pairs = [
            f"{' × '.join(pair['variables'])} ({pair['share']:.0%})" for pair in record["selected"]["interactions"]
        ]
        facts = [Fact("Interact", listing(pairs, 4))] if pairs else []
    else:
        unit = record["selected"]["explanation"]["unit"]
        effects = [f"{x} {shape.strip()} moves {unit} by {size}" for x, (shape, size) in outcome.sketches.items()]
        facts.append(Fact("Effect", "".join(effects) or "none beyond chance"))
    yield Facts([*facts, *verdict_facts(record)])


def _accuracy(record: Record) -> str:
    held_out = record.get("held_out")
    if not held_out:
        return "not measured; --cv 5 tries it on held-out rows" if record["command"] == "slope" else "not measured"
    if "rmse" in held_out:
        error = f"to within {number(held_out['rmse'], 3)} (RMSE)"
        baseline = math.sqrt(held_out["baseline"])
    else:
        error = f"with a {'log loss' if 'accuracy' in held_out else 'loss'} of {number(held_out['loss'], 3)}"
        baseline = held_out["baseline"]
    forms = {"explained": "{:.1%} explained", "accuracy": "{:.1%} right", "auc": "AUC {:.3f}"}
    scores = ", ".join(form.format(held_out[key]) for key, form in forms.items() if held_out.get(key) is not None)
    name = record["selected"]["explanation"]["response"]
    return f"{name} {error} on held-out {held_out['by']}, against {number(baseline, 3)} for a constant: {scores}"


def _importance(outcome: Outcome, all_rows: bool) -> Table:
    selected = outcome.record["selected"]
    shares = {item["variable"]: item["share"] for item in selected["importance"]}
    names = [name for name, share in shares.items() if share][: None if all_rows else MOST_PREDICTORS]
    rows = [
        (name if all_rows else shortened(name, 20), *_share(shares[name]), *outcome.sketches[name]) for name in names
    ]
    caption = "Shares of the loss saved on {rows}; {effects}, in {unit}.".format(**selected["explanation"])
    if more := len(outcome.sketches) - len(names):
        caption += f" {more:,} more with --all."
    if unexamined := selected["explanation"]["unexamined"]:
        caption += f" The {unexamined:,} that follow the predictions least were not examined."
    elif idle := [name for name, share in shares.items() if not share]:
        caption += f" No share: {listing(idle, 6)}."
    if not rows:
        caption = "No predictor saves more of the loss than chance would."
    return Table(["predictor", "share", "", "effect", "range"], rows, (0, 2, 3), caption=caption)


def _share(share: float) -> tuple[str, str]:
    whole, eighths = divmod(round(8 * BAR * share), 8)
    return f"{share:.0%}" if share >= 0.01 else "<1%", "█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip()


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


def _details(record: Record) -> Iterator[tuple[str, str]]:
    selected = record["selected"]
    yield "λ̂", _constant(record)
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


def _rivals(record: Record, all_rows: bool) -> Table:
    """What each reading of λ̂ and each classical rule would select."""
    readings = record["calibration"].get("estimates", {})
    rows = [
        (name if reading["used"] else f"{name} (unused)", reading["lambda_hat"], reading["model"])
        for name, reading in readings.items()
        if len(readings) > 1 and (reading["used"] or all_rows)
    ]
    rows += [(rule, "", baseline["model"]) for rule, baseline in record["baselines"].items()]
    return Table(["rule", "λ̂" if len(readings) > 1 else "", "selects"], rows, left=(0, 2))


def _criterion(record: Record, all_rows: bool) -> Table:
    table = record["table"]
    is_cross_weighted = "parts" in record["selected"] and record["calibration"]["method"] == "v-fold"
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
    if is_cross_weighted and min(row["criterion"] for row in table) < table[index]["criterion"]:
        caption += " The first row also pays for choosing among the others, which the best of them does not."
    return Table([*names, ""], rows, mark=index - first, caption=caption.strip())


def batch(outcomes: Iterable[Outcome], all_rows: bool) -> Iterator[Block]:
    """A row for each run and, where they bring charts, a section for each, the doubtful ones first."""
    rows = []
    sections: dict[str, list[Section]] = {"doubtful": [], "ok": []}
    assumed = ""
    for outcome in outcomes:
        record = outcome.record
        if "error" in record:
            rows.append((outcome.keys, None, record["error"], None, "", "error"))
            continue
        assumed = assumed or "; ".join(record["assumed"])
        codes = dict.fromkeys(warning["code"] for warning in record["warnings"])
        verdict = "failed" if record.get("failures") else f"doubtful: {', '.join(codes)}" if codes else "ok"
        explained = f"{record['held_out']['explained']:.1%}" if "held_out" in record else ""
        rows.append((outcome.keys, record["n"], record["selected"]["model"], record["lambda_hat"], explained, verdict))
        if charts := [*outcome.panels, *outcome.charts]:
            facts = Facts([Fact("Selected", record["selected"]["model"]), *verdict_facts(record)])
            title = ", ".join(outcome.keys.values())
            sections[record["verdict"]].append(Section(title, [facts, Charts(charts[:1])]))
    keys = max((list(row[0]) for row in rows), key=len, default=[])
    if assumed and "file" not in keys:
        yield Facts([Fact("Assumed", assumed)])
    cells = [(*(named.get(key, "") for key in keys), *rest) for named, *rest in rows]
    header = [*keys, "n", "selected", "λ̂", "explained" if any(row[-2] for row in rows) else "", "verdict"]
    yield Table(header, cells, left=[*range(len(keys)), len(keys) + 1, len(keys) + 4])
    yield from sections["doubtful"] + sections["ok"]
