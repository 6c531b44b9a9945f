"""The criterion that PCO and Lepski's method share: a comparison term, plus λ times a variance."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.doubts import Doubt, warning
from penalize_cli.selection.path import exact_path


class Explosion(NamedTuple):
    critical: float | None  # λ̂
    complexity_at: Callable[[Array], Array]  # that which each λ selects


@dataclass(frozen=True)
class Criterion:
    """Over estimators in order from smooth to rough."""

    complexity: Array
    comparison: Array
    variance: Array
    constant: float  # λ
    explosion: Explosion

    @property
    def values(self) -> Array:
        return self.comparison + self.constant * self.variance

    @property
    def index(self) -> int:
        return int(np.argmin(self.values))


def pco_explosion(complexity: Array, comparison: Array, variance: Array) -> Explosion:
    """λ̂ makes the largest fall in complexity along the exact path. Falls past the optimal λ = 1 are signal."""
    path = exact_path(variance, comparison)
    falls = path.falls(complexity)[: max(1, np.searchsorted(path.knots, 1))]
    critical = float(path.knots[falls.argmax()]) if len(falls) else None
    return Explosion(critical, lambda constants: complexity[path.at(constants)])


def edge_warnings(smallest: bool, largest: bool, own_grid: bool) -> list[Doubt]:
    if not (smallest or largest):
        return []
    end = "smallest" if smallest else "largest"
    return [warning("at-edge.grid", end=end) if own_grid else warning(f"at-edge.{end}-bandwidth")]
