"""A Gaussian process that is quick enough to fit on every fold, under any loss.

It is fitted by least squares, at the one ridge that the marginal likelihood gives. Its leave-one-out values are then
the predictors of a linear model under the true loss, which puts them on the scale of the link.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.losses.response import Response
from penalize_cli.models.function import Function
from penalize_cli.models.process import MaternSum
from penalize_cli.models.sums import Sum, constants
from penalize_cli.regression.families.gaussian_process import Coordinates
from penalize_cli.regression.solvers.gaussian_process import Scales, one_fit, relevances
from penalize_cli.solvers.matrix import Matrix
from penalize_cli.solvers.newton import Newton
from penalize_cli.solvers.penalties import Ridge

SCALE_ROWS = 300


def quick_process(data: Data, earlier: Sequence[Mapping[str, Any]]) -> tuple[Function, str, float, dict[str, Any]]:
    """Its function, label, degrees of freedom and parameters, which are read from a few rows or from `earlier` ones."""
    response = Response.of(data)
    z = data.loss.as_fitted(response.y).reshape(data.n, -1)
    if data.loss.has_link:  # a third of the way to the mean, no y is at one of its ends
        z = data.loss.link((2 * z + response.mean) / 3)
    centre = np.average(z, axis=0, weights=response.weights)
    weights = response.weights / response.weights.mean()
    coordinates = Coordinates.of(data)
    if earlier:
        scales = _mean_scales(earlier, coordinates.names)
    else:
        scales = relevances(coordinates.x, coordinates.groups, z, weights, 0.0, SCALE_ROWS)
    coordinates = coordinates.times(scales.relevance)
    fit = one_fit(coordinates.x, z - centre, weights, scales.ridge)
    slopes = np.ones((1, 1))
    intercept = centre
    if not data.loss.is_quadratic:
        slopes, intercept = _to_link(fit.left_out, (z - centre).std() or 1.0, response)
    shape = np.shape(response.mean)
    duals = (fit.duals @ slopes).reshape(-1, *shape)
    level = constants((fit.level @ slopes + intercept).reshape(shape))
    function = Sum((MaternSum(coordinates.warps, coordinates.coding, fit.points, duals, 0.0), level), np.ones(2))
    parameters = {"alpha": scales.ridge, "length_scales": coordinates.length_scales(scales.relevance)}
    return function, f"alpha = {scales.ridge:.4g}", fit.df, parameters


def _mean_scales(earlier: Sequence[Mapping[str, Any]], names: list[str]) -> Scales:
    """Geometric means. The folds saw different rows, so these are steadier than any one fit's."""
    lengths = [{scale["variable"]: scale["length_scale"] for scale in fit["length_scales"]} for fit in earlier]
    logs = np.log([[own.get(name, max(own.values())) for name in names] for own in lengths])
    return Scales(np.exp(-logs.mean(axis=0)), float(np.exp(np.mean(np.log([fit["alpha"] for fit in earlier])))), 0.0)


def _to_link(values: Array, spread: float, response: Response) -> tuple[Array, Array]:
    """The slopes and the intercept. One row's worth of shrinkage keeps them finite where classes separate.

    It is in units of the response's `spread`. In those of the values, a flat fit's trace of its own row would count.
    """
    newton = Newton(Matrix.of(np.vstack([np.ones(len(values)), values.T / spread])), response)
    strengths = np.full(newton.size, np.mean(response.information(newton.null.mean)))
    strengths[: response.loss.width] = 1e-6 * strengths[0]
    fit = newton.fit(Ridge(np.arange(newton.size), strengths), newton.null)
    coefficients = fit.coefficients.reshape(-1, response.loss.width)
    return coefficients[1:] / spread, coefficients[0]
