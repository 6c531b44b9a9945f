"""Functions of one variable. A curve is given on u = (x − origin) / span, and keeps its end values past 0 and 1."""

from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.data.datatype import datatype
from penalize_cli.models.function import Function
from penalize_cli.terms.bases import basis_at


@datatype
class Pieces(Function):
    """A polynomial between each two `breaks`, in a coordinate that runs from 0 to 1 across the piece."""

    origin: float
    span: float
    breaks: Array
    coefficients: Array  # a row for each piece, in rising powers
    variable: int = 0

    @classmethod
    def through(cls, origin: float, span: float, u: Array, values: Array) -> "Pieces":
        """The broken line through values at rising points."""
        if len(u) == 1:
            u = np.repeat(u, 2)
            values = np.repeat(values, 2)
        return cls(origin, span, u, np.column_stack([values[:-1], np.diff(values)]))

    @classmethod
    def of_spline(cls, origin: float, span: float, spline: Any) -> "Pieces":
        """From one of scipy's `PPoly`."""
        widths = np.diff(spline.x)
        coefficients = spline.c[::-1].T * widths[:, None] ** np.arange(len(spline.c))
        return cls(origin, span, np.unique(spline.x), coefficients[widths > 0])

    def __call__(self, x: Array) -> Array:
        values = np.empty(len(x))
        widths = np.maximum(np.diff(self.breaks), 1e-300)
        for rows in blocks(len(x), cells=1 << 15):
            u = np.clip((x[rows, self.variable] - self.origin) / self.span, self.breaks[0], self.breaks[-1])
            piece = np.searchsorted(self.breaks[1:-1], u, side="right")
            local = (u - self.breaks[piece]) / widths[piece]
            total = 0.0
            for power in self.coefficients.T[::-1]:
                total = total * local + power[piece]
            values[rows] = total
        return values

    def is_sound(self, width: int) -> bool:
        is_rising = np.diff(self.breaks).min() >= -1e-6  # ties may be out of order by their rounding
        is_aligned = self.coefficients.ndim == 2 and self.breaks.shape == (len(self.coefficients) + 1,)
        return is_rising and is_aligned and self.span > 0 and 0 <= self.variable < width


@datatype
class Series(Function):
    """A sum of polynomials, cosines or Fourier terms, in the basis that was orthonormal on the data."""

    origin: float
    span: float
    basis: str
    period: float
    steps: Array  # of the recurrence: see `terms.bases`
    coefficients: Array
    intercept: float

    def __call__(self, x: Array) -> Array:
        values = np.empty(len(x))
        for rows in blocks(len(x), len(self.steps), 1 << 17):
            u = np.clip((x[rows, 0] - self.origin) / self.span, 0, 1)
            values[rows] = self.coefficients @ basis_at(self.basis, self.period, self.steps, u)
        return values + self.intercept

    def is_sound(self, width: int) -> bool:
        is_square = self.steps.shape == self.coefficients.shape * 2
        return is_square and min(self.span, self.period, *self.steps.diagonal()) > 0


@datatype
class Periodic(Function):
    """`cycle` from `start` over one period, repeated."""

    start: float
    period: float
    cycle: Function

    def __call__(self, x: Array) -> Array:
        return self.cycle(self.start + (x - self.start) % self.period)
