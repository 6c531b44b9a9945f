"""Dependent noise, trends and rare events, which a staircase of spurious changes would otherwise fit.

Each raises the price of a change to 3 log(n) times a variance: Schwarz's log n for the level, and twice that for
the place. For noise that keeps returning to its level, that is the long-run variance. For a series that drifts, it
is the variance of the whole series, so that only the shifts that dominate the picture are kept.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from penalize_cli.changes.segmentation.costs import Line
from penalize_cli.changes.segmentation.segments import Segments
from penalize_cli.changes.spikes import difference_variance, is_sparse
from penalize_cli.data.arrays import Array
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.noise.model import long_run_ratio

SIGNIFICANT = 3  # standard errors of a correlation, which chance passes once in 700 series
RETURNS = 20  # n (1 − ρ) above which Dickey and Fuller's test rejects a random walk at 1%
MEMORY = 0.2  # four times what AR(1) noise keeps after three of its time constants, e⁻³


class Dependence(NamedTuple):
    price: float = 0.0  # the fall in the residual sum of squares that a change must bring
    doubt: Doubt | None = None


def dependence(name: str, at: Callable[[float], Segments]) -> Dependence:
    """`at(price)` segments one column; at 0 it is the answer for independent noise, which rarely underfits."""
    plain = at(0)
    y, n, sloped = plain.y, len(plain.y), plain.model.sloped
    residuals, cost = y - plain.fitted(), 3 * np.log(n)
    if is_sparse(y):  # and the two breaks around one event must cost more than that event's square
        return Dependence(max(cost * y.var(), 0.6 * np.max((y - y.mean()) ** 2)))
    if not (difference_variance(y) and residuals.any()):
        return Dependence()
    line = replace(plain, model=Line(2), positions=np.arange(n), ends=np.array([n])).variances[0]
    whole, rho = line if sloped else y.var(), _correlation(y, residuals, len(plain.ends))
    levels_differ = not sloped and _steps_error(plain, cost / 2) < whole  # and not only the variances
    trend = levels_differ and _line_is_as_good(line, plain)
    if not (trend or rho or (levels_differ and _ramps_are_as_good(plain))):
        return Dependence()

    # Steps and trends only add to the whole series' correlation, which thus bounds that of the noise.
    bound = 1 - np.mean(np.diff(y) ** 2) / (2 * whole)
    variance = whole if rho >= bound else max(difference_variance(y) / (2 - 2 * rho), np.mean(residuals**2))
    rho = min(rho, bound)
    if not trend and rho > 0 and n * (1 - rho) > RETURNS:
        price = cost * variance * float(long_run_ratio(rho))
        if not _drifts(y - at(price).fitted(), rho):
            return Dependence(price, note("dependent-noise.segments", column=name, rho=rho))
    mostly_line = trend or (not sloped and line < whole / 2)
    return Dependence(cost * whole, warning("trend.steps" if mostly_line else "dependent-noise.drift", column=name))


def long_run_variance(y: Array) -> float:
    """That of AR(1) noise, over half the variance of its differences, with ρ two standard errors above its estimate."""
    if not (lag_one := difference_variance(y)):
        return np.inf
    rho = max(difference_variance(y, 2) / lag_one - 1, 0) + 2 / np.sqrt(len(y))
    return (1 + rho) / (1 - rho) ** 2 if rho < 0.8 else np.inf  # beyond, an error of 0.1 in ρ is fourfold in this


def _correlation(y: Array, residuals: Array, segments: int) -> float:
    """The lag-one correlation of the noise, or 0 if it is not significant.

    Differences at lags 1 and 2 give it undisturbed by steps, with 1.5 times the standard error. The residuals give
    it too low when spurious segments have absorbed the dependence.
    """
    n = len(y)
    from_differences = difference_variance(y, 2) / difference_variance(y) - 1
    from_residuals = float(residuals[1:] @ residuals[:-1] / (residuals @ residuals)) + segments / n
    # Steps of 2σ every five rows lift the first estimate to 0.3, and so one below 0.45 needs the second's support.
    alone = from_differences / 1.5 if from_differences > 0.45 else min(from_differences / 1.5, 1.5 * from_residuals)
    significant = max(from_residuals, alone) > SIGNIFICANT / np.sqrt(n)
    return min(max(from_differences, from_residuals), 1.0) if significant else 0.0


def _steps_error(plain: Segments, allowance: float) -> float:
    """The staircase's mean squared error, with an allowance of squares for each change that was placed to suit it."""
    n = plain.ends[-1]
    return float(plain.sizes @ plain.variances / n * (1 + allowance * (len(plain.ends) - 1) / n))


def _line_is_as_good(line_error: float, plain: Segments) -> bool:
    allowance = 2 + np.log(plain.ends[-1]) if len(plain.ends) > 2 else 0  # Akaike's 2, and log n for the place
    return len(plain.ends) > 1 and line_error < _steps_error(plain, allowance)


def _ramps_are_as_good(plain: Segments) -> bool:
    """Whether a broken line through the segments' centres fits as well as their levels do.

    The best of ten nearby places gains a step about five squares by chance.
    """
    ramps = np.interp(np.arange(len(plain.y)), (plain.starts + plain.ends - 1) / 2, plain.levels)
    return len(plain.ends) > 3 and float(np.mean((plain.y - ramps) ** 2)) < _steps_error(plain, 5)


def _drifts(residuals: Array, rho: float) -> bool:
    n, first = len(residuals), int(np.ceil(3 / (1 - rho)))
    lags = np.unique(np.linspace(first, 2 * first, 10).astype(int).clip(1, n - 1))
    memory = np.mean([residuals[lag:] @ residuals[:-lag] for lag in lags])
    error = 1 / np.sqrt(n * (1 - rho))  # of such a correlation (Bartlett)
    return bool(memory > max(MEMORY, 2.5 * error) * (residuals @ residuals))
