"""Bartlett's two selection rules, and the check of their oracle inequalities on one sample.

Theorem 4: for nested classes and rising ε that bound both suprema, the penalty 7ε/2 gives a risk of at most
min R(f*) + 9ε. Theorem 1: for any classes and p ≥ sup |R − R̂|, the penalty p gives at most min R(f*) + 2p.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.oracle.classes import Risks

ROUNDING = 1e-9  # of the contrast: the bound may be passed by this much


class Check(NamedTuple):
    conditions_held: bool
    bound_held: bool
    violated: bool  # the conditions held, and the bound did not
    slack: float  # the bound less the risk


@dataclass(frozen=True)
class Theorem:
    number: int
    in_penalty: float  # multiples of ε
    in_bound: float
    shape: Callable[[Array, int, float], Array]  # of ε, in the dimension, n and x
    suprema: Callable[[Risks], Array]  # what ε must exceed

    def select(self, contrast: Array, epsilon: Array) -> int:
        return int(np.argmin(contrast + self.in_penalty * epsilon))

    def check(self, risks: Risks, approximation: Array, epsilon: Array) -> Check:
        slack = np.min(approximation + self.in_bound * epsilon) - risks.excess[self.select(risks.contrast, epsilon)]
        conditions = bool(np.all(self.suprema(risks) <= epsilon))
        bound = bool(slack >= -ROUNDING * abs(risks.contrast[0]))
        return Check(conditions, bound, conditions and not bound, slack)


@dataclass(frozen=True)
class Ranking:
    """Classes under a theorem's penalty."""

    theorem: Theorem
    labels: Sequence[str]
    complexity: Array
    contrast: Array
    epsilon: Array
    least_risk: Array | None  # R(f*) in each class, or what stands in for it

    @property
    def index(self) -> int:
        return self.theorem.select(self.contrast, self.epsilon)

    @property
    def bounds(self) -> Array:
        assert self.least_risk is not None
        return self.least_risk + self.theorem.in_bound * self.epsilon


def _fast_shape(dimension: Array, n: int, x: float) -> Array:
    d = np.minimum(dimension, n / np.e)  # where d log(n/d) stops rising
    return (x + np.log(len(dimension)) + d * np.log(n / d)) / n


def _slow_shape(dimension: Array, n: int, x: float) -> Array:
    return np.sqrt((x + np.log(len(dimension)) + dimension) / n)


THEOREMS = {
    "bartlett": Theorem(4, 3.5, 9, _fast_shape, lambda risks: np.maximum(risks.condition_1, risks.condition_2)),
    "uniform": Theorem(1, 1, 2, _slow_shape, lambda risks: risks.deviation),
}
