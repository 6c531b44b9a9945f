"""`oracle-check`: check a theorem on many draws, and audit each rule against the oracle."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.text import plural
from penalize_cli.noise.far import far_rows
from penalize_cli.oracle.design import experiments, prepared
from penalize_cli.oracle.experiment import Experiment
from penalize_cli.oracle.options import OracleOptions
from penalize_cli.oracle.theorems import THEOREMS

WILD = 10  # times its median: a mean risk so large rests on a handful of draws


class Run(NamedTuple):
    experiment: Experiment
    scores: dict[str, Array]  # with a row for each draw

    def mean(self, name: str) -> Array:
        return self.scores[name].mean(axis=0)

    @np.errstate(all="ignore")  # an exploded fit has an infinite risk
    def against_oracle(self, rule: str) -> dict[str, Array]:
        """The 95% interval is by the delta method, on the logarithm of the ratio."""
        risk = self.mean(rule)
        ratio = risk / self.mean("oracle")
        influence = self.scores[rule] / risk - self.scores["oracle"] / self.mean("oracle")
        width = np.exp(1.96 * influence.std(ddof=1) / np.sqrt(len(influence)))
        return {"risk": risk, "ratio": ratio, "ratio_low": ratio / width, "ratio_high": ratio * width}

    @property
    def theorem(self) -> dict[str, Any] | None:
        """Counts of draws, then the setting. In a violation, the conditions held and the bound did not."""
        classes = self.experiment.classes
        if classes is None:
            return None
        rule, constant = next(iter(self.experiment.constants.items()))
        return {
            "number": THEOREMS[rule].number,
            "reps": len(self.scores["slack"]),
            "conditions_held": int(self.scores["conditions_held"].sum()),
            "bound_held": int(self.scores["bound_held"].sum()),
            "violations": int(np.sum(self.scores["conditions_held"] > self.scores["bound_held"])),
            "mean_slack": self.mean("slack"),
            "least_slack": self.scores["slack"].min(),
            "c": constant,
            "x": self.experiment.tail,
            "radius": classes.radius,
            "max_dim": classes.dimension[-1],
            "exact": classes.exact,
        }


class Audit(NamedTuple):
    data: Data  # the whole file, or a scenario's first draw
    runs: Sequence[Run]  # one for each size of draw, the largest last
    failures: Sequence[str]
    doubts: Sequence[Doubt]


def check_oracle(sample: Data | None, options: OracleOptions) -> Audit:
    """On a file's rows or, with no sample, on the scenario."""
    if sample is not None:
        sample, options = prepared(sample, options)
    runs = [Run(one, one.run(options.reps, options.map)) for one in experiments(sample, options)]
    experiment = runs[-1].experiment
    doubts = [*experiment.population.doubts, *_doubts(runs[-1])]
    if sample is not None and sample.y:
        if experiment.n > sample.n / 2:  # over a fifth of its rows are then repeats
            doubts.append(warning("large-draws", n=experiment.n, rows=sample.n))
        if len(far := far_rows(replace(sample, x=sample.y))):
            doubts.append(warning("outliers.kept", rows=far))
    failures = [failure for run in runs for failure in _failures(run, options.max_ratio or np.inf)]
    return Audit(sample or experiment.draw(0), runs, failures, doubts)


def _failures(run: Run, max_ratio: float) -> Iterator[str]:
    n = run.experiment.n
    if run.theorem and run.theorem["violations"]:
        yield f"Theorem {run.theorem['number']} was violated on {plural(run.theorem['violations'], 'draw')} of {n:,}."
    for rule in run.experiment.rules:
        if (ratio := run.against_oracle(rule)["ratio"]) > max_ratio:
            yield f"{rule} has the ratio {ratio:.3g} at n = {n:,}, above {max_ratio:g}."


def _doubts(run: Run) -> Iterator[Doubt]:
    experiment = run.experiment
    if wild := [rule for rule in experiment.rules if run.mean(rule) > WILD * np.median(run.scores[rule])]:
        yield note("wild-risks", rules=wild)
    if experiment.classes is None:
        return
    if not experiment.classes.exact:
        yield note("suprema-bounded")
    if run.mean("conditions_held") < 0.5 and set(experiment.rules) & set(experiment.constants):
        yield warning("conditions-failed")
    assumptions = {
        "independent rows, and these are not": experiment.population.independent,
        "bounded values, and y is unbounded": experiment.population.bounded,
        "bounded values, and the functions are bounded only in mean square": experiment.classes.bounded,
    }
    if "bartlett" in experiment.rules and not all(assumptions.values()):
        yield note("outside-theorem", needs=next(text for text, holds in assumptions.items() if not holds))
