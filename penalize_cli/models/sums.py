"""Weighted sums of functions: additive models, and averages of models."""

from dataclasses import dataclass

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.models.function import Function


@dataclass(frozen=True)
class Sum(Function):
    kind = "sum"
    parts: tuple[Function, ...]
    weights: Array
    intercept: float = 0.0

    def __call__(self, x: Array) -> Array:
        terms = (weight * part(x) for weight, part in zip(self.weights, self.parts, strict=True))
        return sum(terms, np.full(len(x), self.intercept))

    def is_sound(self, width: int) -> bool:
        return self.weights.shape == (len(self.parts),) and all(part.is_sound(width) for part in self.parts)


def constant(value: float) -> Sum:
    return Sum((), np.empty(0), float(value))


KINDS = (Sum,)
