"""`oracle-check`: select, check the theorems on many draws, and audit each rule against the oracle."""

from dataclasses import replace
from typing import Any

import numpy as np

from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Message
from penalize_cli.data.text import listing, plural
from penalize_cli.oracle import phenomena, setting
from penalize_cli.oracle.experiment import Experiment, Tally
from penalize_cli.oracle.first import first_selection
from penalize_cli.oracle.options import OracleOptions
from penalize_cli.oracle.theorems import THEOREMS
from penalize_cli.report.content import Report

WILD_RATIO = 10


def check_oracle(sample: Data | None, options: OracleOptions) -> Report:
    """On a file's rows or, with no sample, on the scenario. With several sizes, the largest is reported."""
    if sample is not None:
        sample, options = setting.prepared(sample, options)
    runs = [(experiment, experiment.run(options)) for experiment in setting.experiments(sample, options)]
    last, tally = runs[-1]
    rows = sample or last.draw(0)
    found = first_selection(last, rows)

    theorems = {rule: _counts(rule, last, tally) for rule in last.constants}
    leading = next((rule for rule in (*last.rules, *theorems) if rule in theorems), None)
    extra: dict[str, Any] = {"rule": last.rules[0], "draws": {"n": last.n, "reps": tally.count}}
    extra |= {"theorem": theorems.get(leading or ""), "theorems": theorems, "failures": _failures(runs, options)}
    shown = [phenomena.ratios(last, tally)]
    shown += [phenomena.rates(runs)] if len(runs) > 1 else []
    shown += [phenomena.sweep(last, tally)] if options.sweep else []
    for fields, _ in shown:
        extra |= fields
    charts = [chart for _, part in shown for chart in part]

    x, y = (listing((column.name for column in columns), 5) for columns in (rows.x, rows.y))
    subject = f"{last.family} {f'regression of {y} on {x}' if x and y else f'estimates of {x or y}'}"
    draws = f"{plural(tally.count, 'draw')} of {last.n:,} from {last.population.name}"
    return replace(
        found,
        command="oracle-check",
        family=last.family,
        assumed=[subject, f"{last.population.loss} loss", f"selected by {last.rules[0]}", draws],
        baselines={},
        charts=lambda: [*charts, *found.charts()[: len(charts) == 1]],
        warnings=[*found.warnings, *_doubts(last, sample, extra["theorem"])],
        notes=[*found.notes, *last.population.notes, *_scope(last), *_wild_risks(last, tally)],
        extra=extra,
        shows_estimate=False,
    )


def _counts(rule: str, experiment: Experiment, tally: Tally) -> dict[str, Any]:
    assert experiment.classes is not None
    _, conditions, bound, violations, _ = tally.sums[rule]
    return {
        "number": THEOREMS[rule].number,
        "reps": tally.count,
        "conditions_held": int(conditions),
        "bound_held": int(bound),
        "violations": int(violations),
        "mean_slack": tally.mean(rule)[-1],
        "least_slack": tally.least[rule][-1],
        "c": experiment.constants[rule],
        "x": experiment.tail,
        "radius": experiment.classes.radius,
        "max_dim": experiment.classes.dimension[-1],
    }


def _failures(runs: list[tuple[Experiment, Tally]], options: OracleOptions) -> list[str]:
    failures = []
    for experiment, tally in runs:
        for rule in experiment.constants:
            if count := _counts(rule, experiment, tally)["violations"]:
                failures.append(
                    f"Theorem {THEOREMS[rule].number} was violated on {plural(count, 'draw')} of {experiment.n:,}."
                )
        for rule, ratio in zip(experiment.rules, tally.ratios()[0], strict=True):
            if options.max_ratio and ratio > options.max_ratio:
                failures.append(
                    f"{rule} has the ratio {ratio:.3g} at n = {experiment.n:,}, above {options.max_ratio:g}."
                )
    return failures


def _doubts(experiment: Experiment, sample: Data | None, theorem: dict[str, Any] | None) -> list[Message]:
    warnings = []
    if sample is not None and sample.y and experiment.n > sample.n / 2:
        text = f"Draws of {experiment.n:,} from {sample.n:,} rows repeat many, which rewards overfitting. Lower `n`."
        warnings.append(Message("large-draws", text))
    if theorem and 2 * theorem["conditions_held"] < theorem["reps"] and set(experiment.rules) & set(THEOREMS):
        text = "The theorem's conditions failed on most draws, so it guarantees nothing. Raise or drop `constant`."
        warnings.append(Message("conditions-failed", text))
    return warnings


def _scope(experiment: Experiment) -> list[Message]:
    classes = experiment.classes
    if classes is None or "bartlett" not in experiment.rules or (classes.bounded and experiment.population.bounded):
        return []
    what = "the functions are bounded only in mean square" if experiment.population.bounded else "y is unbounded"
    text = f"Theorem 3, which gives ε its shape, needs bounded values, and {what}. Theorem 4 holds regardless."
    return [Message("outside-theorem", text)]


def _wild_risks(experiment: Experiment, tally: Tally) -> list[Message]:
    """Name the rules whose mean risk is far above the oracle's, and rests on a handful of draws."""
    with np.errstate(all="ignore"):
        steady = tally.sd("risks") < 2 * tally.mean("risks")
    wild = np.array(experiment.rules)[~steady & (tally.ratios()[0] > WILD_RATIO)]
    text = (
        f"A few draws with huge errors decide the ratios of {listing(wild)}: their fits swing where a draw has no "
        "rows. Lower `max_dim`, or try a steadier `family` such as smoothing-spline."
    )
    return [Message("wild-risks", text)] if len(wild) else []
