"""What `pco` and `lepski` share: a criterion that is a comparison term plus λ times a variance, and their result."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.models.function import Function
from penalize_cli.selection.bandwidth_options import LepskiOptions, PcoOptions
from penalize_cli.selection.path import exact_path
from penalize_cli.selection.regression import Regression

DEFAULT_POINTS = 101
PERIODS = (360, 24, 2 * np.pi)  # of degrees, hours and radians


class Explosion(NamedTuple):
    critical: float | None  # λ̂
    complexity_at: Callable[[Array], Array]  # that which each λ selects


@datatype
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


class Estimate(Protocol):
    """A density or a regression at the selected bandwidth."""

    def function(self) -> Function: ...


class RegressionFit(NamedTuple):
    function: Callable[[], Function]
    noise_variance: float
    regression: Regression[Any] | None = None


class Pointwise(NamedTuple):
    at: Array
    bandwidths: Array
    values: Array


@datatype
class BandwidthSelection:
    data: Data
    options: PcoOptions | LepskiOptions
    bandwidths: Array  # a row for each candidate, in the data's units
    criterion: Criterion
    fit: Estimate | RegressionFit
    baselines: Mapping[str, Array]  # the bandwidth under each classical rule
    doubts: Sequence[Doubt]
    pointwise: Pointwise | None = None

    @property
    def bandwidth(self) -> Array:
        return self.bandwidths[self.criterion.index]


def period_notes(name: str, values: Array, counts: Array) -> list[Doubt]:
    """A note if the values stay within a common period, and come up to both of its ends."""
    low = values.min()
    high = values.max()
    for period in PERIODS:
        start = -period / 2 if low < 0 else 0
        last = period / 24  # whole hours end a 24th short of the period
        if start <= low and high <= start + period * (1 + 1e-4):
            ends = counts[values < start + last].sum(), counts[values >= start + period - last].sum()
            if min(ends) >= max(3, 0.005 * counts.sum()):  # an eighth of their share: not just a tail that ends there
                return [note("periodic", name=name, low=low, high=high, period=float(period))]
    return []


def points_asked(values: Array, options: LepskiOptions) -> Array:
    """`at`, or else a grid across the bulk of the data."""
    low, high = np.quantile(values, [0.001, 0.999])
    return np.array(options.at, float) if options.at else np.linspace(low, high, DEFAULT_POINTS)
