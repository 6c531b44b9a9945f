"""What every selected regression has, whichever method chose it."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from penalize_cli.data.arrays import Array, Indices
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import Doubt
from penalize_cli.models.function import Function
from penalize_cli.models.group_effects import GroupEffects
from penalize_cli.models.held_out import HeldOut
from penalize_cli.models.model import Model, floored
from penalize_cli.models.sums import Sum
from penalize_cli.noise.model import Noise

Evidence = TypeVar("Evidence")

ALIKE = 1.25  # two smoothers are the same model when their degrees of freedom are within this ratio


class Choice(NamedTuple):
    """What tells one selected model from another."""

    complexity: float
    label: str | None  # None for a smoother, whose tuning value is continuous
    variables: Sequence[str] = ()

    def is_like(self, other: "Choice") -> bool:
        low, high = sorted([self.complexity, other.complexity])
        near = self.label == other.label if self.label else high <= ALIKE * low + 1
        return near and set(self.variables) == set(other.variables)


@datatype
class Fit(Generic[Evidence]):
    """A method's answer on some rows."""

    evidence: Evidence
    rows: Data
    label: str
    choice: Choice
    freedom: float  # that the fit takes from its residuals
    contrast: float
    make: Callable[[], Function]
    variance: Callable[[], Function | None]  # of the function over σ², where the method knows it
    rougher: Callable[[], tuple[Function, Function | None]]  # the same two for a larger candidate, which shows the bias
    refit: Callable[[Data], Function] | None = None  # the whole selection again, on some of the rows
    held_out: HeldOut | None = None  # of `rows`, where the method holds them out itself or `cv` asks
    # After the selection, the function was multiplied by the one and raised by the other, to keep the mean of y.
    factor: float = 1.0
    shift: float = 0.0

    @cached_property
    def function(self) -> Function:
        return Sum((self.make(),), np.array([self.factor]), self.shift) if self.is_moved else self.make()

    @property
    def is_moved(self) -> bool:
        return self.factor != 1 or self.shift != 0


@datatype
class Stability:
    runs: int
    same_model: float  # a share of the runs
    complexity_low: float  # their 5% and 95% quantiles
    complexity_high: float
    variables: Mapping[str, float]  # the share of the runs that use each


@datatype
class Regression(Generic[Evidence]):
    fit: Fit[Evidence]
    data: Data  # every usable row, in its own order
    noise: Noise
    scale: float  # a row's sd is this times `noise.relative_sd`
    doubts: Sequence[Doubt]
    model: Callable[[], Model]
    interval: float | None = None
    floor: float | None = None  # of the predictions
    stability: Stability | None = None
    held_out: Mapping[str, float | str] | None = None  # the scores of `fit.held_out`, on `data`
    groups: GroupEffects | None = None
    optimism: Array | None = None  # how far each row's group has pulled even a held-out predictor, through the pilot

    def mean(self, predictor: Array, groups: Indices | None = None) -> Array:
        """What the model predicts from these values of the function. By default the rows are of new groups."""
        plain = self.data.loss.mean(predictor)
        return floored(self.groups.mean(self.data.loss, plain, groups) if self.groups else plain, self.floor)

    @property
    def weights(self) -> Array:
        """Of each row of `data` in the fit: 0 if it was set aside."""
        rows = self.fit.rows
        times = rows.counts.values if rows.counts else None
        usual = np.average(rows.weights.values, weights=times) if rows.weights else 1
        counts = self.data.counts.values if self.data.counts else 1
        return ~np.isin(self.data.rows, self.noise.set_aside) * counts * self.noise.precision(self.data) / usual
