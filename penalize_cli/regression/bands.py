"""The error of a selected regression, bias included, and the noise of a new row."""

from dataclasses import replace
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, distinct, evenly
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.losses import ExponentialFamily
from penalize_cli.losses.response import Response
from penalize_cli.models.curves import Pieces
from penalize_cli.models.function import Function, means_at
from penalize_cli.models.intervals import Uncertainty, row_sizes
from penalize_cli.models.sums import Composed, Sum, constant
from penalize_cli.noise.dependence import MOST_ROWS
from penalize_cli.noise.estimate import spread_of
from penalize_cli.noise.model import Noise
from penalize_cli.noise.pilot import SAMPLE, Pilot
from penalize_cli.noise.spread import spread_along, with_rounding
from penalize_cli.selection.regression import Fit

ROUGHER = 1.5  # times the selected complexity: a model with little bias left, and not much more variance
STRATUM = 350  # rows, whose quantiles give a 90% interval its cover to within about 3%
LEVELS = np.array([0.0005, 0.005, 0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975, 0.995, 0.9995])


def pearson_residuals(rows: Data, fitted: Array) -> Array:
    y = rows.response.values
    return np.sign(y - fitted) * np.sqrt(rows.loss.squared_residuals(y, fitted) * row_sizes(rows))


def _predictions(fit: Fit[Any], noise: Noise, data: Data, most: int = MOST_ROWS) -> tuple[Data, Array, float]:
    """Some rows, their fitted values, and the share of the noise's variance that their residuals keep."""
    if fit.held_out and fit.held_out.functions:
        known, places = fit.held_out.places_of(data, bool(noise.copies))
        some = evenly(len(known), most)
        return data.take(known[some]), fit.held_out.mean[places[some]], 1.0
    sample = data.take(evenly(data.n, most)).without(noise.set_aside)
    return sample, means_at(fit.function, sample), _share_left(fit, noise)


def _share_left(fit: Fit[Any], noise: Noise) -> float:
    n = fit.rows.size
    return max(n - float(noise.effective(np.array(fit.freedom), n)), 1) / n


def with_held_out_spread(noise: Noise, fit: Fit[Any], data: Data) -> Noise:
    """What the pilot misses of a table passes for unequal noise. Held-out rows tell what is left of that."""
    if data.is_curve or noise.weighted or not (noise.log_sd and fit.held_out and fit.held_out.functions):
        return noise
    rows, fitted, _ = _predictions(fit, noise, data, SAMPLE)
    found = spread_of(Pilot.of(rows), rows.response.values - fitted)
    return replace(noise, log_sd=found.log_sd, varies_with=found.varies_with)


def dispersion_of(fit: Fit[Any], noise: Noise, data: Data) -> float:
    """The variance of a row whose `noise.relative_sd` is 1, over that which the loss gives it."""
    if data.loss.is_quadratic and not (fit.held_out and fit.held_out.functions):
        return max(fit.contrast, 0) / _share_left(fit, noise) / _mean_variance(noise, data)
    rows, fitted, share = _predictions(fit, noise, data)
    response = Response.of(replace(rows, weights=None))
    precision = noise.precision(rows)
    precision /= np.mean(precision * noise.relative_sd(rows) ** 2)
    response = replace(response, weights=response.weights * precision)
    return response.dispersion(fitted, (1 - share) * response.n)


def _mean_variance(noise: Noise, data: Data) -> float:
    """Of `noise.relative_sd`, under the weights of the fit, as its contrast is."""
    sample = data.take(evenly(data.n, MOST_ROWS))
    return float(np.average(noise.relative_sd(sample) ** 2, weights=noise.precision(sample)))


def size_columns(data: Data) -> list[Column]:
    """Those that a new row's interval depends on. A single trial is one, whatever its weight."""
    columns = [column for column in (data.weights, data.trials, data.exposure) if column]
    return columns if columns and Response.of(data).has_dispersion else []


