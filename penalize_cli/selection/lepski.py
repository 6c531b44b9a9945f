"""The Goldenshluger-Lepski rule, and where it explodes.

Estimators run from smooth to rough. `distances[m, k]` is the loss between estimators m and k.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.selection.comparison import Criterion, Explosion
from penalize_cli.selection.distances import distances

FALL = 0.25  # λ̂ is where the complexity has fallen to this share of the largest
PAST = 1.5  # from λ̂ to this multiple of it,
STILL_FALLING = 0.7  # a true explosion takes the complexity down by this factor again


@dataclass(frozen=True)
class LepskiRule:
    """For one loss or, with a leading axis on `distances`, at many points at once."""

    distances: Array
    variance: Array
    complexity: Array
    ceiling: float = np.inf  # the largest λ̂ that noise can explain, where its variance is known
    noise: Array | None = None  # of each distance; by default, the rougher estimator's variance

    @classmethod
    def at_points(cls, values: Array, variance: Array, complexity: Array) -> Self:
        """`values` and `variance` have a line for each estimator and a column for each point."""
        return cls(distances("pointwise", values, 1), variance.T, complexity)

    def comparison(self, constant: float) -> Array:
        """B(m): the most by which a rougher estimator differs from m, beyond noise."""
        return np.triu(self.distances - constant * self._noise).max(axis=-1).clip(0)

    def selected_complexity(self, constant: float) -> float:
        return float(np.mean(self.complexity[np.argmin(self.comparison(constant) + constant * self.variance, axis=-1)]))

    def critical(self) -> float:
        """λ̂, by bisection."""
        high = float(np.max(np.triu(self.distances) / self.variance[..., None, :]))
        low = high * 1e-12
        for _ in range(25 if high else 0):
            middle = np.sqrt(low) * np.sqrt(high)
            low, high = (low, middle) if self._has_fallen(middle, FALL) else (middle, high)
        return high

    def calibrated(self, factor: float, constant: float | None) -> "LepskiConstant":
        """The given constant or, if there is none, `factor` times λ̂."""
        critical = self.critical()
        is_signal = bool(critical > 3 * self.ceiling)  # chance does not take λ̂ so far past its value on pure noise
        gradual = bool(critical) and (is_signal or not self._has_fallen(PAST * critical, STILL_FALLING * FALL))
        critical = min(critical, self.ceiling) if gradual else critical
        explosion = Explosion(critical, np.vectorize(self.selected_complexity))
        if constant is not None:
            return LepskiConstant(constant, explosion, [])
        return LepskiConstant(factor * critical, explosion, [warning("no-explosion")] if gradual else [])

    @property
    def _noise(self) -> Array:
        return self.variance[..., None, :] if self.noise is None else self.noise

    def _has_fallen(self, constant: float, share: float) -> bool:
        return self.selected_complexity(constant) <= max(share * self.complexity[-1], self.complexity[0] * (1 + 1e-9))


class LepskiConstant(NamedTuple):
    """λ, read from our own list of estimators, and applied to whichever are the candidates."""

    value: float
    explosion: Explosion
    doubts: list[Doubt]

    def criterion(self, rule: LepskiRule, complexity: Array) -> Criterion:
        """Over the first estimators, those that have a `complexity`. The rest serve only in the comparison."""
        count = len(complexity)
        return Criterion(
            complexity, rule.comparison(self.value)[:count], rule.variance[:count], self.value, self.explosion
        )

    def pointwise(self, values: Array, variance: Array, complexity: Array) -> tuple[Array, Criterion]:
        """The estimator selected at each point, and the criterion at the point with the median one."""
        parts = blocks(values.shape[1], len(values) ** 2)
        count = len(complexity)
        rules = (LepskiRule.at_points(values[:, part], variance[:, part], complexity) for part in parts)
        comparison = np.vstack([rule.comparison(self.value) for rule in rules])[:, :count]
        variance = variance[:count].T
        indices = np.argmin(comparison + self.value * variance, axis=1)
        middle = np.argsort(indices, kind="stable")[len(indices) // 2]
        return indices, Criterion(complexity, comparison[middle], variance[middle], self.value, self.explosion)


def usable_grid(grid: Sequence[float], roughest: float) -> tuple[Array, list[Doubt]]:
    """The user's bandwidths, falling, without those below our own rough end, for which λ̂ would be too small."""
    own = np.unique(grid)[::-1]
    if len(own) and own[1] < roughest:
        raise InputError(f"`grid` needs two bandwidths of {roughest:.3g} or more; smaller ones only fit the noise")
    left_out = int(np.sum(own < roughest))
    return own[own >= roughest], [note("grid-trimmed", count=left_out)] if left_out else []
