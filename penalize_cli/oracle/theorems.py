"""Bartlett's two selection rules, and the check of their oracle inequalities on one sample.

Theorem 4: for nested classes and rising ε that bound both suprema, the penalty 7ε/2 gives a risk of at most
min R(f*) + 9ε. Theorem 1: for any classes and p ≥ sup |R − R̂|, the penalty p gives at most min R(f*) + 2p.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.oracle.classes import Fits

ROUNDING = 1e-9  # of the contrast: the bound may be passed by this much


def _fast_shape(dimension: Array, n: int, x: float) -> Array:
    d = np.minimum(dimension, n / np.e)  # where d log(n/d) stops rising
    return (x + np.log(len(dimension)) + d * np.log(n / d)) / n


def _slow_shape(dimension: Array, n: int, x: float) -> Array:
    return np.sqrt((x + np.log(len(dimension)) + dimension) / n)


@dataclass(frozen=True)
class Theorem:
    number: int
    in_penalty: float  # multiples of ε
    in_bound: float
    shape: Callable[[Array, int, float], Array]  # of ε, in the dimension, n and x
    suprema: Callable[[Fits], Array]  # what ε must exceed

    def select(self, contrast: Array, epsilon: Array) -> int:
        return int(np.argmin(contrast + self.in_penalty * epsilon))

    def check(self, fits: Fits, best: Array, epsilon: Array) -> Array:
        """The risk of the selection; whether the conditions held, the bound held, or only the first; the slack."""
        risk = fits.risk[self.select(fits.contrast, epsilon)]
        slack = np.min(best + self.in_bound * epsilon) - risk
        conditions, bound = np.all(self.suprema(fits) <= epsilon), slack >= -ROUNDING * abs(fits.contrast[0])
        return np.array([risk, conditions, bound, conditions and not bound, slack], float)


def _both_suprema(fits: Fits) -> Array:
    return np.maximum(fits.first, fits.second)


def _deviation(fits: Fits) -> Array:
    return fits.uniform


THEOREMS = {
    "bartlett": Theorem(4, 3.5, 9, _fast_shape, _both_suprema),
    "uniform": Theorem(1, 1, 2, _slow_shape, _deviation),
}
