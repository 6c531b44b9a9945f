"""One predictor and its response, reduced to weighted nodes that any curve fits as it fits the rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array, distinct, run_starts
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.losses.response import Response
from penalize_cli.models.curves import Pieces
from penalize_cli.noise.neighbours import differences


class Budget(NamedTuple):
    """How far a list of curves can go."""

    cells: int  # the fewest into which rows are pooled
    cells_each: int  # for each function of the list
    spline_share: float  # of a list's size, that a smoothing spline has in modes: a Newton step costs their square
    piece_rows: int  # distinct x, up to which a pass over them for each partition takes about a second in all
    dense: int  # past this size, a list whose every fit starts afresh grows in steps of a tenth
    share: float  # of the informative rows, at which a list ends


IN_ONE_STEP = Budget(3000, 5, 4, 100_000, 150, np.inf)  # least squares has a slope up to interpolation
BY_ITERATION = Budget(400, 3, 0.2, 3000, 30, 0.5)


@datatype
class Design:
    """Distinct sorted positions `u` on the unit interval, and the response at each less `centre`."""

    u: Array
    response: Response
    centre: float
    origin: float
    span: float
    pooled: bool = False

    @classmethod
    def of(cls, data: Data) -> "Design":
        data = data.sorted()
        x = data.x[0].values
        centre, response = Response.of(data).centred()
        span = float(x[-1] - x[0])
        return cls((x - x[0]) / span, response, centre, float(x[0]), span)._untied()

    def _untied(self) -> "Design":
        if (self.u[1:] > self.u[:-1]).all():
            return self
        starts = run_starts(self.u)
        return replace(self, u=self.u[starts], response=self.response.pooled(starts))

    def __len__(self) -> int:
        return len(self.u)

    @property
    def budget(self) -> Budget:
        return IN_ONE_STEP if self.response.loss.is_quadratic else BY_ITERATION

    @property
    def doubts(self) -> list[Doubt]:
        return [note("binned", nodes=len(self))] if self.pooled else []

    def unit(self, x: Array) -> Array:
        """Positions on the unit interval. Beyond the data a fit is held at its last value."""
        return np.clip((x - self.origin) / self.span, 0, 1)

    def through(self, values: Array) -> Pieces:
        return Pieces.through(self.origin, self.span, self.u, values)

    def cells_for(self, size: int) -> int:
        """So many that any sum of `size` functions is all but straight across each."""
        return max(self.budget.cells, self.budget.cells_each * size)

    def pool(self, cells: int, cuts: Array | None = None) -> "Design":
        """At most about 4 × `cells` nodes.

        The interval is cut both at quantiles and at `cuts` (by default evenly), so that cells are narrow where rows
        are many and where they are few. A cell becomes the two nodes of its Gauss quadrature, which lie within it,
        on its own least-squares line. That keeps the likelihood of a function that is linear across the cell.
        """
        if len(self) <= 4 * cells:
            return self
        cuts = np.linspace(0, 1, cells + 1) if cuts is None else cuts
        by_count = np.rint(np.linspace(0, len(self), cells + 1)).astype(int)
        ends = [1, len(self) - 1]  # stay nodes of their own, since a curve is level beyond its outer nodes
        starts = distinct(np.r_[np.searchsorted(self.u, cuts[:-1] - 1e-12), by_count[:-1], ends])
        sizes = np.diff(starts, append=len(self))
        whole = self.response.pooled(starts)

        def means(values: Array) -> Array:
            return np.add.reduceat(self.response.weights * values, starts) / whole.weights

        u = means(self.u)
        du = self.u - u.repeat(sizes)
        squares = du**2
        sd = np.sqrt(means(squares))
        scale = np.where(sd > 1e-15, sd, np.inf)  # else it is a lone position, but for rounding
        rise = means(du * (self.response.y - whole.y.repeat(sizes))) / scale
        above = np.exp(np.arcsinh(means(squares * du) / scale**3 / 2))
        z = np.array([-1 / above, above])
        nodes = (u + z * sd**2 / scale).clip(0, 1).ravel()
        order = np.argsort(nodes, kind="stable")
        response = whole.split(1 / (1 + z**2), rise * z, order)
        return replace(self, u=nodes[order], response=response, pooled=True)._untied()

    def neighbour_variance(self) -> float:
        """σ² from the differences between neighbouring rows, with no model for the signal (after Rice)."""
        response = self.response
        return float((response.within + np.sum(differences(response.y, response.weights) ** 2)) / (response.n - 1))
