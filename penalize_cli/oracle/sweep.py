"""The explosion, seen by setting λ instead of estimating it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.models.path import ModelPath
from penalize_cli.selection.frontier import frontier_of
from penalize_cli.selection.result import Selection

MULTIPLES = np.array([0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3, 4])
PILOT_DRAWS = 15  # the median of their λ̂ varies a third as much as one λ̂
LINEAR_SHAPES = ("D", "2 Tr A − Tr AᵀA")


@dataclass(frozen=True)
class Sweep:
    minimal: float | None  # λ*, where theory gives it
    median: float  # of λ̂
    two_shapes: bool  # the final shape is not the minimal one, as for smoothers

    @classmethod
    def of(cls, pilots: Sequence[Selection], dispersion: float | None) -> "Sweep":
        """λ* is the dispersion over n, for lists that were not searched for in y."""
        path = pilots[0].path
        median = float(np.median([pilot.calibration.constant for pilot in pilots]))
        two_shapes = not np.array_equal(path.shapes.minimal, path.shapes.final)
        is_linear = path.shapes.name in LINEAR_SHAPES and pilots[0].family != "additive"  # which tunes each term on y
        return cls(dispersion / pilots[0].data.n if dispersion and is_linear else None, median, two_shapes)

    @property
    def unit(self) -> float:
        return self.minimal or self.median

    @property
    def name(self) -> str:
        return "λ*" if self.minimal else "median λ̂"

    def along(self, path: ModelPath, excess: Array) -> Array:
        """At each λ, the complexity and the risk that the minimal shape selects, then the risk for a final one."""
        rows = frontier_of(path).eligible
        shapes = [path.shapes.minimal, path.shapes.final] if self.two_shapes else [path.shapes.minimal]
        criteria = path.contrast[rows] + self.unit * MULTIPLES[:, None, None] * np.array(shapes)[:, rows]
        selected = rows[criteria.argmin(axis=2).T]
        return np.vstack([path.complexity[selected[0]], excess[selected]])
