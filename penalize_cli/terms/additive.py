"""The columns of an additive model: an intercept, a line or levels for each predictor, then the curved parts."""

from dataclasses import dataclass

import numpy as np

from penalize_cli.data.arrays import Array, Indices
from penalize_cli.terms.coding import Coding
from penalize_cli.terms.splines import Curvature

REACH = 1  # in its own ranges: rows say nothing of a trend further from them than they are from each other


@dataclass(frozen=True)
class AdditiveBasis:
    coding: Coding
    curved: Indices  # the coded column of each of the `curves`
    curves: tuple[Curvature, ...]

    def __len__(self) -> int:
        return 1 + len(self.coding) + sum(map(len, self.curves))

    def __call__(self, x: Array) -> Array:
        """A row for each function, and a column for each row of x. Only the lines go on past the knots."""
        z, parts = self.coding(x).T, []
        for column, curve in zip(self.curved, self.curves, strict=True):
            parts.append(curve.at(z[column].clip(curve.knots[0], curve.knots[-1])))
            z[column] = z[column].clip(*_reach(curve.knots))
        return np.vstack([np.ones(len(x)), z, *parts])

    @property
    def owners(self) -> Array:
        """The variable of each function; −1 for the intercept."""
        return np.r_[-1, self.coding.owners, self.coding.owners[self.curved].repeat([*map(len, self.curves)] or 0)]

    @property
    def blocks(self) -> Array:
        """Which functions are shrunken alike: a predictor's line or levels are one block, and its curve another."""
        owners = self.owners
        owners[1 + len(self.coding) :] += owners.max() + 1
        return np.unique(owners, return_inverse=True)[1]

    def is_sound(self, width: int) -> bool:
        return (
            self.coding.is_sound(width)
            and self.curved.shape == (len(self.curves),)
            and bool(np.all((self.curved >= 0) & (self.curved < len(self.coding))))
            and all(curve.is_sound() for curve in self.curves)
        )


def with_trend(knots: Array, pieces: Array) -> tuple[Array, Array]:
    """A term's breaks and cubic pieces, with a straight piece added at each end.

    Its slope is the gentler of the tangent there and the chord across the whole term, and 0 where they differ in sign.
    So a line goes on, a curve that has levelled off stays level, and a last wiggle is not followed.
    """
    (low, high), widths, first, last = _reach(knots), np.diff(knots), pieces[0, 0], pieces[-1].sum()
    chord = (last - first) / (knots[-1] - knots[0])
    tangents = np.array([pieces[0, 1] / widths[0], pieces[-1] @ np.arange(4) / widths[-1]])
    before, after = tangents.clip(min(chord, 0), max(chord, 0)) * (high - knots[-1])
    return np.r_[low, knots, high], np.vstack([[first - before, before, 0, 0], pieces, [last, after, 0, 0]])


def _reach(knots: Array) -> tuple[float, float]:
    margin = REACH * (knots[-1] - knots[0])
    return knots[0] - margin, knots[-1] + margin
