"""A weighted mean of the best models of several families, and two ways to find its weights."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from typing import Any, NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import Doubt
from penalize_cli.models.function import Function
from penalize_cli.models.path import ModelPath
from penalize_cli.models.sums import Sum

# In units of the dispersion. Leung and Barron's bound holds from 4 on, for projections; 8 covers shrinkage too.
TEMPERATURES = 8 * 2.0 ** (np.arange(41) / 2)
LEAST_WEIGHT = 0.01  # a lighter model would lengthen the report and the saved file, and hardly move the fit
STEPS = 20  # so a greedy weight is a multiple of 5%


@datatype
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
    rows: int = 0  # that it saw, where families differ in that


def average_of(parts: Sequence[Part]) -> Function:
    used = [part for part in parts if part.weight]
    return Sum(tuple(part.function for part in used), np.array([part.weight for part in used]))


@datatype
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


class Average(NamedTuple):
    weights: Array
    temperature: float
    criterion: float


def exponential_weights(criteria: Array, residuals: Array) -> Average:
    """Leung and Barron's, at the temperature that gives the average the least criterion.

    Criteria are deviances plus penalties, over the dispersion: each estimates a model's squared error on new rows.
    Its row of `residuals`, stretched to that length, stands for those errors, and their weighted mean for the errors
    of the average, which gains where the models err differently.
    """
    gram = residuals @ residuals.T
    stretch = np.sqrt(criteria / np.maximum(gram.diagonal(), 1e-300))
    gram = gram * stretch * stretch[:, None]
    np.fill_diagonal(gram, criteria)
    weights = np.exp(-(criteria - criteria.min()) / TEMPERATURES[:, None])
    weights[weights < LEAST_WEIGHT * weights.sum(axis=1, keepdims=True)] = 0
    weights /= weights.sum(axis=1, keepdims=True)
    averaged = np.sum(weights @ gram * weights, axis=1)
    best = int(np.argmax(averaged <= averaged.min() + 1e-6))  # of equals, the coldest
    return Average(weights[best], float(TEMPERATURES[best]), float(averaged[best]))


def greedy_weights(predictors: Array, loss: Callable[[Array], float], steps: int = STEPS) -> Array:
    """Each step adds the model, perhaps again, that most lowers the loss of the mean (Caruana and others, 2004)."""
    counts = np.zeros(len(predictors))
    total = np.zeros_like(predictors[0])
    for step in range(1, steps + 1):
        losses = np.array([loss((total + predictor) / step) for predictor in predictors])
        best = np.argmax(losses <= np.nanmin(losses) * (1 + 1e-9))  # of equals, the first
        counts[best] += 1
        total += predictors[best]
    return counts / steps
