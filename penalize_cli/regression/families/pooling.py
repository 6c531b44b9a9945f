"""One predictor under a likelihood other than least squares: its nodes, and the fits to them."""

from collections.abc import Iterable, Iterator

import numpy as np

from penalize_cli.data.arrays import Array, evenly, run_starts
from penalize_cli.data.dataset import Data
from penalize_cli.losses.response import Response
from penalize_cli.regression.solvers.paths import Step
from penalize_cli.solvers.design import Design
from penalize_cli.solvers.matrix import Information, Matrix
from penalize_cli.solvers.newton import Newton

DENSE = 30  # past this size, lists whose every fit starts afresh grow in steps of a tenth
ESTIMABLE = 0.5  # df/m at which a list of curves ends, as that of least squares does at half the rows


def cells_for(size: int) -> int:
    """Five for each function of a list, across which any of its curves is all but straight."""
    return 5 * max(size, 150)


def pooled(data: Data, cells: int | None = None, cuts: Array | None = None) -> tuple[Design, Response]:
    """The distinct x and the response at each. Past 4 × `cells` of them, each cell's rows count at their mean x.

    As in `Design.pool`, the cells are cut both at quantiles and at `cuts`, by default evenly.
    """
    data = data.sorted()
    x, rows = data.x[0].values, Response.of(data)
    origin, span, starts = float(x[0]), float(x[-1] - x[0]), run_starts(x)
    u, response = (x[starts] - origin) / span, rows.pooled(starts)
    if is_pooled := cells is not None and len(u) > 4 * cells:
        cuts = np.linspace(0, 1, cells + 1) if cuts is None else cuts
        starts = np.union1d(np.searchsorted(u, cuts[:-1]), np.r_[evenly(len(u), cells), 1])
        u = np.add.reduceat(u * response.weights, starts) / np.add.reduceat(response.weights, starts)
        u, response = u.clip(0, 1), response.pooled(starts)
    design = Design(u, response.weights, response.y, response.within, data.size, 0.0, origin, span, is_pooled)
    return design, response


def successive_fits(response: Response, matrices: Iterable[Matrix]) -> Iterator[Step]:
    """The maximum-likelihood fit of each matrix, started from the curve before."""
    mean = np.full(len(response.y), response.mean)
    for matrix in matrices:
        newton = Newton(matrix, response)
        fit = newton.maximum_likelihood(np.arange(matrix.columns), newton.nearest(mean))
        mean = fit.mean
        yield Step.of(newton, fit, matrix.columns)


def variance_at_nodes(response: Response, matrix: Matrix, step: Step, strengths: Array | float = 0.0) -> Array:
    """Of a fit, on the scale of the link and for each unit of dispersion."""
    mean = response.likelihood.mean(matrix.times(step.coefficients[: matrix.columns]))
    information = Information(matrix, response.weights * response.likelihood.variance(mean))
    return information.variances(np.arange(matrix.columns), strengths)
