"""The Goldenshluger-Lepski rule: its losses, their noise, and where it explodes.

Estimators run from smooth to rough. `distances[m, k]` is the loss between estimators m and k.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.selection.bandwidth_options import Loss
from penalize_cli.selection.bandwidths import Criterion, Explosion

FALL = 0.25  # λ̂ is where the complexity has fallen to this share of the largest
PAST = 1.5  # from λ̂ to this multiple of it,
STILL_FALLING = 0.7  # a true explosion takes the complexity down by this factor again


@datatype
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


def distances(loss: str | Loss, values: Array, weights: Array | float) -> Array:
    """Between the rows of `values`, which are functions at points with these weights of integration."""
    count = len(values)
    if not isinstance(loss, str):
        return _upper(count, lambda m: [_checked(loss(values[m], other)) for other in values[m + 1 :]])
    if loss == "pointwise":
        return np.abs(values.T[:, :, None] - values.T[:, None])
    weights = np.broadcast_to(weights, values.shape[1])
    total = np.zeros((count, count))
    for points in blocks(values.shape[1], count, 1 << 16):
        part = values[:, points].astype(float)
        weight = weights[points]
        if loss in ("l2", "hellinger"):
            part = np.sqrt(part.clip(0)) if loss == "hellinger" else part
            part -= part[count // 2].copy()  # so that no precision is lost to what they all share
            gram = (part * weight) @ part.T
            total += gram.diagonal() + gram.diagonal()[:, None] - 2 * gram
        elif loss == "l1":
            total += _upper(count, lambda m: np.abs(part[m + 1 :] - part[m]) @ weight)  # noqa: B023
        else:
            total = np.maximum(total, _upper(count, lambda m: np.abs(part[m + 1 :] - part[m]).max(axis=1)))  # noqa: B023
    return np.sqrt(total.clip(0) / 2) if loss == "hellinger" else total.clip(0)


def _upper(count: int, row: Callable[[int], Array | list[float]]) -> Array:
    matrix = np.zeros((count, count))
    for m in range(count - 1):
        matrix[m, m + 1 :] = row(m)
    return matrix


def _checked(distance: float) -> float:
    if not 0 <= distance < np.inf:
        raise InputError(f"the loss returned {distance}, where a finite number of zero or more is needed")
    return distance


def variance_term(loss: str, variance: Array, resolution: Array) -> Array:
    """V, from an estimator's integrated variance and the number of bandwidths that span the data.

    A squared loss grows as the variance and a norm as its root. The largest of many nearly independent
    errors, over places or over bandwidths, carries the root of the logarithm of their number as well.
    """
    if loss == "l2":
        return variance
    return np.sqrt(variance * (np.log(np.e * np.maximum(resolution, 1)) if loss in ("sup", "pointwise") else 1))


def simulated_variance(loss: Loss, values: Array, perturbed: list[Array], complexity: Array) -> Array:
    """V for a loss with no formula: a power of the complexity, fitted to the loss under resampled noise."""
    noise = np.mean([[_checked(loss(a, b)) for a, b in zip(values, copy, strict=True)] for copy in perturbed], axis=0)
    rough = (np.arange(len(noise)) >= len(noise) // 3) & (noise > 0)
    power, level = np.polyfit(np.log(complexity[rough]), np.log(noise[rough]), 1) if rough.sum() > 2 else (0, 0)
    if power < 0.05:  # a norm has 1/2, and its square 1
        raise InputError("the loss does not grow with an estimator's noise, so it cannot choose a bandwidth")
    return np.exp(level) * complexity**power
