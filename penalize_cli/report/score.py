"""The report of `score`."""

from collections.abc import Iterable, Iterator

from penalize_cli.report.console import number
from penalize_cli.report.document import Block, Fact, Facts, Table, verdict_facts
from penalize_cli.report.outcome import Outcome

FIGURES = ("n", "loss", "baseline", "explained", "rmse", "accuracy", "auc", "cover")
SHOWN = {
    "explained": ("Explained", ".1%"),
    "rmse": ("RMSE", ".4g"),
    "accuracy": ("Right", ".1%"),
    "auc": ("AUC", ".3f"),
}


def layout(outcomes: Iterable[Outcome], all_rows: bool) -> Iterator[Block]:
    records = [outcome.record for outcome in outcomes]
    first = records[0]
    if "group" in first:
        names = [name for name in FIGURES if any(name in record for record in records)]
        yield Table(["group", *names], [[record["group"], *map(record.get, names)] for record in records])
        failures = [f"{record['group']}: {failure}" for record in records for failure in record["failures"]]
        worst = min(records, key=lambda record: record["explained"] or 0)
        yield Facts(list(verdict_facts(worst | {"failures": failures})))
        return
    facts = [Fact("Scored", f"{first['family']} model of {first['response']}; n = {first['n']:,}")]
    facts.append(Fact("Loss", f"{number(first['loss'])}, against {number(first['baseline'])} for a constant"))
    facts += [Fact(name, format(first[key], form)) for key, (name, form) in SHOWN.items() if first.get(key) is not None]
    if "cover" in first:
        facts.append(Fact("Intervals", f"{100 * first['interval']:g}% intervals hold {first['cover']:.1%} of the rows"))
    yield Facts([*facts, *verdict_facts(first)])
    if confusion := first.get("confusion"):
        rows = [[name, *counts] for name, counts in zip(confusion["classes"], confusion["counts"], strict=True)]
        yield Table(["true class", *confusion["classes"]], rows, caption="The columns are the predicted classes.")
