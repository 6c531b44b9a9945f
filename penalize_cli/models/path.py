"""The one thing that a family hands to selection: its list of fitted models."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.doubts import Doubt
from penalize_cli.models.function import Function

FEWEST_MODELS = 10  # to trust a slope: the upper half then holds five, of which a robust line can set one aside
EXACT = 1e-13  # a share of the variance that rounding error can account for, in a difference of sums of squares
FROM_RESIDUALS = 1e-24  # the same in a sum of squared residuals, each good to about 12 digits


@dataclass(frozen=True)
class Shapes:
    """The penalty of each candidate, but for its constant."""

    name: str
    minimal: Array  # along which λ̂ is read
    final: Array  # along which it is applied
    second: Array | None = None  # for a penalty with two constants
    variables: Mapping[str, Array | float] = field(default_factory=dict)  # for a user's shape, beside D and n

    @classmethod
    def of(cls, name: str, values: Array, **variables: Array | float) -> "Shapes":
        return cls(name, values.astype(float), values.astype(float), None, variables)


@dataclass(frozen=True)
class Traits:
    """What the family knows about its list."""

    residual: float | None = None  # λ as the residuals of the largest model give it
    least_constant: float = 0.0  # theory rules out a smaller λ
    least_squares: bool = False  # a contrast of zero is then a perfect fit
    resolution: float = EXACT  # the share of the largest contrast below which the others are rounding error
    smoother: bool = False  # the complexity is a trace, and n λ̂ the noise variance
    has_tail: bool = True  # False where the largest models say nothing about λ
    complete: bool = False  # no larger model exists
    exhausted: bool = False  # larger models exist, but the rows or a limit rule them out
    optimised: bool = False  # a fit may have stopped short of its optimum
    inflation: float = 1.0  # of the final penalty, for dependent noise
    most_credible: int | None = None  # the last candidate whose gain is no accident


@dataclass(frozen=True)
class ModelPath:
    """Candidates in order of complexity, each known by its label. Contrasts built from data are means over rows."""

    labels: Sequence[str]
    complexity: Array
    contrast: Array
    shapes: Shapes
    n: int | None
    parameters: Callable[[int], Mapping[str, Any]]  # a candidate's degree, knots, coefficients and the like
    model: Callable[[int], Function] | None = None
    variance: Callable[[int], Function] | None = None  # of a candidate at x over σ²; times a row's weight, its leverage
    sweep: Callable[[Array], Array] | None = None  # a fast `values`
    criteria: Mapping[str, Array] = field(default_factory=dict)  # of the classical rules
    traits: Traits = field(default_factory=Traits)
    doubts: Sequence[Doubt] = ()
    doubts_of: Callable[[int], Sequence[Doubt]] = field(default=lambda i: ())  # one candidate's, were it selected

    def values(self, x: Array) -> Array:
        """Every candidate's function at the rows of `x`, a row for each candidate."""
        if self.sweep:
            return self.sweep(x)
        assert self.model, "only a table of fitted models cannot predict"
        return np.array([self.model(i)(x) for i in range(len(self.labels))])

    def knowing(self, *doubts: Doubt, **traits: Any) -> "ModelPath":
        return replace(self, doubts=[*self.doubts, *doubts], traits=replace(self.traits, **traits))
