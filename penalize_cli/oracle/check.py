"""`oracle-check`: select, check the theorems on many draws, and audit each rule against the oracle."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.noise.leverage import far_rows
from penalize_cli.oracle.classes import Size
from penalize_cli.oracle.design import experiments, prepared
from penalize_cli.oracle.experiment import Experiment
from penalize_cli.oracle.kernels import select_bandwidth
from penalize_cli.oracle.options import KERNEL, OracleOptions
from penalize_cli.oracle.rules import select_by
from penalize_cli.oracle.runs import Run
from penalize_cli.oracle.theorems import THEOREMS, Ranking
from penalize_cli.selection.bandwidths import BandwidthSelection
from penalize_cli.selection.result import Selection

WILD_RATIO = 10  # a rule that merely overfits on every draw can get here too, so its spread must also be wide:
WILD_SPREAD = 2  # times its mean, which takes a fifth of the draws or fewer to carry it


@dataclass(frozen=True)
class ClassSelection:
    """A theorem's choice among its classes."""

    ranking: Ranking
    constant: float  # c
    size: Size
    fitted: Callable[[], Array]
    doubts: Sequence[Doubt]


@dataclass(frozen=True)
class Audit:
    data: Data  # the whole file, or a scenario's first draw
    selection: ClassSelection | Selection | BandwidthSelection  # of the first rule, on those rows
    runs: Sequence[Run]  # one for each size of draw, the largest last
    max_ratio: float | None
    doubts: Sequence[Doubt]


def check_oracle(sample: Data | None, options: OracleOptions) -> Audit:
    """On a file's rows or, with no sample, on the scenario."""
    if sample is not None:
        sample, options = prepared(sample, options)
    runs = [Run.of(experiment, options.reps, options.map) for experiment in experiments(sample, options)]
    experiment = runs[-1].experiment
    doubts = [*experiment.population.doubts, *_theorem_doubts(runs[-1]), *_wild_risks(runs[-1])]
    if sample is not None and sample.y and experiment.n > sample.n / 2:  # over a fifth of its rows are then repeats
        doubts.append(warning("large-draws", n=experiment.n, rows=sample.n))
    if sample is not None and sample.y and len(far := far_rows(replace(sample, x=sample.y), only_absurd=True)):
        doubts.append(warning("outliers.kept", rows=far))
    data = sample or experiment.draw(0)
    return Audit(data, _select(experiment, data), runs, options.max_ratio, doubts)


def _select(experiment: Experiment, data: Data) -> ClassSelection | Selection | BandwidthSelection:
    rule, classes = experiment.rules[0], experiment.classes
    if experiment.family == KERNEL:
        return select_bandwidth(rule, data)
    if rule not in THEOREMS or classes is None:
        return select_by(rule, data, experiment.slope)
    (contrast, fitted), epsilon = classes.minimisers(data), experiment.epsilon(rule, data.n)
    ranking = Ranking(THEOREMS[rule], classes.labels, classes.dimension, contrast, epsilon, classes.approximation)
    k = ranking.index
    doubts = [*data.doubts, *[warning("at-edge.class")] * (k == len(contrast) - 1)]
    return ClassSelection(ranking, experiment.constants[rule], classes.sizes[k], partial(fitted, k), doubts)


def _theorem_doubts(run: Run) -> list[Doubt]:
    population, classes, rules = run.experiment.population, run.experiment.classes, run.experiment.rules
    if classes is None:
        return []
    doubts = [] if classes.exact else [note("suprema-bounded")]
    if any(2 * counts.conditions_held < counts.reps for rule, counts in run.theorems.items() if rule in rules):
        doubts.append(warning("conditions-failed"))
    assumptions = {"rows": population.independent, "response": population.bounded, "functions": classes.bounded}
    broken = [name for name, holds in assumptions.items() if not holds and "bartlett" in rules]
    return doubts + [note(f"outside-theorem.{name}") for name in broken[:1]]


def _wild_risks(run: Run) -> list[Doubt]:
    """Name the rules whose mean risk is far above the oracle's, and rests on a handful of draws."""
    with np.errstate(over="ignore"):
        steady = dict(zip(run.rules, run.sd.risks < WILD_SPREAD * run.mean.risks, strict=True))
    wild = [rule for rule, risk in run.rules.items() if risk.ratio > WILD_RATIO and not steady[rule]]
    return [note("wild-risks", rules=wild)] if wild else []
