"""One predictor and its response, reduced to a few thousand nodes that any curve fits as it fits the rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from penalize_cli.data.arrays import Array, evenly, run_starts
from penalize_cli.data.dataset import Data
from penalize_cli.losses.response import Response
from penalize_cli.models.curves import Pieces
from penalize_cli.regression.families.deviances import until_spent
from penalize_cli.regression.solvers.paths import Step
from penalize_cli.solvers.design import Design
from penalize_cli.solvers.matrix import Information, Matrix

CELLS = 3000  # five for each function of the longest list that grows by itself


def even_cuts(cells: int) -> Array:
    return np.linspace(0, 1, cells + 1)


@dataclass(frozen=True)
class CurveNodes:
    """Positions on the unit interval, and the response at each less `design.centre`."""

    design: Design
    response: Response

    @classmethod
    def of(cls, data: Data) -> "CurveNodes":
        """One for each distinct x."""
        if data.loss.is_quadratic:
            return cls._of_least_squares(data, Design.of(data))
        data = data.sorted()
        x = data.x[0].values
        starts = run_starts(x)
        response = Response.of(data).pooled(starts)
        span = float(x[-1] - x[0])
        u = (x[starts] - x[0]) / span
        return cls(Design(u, response.weights, response.y, response.within, data.size, 0, float(x[0]), span), response)

    @classmethod
    def _of_least_squares(cls, data: Data | Response, design: Design) -> "CurveNodes":
        counts = np.full(len(design), design.n / len(design))
        return cls(design, Response(data.loss, design.y, design.weight, counts, within=design.within))

    def pooled(self, size: int, cuts: Callable[[int], Array] = even_cuts) -> "CurveNodes":
        """In five cells or more for each of `size` functions, across which any of their curves is all but straight.

        They are cut both at quantiles and at `cuts` of their count. Least squares keeps each cell's slope too.
        """
        design = self.design
        if self.response.loss.is_quadratic:
            cells = max(CELLS, 5 * size)
            return self._of_least_squares(self.response, design.pool(cells, cuts(cells)))
        cells = 5 * max(size, 150)
        if len(design) <= 4 * cells:
            return self
        starts = np.union1d(np.searchsorted(design.u, cuts(cells)[:-1]), np.r_[evenly(len(design), cells), 1])
        response = self.response.pooled(starts)
        u = np.add.reduceat(design.u * design.weight, starts) / response.weights
        return CurveNodes(replace(design, u=u.clip(0, 1), weight=response.weights, y=response.y, pooled=True), response)

    def __len__(self) -> int:
        return len(self.design)

    @property
    def dense(self) -> int:
        """Past this size, lists whose every fit starts afresh grow in steps of a tenth."""
        return 150 if self.response.loss.is_quadratic else 30

    def estimable(self, steps: Iterable[Step]) -> list[Step]:
        """Least squares has a slope up to interpolation. Other fits end once they use half their informative rows."""
        return list(steps) if self.response.loss.is_quadratic else until_spent(steps, np.inf, 0.5)

    def through(self, values: Array) -> Pieces:
        return Pieces.through(self.design.origin, self.design.span, self.design.u, values)

    def variance(self, matrix: Matrix, coefficients: Array, strengths: Array | float = 0.0) -> Pieces:
        """Of a fit, on the scale of the link and for each unit of dispersion."""
        mean = self.response.loss.mean(matrix.times(coefficients) + self.response.offset)
        information = Information(matrix, self.response.information(mean))
        return self.through(information.variances(np.arange(matrix.columns), strengths))
