"""Bartlett's two selection rules, and their oracle inequalities.

Theorem 4: for nested classes and rising ε that bound both suprema, the penalty 7ε/2 gives a risk of at most
min R(f*) + 9ε. Theorem 1: for any classes and p ≥ sup |R − R̂|, the penalty p gives at most min R(f*) + 2p.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.oracle.classes import Risks

ROUNDING = 1e-9  # of the contrast: the bound may be passed by this much


@dataclass(frozen=True)
class Theorem:
    number: int
    in_penalty: float  # multiples of ε
    in_bound: float
    shape: Callable[[Array, int, float], Array]  # of ε, in the dimension, n and x
    suprema: Callable[[Risks], Array]  # what ε must exceed

    def select(self, contrast: Array, epsilon: Array) -> int:
        return int(np.argmin(contrast + self.in_penalty * epsilon))

    def bounds(self, least_risk: Array, epsilon: Array) -> Array:
        return least_risk + self.in_bound * epsilon


def _fast_shape(dimension: Array, n: int, x: float) -> Array:
    d = np.minimum(dimension, n / np.e)  # where d log(n/d) stops rising
    return (x + np.log(len(dimension)) + d * np.log(n / d)) / n


def _slow_shape(dimension: Array, n: int, x: float) -> Array:
    return np.sqrt((x + np.log(len(dimension)) + dimension) / n)


THEOREMS = {
    "bartlett": Theorem(4, 3.5, 9, _fast_shape, lambda risks: np.maximum(risks.condition_1, risks.condition_2)),
    "uniform": Theorem(1, 1, 2, _slow_shape, lambda risks: risks.deviation),
}
