"""What the draws show, as fields of the record and as charts: ratios, rates, the explosion, excess losses."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.oracle.losses import Squared
from penalize_cli.oracle.runs import Run, rates
from penalize_cli.oracle.sweep import MULTIPLES, Sweep
from penalize_cli.report.content import Chart, Series
from penalize_cli.report.record import Record

Section = tuple[Record, list[Chart]]

MOST_LINES = 4  # that a terminal can tell apart
IN_VIEW = 100  # times the least ratio; an exploded fit can be off by 10²⁰, and would flatten the rest


def sections(runs: Sequence[Run]) -> Iterator[Section]:
    run, sweep = runs[-1], runs[-1].experiment.sweep
    yield _ratios(run)
    if len(runs) > 1:
        yield _rates(runs)
    if sweep:
        yield _explosion(run, sweep)
    if sweep and (classes := run.experiment.classes):
        yield _excess_losses(run, sweep, classes.dimension)
        yield _concentration(run, classes.dimension)


def _rows(columns: Mapping[str, Array]) -> list[Record]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _ratios(run: Run) -> Section:
    _, ratio, low, high = np.array(list(run.rules.values())).T
    series = [Series("intervals", ratio, np.arange(len(ratio)), z=np.array([low, high]))]
    title, label = f"Risk over the oracle's, n = {run.experiment.n:,}", "ratio, with its 95% interval"
    chart = Chart(title, label, "", series, {"oracle": 1.0}, log_x=True, categories=list(run.rules))
    return {"rules": {rule: risk._asdict() for rule, risk in run.rules.items()}, "oracle_risk": run.mean.oracle}, [
        chart
    ]


def _rates(runs: Sequence[Run]) -> Section:
    sizes, curves = np.array([run.experiment.n for run in runs]), rates(runs)
    series = [Series("line", sizes, r.values, f"{k.replace('_', ' ')} ({r.exponent:.2f})") for k, r in curves.items()]
    chart = Chart("Rates, with fitted exponents", "n", "mean over draws", series[:MOST_LINES], log_x=True, log_y=True)
    return {"sizes": sizes, "rates": {name: rate._asdict() for name, rate in curves.items()}}, [chart]


def _explosion(run: Run, sweep: Sweep) -> Section:
    complexity, (ratio, final) = run.mean.sweep[0], run.mean.sweep[1:] / max(float(run.mean.oracle), 1e-300)
    ratios = {"ratio": ratio, "final_ratio": final} if sweep.two_shapes else {"ratio": ratio}
    axis = "λ / λ*" if sweep.minimal else "λ / median λ̂"
    marks = {"λ*": 1.0, "median λ̂": sweep.median / sweep.minimal} if sweep.minimal else {"median λ̂": 1.0}
    lines = []
    for values, shape in zip(ratios.values(), ("minimal shape", "final shape"), strict=False):
        shown = values < IN_VIEW * values.min()
        lines.append(Series("line", MULTIPLES[shown], values[shown], shape * sweep.two_shapes))
    rows = _rows({"multiple": MULTIPLES, "lambda": sweep.constants, "complexity": complexity} | ratios)
    fields = {"lambda_star": sweep.minimal or sweep.median, "lambda_star_known": bool(sweep.minimal)}
    return fields | {"lambda_median": sweep.median, "sweep": rows}, [
        Chart("Explosion", axis, "mean selected complexity", [Series("line", MULTIPLES, complexity)], marks),
        Chart("Risk along λ", axis, "ratio to the oracle", lines, {"2λ*" if sweep.minimal else "2λ̂": 2.0}, log_y=True),
    ]


def _excess_losses(run: Run, sweep: Sweep, dimension: Array) -> Section:
    columns, series = {"D": dimension}, []
    for name, mean, sd in (
        ("empirical", run.mean.empirical_excess, run.sd.empirical_excess),
        ("true", run.mean.estimation_error, run.sd.estimation_error),
    ):
        columns |= {name: mean, f"{name}_sd": sd}
        series.append(Series("band", dimension, mean, f"{name} ± sd", np.array([mean - sd, mean + sd])))
    if isinstance(run.experiment.population.loss, Squared):  # the other losses are not the family's contrast
        label = "λ* D" if sweep.minimal else "median λ̂ × D"
        series.append(Series("line", dimension, dimension * (sweep.minimal or sweep.median), label))
    return {"excess_losses": _rows(columns)}, [Chart("Excess losses", "D", "excess loss", series)]


def _concentration(run: Run, dimension: Array) -> Section:
    columns, series = {"D": dimension}, []
    for q, norm, order in run.concentration():
        columns |= {f"norm_{q}": norm, f"bound_{q}": order}
        series.append(Series("line", dimension, norm / order, f"q = {q}"))
    chart = Chart("Concentration of the empirical excess loss", "D", "q-norm over √(qD) + q", series)
    return {"concentration": _rows(columns)}, [chart]
