"""A weighted mean of the best models of several families, and the evidence for its weights."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from penalize_cli.data.doubts import Doubt
from penalize_cli.models.function import Function
from penalize_cli.models.path import ModelPath
from penalize_cli.models.sums import Sum


@dataclass(frozen=True)
class Part:
    """One family's model. Its criterion estimates what its contrast would be on new rows."""

    family: str
    label: str
    complexity: float
    contrast: float
    criterion: float
    weight: float
    function: Function  # on the scale of the link; one with no weight may never have seen all the rows
    parameters: Callable[[], Mapping[str, Any]] = dict
    doubts: Sequence[Doubt] = ()
    path: ModelPath | None = None  # the list from which it was taken


def average_of(parts: Sequence[Part]) -> Function:
    used = [part for part in parts if part.weight]
    return Sum(tuple(part.function for part in used), np.array([part.weight for part in used]))


@dataclass(frozen=True)
class Ensemble:
    parts: Sequence[Part]  # in order of their criteria
    contrast: float
    criterion: float
    dispersion: float
    method: str  # of the criteria: "residual" or "v-fold"
    fields: Mapping[str, Any] = field(default_factory=dict)  # of the weights, such as their temperature
    notes: Sequence[Doubt] = ()
    factor: float = 2.0

    @property
    def used(self) -> list[Part]:
        """The heaviest first."""
        return sorted((part for part in self.parts if part.weight), key=lambda part: -part.weight)

    @property
    def label(self) -> str:
        first, *others = self.used
        return f"average of {len(others) + 1} models" if others else f"{first.family}: {first.label}"

    @property
    def complexity(self) -> float:
        return sum(part.weight * part.complexity for part in self.parts)

    @property
    def function(self) -> Function:
        return average_of(self.used)

    @property
    def doubts(self) -> list[Doubt]:
        """What its models have to say, each thing once. Only the heaviest can cast doubt."""
        notes = {doubt.code: doubt for part in self.used[::-1] for doubt in part.doubts if not doubt.is_warning}
        return [*self.notes, *notes.values(), *(doubt for doubt in self.used[0].doubts if doubt.is_warning)]
