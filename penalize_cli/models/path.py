"""The one thing that a family hands to calibration."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from penalize_cli.data.arrays import Array
from penalize_cli.data.doubts import Message
from penalize_cli.report.content import Estimate

# (points with a column for each variable, or None for the sample's own rows; candidates) ▶ a row each
Predictor = Callable[[Array | None, Array], Array]


@dataclass(frozen=True)
class ModelPath:
    """Fitted models, in order of complexity. Contrasts built from data are means over rows."""

    labels: Sequence[str]
    complexity: Array
    contrast: Array
    shape: Array  # of the minimal penalty
    shape_name: str
    describe: Callable[[int], dict[str, Any]]  # a candidate's fields in the record
    estimate: Callable[[int], Estimate]
    predict: Predictor | None = None
    n: int | None = None
    final_shape: Array | None = None  # where it is not the minimal one
    second_shape: Array | None = None  # for a penalty with two constants
    variables: Mapping[str, Array | float] = field(default_factory=dict)  # for `shape`, beside D and n
    rules: Mapping[str, Array] = field(default_factory=dict)  # the criteria of classical rules

    # What the family knows about its list.
    residual: float | None = None  # λ as the residuals of the largest model give it
    least_squares: bool = False  # a contrast of zero is then a perfect fit
    has_tail: bool = True  # False where the largest models say nothing about λ
    complete: bool = False  # no larger model exists
    exhausted: bool = False  # larger models exist, but the rows or a limit rule them out
    optimised: bool = False  # a fit may have stopped short of its optimum
    least_constant: float = 0.0  # theory rules out a smaller λ
    most_credible: int | None = None  # under dependent noise, the last candidate whose gain is no accident
    notes: Sequence[Message] = ()
    warnings: Sequence[Message] = ()

    @property
    def penalty_shape(self) -> Array:
        return self.shape if self.final_shape is None else self.final_shape
