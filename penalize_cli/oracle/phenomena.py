"""What the draws show, as fields of the record and as charts: ratios, rates, the explosion, excess losses."""

from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.oracle.experiment import MULTIPLES, Experiment, Tally
from penalize_cli.report.content import Chart, Series

Shown = tuple[dict[str, Any], list[Chart]]


def _rows(columns: dict[str, Any]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def ratios(experiment: Experiment, tally: Tally) -> Shown:
    ratio, low, high = tally.ratios()
    rows = _rows({"risk": tally.mean("risks"), "ratio": ratio, "ratio_low": low, "ratio_high": high})
    series = [Series("intervals", ratio, np.arange(len(ratio)), z=np.array([low, high]))]
    chart = Chart(
        f"Risk over the oracle's, n = {experiment.n:,}",
        "ratio, with its 95% interval",
        "",
        series,
        {"oracle": 1.0},
        log_x=True,
        categories=experiment.rules,
    )
    return {"rules": dict(zip(experiment.rules, rows, strict=True)), "oracle_risk": tally.mean("oracle")}, [chart]


def _exponent(sizes: Array, values: Array) -> float:
    usable = np.isfinite(values).all() and values.min() > 0
    return float(np.polyfit(np.log(sizes), np.log(values), 1)[0]) if usable else np.nan


def rates(runs: list[tuple[Experiment, Tally]]) -> Shown:
    """How the errors in one class (the largest at the smallest n), and each rule's risk, fall with n."""
    sizes, curves = np.array([experiment.n for experiment, _ in runs]), dict[str, Array]()
    if classes := runs[0][0].classes:
        k = len(classes.dimension) - 1
        for name, score in (("estimation_error", "true excess"), ("uniform_deviation", "deviation")):
            curves[name] = np.array([tally.mean(score)[k] for _, tally in runs])
    curves["oracle"] = np.array([tally.mean("oracle") for _, tally in runs])
    for rule in runs[0][0].rules:
        if all(rule in experiment.rules for experiment, _ in runs):
            curves[rule] = np.array([tally.mean("risks")[experiment.rules.index(rule)] for experiment, tally in runs])
    found = {name: {"exponent": _exponent(sizes, values), "values": values} for name, values in curves.items()}
    drawn = list(curves)[:4]
    series = [Series("line", sizes, curves[k], f"{k.replace('_', ' ')} ({found[k]['exponent']:.2f})") for k in drawn]
    chart = Chart("Rates, with fitted exponents", "n", "mean over draws", series, log_x=True, log_y=True)
    return {"sizes": sizes, "rates": found}, [chart]


def sweep(experiment: Experiment, tally: Tally) -> Shown:
    complexity, risk = tally.mean("sweep")
    ratio, marks = risk / max(tally.mean("oracle"), 1e-300), {"λ*": 1.0, "2λ*": 2.0}
    columns = {"multiple": MULTIPLES, "lambda": MULTIPLES * (experiment.critical or 0), "complexity": complexity}
    fields = {"lambda_star": experiment.critical, "sweep": _rows(columns | {"ratio": ratio})}
    shown = ratio < 100 * ratio.min()
    charts = [
        Chart("Explosion", "λ / λ*", "mean selected complexity", [Series("line", MULTIPLES, complexity)], marks),
        Chart(
            "Risk along λ",
            "λ / λ*",
            "ratio to the oracle",
            [Series("line", MULTIPLES[shown], ratio[shown])],
            marks,
            log_y=True,
        ),
    ]
    if experiment.classes is not None:
        dimension, losses, series = experiment.classes.dimension, dict[str, Array](), []
        for name in ("empirical", "true"):
            mean, sd = tally.mean(f"{name} excess"), tally.sd(f"{name} excess")
            losses |= {name: mean, f"{name}_sd": sd}
            series.append(Series("band", dimension, mean, f"{name} ± sd", np.array([mean - sd, mean + sd])))
        fields["excess_losses"] = _rows({"D": dimension} | losses)
        line = Series("line", dimension, dimension * (experiment.critical or 0), "λ* D")
        charts.append(
            Chart("Excess losses", "D", "excess loss", series + [line] * (experiment.population.loss == "squared"))
        )
    return fields, charts
