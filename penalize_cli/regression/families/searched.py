"""What the curves that are found by a search share: their cells, their list and its noise variance."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, run_starts
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import note, warning
from penalize_cli.losses.response import Response
from penalize_cli.models.curves import Pieces
from penalize_cli.models.path import EXACT, Mallows, ModelPath, Shapes
from penalize_cli.noise.model import long_run_ratio
from penalize_cli.regression.families.deviances import Functions, Parameters, classical_rules
from penalize_cli.regression.families.tails import winsorised
from penalize_cli.regression.solvers.cells import Cells


class SearchedCurve:
    """The rows in order of x, and the `cells` on which a search runs.

    Under any loss but least squares they hold signed root deviances, whose variance is about even.
    """

    def __init__(self, data: Data, most: int, rho: float) -> None:
        self.data = data.sorted()
        self.response = response = Response.of(self.data)
        self.rho = rho
        if data.loss.is_quadratic:
            y, self.lone_rows, removed = winsorised(response.y, response.weights)
        else:
            level = data.loss.mean(data.loss.link(np.asarray(response.mean)) + response.offset)
            y = np.sign(response.y - level) * np.sqrt(data.loss.deviance(response.y, level).clip(0))
            self.lone_rows = 0
            removed = 0.0
        cells = Cells.of(self.data.x[0].values, y, response.weights, response.n, most, rho)
        self.cells = replace(cells, within=cells.within + (response.within + removed) / cells.scale**2)
        self.is_pooled = most / 4 < len(cells) < len(run_starts(self.data.x[0].values)) - 1

    def through(self, values: Array) -> Pieces:
        return Pieces.through(self.cells.origin, self.cells.span, self.cells.u, values)

    def path(
        self,
        labels: Sequence[str],
        shapes: Shapes,
        freedom: Array,
        deviance: Array,
        parameters: Parameters,
        model: Functions,
        variance: Callable[[int], Array],
    ) -> ModelPath:
        """`variance` is at the cells. Each step of a search gains less than the last, so no slope can be read."""
        data = self.data
        response = self.response
        n = self.data.size
        best = settled(deviance, freedom, shapes.final, n)
        if data.loss.is_quadratic:
            dispersion = deviance[best] / (n - freedom[best])
        else:
            dispersion = response.dispersion(data.loss.mean(model(best)(data.matrix) + response.offset), freedom[best])
        doubts = [note("binned", nodes=len(self.cells))] if self.is_pooled else []
        if self.lone_rows:
            has_noise = dispersion > 1e-9 * self.cells.scale**2  # else the search took them for the signal
            doubts.append(note("heavy-tails", rows=self.lone_rows) if has_noise else warning("heavy-tails.fitted"))
        # A search can pass through every row of a mostly constant y. That is no sign that there is no noise.
        can_be_exact = data.loss.is_quadratic and deviance[-1] > 1e-9 * dispersion * n
        return ModelPath(
            labels,
            freedom,
            deviance / n,
            shapes,
            n,
            parameters,
            model,
            lambda i: self.through(variance(i) / long_run_ratio(self.rho)),  # a band puts that ratio back
            criteria=classical_rules(data, deviance, freedom, dispersion),
            calibration=Mallows(dispersion / n),
            ending="complete",
            resolution=EXACT if can_be_exact else None,
            doubts=doubts,
        )


def undominated(fits: list[Any]) -> list[Any]:
    """In order of `shape`, the candidates whose `rss` is below that of all before them."""
    kept = list[Any]()
    for fit in sorted(fits, key=lambda fit: (fit.shape, fit.rss)):
        if not kept or fit.rss < kept[-1].rss * (1 - 1e-9):
            kept.append(fit)
    return kept


def settled(deviance: Array, df: Array, shape: Array, n: int) -> int:
    """The first candidate that minimises deviance + 2 φ shape under the φ that its own residuals give.

    It is sought from the simplest model on. A long search eats the noise itself, and finds such a point again.
    """
    dispersions = np.where(df <= max(n / 2, df.min()), deviance / np.maximum(n - df, 1), np.inf)
    best = int(np.argmin(np.where(np.isfinite(dispersions), shape, np.inf)))
    while True:
        chosen = int(np.nanargmin(deviance + 2 * dispersions[best] * shape))
        if not dispersions[chosen] < dispersions[best]:
            return chosen if np.isfinite(dispersions[chosen]) else best
        best = chosen
