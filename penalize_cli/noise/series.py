"""Dependent noise and trends, which a staircase of spurious changes would otherwise fit.

Either raises the price of a change to 3 log(n) times a variance. For noise that keeps returning to its
level, that is the long-run variance. For a series that drifts, it is the variance of the whole series, so
that only the shifts that dominate the picture are kept.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.doubts import Message
from penalize_cli.noise.spikes import difference_variance
from penalize_cli.solvers.segmentation.segments import Segments

SIGNIFICANT = 3  # standard errors
PRICE = 3
RETURNS = 20  # n (1 − ρ) above which Dickey and Fuller's test rejects a random walk at 1%
MEMORY = 0.2  # a larger correlation, at lags where AR(1) noise has none, is drift


@dataclass(frozen=True)
class Noise:
    """What one column's noise demands of a change, as a fall in the residual sum of squares."""

    price: float = 0.0
    note: Message | None = None
    warning: Message | None = None


def study(name: str, y: Array, plain: Segments, sloped: bool, refit: Callable[[float], Segments]) -> Noise:
    """`plain` is the answer for independent noise, which rarely underfits; `refit` gives that at a price."""
    n, residuals = len(y), y - plain.fitted[0]
    if not (difference_variance(y) and residuals.any()):
        return Noise()
    line = Segments.of(y[None], np.arange(n), np.array([n]), sloped=True).spreads[0, 0] ** 2
    whole, rho = line if sloped else y.var(), _correlation(y, residuals, len(plain.ends))
    cost = PRICE * np.log(n)
    levels_differ = not sloped and _steps_error(plain, cost / 2) < whole  # and not only the variances
    trend = levels_differ and _line_is_as_good(line, plain)
    if not (trend or rho or (levels_differ and _ramps_are_as_good(y, plain))):
        return Noise()

    # Steps and trends only add to the whole series' correlation, which thus bounds that of the noise.
    bound = 1 - np.mean(np.diff(y) ** 2) / (2 * whole)
    variance = whole if rho >= bound else max(difference_variance(y) / (2 - 2 * rho), np.mean(residuals**2))
    rho = min(rho, bound)
    if not trend and rho > 0 and n * (1 - rho) > RETURNS:
        price = cost * variance * (1 + rho) / (1 - rho)
        if not _drifts(y - refit(price).fitted[0], rho):
            text = f"The noise of {name} is dependent (lag-one correlation {rho:.2f}), so a change must be larger."
            return Noise(price, note=Message("dependent-noise", text))
    if trend or (not sloped and line < whole / 2):
        text = f"{name} has a trend, which steps can only imitate; `segment_model=linear` fits it."
        return Noise(cost * whole, warning=Message("trend", text))
    text = (
        f"{name} drifts or cycles rather than steps, so only its largest shifts are kept, and they describe "
        "more than they prove. Try its differences, or remove its seasons."
    )
    return Noise(cost * whole, warning=Message("dependent-noise", text))


def long_run_variance(y: Array) -> float:
    """A generous figure for that of AR(1) noise, over half the variance of its differences."""
    if not (lag_one := difference_variance(y)):
        return np.inf
    rho = max(difference_variance(y, 2) / lag_one - 1, 0) + 2 / np.sqrt(len(y))
    return (1 + rho) / (1 - rho) ** 2 if rho < 0.8 else np.inf


def _correlation(y: Array, residuals: Array, segments: int) -> float:
    """The lag-one correlation of the noise, or 0 if it is not significant.

    Differences at lags 1 and 2 give it undisturbed by steps. The residuals give it more precisely, but too
    low when spurious segments have absorbed the dependence.
    """
    n = len(y)
    from_differences = difference_variance(y, 2) / difference_variance(y) - 1
    from_residuals = float(residuals[1:] @ residuals[:-1] / (residuals @ residuals)) + segments / n
    # Many small steps do raise the first estimate somewhat, so a modest one needs the second's support.
    alone = from_differences / 1.5 if from_differences > 0.45 else min(from_differences / 1.5, 1.5 * from_residuals)
    significant = max(from_residuals, alone) > SIGNIFICANT / np.sqrt(n)
    return min(max(from_differences, from_residuals), 1.0) if significant else 0.0


def _steps_error(plain: Segments, allowance: float) -> float:
    """The staircase's mean squared error, with an allowance for each change that was placed to suit it."""
    sizes = plain.ends - plain.starts
    return float(sizes @ plain.spreads[0] ** 2 / sizes.sum() * (1 + allowance * (len(sizes) - 1) / sizes.sum()))


def _line_is_as_good(line_error: float, plain: Segments) -> bool:
    allowance = 2 + np.log(plain.ends[-1]) if len(plain.ends) > 2 else 0
    return len(plain.ends) > 1 and line_error < _steps_error(plain, allowance)


def _ramps_are_as_good(y: Array, plain: Segments) -> bool:
    """Whether a broken line through the segments' centres fits as well as their levels do."""
    ramps = np.interp(np.arange(len(y)), (plain.starts + plain.ends - 1) / 2, plain.levels[0])
    return len(plain.ends) > 3 and float(np.mean((y - ramps) ** 2)) < _steps_error(plain, 5)


def _drifts(residuals: Array, rho: float) -> bool:
    n, first = len(residuals), int(np.ceil(3 / (1 - rho)))
    lags = np.unique(np.linspace(first, 2 * first, 10).astype(int).clip(1, n - 1))
    memory = np.mean([residuals[lag:] @ residuals[:-lag] for lag in lags])
    return bool(memory > max(MEMORY, 2.5 / np.sqrt(n * (1 - rho))) * (residuals @ residuals))