def uncertainty_of(fit: Fit[Any], noise: Noise, scale: float, data: Data, searches: bool) -> Uncertainty | None:
    """`scale × noise.relative_sd` is a row's sd. On a table, the fit's own residuals may tell it better."""
    if not isinstance(data.loss, ExponentialFamily):
        return None
    sample = data.take(evenly(data.n, MOST_ROWS))
    usual = float(1 / np.mean(1 / row_sizes(sample))) if size_columns(sample) else 1.0
    level = np.log(max(scale, 1e-300) / np.sqrt(usual))
    uncertainty = Uncertainty(
        _error(fit, noise, scale, sample.without(noise.far)),
        Sum((noise.log_sd,), np.ones(1), level) if noise.log_sd else constant(level),
        max((fit.rows.size - fit.freedom) / max(noise.inflation, 1), 1),
        np.empty(0),
        np.empty(0),
        usual_size=usual,
    )
    if data.is_curve:
        x = data.without(noise.far).x[0].values
        uncertainty = replace(uncertainty, span=(float(x.min()), float(x.max())))
    if data.loss.has_link:  # the loss has a law for a new row
        is_whole = Response.of(sample).event == 1  # else y is a rate or a share of units that were not named
        return uncertainty if is_whole else replace(uncertainty, event=min(max(scale**2, 1e-300), 1.0))
    rows, fitted, share = _predictions(fit, noise, data)
    residuals = pearson_residuals(rows, fitted) / np.sqrt(share * usual)
    if searches and not data.is_curve:
        uncertainty = _with_scale_of(uncertainty, rows, fitted, residuals)
    uncertainty = replace(uncertainty, is_held_out=share == 1)
    residuals /= uncertainty.sd(rows.matrix, fitted)
    at_floor = np.flatnonzero(rows.response.values == data.floor)
    if len(noise.outliers) and (wild := np.isin(data.rows, noise.outliers)).any():  # new rows will have their share
        rows = data.take(np.flatnonzero(wild)[:: round(data.n / rows.n)])
        means = means_at(fit.function, rows)
        errors = pearson_residuals(rows, means) / np.sqrt(usual)
        residuals = np.r_[residuals, errors / uncertainty.sd(rows.matrix, means)]
        fitted = np.r_[fitted, means]
    if _is_gaussian(residuals):
        return uncertainty
    # The noise's shape changes with the mean, as where most of the small amounts are zero.
    strata = np.array_split(np.argsort(fitted, kind="stable"), np.clip(len(fitted) // STRATUM, 1, 5))
    censored = residuals.copy()
    censored[at_floor] = residuals.min()  # a lower bound misses them all unless it reaches the floor
    low, high = ([np.quantile(r[some], LEVELS, method="weibull") for some in strata] for r in (censored, residuals))
    quantiles = np.where(LEVELS < 0.5, low, high).T
    centres = tuple(float(np.median(fitted[some])) for some in strata)
    return replace(uncertainty, levels=LEVELS, quantiles=quantiles, strata=centres)


def _error(fit: Fit[Any], noise: Noise, scale: float, sample: Data) -> Function:
    """The mean of the variances of the fit and of a rougher one, and the squared bias that the rougher one shows."""
    n = fit.rows.size
    unit = scale**2 * noise.inflation * _mean_variance(noise, sample)
    few = sample.take(evenly(sample.n, 1000))
    response = Response.of(few)
    on_average = max(fit.freedom, 1) / n * response.n / response.information(means_at(fit.function, few)).sum()
    rougher, wider = fit.rougher()
    own = fit.variance() or constant(on_average)
    wider = wider or constant(ROUGHER * on_average)
    variance = Sum((own, wider), np.array([unit, unit]) / 2)

    def bias(at: Array) -> Array:
        """Where the larger model departs by more than its own noise would make it."""
        return (rougher(at) - fit.function(at)) ** 2 - unit * np.maximum(wider(at) - own(at), 0)

    if not sample.is_curve:  # after a search, this holds the effects that were too small to be chosen
        return replace(variance, intercept=max(float(bias(few.matrix).mean()), 0))
    x = fit.rows.x[0].values
    points = int(min(6 * (fit.freedom + 4), 400))  # at quantiles of x, and as many evenly
    at = distinct(x[np.r_[evenly(len(x), points), x.searchsorted(np.linspace(x[0], x[-1], points)[:-1])]])[:, None]
    span = x[-1] - x[0]
    return Pieces.through(x[0], span, (at[:, 0] - x[0]) / span, variance(at) + np.maximum(bias(at), 0))


def _with_scale_of(uncertainty: Uncertainty, rows: Data, fitted: Array, residuals: Array) -> Uncertainty:
    """The sd as a function of the fitted value, times one of the predictors, which a pilot reads from what is left."""
    rows = replace(rows, weights=None, counts=None)
    sizes = with_rounding(residuals, rows)
    by_fit = spread_along(fitted, sizes)
    sizes = sizes / np.exp(by_fit.log_sd(fitted[:, None])) if by_fit else sizes
    pilot = Pilot.of(replace(rows, y=(rows.response.holding(np.sqrt(sizes)),)))
    by_x = spread_along(pilot.unswayed, sizes)
    if not (by_fit or by_x):
        return uncertainty
    sizes = sizes / np.exp(by_x.log_sd(pilot.unswayed[:, None])) if by_x else sizes
    parts = (Composed(pilot.function, by_x.log_sd),) if by_x else ()
    log_sd = Sum(parts, np.ones(len(parts)), float(np.log(np.mean(sizes**2)) / 2))
    return replace(uncertainty, log_sd=log_sd, log_sd_by_fit=by_fit.log_sd if by_fit else None)


def _is_gaussian(residuals: Array) -> bool:
    """By Jarque and Bera's test. Under a hundred residuals have no 1% quantile to offer instead."""
    z = (residuals - residuals.mean()) / (residuals.std() or 1)
    return len(z) < 100 or bool(len(z) * (np.mean(z**3) ** 2 / 6 + (np.mean(z**4) - 3) ** 2 / 24) < 20)
