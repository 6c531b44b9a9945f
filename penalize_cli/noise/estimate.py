"""The search for outliers, unequal variance and dependence, in that order of harm.

With one predictor the noise is read from neighbouring rows, before any list is fitted. Rows in many dimensions
have no near neighbours, so there it is read from the residuals of a first fit.
"""

from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array, evenly, snap
from penalize_cli.data.dataset import Data
from penalize_cli.data.ties import least_gap
from penalize_cli.models.function import Function
from penalize_cli.models.sums import Composed
from penalize_cli.noise import outliers
from penalize_cli.noise.dependence import FEWEST_PLACES, MOST_ROWS, correlation_along, correlation_of, lag_one
from penalize_cli.noise.model import INDEPENDENT, Noise, long_run_ratio
from penalize_cli.noise.spread import spread_along

FEWEST_ROWS = 20  # with fewer, no test has any power
SAMPLE = 8000  # residuals, which give a local sd to a few percent
MISFIT = 1.4  # on the fences around a fit to many predictors, whose residuals hold what it misses of the signal
MOST_WILD = 0.25  # of the rows: more are no outliers, but the signal
STEPS = 3  # of any rounding, within which no row is an outlier: a rare 1 among zeros is none
DRAGGED = 1e6  # interdecile ranges of y: a fit that is so far off was dragged by a code, such as 10³⁰ for missing
SWAMPING = 1000  # interdecile ranges: a residual so large would pass for the scale of the rows around it
ECHO = 0.6  # fitted values this correlated with the residuals mostly repeat each row's own noise
SCREENED = 3  # predictors that are tried as the one along which the variance varies


def noise_of_curve(data: Data) -> Noise:
    """The rows are sorted by their one predictor."""
    if data.n < FEWEST_ROWS:
        return Noise()
    in_file, data, noise = data, _ties_shuffled(data), Noise()
    has_ties = data is not in_file
    if data.likelihood == "gaussian":
        noise = _spread_of_curve(data, noise)
        for _ in range(2):  # the largest outliers can hide others
            if not len(wild := _outliers_of_curve(data, noise)):
                break
            noise = replace(noise, outliers=np.union1d(noise.outliers, data.rows[wild]))
            data = data.take(np.delete(np.arange(data.n), wild))
            noise = _spread_of_curve(data, noise)
    # Several readings a day are tied in x, and still follow each other in time. Not so if the file is in another order.
    if has_ties and _runs_along_x(in_file) and not _is_sorted_by_y(in_file):
        data = in_file.without(noise.outliers)
    x, y = data.x[0].values, data.y[0].values
    found = correlation_along(x, y, noise.relative_sd(data))
    if (found or noise.log_sd) and _is_smooth(x, y):
        return Noise(outliers=noise.outliers)
    if not found:
        return noise
    # Too small a penalty costs far more than one that is as much too large.
    rho, cautious = found.rho, min(found.rho + found.error / 2, 0.995)
    # So few x show no dependence between them, and the rows that share one are worth at least one row.
    if has_ties and (places := np.count_nonzero(np.diff(x)) + 1) < FEWEST_PLACES:
        most = (len(x) - places) / (len(x) + places)
        rho, cautious = min(rho, most), min(cautious, most)
    return replace(noise, rho=rho, along_x=True, inflation=float(long_run_ratio(cautious)))


def _runs_along_x(data: Data) -> bool:
    """Whether the file lists the rows of most x together."""
    tied, places = np.diff(data.x[0].values) == 0, np.cumsum(np.bincount(data.rows) > 0)[data.rows]
    return bool(np.sum(np.diff(places)[tied] > 1) < (np.sum(~tied) + 1) / 2)


def _is_sorted_by_y(data: Data) -> bool:
    """Whether the order of the rows owes something to y: throughout, or among those that share their x."""
    rows = slice(MOST_ROWS)
    steps, tied = np.sign(np.diff(data.y[0].values[rows])), ~np.diff(data.block(rows), axis=0).any(axis=1)
    if not np.diff(data.rows[rows]).all():  # counts, written out
        return True
    among_ties = abs(steps[tied].sum()) > max(0.8 * np.count_nonzero(steps[tied]), 8)
    return bool(among_ties or abs(steps.sum()) > 0.8 * np.count_nonzero(steps))


