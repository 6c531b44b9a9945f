"""What the draws show, as fields of the record and as charts: ratios, rates, the explosion, excess losses."""

from collections.abc import Iterator, Sequence

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.oracle.experiment import Experiment
from penalize_cli.oracle.rules import MULTIPLES, Sweep
from penalize_cli.report.content import Chart, Record, Series, rows_of

Section = tuple[Record, Chart]

MOST_LINES = 4  # that a terminal can tell apart
IN_VIEW = 100  # times the least ratio; an exploded fit can be off by 10²⁰, and would flatten the rest
MOMENTS = (2, 4, 8)  # a hundred draws say little of higher ones


def sections(runs: Sequence[Experiment]) -> Iterator[Section]:
    run = runs[-1]
    yield _ratios(run)
    if len(runs) > 1:
        yield _rates(runs)
    if sweep := run.sweep:
        yield from _explosion(run, sweep)
        if run.classes:
            yield _excess_losses(run, sweep, run.classes.dimension)
            yield _concentration(run, run.classes.dimension)


def _ratios(run: Experiment) -> Section:
    rules = {rule: run.against_oracle(rule) for rule in run.rules}
    _, ratio, low, high = np.array([list(audit.values()) for audit in rules.values()]).T
    series = [Series("points", ratio, np.arange(len(ratio)), ends=np.array([low, high]))]
    title = f"Risk over the oracle's, n = {run.n:,}"
    chart = Chart(title, "ratio, with its 95% interval", "", series, {"oracle": 1.0}, log_x=True, categories=[*rules])
    return {"rules": rules, "oracle_risk": run.mean("oracle")}, chart


def _rates(runs: Sequence[Experiment]) -> Section:
    """How the errors in one class (the largest at the smallest n), and each rule's risk, fall with n."""
    first = runs[0]
    sizes = np.array([run.n for run in runs])
    curves = {}
    if first.classes:
        names = ["estimation_error", "uniform_deviation"] if first.classes.exact else ["estimation_error"]
        curves = {name: [run.mean(name)[len(first.classes.dimension) - 1] for run in runs] for name in names}
    shared = [name for name in ("oracle", *first.rules) if all(name in run.scores for run in runs)]
    curves |= {name: [run.mean(name) for run in runs] for name in shared}
    rates = {}
    series = []
    for name, values in curves.items():
        is_usable = np.isfinite(values).all() and np.min(values) > 0
        exponent = np.polyfit(np.log(sizes), np.log(values), 1)[0] if is_usable else np.nan
        rates[name] = {"exponent": exponent, "values": values}
        series.append(Series("line", sizes, np.array(values), f"{name.replace('_', ' ')} ({exponent:.2f})"))
    chart = Chart("Rates, with fitted exponents", "n", "mean over draws", series[:MOST_LINES], log_x=True, log_y=True)
    return {"sizes": sizes, "rates": rates}, chart


def _unit_name(sweep: Sweep) -> str:
    return "λ*" if sweep.minimal else "median λ̂"


def _explosion(run: Experiment, sweep: Sweep) -> Iterator[Section]:
    complexity, *risks = run.mean("sweep")
    ratios = np.array(risks) / max(float(run.mean("oracle")), 1e-300)
    columns = {"multiple": MULTIPLES, "lambda": MULTIPLES * sweep.unit, "complexity": complexity}
    lines = []
    for values, field, label in zip(ratios, ("ratio", "final_ratio"), ("minimal shape", "final shape"), strict=False):
        columns[field] = values
        shown = values < IN_VIEW * values.min()
        lines.append(Series("line", MULTIPLES[shown], values[shown], label if len(ratios) > 1 else ""))
    axis = f"λ / {_unit_name(sweep)}"
    marks = {_unit_name(sweep): 1.0, "median λ̂": sweep.median / sweep.unit}
    fields = {"lambda_star": sweep.minimal, "lambda_median": sweep.median, "sweep": rows_of(columns)}
    yield fields, Chart("Explosion", axis, "mean selected complexity", [Series("line", MULTIPLES, complexity)], marks)
    yield {}, Chart("Risk along λ", axis, "ratio to the oracle", lines, {f"2 {_unit_name(sweep)}": 2.0}, log_y=True)


def _excess_losses(run: Experiment, sweep: Sweep, dimension: Array) -> Section:
    columns = {"D": dimension}
    series = []
    for name, score in {"empirical": "empirical_excess", "true": "estimation_error"}.items():
        mean = columns[name] = run.mean(score)
        sd = columns[f"{name}_sd"] = run.scores[score].std(axis=0, ddof=1)
        series.append(Series("line", dimension, mean, f"{name} ± sd", np.array([mean - sd, mean + sd])))
    if run.population.loss.name == "squared":  # the other losses are not the family's contrast
        series.append(Series("line", dimension, dimension * sweep.unit, f"{_unit_name(sweep)} × D"))
    return {"excess_losses": rows_of(columns)}, Chart("Excess losses", "D", "excess loss", series)


@np.errstate(all="ignore")
def _concentration(run: Experiment, dimension: Array) -> Section:
    """In units of E v̂ / D, theory bounds the q-norm of v̂ − E v̂ by a multiple of √(qD) + q."""
    columns = {"D": dimension}
    series = []
    relative = run.scores["empirical_excess"] / run.mean("empirical_excess")
    for q in MOMENTS:
        norm = columns[f"norm_{q}"] = dimension * np.mean(np.abs(relative - 1) ** q, axis=0) ** (1 / q)
        bound = columns[f"bound_{q}"] = np.sqrt(q * dimension) + q
        series.append(Series("line", dimension, norm / bound, f"q = {q}"))
    chart = Chart("Concentration of the empirical excess loss", "D", "q-norm over √(qD) + q", series)
    return {"concentration": rows_of(columns)}, chart
