"""One population, one size of draw and some rules: what is drawn, and how each draw is scored."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.data.progress import Map, track
from penalize_cli.oracle.classes import Classes
from penalize_cli.oracle.kernels import kernel_risks
from penalize_cli.oracle.options import KERNEL
from penalize_cli.oracle.population import Population
from penalize_cli.oracle.rules import list_risks
from penalize_cli.oracle.sweep import Sweep
from penalize_cli.oracle.theorems import THEOREMS
from penalize_cli.selection.slope_options import SlopeOptions

CHECKING, CALIBRATING = 0, 1  # separate streams of draws
FEWEST_CALIBRATING, BEYOND_QUANTILE = 100, 5  # draws in all, and above the quantile that is read from them
HIGHEST_MOMENT = 8  # of the empirical excess loss. A hundred draws say little of higher ones.
NOTHING = np.empty(0)


class Scores(NamedTuple):
    """Of one draw. Risks are in excess of the least that any function has."""

    risks: Array  # of each rule
    oracle: Array  # the least of any candidate
    checks: Array = NOTHING  # a `Check` for each theorem
    estimation_error: Array = NOTHING  # R(f̂) − R(f*), in each class
    deviation: Array = NOTHING
    empirical_excess: Array = NOTHING
    powers: Array = NOTHING  # of the latter times n / Var y, from the 0th
    sweep: Array = NOTHING


@dataclass(frozen=True)
class Experiment:
    population: Population
    n: int
    slope: SlopeOptions  # with the family and the seed
    classes: Classes | None
    tail: float
    rules: Sequence[str] = ()
    constants: Mapping[str, float] = field(default_factory=dict)  # of each theorem that applies
    sweep: Sweep | None = None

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

    def epsilon(self, rule: str, n: int) -> Array:
        assert self.classes is not None
        return self.constants[rule] * THEOREMS[rule].shape(self.classes.dimension, n, self.tail)

    def calibrated(self, theorems: Sequence[str], each: Map) -> "Experiment":
        """Each constant is the 1 − e⁻ˣ quantile of the least that meets the conditions, on draws of its own."""
        if (classes := self.classes) is None:
            return self
        shapes = {rule: THEOREMS[rule].shape(classes.dimension, self.n, self.tail) for rule in theorems}

        def least_constants(rep: int) -> list[float]:
            risks = classes.risks(self.draw(rep, CALIBRATING))
            return [np.max(THEOREMS[rule].suprema(risks) / shape) for rule, shape in shapes.items()]

        count = max(FEWEST_CALIBRATING, int(BEYOND_QUANTILE * np.exp(self.tail)))
        ordered = np.sort(list(track(each(least_constants, range(count)), count, "calibrating")), axis=0)
        rank = int(np.ceil((count + 1) * (1 - np.exp(-self.tail))))
        return replace(self, constants=dict(zip(theorems, ordered[rank - 1].tolist(), strict=True)))

    def score(self, rep: int) -> Scores:
        draw, classes = self.draw(rep), self.classes
        with self.fitting():
            if self.family == KERNEL:
                return Scores(*map(np.asarray, kernel_risks(self.population, draw, self.rules)))
            by_rule, path, excess = list_risks(self.population, draw, self.slope, self.rules)
        scores = Scores(NOTHING, excess.min(), sweep=self.sweep.along(path, excess) if self.sweep else NOTHING)
        if classes is not None:
            risks, checks = classes.risks(draw), []
            for rule in self.constants:
                theorem, epsilon = THEOREMS[rule], self.epsilon(rule, self.n)
                by_rule[rule] = risks.excess[theorem.select(risks.contrast, epsilon)]
                checks.append(theorem.check(risks, classes.approximation, epsilon))
            scaled = self.n * risks.empirical_excess / self.population.variance
            scores = scores._replace(
                checks=np.array(checks, float),
                estimation_error=risks.excess - classes.approximation,
                deviation=risks.deviation,
                empirical_excess=risks.empirical_excess,
                powers=np.vander(scaled, HIGHEST_MOMENT + 1, increasing=True).T,
            )
        return scores._replace(risks=np.array([by_rule[rule] for rule in self.rules]))
