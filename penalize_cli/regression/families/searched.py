"""What the curves that are found by a search share: their cells, their list and its noise variance."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from penalize_cli.data.arrays import Array, run_starts
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import note, warning
from penalize_cli.losses.response import Response
from penalize_cli.models.curves import Pieces
from penalize_cli.models.path import ModelPath, Shapes
from penalize_cli.noise.model import long_run_ratio
from penalize_cli.regression.families.candidates import mallows_path
from penalize_cli.regression.families.tails import winsorised
from penalize_cli.regression.solvers.cells import Cells
from penalize_cli.regression.solvers.paths import Step

Found = TypeVar("Found")


class SearchedCurve:
    """The rows in order of x, and the `cells` on which a search runs. They hold residuals from the `level`."""

    def __init__(self, data: Data, most: int, rho: float) -> None:
        self.data = data.sorted()
        self.response = response = Response.of(self.data)
        self.rho = rho
        self.level = data.loss.link(np.asarray(response.mean))
        x = self.data.x[0].values
        y = data.loss.residuals(response.y, data.loss.mean(self.level + response.offset))
        # Among counts a lone event is no stray row.
        y, self.lone_rows, removed = (y, 0, 0.0) if data.loss.ends else winsorised(x, y, response.weights)
        cells = Cells.of(x, y, response.weights, response.n, most, rho)
        self.cells = replace(cells, within=cells.within + (response.within + removed) / cells.scale**2)
        self.is_pooled = most / 4 < len(cells) < len(run_starts(x)) - 1

    def through(self, values: Array) -> Pieces:
        return Pieces.through(self.cells.origin, self.cells.span, self.cells.u, values)

    def path(self, steps: Sequence[Step], shapes: Shapes, variance: Callable[[int], Array], **fields: Any) -> ModelPath:
        """`variance` is at the cells. Each step of a search gains less than the last, so no slope can be read."""
        n = self.data.size
        deviance, freedom = np.array([(step.deviance, step.freedom) for step in steps]).T
        dispersion = steps[settled(deviance, freedom, shapes.final, n)].dispersion
        doubts = [note("binned", nodes=len(self.cells))] if self.is_pooled else []
        if self.lone_rows:
            has_noise = dispersion > 1e-9 * self.cells.scale**2  # else the search took them for the signal
            doubts.append(note("heavy-tails", rows=self.lone_rows) if has_noise else warning("heavy-tails.fitted"))
        return mallows_path(
            self.data,
            steps,
            is_full=True,
            dispersion=dispersion,
            shapes=shapes,
            variance=lambda i: self.through(variance(i) / long_run_ratio(self.rho)),  # a band puts that ratio back
            # A search can pass through every row of a mostly constant y. That is no sign that there is no noise.
            resolution=steps[-1].resolution if deviance[-1] > 1e-9 * dispersion * n else None,
            doubts=doubts,
            **fields,
        )


def undominated(fits: Sequence[Found], key: Callable[[Found], tuple[float, float]]) -> list[Found]:
    """`key` gives a shape and a deviance. In order of shape, the fits whose deviance is the least so far."""
    kept = list[Found]()
    for fit in sorted(fits, key=key):
        if not kept or key(fit)[1] < key(kept[-1])[1] * (1 - 1e-9):
            kept.append(fit)
    return kept


def settled(deviance: Array, df: Array, shape: Array, n: int) -> int:
    """The first candidate that minimises deviance + 2 φ shape under the φ that its own residuals give.

    It is sought from the simplest model on. A long search eats the noise itself, and finds such a point again.
    """
    dispersions = deviance / np.maximum(n - df, 1)
    best = int(np.argmin(shape))
    while True:
        chosen = int(np.nanargmin(deviance + 2 * dispersions[best] * shape))
        if not dispersions[chosen] < dispersions[best]:
            return chosen
        best = chosen
