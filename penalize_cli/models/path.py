"""The one thing that a family hands to selection: its list of fitted models, and the calibration that suits it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field, replace
from typing import Any, Literal, Self

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import Doubt
from penalize_cli.models.function import Function
from penalize_cli.models.held_out import HeldOut
from penalize_cli.terms.coding import Coding

FEWEST_MODELS = 10  # to trust a slope: the upper half then holds five, of which a robust line can set one aside
EXACT = 1e-13  # a share of the variance that rounding error can account for, in a difference of sums of squares
FROM_RESIDUALS = 1e-24  # the same in a sum of squared residuals, each good to about 12 digits

# Why a list stops. Larger models could follow an open one, and must follow a short one. Those that would follow an
# exhausted one are ruled out by the rows or by a limit. A complete one has none.
Ending = Literal["open", "short", "exhausted", "complete"]


@datatype
class Slope:
    """Massart's: λ is the slope at which the contrast falls among the largest candidates, which fit only noise."""

    residual: float | None = None  # λ as the residuals of the largest candidate give it: one more estimate
    least: float = 0.0  # theory rules out a smaller λ
    local_optima: bool = False  # a fit may have stopped short of its optimum, and is then left out of the slope


@datatype
class Mallows:
    """Mallows's: the dispersion φ is known, or the residuals tell it better than a slope could, and λ is φ/n."""

    residual: float


@datatype
class VFold:
    """Arlot's (2008): a candidate pays what its loss on held-out rows exceeds that on the rows which it fitted.

    It needs no degrees of freedom. Both losses are means over the folds, with an entry for each candidate.
    """

    fitted: Array
    held_out: Array


Calibration = Slope | Mallows | VFold


@datatype
class Shapes:
    """The penalty of each candidate, but for its constant."""

    name: str
    minimal: Array  # along which λ̂ is read
    final: Array  # along which it is applied
    second: Array | None = None  # for a penalty with two constants
    variables: Mapping[str, Array | float] = field(default_factory=dict)  # for a user's shape, beside D and n
    is_trace: bool = False  # of a smoother: `minimal` counts the degrees of freedom that noise takes, and n λ̂ is σ²
    inflation: float = 1.0  # of the final penalty, for dependent noise

    @classmethod
    def of(cls, name: str, values: Array, **variables: Array | float) -> "Shapes":
        return cls(name, values.astype(float), values.astype(float), None, variables)


@datatype
class Estimates:
    """A linear model's intercept and the coefficients of its coded columns, with what their errors need."""

    names: Sequence[str]
    coding: Coding
    coefficients: Array  # an entry for each, or for several classes a row
    information: Array
    strengths: Array  # of a ridge
    dispersion: float
    caveat: str  # what intervals cannot allow for


@datatype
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
    calibration: Calibration = field(default_factory=Slope)
    ending: Ending = "open"
    resolution: float | None = None  # the share of the largest contrast that is a perfect fit, if there can be one
    doubts: Sequence[Doubt] = ()
    doubts_of: Callable[[int], Sequence[Doubt]] = field(default=lambda i: ())  # one candidate's, were it selected
    held_out: Callable[[int], HeldOut] | None = None  # of a candidate, where the list is fitted on folds
    estimates: Callable[[int], Estimates | None] = field(default=lambda i: None)  # of a linear candidate

    def values(self, x: Array) -> Array:
        """Every candidate's function at the rows of `x`, a row for each candidate."""
        if self.sweep:
            return self.sweep(x)
        assert self.model, "only a table of fitted models cannot predict"
        return np.array([self.model(i)(x) for i in range(len(self.labels))])

    @property
    def mallows_choice(self) -> int:
        """The candidate that Mallows's rule takes at the list's own dispersion, before any calibration."""
        return int(np.argmin(self.contrast + 2 * (self.residual or 0) * self.shapes.final))

    @property
    def can_grow(self) -> bool:
        return self.ending in ("open", "short")

    @property
    def residual(self) -> float | None:
        """λ as the residuals give it, where they do."""
        return None if isinstance(self.calibration, VFold) else self.calibration.residual

    def noting(self, *doubts: Doubt) -> Self:
        return replace(self, doubts=[*self.doubts, *doubts])
