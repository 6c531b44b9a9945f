"""The error of a selected regression, bias included."""

from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.models.curves import Pieces
from penalize_cli.models.function import Function
from penalize_cli.models.intervals import Uncertainty
from penalize_cli.models.sums import Sum, constant
from penalize_cli.noise.model import INDEPENDENT, Noise
from penalize_cli.selection.regression import Fit

PER_FREEDOM, MOST_POINTS = 6, 400  # at which a curve's error is kept: at quantiles of x, and as many evenly
ROUGHER = 1.5  # times the selected complexity: a model with little bias left, and not much more variance
LEVELS = np.array([0.0005, 0.005, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975, 0.995, 0.9995])


def uncertainty_of(fit: Fit[Any], noise: Noise, scale: float, residuals: Array, weight: float) -> Uncertainty:
    """`scale × noise.relative_sd` is a row's sd, and `residuals` are divided by it. A new row has this `weight`."""
    rows, n = fit.rows, fit.rows.size
    unit = scale**2 * noise.inflation / np.mean(rows.weights.values if rows.weights else 1)  # weights have mean 1
    unit *= 1 if noise.weighted else np.mean((noise.relative_sd(rows) / INDEPENDENT.relative_sd(rows)) ** 2)
    rougher, wider = fit.rougher()
    own = fit.variance() or constant(max(fit.freedom, 1) / n)
    wider = wider or constant(ROUGHER * max(fit.freedom, 1) / n)
    error: Function = Sum((own, wider), np.array([unit, unit]) / 2)
    if rows.is_curve:
        x = np.sort(rows.x[0].values)
        points = int(min(PER_FREEDOM * (fit.freedom + 4), MOST_POINTS))
        spread_out = x[np.searchsorted(x, np.linspace(x[0], x[-1], points)[:-1])]
        at = np.union1d(x[evenly(len(x), points)], spread_out)[:, None]
        # Where the larger model departs by more than its own noise would make it, the rest is bias.
        added = unit * np.maximum(wider(at) - own(at), 0)
        bias = np.maximum((rougher(at) - fit.function(at)) ** 2 - added, 0)
        error = Pieces.through(x[0], x[-1] - x[0], (at[:, 0] - x[0]) / (x[-1] - x[0]), error(at) + bias)

    level = np.log(max(scale, 1e-300) / np.sqrt(weight))
    log_sd = Sum((noise.log_sd,), np.ones(1), level) if noise.log_sd else constant(level)
    levels = LEVELS if rows.likelihood == "gaussian" and not _is_gaussian(residuals) else LEVELS[:0]
    quantiles = np.quantile(residuals, levels, method="weibull") if len(levels) else levels
    return Uncertainty(error, log_sd, max((n - fit.freedom) / max(noise.inflation, 1), 1), levels, quantiles)


def _is_gaussian(residuals: Array) -> bool:
    """By Jarque and Bera's test. Under a hundred residuals have no 1% quantile to offer instead."""
    z = (residuals - residuals.mean()) / (residuals.std() or 1)
    return len(z) < 100 or bool(len(z) * (np.mean(z**3) ** 2 / 6 + (np.mean(z**4) - 3) ** 2 / 24) < 20)
