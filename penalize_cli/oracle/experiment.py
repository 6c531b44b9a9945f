"""The replication loop: draw, select, score, and keep only running sums."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.data.progress import track
from penalize_cli.methods.slope_options import SlopeOptions
from penalize_cli.oracle.classes import Classes
from penalize_cli.oracle.options import KERNEL, OracleOptions
from penalize_cli.oracle.population import Population
from penalize_cli.oracle.rules import Listed, kernel_bandwidths, kernel_risks
from penalize_cli.oracle.theorems import THEOREMS

CHECKING, CALIBRATING = 0, 1  # separate streams of draws
PILOT_DRAWS = 15
MULTIPLES = np.array([0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3, 4])  # of λ*, in a sweep

Scores = dict[str, Array]


@dataclass(frozen=True)
class Experiment:
    population: Population
    n: int
    slope: SlopeOptions  # with the family and the seed
    rules: list[str]
    classes: Classes | None
    tail: float
    constants: dict[str, float] = field(default_factory=dict)  # of each theorem that applies
    critical: float | None = None  # λ*, for a sweep

    @property
    def family(self) -> str:
        return self.slope.family or KERNEL

    def draw(self, rep: int, stream: int = CHECKING) -> Data:
        """Each draw has a seed of its own, so it is the same in whichever process it is made."""
        return self.population.draw(np.random.default_rng([self.slope.seed, self.n, stream, rep]), self.n)

    def epsilon(self, rule: str, n: int) -> Array:
        assert self.classes is not None
        return self.constants[rule] * THEOREMS[rule].shape(self.classes.dimension, n, self.tail)

    def listed(self, rep: int, stream: int = CHECKING) -> Listed:
        try:
            return Listed.of(self.draw(rep, stream), self.slope)
        except InputError as error:
            raise InputError(f"a draw of {self.n} rows cannot be fitted, so raise `n`: {error}") from None

    def least_constants(self, rep: int) -> list[float]:
        """For each theorem, the smallest constant that meets its conditions on one draw."""
        assert self.classes is not None
        fits, dimension = self.classes.fit(self.draw(rep, CALIBRATING)), self.classes.dimension
        return [np.max(t.suprema(fits) / t.shape(dimension, self.n, self.tail)) for t in THEOREMS.values()]

    def calibrated(self, theorems: list[str], options: OracleOptions) -> "Experiment":
        """Each constant is the 1 − e⁻ˣ quantile of the smallest that would do, on draws of its own."""
        constants, critical = {}, None
        if theorems:
            count = max(100, int(5 * np.exp(self.tail)))
            least = options.map(self.least_constants, range(count))
            ordered = np.sort(list(track(least, count, "calibrating")), axis=0)
            rank = int(np.ceil((count + 1) * (1 - np.exp(-self.tail))))
            constants = {
                rule: float(c) for rule, c in zip(THEOREMS, ordered[rank - 1], strict=True) if rule in theorems
            }
            if options.constant is not None:
                constants[next((rule for rule in self.rules if rule in theorems), theorems[0])] = options.constant
        if options.sweep:
            critical = float(np.median([self.listed(rep, CALIBRATING).found.constant for rep in range(PILOT_DRAWS)]))
        return replace(self, constants=constants, critical=critical)

    def score(self, rep: int) -> Scores:
        if self.family == KERNEL:
            sample = self.draw(rep)
            risks, oracle = kernel_risks(self.population, sample, kernel_bandwidths(self.rules, sample))
            return _paired(risks, oracle)
        listed, scores = self.listed(rep), Scores()
        losses = listed.risks(self.population)
        if self.classes is not None:
            fits, best = self.classes.fit(listed.sample), self.classes.best
            scores = {rule: THEOREMS[rule].check(fits, best, self.epsilon(rule, self.n)) for rule in self.constants}
            scores |= {"true excess": fits.risk - best, "empirical excess": fits.gain, "deviation": fits.uniform}
        if self.critical is not None:
            rows, candidates = listed.found.frontier.eligible, listed.candidates
            penalties = np.outer(MULTIPLES * self.critical, candidates.shapes.final[rows])
            chosen = rows[np.argmin(candidates.contrast[rows] + penalties, axis=1)]
            scores["sweep"] = np.array([candidates.complexity[chosen], losses[chosen]])
        risks = np.array([scores[rule][0] if rule in THEOREMS else losses[listed.select(rule)] for rule in self.rules])
        return scores | _paired(risks, losses.min())

    def run(self, options: OracleOptions) -> "Tally":
        scores = options.map(self.score, range(options.reps))
        return Tally.of(track(scores, options.reps, f"n = {self.n:,}"))


def _paired(risks: Array, oracle: float) -> Scores:
    with np.errstate(over="ignore"):
        return {"risks": risks, "oracle": np.array(oracle), "products": risks * oracle}


@dataclass(frozen=True)
class Tally:
    count: int
    sums: Scores
    squares: Scores
    least: Scores

    @classmethod
    def of(cls, draws: Iterable[Scores]) -> "Tally":
        count, sums, squares, least = 0, Scores(), Scores(), Scores()
        for scores in draws:
            count += 1
            with np.errstate(over="ignore"):
                for name, value in scores.items():
                    sums[name], squares[name] = sums.get(name, 0) + value, squares.get(name, 0) + value**2
                    least[name] = np.minimum(least.get(name, value), value)
        return cls(count, sums, squares, least)

    def mean(self, name: str) -> Array:
        return self.sums[name] / self.count

    def sd(self, name: str) -> Array:
        return np.sqrt(np.maximum(self.squares[name] - self.sums[name] * self.mean(name), 0) / (self.count - 1))

    def ratios(self) -> Array:
        """Each rule's mean risk over the oracle's, and a 95% interval by the delta method on its logarithm."""
        with np.errstate(all="ignore"):
            a, b = self.sums["risks"], self.sums["oracle"]
            spread = self.squares["risks"] / a**2 - 2 * self.sums["products"] / (a * b) + self.squares["oracle"] / b**2
            width = np.exp(1.96 * np.sqrt(np.maximum(spread, 0) * self.count / (self.count - 1)))
            return np.array([a / b, a / b / width, a / b * width])
