"""`oracle-check`: check a theorem on many draws, and audit each rule against the oracle."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.text import plural
from penalize_cli.noise.far import far_rows
from penalize_cli.oracle.design import experiments, prepared
from penalize_cli.oracle.experiment import Experiment
from penalize_cli.oracle.options import OracleOptions

WILD = 10  # times its median: a mean risk so large rests on a handful of draws


class Audit(NamedTuple):
    data: Data  # the whole file, or a scenario's first draw
    runs: Sequence[Experiment]  # one for each size of draw, the largest last
    failures: Sequence[str]
    doubts: Sequence[Doubt]


def check_oracle(sample: Data | None, options: OracleOptions) -> Audit:
    """On a file's rows or, with no sample, on the scenario."""
    if sample is not None:
        sample, options = prepared(sample, options)
    runs = [experiment.run(options.reps, options.map) for experiment in experiments(sample, options)]
    experiment = runs[-1]
    doubts = [*experiment.population.doubts, *_doubts(experiment)]
    if sample is not None and sample.y:
        if experiment.n > sample.n / 2:  # over a fifth of its rows are then repeats
            doubts.append(warning("large-draws", n=experiment.n, rows=sample.n))
        if len(far := far_rows(replace(sample, x=sample.y))):
            doubts.append(warning("outliers.kept", rows=far))
    failures = [failure for run in runs for failure in _failures(run, options.max_ratio or np.inf)]
    return Audit(sample or experiment.draw(0), runs, failures, doubts)


def _failures(run: Experiment, max_ratio: float) -> Iterator[str]:
    n = run.n
    if run.theorem and run.theorem["violations"]:
        yield f"Theorem {run.theorem['number']} was violated on {plural(run.theorem['violations'], 'draw')} of {n:,}."
    for rule in run.rules:
        if (ratio := run.against_oracle(rule)["ratio"]) > max_ratio:
            yield f"{rule} has the ratio {ratio:.3g} at n = {n:,}, above {max_ratio:g}."


def _doubts(experiment: Experiment) -> Iterator[Doubt]:
    wild = [rule for rule in experiment.rules if experiment.mean(rule) > WILD * np.median(experiment.scores[rule])]
    if wild:
        yield note("wild-risks", rules=wild)
    if experiment.classes is None:
        return
    if not experiment.classes.exact:
        yield note("suprema-bounded")
    if experiment.mean("conditions_held") < 0.5 and set(experiment.rules) & set(experiment.constants):
        yield warning("conditions-failed")
    assumptions = {
        "independent rows, and these are not": experiment.population.independent,
        "bounded values, and y is unbounded": experiment.population.bounded,
        "bounded values, and the functions are bounded only in mean square": experiment.classes.bounded,
    }
    if "bartlett" in experiment.rules and not all(assumptions.values()):
        yield note("outside-theorem", needs=next(text for text, holds in assumptions.items() if not holds))
