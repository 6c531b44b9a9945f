"""The replication loop, which keeps only running sums, and what they show."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import comb
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.progress import Map, track
from penalize_cli.oracle.experiment import HIGHEST_MOMENT, Experiment, Scores
from penalize_cli.oracle.theorems import THEOREMS, Check

Z_95 = 1.96
ORDERS = (2, 4, HIGHEST_MOMENT)  # even, so that a norm follows from the sums of powers


class RuleRisk(NamedTuple):
    risk: float  # the mean excess risk
    ratio: float  # to the oracle's
    ratio_low: float  # a 95% interval
    ratio_high: float


class TheoremCounts(NamedTuple):
    number: int
    reps: int
    conditions_held: int
    bound_held: int
    violations: int
    mean_slack: float
    least_slack: float


class Rate(NamedTuple):
    exponent: float  # of n
    values: Array


class Concentration(NamedTuple):
    """Of the empirical excess loss v̂, in each class. Theory bounds the norm by a multiple of the order."""

    q: int
    norm: Array  # ‖v̂ − E v̂‖ in L_q, in units of E v̂ / D
    order: Array  # √(qD) + q


@dataclass(frozen=True)
class Run:
    experiment: Experiment
    count: int
    sums: Scores
    squares: Scores
    least: Scores
    products: Array  # Σ of each rule's risk times the oracle's

    @classmethod
    def of(cls, experiment: Experiment, count: int, each: Map) -> "Run":
        sums = squares = Scores(*np.zeros(len(Scores._fields)))
        least, products = Scores(*np.full(len(sums), np.inf)), np.zeros(1)
        for scores in track(each(experiment.score, range(count)), count, f"n = {experiment.n:,}"):
            with np.errstate(over="ignore"):
                sums, least = Scores(*map(np.add, sums, scores)), Scores(*map(np.minimum, least, scores))
                squares = Scores(*map(np.add, squares, map(np.square, scores)))
                products = products + scores.risks * scores.oracle
        return cls(experiment, count, sums, squares, least, products)

    @cached_property
    def mean(self) -> Scores:
        return Scores(*(total / self.count for total in self.sums))

    @cached_property
    def sd(self) -> Scores:
        with np.errstate(all="ignore"):
            spreads = (s - t * m for s, t, m in zip(self.squares, self.sums, self.mean, strict=True))
            return Scores(*(np.sqrt(np.maximum(spread, 0) / (self.count - 1)) for spread in spreads))

    @cached_property
    def rules(self) -> dict[str, RuleRisk]:
        """The interval is by the delta method, on the logarithm of the ratio."""
        with np.errstate(all="ignore"):
            a, b = self.sums.risks, self.sums.oracle
            spread = self.squares.risks / a**2 - 2 * self.products / (a * b) + self.squares.oracle / b**2
            width = np.exp(Z_95 * np.sqrt(np.maximum(spread, 0) * self.count / (self.count - 1)))
            risks = map(RuleRisk, self.mean.risks, a / b, a / b / width, a / b * width)
        return dict(zip(self.experiment.rules, risks, strict=True))

    @cached_property
    def theorems(self) -> dict[str, TheoremCounts]:
        counts = {}
        for k, rule in enumerate(self.experiment.constants):
            (conditions, bound, violations, slack), least = self.sums.checks[k], Check(*self.least.checks[k])
            held = int(conditions), int(bound), int(violations)
            counts[rule] = TheoremCounts(THEOREMS[rule].number, self.count, *held, slack / self.count, least.slack)
        return counts

    def concentration(self) -> list[Concentration]:
        assert self.experiment.classes is not None
        raw, dimension = self.mean.powers, self.experiment.classes.dimension

        def norm(q: int) -> Array:
            central = sum(comb(q, j) * raw[j] * (-raw[1]) ** (q - j) for j in range(q + 1))
            return np.maximum(central, 0) ** (1 / q) * dimension / raw[1]

        with np.errstate(all="ignore"):
            return [Concentration(q, norm(q), np.sqrt(q * dimension) + q) for q in ORDERS]


def rates(runs: Sequence[Run]) -> dict[str, Rate]:
    """How the errors in one class (the largest at the smallest n), and each rule's risk, fall with n."""
    sizes, curves = [run.experiment.n for run in runs], dict[str, list[float]]()
    if classes := runs[0].experiment.classes:
        k = len(classes.dimension) - 1
        curves["estimation_error"] = [run.mean.estimation_error[k] for run in runs]
        if classes.exact:
            curves["uniform_deviation"] = [run.mean.deviation[k] for run in runs]
    curves["oracle"] = [float(run.mean.oracle) for run in runs]
    for rule in runs[0].rules:
        if all(rule in run.rules for run in runs):
            curves[rule] = [run.rules[rule].risk for run in runs]

    def rate(values: Array) -> Rate:
        usable = np.isfinite(values).all() and values.min() > 0
        return Rate(float(np.polyfit(np.log(sizes), np.log(values), 1)[0]) if usable else np.nan, values)

    return {name: rate(np.array(values)) for name, values in curves.items()}
