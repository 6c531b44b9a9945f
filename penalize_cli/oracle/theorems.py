"""Bartlett's two selection rules, and their oracle inequalities.

Theorem 4: for nested classes and rising ε that bound both suprema, the penalty 7ε/2 gives a risk of at most
min R(f*) + 9ε. Theorem 1: for any classes and p ≥ sup |R − R̂|, the penalty p gives at most min R(f*) + 2p.

In each class, f̂ minimises the empirical risk R̂, and f* the true risk R. R* is the least risk of any function.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data

ROUNDING = 1e-9  # of the contrast: the bound may be passed by this much


class Risks(NamedTuple):
    """Of each class, on one draw."""

    contrast: Array  # R̂(f̂)
    excess: Array  # R(f̂) − R*
    empirical_excess: Array  # R̂(f*) − R̂(f̂)
    condition_1: Array  # sup of R(f) − R(f*) − 2 (R̂(f) − R̂(f*))
    condition_2: Array  # sup of R̂(f) − R̂(f*) − 2 (R(f) − R(f*))
    deviation: Array  # sup of |R(f) − R̂(f)|


class Classes(Protocol):
    sizes: Mapping[str, Mapping[str, int | Sequence[str]]]  # by label: a class's degree, bins, terms or variables
    dimension: Array
    approximation: Array  # R(f*) − R*
    radius: float
    bounded: bool  # the functions are, at every point
    exact: bool  # otherwise the conditions' suprema are bounded from above, and the deviation is unknown

    def minimisers(self, sample: Data) -> tuple[Array, Callable[[int], Array]]:
        """R̂(f̂) for each class; and the mean of y at the rows, as one class's f̂ has it."""

    def risks(self, draw: Data) -> Risks: ...


class Theorem(NamedTuple):
    number: int
    in_penalty: float  # multiples of ε
    in_bound: float
    shape: Callable[[Array, int, float], Array]  # of ε, in the dimension, n and x
    suprema: Callable[[Risks], Array]  # what ε must exceed

    def table(self, contrast: Array, epsilon: Array, *risks: Array) -> dict[str, Array]:
        """The risks are R(f̂) and R(f*), as far as known. The bound starts from the last."""
        penalty = self.in_penalty * epsilon
        table = {"contrast": contrast, "epsilon": epsilon, "penalty": penalty, "criterion": contrast + penalty}
        return table | {"risk": risks[0], "bound": risks[-1] + self.in_bound * epsilon} if risks else table


def _fast_shape(dimension: Array, n: int, x: float) -> Array:
    d = np.minimum(dimension, n / np.e)  # where d log(n/d) stops rising
    return (x + np.log(len(dimension)) + d * np.log(n / d)) / n


def _slow_shape(dimension: Array, n: int, x: float) -> Array:
    return np.sqrt((x + np.log(len(dimension)) + dimension) / n)


THEOREMS = {
    "bartlett": Theorem(4, 3.5, 9, _fast_shape, lambda risks: np.maximum(risks.condition_1, risks.condition_2)),
    "uniform": Theorem(1, 1, 2, _slow_shape, lambda risks: risks.deviation),
}
