"""An average of models from several lists, as a list of its own: the average, then each model alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, evenly, run_starts
from penalize_cli.data.dataset import Data
from penalize_cli.losses.response import Response
from penalize_cli.models.curves import Pieces
from penalize_cli.models.function import Function
from penalize_cli.models.path import ModelPath, Shapes
from penalize_cli.models.sums import Sum, constant
from penalize_cli.selection.calibrate import Calibrated, Reading
from penalize_cli.selection.frontier import Frontier
from penalize_cli.selection.parts import Part, root_deviances
from penalize_cli.selection.weights import Average

SHAPE = "of each family"
SPREAD_POINTS = 2000  # at which a curve's band records how far the models disagree


@dataclass(frozen=True)
class AveragePath(ModelPath):
    lists: Sequence[ModelPath] = ()  # from which the parts were taken


@dataclass(frozen=True)
class Averaged:
    """The parts come in order of their criteria, which are in units of the dispersion."""

    data: Data
    response: Response
    rho: float
    dispersion: float
    parts: list[Part]
    criteria: Array
    average: Average

    @property
    def freedom(self) -> float:
        """What the average takes from its residuals: 2 tr A − tr A², were the parts nested projections.

        The mean of the parts' own is tr A alone, and would leave the noise too small beside a rough part.
        """
        df, weights = np.array([part.df for part in self.parts]), self.average.weights
        return float(weights @ np.maximum.outer(df, df) @ weights)

    def listed(self, factor: float) -> tuple[AveragePath, Calibrated]:
        """The first candidate is selected. The best part's criterion may be lower, flattered by being the least."""
        n, parts, weights = self.response.n, self.parts, self.average.weights
        mixes, labels = list(np.eye(len(parts))), [f"{part.family}: {part.label}" for part in parts]
        deviances, criteria = [part.deviance for part in parts], list(self.criteria)
        if (count := np.count_nonzero(weights)) > 1:
            residuals = root_deviances(self.response, weights @ [part.predictor for part in parts], self.rho)
            mixes, labels = [weights, *mixes], [f"average of {count} families", *labels]
            deviances, criteria = [float(residuals @ residuals), *deviances], [self.average.criterion, *criteria]
        contrast, complexity = np.array(deviances) / n, np.array(mixes) @ [part.df for part in parts]
        scale, every = self.dispersion / n, np.arange(len(labels))
        penalty = np.array(criteria) * scale - contrast
        shapes = Shapes.of(SHAPE, penalty / (factor * scale))
        path = AveragePath(
            labels,
            complexity,
            contrast,
            shapes,
            n,
            lambda i: self._parameters(mixes[i]),
            lambda i: self.function(mixes[i]),
            lambda i: self.variance(mixes[i]),
            lists=[part.path for part in parts],
        )
        frontier = Frontier(every, every, shapes.final, contrast, complexity, [])
        return path, Calibrated("residual", factor, frontier, 0, scale, penalty, {"residual": Reading(scale, 0, True)})

    def _parameters(self, weights: Array) -> dict[str, Any]:
        criteria = self.criteria * self.dispersion / self.response.n
        rows = [
            {"family": part.family, "model": part.label, "criterion": criterion, "weight": weight}
            for part, criterion, weight in zip(self.parts, criteria, weights, strict=True)
            if weight
        ]
        if len(rows) > 1:
            return {"parts": rows, "temperature": self.average.temperature}
        alone = self.parts[int(weights.argmax())]
        return {"parts": rows, **alone.path.parameters(alone.index)}

    def function(self, weights: Array) -> Function:
        return Sum(tuple(self.parts[k].function for k in np.flatnonzero(weights)), weights[weights > 0])

    def variance(self, weights: Array) -> Function:
        """The models' mean variance, and their spread about the average (Buckland, Burnham and Augustin)."""
        parts, weights = [self.parts[k] for k in np.flatnonzero(weights)], weights[weights > 0]
        rows, law = evenly(self.data.n, SPREAD_POINTS), self.response.likelihood
        predictors = np.array([part.predictor[rows] for part in parts])
        spread = weights @ (predictors - weights @ predictors) ** 2 / self.dispersion * (1 - self.rho) / (1 + self.rho)
        between: Function = constant(spread.mean())
        if self.data.is_curve:
            x = self.data.x[0].values[rows]
            starts, span = run_starts(x), x[-1] - x[0]
            between = Pieces.through(x[0], span, (x[starts] - x[0]) / span, spread[starts])
        information = float(self.response.weights @ law.variance(law.mean(parts[0].predictor)))
        own = [_variance_of(part, information) for part in parts]
        return Sum((*own, between), np.r_[weights, 1.0])


def _variance_of(part: Part, information: float) -> Function:
    if not np.ptp(part.predictor):
        return constant(1 / information)
    return part.path.variance(part.index) if part.path.variance else constant((part.df + 1) / information)
