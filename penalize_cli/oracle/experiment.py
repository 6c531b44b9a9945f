"""One population, one size of draw and some rules: what is drawn, how each draw is scored, and what they show."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import field, replace
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError
from penalize_cli.data.progress import Map, track
from penalize_cli.oracle.population import Population
from penalize_cli.oracle.rules import KERNEL, Sweep, kernel_risks, list_risks
from penalize_cli.oracle.theorems import ROUNDING, THEOREMS, Classes
from penalize_cli.selection.slope_options import SlopeOptions

CHECKING, CALIBRATING = range(2)  # separate streams of draws
FEWEST_CALIBRATING = 100  # draws
BEYOND_QUANTILE = 5  # draws, at the least, above the quantile that is read from them


@datatype
class Experiment:
    population: Population
    n: int
    slope: SlopeOptions  # with the family and the seed
    classes: Classes | None
    tail: float
    rules: Sequence[str] = ()
    constants: Mapping[str, float] = field(default_factory=dict)  # c of each theorem; the first is the one checked
    sweep: Sweep | None = None
    scores: Mapping[str, Array] = field(default_factory=dict)  # once it has run: a row for each draw

    @property
    def family(self) -> str:
        return self.slope.family or KERNEL

    @contextmanager
    def fitting(self) -> Iterator[None]:
        """Tells an error on a draw from one on the user's own rows."""
        try:
            yield
        except InputError as error:
            raise InputError(f"a draw of {self.n} rows cannot be fitted (if by chance, raise `n`): {error}") from None

    def draw(self, rep: int, stream: int = CHECKING) -> Data:
        """Each draw has a seed of its own, so it is the same in whichever process it is made."""
        return self.population.draw(np.random.default_rng([self.slope.seed, self.n, stream, rep]), self.n)

    def calibrate(self, classes: Classes, theorems: Sequence[str], each: Map) -> dict[str, float]:
        """Each constant is the 1 − e⁻ˣ quantile of the least that meets the conditions, on draws of its own."""
        shapes = {rule: THEOREMS[rule].shape(classes.dimension, self.n, self.tail) for rule in theorems}

        def least_constants(rep: int) -> list[float]:
            risks = classes.risks(self.draw(rep, CALIBRATING))
            return [np.max(THEOREMS[rule].suprema(risks) / shape) for rule, shape in shapes.items()]

        count = max(FEWEST_CALIBRATING, int(BEYOND_QUANTILE * np.exp(self.tail)))
        ordered = np.sort(list(track(each(least_constants, range(count)), count, "calibrating")), axis=0)
        rank = int(np.ceil((count + 1) * (1 - np.exp(-self.tail))))
        return dict(zip(theorems, ordered[rank - 1].tolist(), strict=True))

    def score(self, rep: int) -> dict[str, Any]:
        """On one draw: the excess risk of each rule and of the oracle, and what the theorems and a sweep need."""
        draw = self.draw(rep)
        with self.fitting():
            if self.family == KERNEL:
                return kernel_risks(self.population, draw, self.rules)
            scores = list_risks(self.population, draw, self.slope, self.rules, self.sweep)
        return scores | self._theorem_scores(self.classes, draw) if self.classes else scores

    def _theorem_scores(self, classes: Classes, draw: Data) -> dict[str, Any]:
        risks = classes.risks(draw)
        scores = {
            "estimation_error": risks.excess - classes.approximation,
            "uniform_deviation": risks.deviation,
            "empirical_excess": risks.empirical_excess,
        }
        for rule, constant in self.constants.items():
            theorem = THEOREMS[rule]
            epsilon = constant * theorem.shape(classes.dimension, self.n, self.tail)
            table = theorem.table(risks.contrast, epsilon, classes.approximation)
            scores[rule] = risks.excess[table["criterion"].argmin()]
            if "slack" not in scores:
                scores["slack"] = table["bound"].min() - scores[rule]
                scores["bound_held"] = scores["slack"] >= -ROUNDING * abs(risks.contrast[0])
                scores["conditions_held"] = np.asarray(np.all(theorem.suprema(risks) <= epsilon))
        return scores

    def run(self, count: int, each: Map) -> "Experiment":
        table: dict[str, Array] = {}
        for rep, scores in enumerate(track(each(self.score, range(count)), count, f"n = {self.n:,}")):
            table = table or {name: np.empty((count, *np.shape(value))) for name, value in scores.items()}
            for name, value in scores.items():
                table[name][rep] = value
        return replace(self, scores=table)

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
        if self.classes is None:
            return None
        rule, constant = next(iter(self.constants.items()))
        return {
            "number": THEOREMS[rule].number,
            "reps": len(self.scores["slack"]),
            "conditions_held": int(self.scores["conditions_held"].sum()),
            "bound_held": int(self.scores["bound_held"].sum()),
            "violations": int(np.sum(self.scores["conditions_held"] > self.scores["bound_held"])),
            "mean_slack": self.mean("slack"),
            "least_slack": self.scores["slack"].min(),
            "c": constant,
            "x": self.tail,
            "radius": self.classes.radius,
            "max_dim": self.classes.dimension[-1],
            "exact": self.classes.exact,
        }
