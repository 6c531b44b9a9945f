"""The columns of an additive model: an intercept, a line or levels for each predictor, then the curved parts."""

from dataclasses import dataclass

import numpy as np

from penalize_cli.data.arrays import Array, Indices
from penalize_cli.terms.coding import Coding
from penalize_cli.terms.splines import Curvature


@dataclass(frozen=True)
class AdditiveBasis:
    coding: Coding
    curved: Indices  # the coded column of each of the `curves`
    curves: tuple[Curvature, ...]

    def __len__(self) -> int:
        return 1 + len(self.coding) + sum(map(len, self.curves))

    def __call__(self, x: Array) -> Array:
        """A row for each function, and a column for each row of x. Past its knots, a curve keeps its end value."""
        z, parts = self.coding(x).T, []
        for column, curve in zip(self.curved, self.curves, strict=True):
            z[column] = z[column].clip(curve.knots[0], curve.knots[-1])
            parts.append(curve.at(z[column]))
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
