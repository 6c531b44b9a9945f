"""Functions made of others: additive models, averages of models, and one function of another."""

from collections.abc import Callable

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.models.function import Function


@datatype
class Sum(Function):
    parts: tuple[Function, ...]
    weights: Array
    intercept: float = 0.0

    def __call__(self, x: Array) -> Array:
        terms = (weight * part(x) for weight, part in zip(self.weights, self.parts, strict=True))
        return sum(terms, np.asarray(self.intercept)) if self.parts else np.full(len(x), self.intercept)

    @property
    def is_additive(self) -> bool:
        return all(part.is_additive for part in self.parts)


@datatype
class Composed(Function):
    inner: Function
    outer: Function  # of one variable

    def __call__(self, x: Array) -> Array:
        return self.outer(self.inner(x)[:, None])


@datatype
class Stack(Function):
    """A predictor of several entries, such as one for each class: its value has a column for each part."""

    parts: tuple[Function, ...]

    def __call__(self, x: Array) -> Array:
        return np.column_stack([part(x) for part in self.parts])

    @property
    def is_additive(self) -> bool:
        return all(part.is_additive for part in self.parts)


@datatype
class Clipped(Function):
    inner: Function
    low: float | None = None
    high: float | None = None

    def __call__(self, x: Array) -> Array:
        return np.clip(self.inner(x), self.low, self.high)


@datatype
class Exponential(Function):
    inner: Function

    def __call__(self, x: Array) -> Array:
        return np.exp(self.inner(x))


def stacked(build: Callable[[Array], Function], coefficients: Array) -> Function:
    """The function of a vector of coefficients, or the stack of those of a matrix's columns."""
    return build(coefficients) if coefficients.ndim == 1 else Stack(tuple(map(build, coefficients.T)))


def constant(value: float) -> Sum:
    return Sum((), np.empty(0), float(value))


def constants(values: Array) -> Function:
    """Of one number, or of one for each entry of the predictor."""
    return Stack(tuple(map(constant, values))) if values.ndim else constant(float(values))