def _ties_shuffled(data: Data) -> Data:
    """Rows that share their x, in an order that owes nothing to y, by which a file is often sorted too."""
    x, y = data.x[0].values, data.y[0].values
    if not (x[1:] == x[:-1]).any():
        return data
    ranks = np.cumsum(np.r_[0, x[1:] != x[:-1]])
    canonical = np.argsort(ranks + (y - y.min()) / (2 * np.ptp(y)))
    return data.take(canonical[np.argsort(ranks + np.random.default_rng(0).random(len(x)) / 2)])


def _differences(x: Array, y: Array, sd: Array, order: int) -> tuple[Array, Array]:
    """Some rows, and the divided differences centred on them, scaled to the noise (Gasser and others)."""
    rows = evenly(len(x) - order, SAMPLE) + np.arange(order + 1)[:, None]
    u = snap((x[rows] - x[rows[0]]) / np.maximum(x[rows[-1]] - x[rows[0]], 1e-300))
    u += 1e-6 * np.arange(order + 1)[:, None]  # tied rows are then compared with each other
    weights = 1 / np.prod(u[:, None] - u + np.eye(order + 1)[..., None], axis=1)
    scale = np.sqrt(np.sum((weights * sd[rows]) ** 2, axis=0))
    return rows[order // 2], np.sum(weights * (y[rows] - y[rows[0]]), axis=0) / scale


def _is_smooth(x: Array, y: Array) -> bool:
    """Whether the differences show only the signal. Those of any noise keep their size as their order rises."""
    second, fourth = (np.abs(_differences(x, y, np.ones(len(x)), order)[1]) for order in (2, 4))
    return bool(fourth.mean() < 0.6 * second.mean() or np.quantile(second, 0.8) < 1e-6 * np.ptp(y))


def _spread_of_curve(data: Data, noise: Noise) -> Noise:
    x = data.x[0].values
    rows, residuals = _differences(x, data.y[0].values, INDEPENDENT.relative_sd(data), 2)
    spread = spread_along(x[rows], _with_rounding(residuals, data.take(rows)))
    return replace(noise, log_sd=spread.log_sd if spread else None, varies_with=data.x[0].name)


def outlier_fences(y: Array, sd: Array, n: int, fitted: Array | None = None) -> tuple[float, float, float]:
    """For n rows like these: the fences of a residual over its sd, and the least residual that can be an outlier.

    Residuals are from `fitted`, or else from the median of their neighbours.
    """
    rows = evenly(len(y), SAMPLE)
    residuals = (outliers.from_median(y, rows) if fitted is None else y[rows] - fitted[rows]) / sd[rows]
    step = least_gap(y[rows])
    low, high = outliers.fences(residuals, n, step / np.median(sd[rows]))
    if fitted is not None:
        middle = np.median(residuals)  # far from 0, if an outlier has dragged the fit
        low, high = middle + MISFIT * (low - middle), middle + MISFIT * (high - middle)
    return low, high, STEPS * step


def _outliers_of_curve(data: Data, noise: Noise) -> Array:
    x, y, sd, rows = data.x[0].values, data.y[0].values, noise.relative_sd(data), np.arange(data.n)
    low, high, least = outlier_fences(y, sd, data.n)
    if data.n > SAMPLE:  # only a row beside a large move, or between two close ones, can be far from the median
        moves = np.flatnonzero(np.abs(np.diff(y)) > 0.6 * min(-low, high) * sd[1:])
        runs = moves[:-1][np.isin(np.diff(moves), range(3, 2 * outliers.AROUND))]
        rows = np.union1d(np.r_[moves, moves + 1], np.add.outer(runs, (2, 3, 4)).clip(max=data.n - 1))
    residuals = outliers.from_median(y, rows) / sd[rows]
    beyond = ((residuals < low) | (residuals > high)) & (np.abs(residuals) * sd[rows] > least)
    suspects = rows[beyond]
    if not 0 < len(suspects) < MOST_WILD * data.n:
        return suspects[:0]
    reach = np.where(residuals[beyond] > 0, high, low) * sd[suspects]
    return suspects[outliers.stand_alone(x, y, suspects, reach, len(noise.outliers))]


def _with_rounding(residuals: Array, data: Data) -> Array:
    """Their sizes, with the variance of any rounding added: a run of equal values is not free of noise."""
    return np.hypot(residuals, least_gap(data.y[0].values) / np.sqrt(12) / INDEPENDENT.relative_sd(data))


def noise_of_residuals(data: Data, pilot: Function, fitted: Array) -> Noise:
    """From a first fit to the rows, and its values there."""
    residuals = data.y[0].values - fitted
    if data.n < FEWEST_ROWS or residuals.std() < 1e-6 * data.y[0].values.std():
        return Noise()
    rows, y = evenly(data.n, SAMPLE), data.y[0].values
    low, middle, high = outliers.deciles(y[rows])
    if np.median(np.abs(residuals[rows])) > DRAGGED * (high - low) > 0:  # the other rows' y is lost in the residuals
        return Noise(outliers=data.rows[np.abs(y - middle) > DRAGGED * (high - low)])
    low, middle, high = outliers.deciles(residuals[rows])
    rows = rows[np.abs(residuals[rows] - middle) <= (SWAMPING * (high - low) or np.inf)]
    noise = _spread_of_residuals(data.take(rows), pilot, fitted[rows])
    sd = noise.relative_sd(data)
    low, high, least = outlier_fences(data.y[0].values, sd, data.n, fitted)
    wild = ((residuals < low * sd) | (residuals > high * sd)) & (np.abs(residuals) > least)
    return replace(noise, outliers=data.rows[wild]) if wild.mean() < MOST_WILD else noise


def _spread_of_residuals(data: Data, pilot: Function, fitted: Array) -> Noise:
    """The variance follows the fitted mean or one predictor, which pays for being picked from many."""
    residuals, x = _with_rounding((data.y[0].values - fitted) / INDEPENDENT.relative_sd(data), data), data.matrix
    sizes = np.argsort(np.argsort(np.abs(residuals))) - (data.n - 1) / 2
    z = (x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-300)
    hints = np.maximum(np.abs(sizes @ z), np.abs(sizes @ np.abs(z)) / 0.6)  # 0.6 is the sd of |z|
    tried = {*np.argsort(-hints)[:SCREENED].tolist(), *[j for j, c in enumerate(data.x) if c.kind == "text"][:20]}

    best, most = Noise(), 0.0
    echoes = fitted.std() > 0 and np.corrcoef(fitted, data.y[0].values - fitted)[0, 1] > ECHO
    for j in sorted(tried) if echoes else [None, *sorted(tried)]:
        covariate = fitted if j is None else x[:, j]
        order = np.lexsort((np.random.default_rng(0).random(data.n), snap(covariate / (covariate.std() or 1))))
        spread = spread_along(covariate[order], residuals[order], j is not None and data.x[j].kind == "text")
        if spread and (evidence := spread.evidence - (0 if j is None else 2 * np.log(2 * len(data.x)))) > most:
            log_sd = Composed(pilot, spread.log_sd) if j is None else replace(spread.log_sd, variable=j)
            best, most = Noise(log_sd, None if j is None else data.x[j].name), evidence
    return best


def along_rows(noise: Noise, data: Data, residuals: Array) -> Noise:
    """With any dependence of a fit's standardised residuals, in the order of the file.

    It misleads a fit only as far as the predictors also follow the rows.
    """
    rows = slice(MOST_ROWS)
    if data.n < FEWEST_ROWS or _is_sorted_by_y(data):
        return noise
    if not (rho := correlation_of(residuals[rows])):
        return noise
    inflation = np.mean(long_run_ratio(rho * lag_one(data.block(rows).T)))
    return replace(noise, rho=rho, along_x=False, inflation=max(float(inflation), 1.0))
