"""What the draws show, as fields of the record and as charts: ratios, rates, the explosion, excess losses."""

from collections.abc import Iterator, Sequence

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.oracle.runs import Run, rates
from penalize_cli.oracle.sweep import MULTIPLES, Sweep
from penalize_cli.report.content import Chart, Series, rows_of
from penalize_cli.report.record import Record

Section = tuple[Record, Chart]

MOST_LINES = 4  # that a terminal can tell apart
IN_VIEW = 100  # times the least ratio; an exploded fit can be off by 10²⁰, and would flatten the rest
MOMENTS = (2, 4, 8)  # a hundred draws say little of higher ones


def sections(runs: Sequence[Run]) -> Iterator[Section]:
    run = runs[-1]
    yield _ratios(run)
    if len(runs) > 1:
        yield _rates(runs)
    if sweep := run.experiment.sweep:
        yield from _explosion(run, sweep)
        if run.experiment.classes:
            yield _excess_losses(run, sweep, run.experiment.classes.dimension)
            yield _concentration(run, run.experiment.classes.dimension)


def _ratios(run: Run) -> Section:
    rules = {rule: run.against_oracle(rule) for rule in run.experiment.rules}
    _, ratio, low, high = np.array([list(audit.values()) for audit in rules.values()]).T
    series = [Series("points", ratio, np.arange(len(ratio)), ends=np.array([low, high]))]
    title = f"Risk over the oracle's, n = {run.experiment.n:,}"
    chart = Chart(title, "ratio, with its 95% interval", "", series, {"oracle": 1.0}, log_x=True, categories=[*rules])
    return {"rules": rules, "oracle_risk": run.mean("oracle")}, chart


def _rates(runs: Sequence[Run]) -> Section:
    sizes = np.array([run.experiment.n for run in runs])
    curves = rates(runs)
    series = [
        Series("line", sizes, np.array(rate["values"]), f"{name.replace('_', ' ')} ({rate['exponent']:.2f})")
        for name, rate in curves.items()
    ]
    chart = Chart("Rates, with fitted exponents", "n", "mean over draws", series[:MOST_LINES], log_x=True, log_y=True)
    return {"sizes": sizes, "rates": curves}, chart


def _explosion(run: Run, sweep: Sweep) -> Iterator[Section]:
    complexity, *risks = run.mean("sweep")
    ratios = np.array(risks) / max(float(run.mean("oracle")), 1e-300)
    columns = {"multiple": MULTIPLES, "lambda": MULTIPLES * sweep.unit, "complexity": complexity}
    lines = []
    for values, field, label in zip(ratios, ("ratio", "final_ratio"), ("minimal shape", "final shape"), strict=False):
        columns[field] = values
        shown = values < IN_VIEW * values.min()
        lines.append(Series("line", MULTIPLES[shown], values[shown], label if sweep.two_shapes else ""))
    axis = f"λ / {sweep.name}"
    marks = {sweep.name: 1.0, "median λ̂": sweep.median / sweep.unit}
    fields = {"lambda_star": sweep.minimal, "lambda_median": sweep.median, "sweep": rows_of(columns)}
    yield fields, Chart("Explosion", axis, "mean selected complexity", [Series("line", MULTIPLES, complexity)], marks)
    yield {}, Chart("Risk along λ", axis, "ratio to the oracle", lines, {f"2 {sweep.name}": 2.0}, log_y=True)


def _excess_losses(run: Run, sweep: Sweep, dimension: Array) -> Section:
    columns = {"D": dimension}
    series = []
    for name, score in {"empirical": "empirical_excess", "true": "estimation_error"}.items():
        mean = columns[name] = run.mean(score)
        sd = columns[f"{name}_sd"] = run.scores[score].std(axis=0, ddof=1)
        series.append(Series("line", dimension, mean, f"{name} ± sd", np.array([mean - sd, mean + sd])))
    if run.experiment.population.loss.name == "squared":  # the other losses are not the family's contrast
        series.append(Series("line", dimension, dimension * sweep.unit, f"{sweep.name} × D"))
    return {"excess_losses": rows_of(columns)}, Chart("Excess losses", "D", "excess loss", series)


def _concentration(run: Run, dimension: Array) -> Section:
    """In units of E v̂ / D, theory bounds the q-norm of v̂ − E v̂ by a multiple of √(qD) + q."""
    columns = {"D": dimension}
    series = []
    for q in MOMENTS:
        norm = columns[f"norm_{q}"] = dimension * run.concentration(q)
        bound = columns[f"bound_{q}"] = np.sqrt(q * dimension) + q
        series.append(Series("line", dimension, norm / bound, f"q = {q}"))
    chart = Chart("Concentration of the empirical excess loss", "D", "q-norm over √(qD) + q", series)
    return {"concentration": rows_of(columns)}, chart
