"""The curved part of a natural cubic spline, in a basis whose roughness is the sum of the squared coefficients."""

from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array, evenly, run_starts
from penalize_cli.data.datatype import datatype
from penalize_cli.terms.line import Line
from penalize_cli.terms.term import Term

ADAPTIVITY = 1.5  # halfway between smoothing in x, which ignores where the rows are, and in its ranks
SAMPLE = 2000  # quantiles of x that stand for all rows where only conditioning is at stake


@datatype
class Curvature:
    """Functions that are about orthogonal, over the rows, to each other and to every line."""

    knots: Array
    table: Array  # function × power × piece: coefficients in the share of the way from one knot to the next

    @classmethod
    def of(cls, ordered: Array, knots: int, adaptivity: float = 0.0) -> "Curvature":
        """From the sorted x, with knots at quantiles of its distinct values.

        The roughness is ∫ f″² h^adaptivity, with h the gap between the knots around x. At 0 it is the smoothing
        spline's; at 3 every piece may bend as much as any other, however narrow it is.
        """
        distinct = ordered[run_starts(ordered)]
        at = distinct[evenly(len(distinct), knots)]
        h = np.diff(at)[:, None]
        # f″ is linear between its values γ at the inner knots, so the roughness is γᵀBγ with a tridiagonal B.
        gaps = h[:, 0] ** (1 + adaptivity)
        band = np.diag((gaps[:-1] + gaps[1:]) / 3) + np.diag(gaps[1:-1] / 6, -1)
        second = np.pad(np.linalg.inv(np.linalg.cholesky(band)).T, ((1, 1), (0, 0)))
        # Integrating twice is stable, whatever the gaps; differencing values at the knots is not.
        slopes = _before(h * (second[:-1] + second[1:]) / 2)
        rises = [h * slopes, h**2 * second[:-1] / 2, h**2 * (second[1:] - second[:-1]) / 6]
        table = np.array([_before(np.sum(rises, axis=0)), *rises]).transpose(2, 0, 1)

        x = ordered[evenly(len(ordered), SAMPLE)]
        line = np.linalg.lstsq(np.column_stack([np.ones(len(x)), x]), cls(at, table).at(x).T)[0]
        table[:, 0] -= line[0][:, None] + line[1][:, None] * at[:-1]
        table[:, 1] -= line[1][:, None] * h[:, 0]
        rotation = np.linalg.svd(cls(at, table).at(x), full_matrices=False)[0]
        return cls(at, np.tensordot(rotation.T, table, 1))

    def __len__(self) -> int:
        return len(self.table)

    def at(self, x: Array) -> Array:
        """A row for each function, at points within the knots."""
        piece = np.searchsorted(self.knots[1:-1], x, side="right")
        t = (x - self.knots[piece]) / np.diff(self.knots)[piece]
        values = self.table[:, 3].take(piece, axis=1)
        for power in 2, 1, 0:
            values *= t
            values += self.table[:, power].take(piece, axis=1)
        return values

    def is_sound(self, width: int) -> bool:
        shaped = self.knots.ndim == 1 and self.table.shape[1:] == (4, len(self.knots) - 1) and self.table.size > 0
        return shaped and bool(np.all(np.diff(self.knots) > 0))

    def pieces(self, intercept: float, slope: float, coefficients: Array) -> Array:
        """A line plus a combination of the functions, with a row of four coefficients for each piece."""
        pieces = np.tensordot(coefficients, self.table, 1).T
        pieces[:, 0] += intercept + slope * self.knots[:-1]
        pieces[:, 1] += slope * np.diff(self.knots)
        return pieces


@datatype
class Spline(Term):
    """What a natural cubic spline adds to a `line`. Past its knots it keeps its end values."""

    line: Line
    curvature: Curvature

    @classmethod
    def of(cls, line: Line, ordered: Array, knots: int) -> Self:
        """From the variable's sorted values, of which three or more differ."""
        return cls(line, Curvature.of(line.standardised(ordered), knots, ADAPTIVITY))

    @property
    def variables(self) -> tuple[int, ...]:
        return self.line.variables

    def __len__(self) -> int:
        return len(self.curvature)

    def __call__(self, x: Array) -> Array:
        z = self.line.standardised(x[:, self.line.variable])
        knots = self.curvature.knots
        return self.curvature.at(z.clip(knots[0], knots[-1]))


def natural_spline(knots: Array, values: Array) -> Array:
    """The pieces of the natural cubic spline through the values. scipy has it too, but takes 0.3 s to import."""
    h = np.diff(knots)
    rises = np.diff(values)
    gaps = h.tolist()
    diagonal = (2 * (h[:-1] + h[1:])).tolist()
    right = (6 * np.diff(rises / h)).tolist()
    for k in range(1, len(right)):
        ratio = gaps[k] / diagonal[k - 1]
        diagonal[k] -= ratio * gaps[k]
        right[k] -= ratio * right[k - 1]
    second = [0.0] * len(knots)
    for k in reversed(range(len(right))):
        second[k + 1] = (right[k] - gaps[k + 1] * second[k + 2]) / diagonal[k]
    squares = h**2 * second[:-1] / 2
    cubes = h**2 * np.diff(second) / 6
    return np.column_stack([values[:-1], rises - squares - cubes, squares, cubes])


def _before(steps: Array) -> Array:
    """The sum of the rows before each row."""
    return np.cumsum(steps, axis=0) - steps
