"""The estimates of the minimal constant. One that does not apply is NaN.

Slopes come from bisquare regression, with the conventions of `rlm` in R's MASS so that `ddse` matches capushe.
"""

import numpy as np

from penalize_cli.data.arrays import Array, blocks, evenly, run_starts
from penalize_cli.selection.frontier import Frontier
from penalize_cli.selection.path import Path, first_below, largest_jumps, steepest_window

METHODS = ("consensus", "jump", "threshold", "window", "regression", "ddse", "residual")

PLATEAU = 0.15  # the share of the regressions that must agree in `ddse`
DDSE_MODELS = 2000  # it costs the square of the count, so a longer list is thinned
DDSE_THINNED = 500
TUNING = 4.685
MAD_QUANTILE = 0.6745
STEPS = 20
TOLERANCE = 1e-4


def slope_estimates(frontier: Frontier, path: Path, final: Path, factor: float) -> dict[str, float]:
    """`path` runs over the frontier, and `final` over the candidates under the shape that will be applied."""
    jumps = largest_jumps(path, frontier.complexity)
    shape = frontier.shape[frontier.tail]
    return {
        "jump": float(jumps[0]) if len(jumps) else np.nan,
        "threshold": first_below(path, frontier.complexity, 0.5),
        "window": steepest_window(path, frontier.complexity),
        "regression": -robust_slope(shape, frontier.contrast[frontier.tail]) if len(shape) > 1 else np.nan,
        "ddse": _ddse(frontier, final, factor),
    }


def _ddse(frontier: Frontier, final: Path, factor: float) -> float:
    """The slope in the middle of the last long run of starting points that select the same model."""
    if len(frontier) < 4:
        return np.nan
    kept = evenly(len(frontier), len(frontier) if len(frontier) <= DDSE_MODELS else DDSE_THINNED)
    slopes = -tail_slopes(frontier.shape[kept], frontier.contrast[kept], np.arange(len(kept) - 1))
    starts = run_starts(final.at(factor * slopes))
    lengths = np.diff(starts, append=len(slopes))
    long = np.flatnonzero(lengths >= PLATEAU * len(slopes))
    return float(slopes[starts[long[-1]] + lengths[long[-1]] // 2]) if len(long) else np.nan


def bisquare_weights(residuals: Array, scale: Array | float) -> Array:
    return np.maximum(1 - (residuals / (TUNING * scale)) ** 2, 0) ** 2


def tail_slopes(x: Array, y: Array, starts: Array) -> Array:
    """For each start p, the robust slope of y[p:] on x[p:]. The regressions advance together."""
    x_unit = np.ptp(x)
    y_unit = np.ptp(y) or 1.0
    x = (x - x[-1]) / x_unit
    y = (y - y[-1]) / y_unit
    parts = [starts[part] for part in blocks(len(starts), len(x), 1 << 15)]
    return np.concatenate([_slopes(x[p[0] :], y[p[0] :], p - p[0]) for p in parts]) * y_unit / x_unit


def robust_slope(x: Array, y: Array) -> float:
    return float(tail_slopes(x, y, np.zeros(1, int))[0])


def _slopes(x: Array, y: Array, starts: Array) -> Array:
    """Every range ends at the origin, so the raw moments of x and y lose no precision."""
    terms = np.array([x**0, x, y, x * x, x * y])

    def fit(weights: Array, inside: Array) -> tuple[Array, Array]:
        total, sx, sy, sxx, sxy = terms @ (weights * inside).T
        spread = total * sxx - sx * sx
        slope = (total * sxy - sx * sy) / np.where(spread > 1e-12 * total * sxx, spread, np.inf)
        intercept = (sy - slope * sx) / total
        return slope, (y - np.array([intercept, slope]).T @ terms[:2]) * inside

    inside = 1.0 * (np.arange(len(x)) >= starts[:, None])
    slopes, residuals = fit(inside, inside)
    active = np.arange(len(starts))
    is_moving = True
    for _ in range(STEPS):
        # Residuals outside a regression's range are zeros, which sort first.
        ordered = np.sort(np.abs(residuals))
        middle = starts[active, None] + len(x) - np.array([1, 0])
        scale = ordered[np.arange(len(active))[:, None], middle // 2].sum(axis=1) / 2 / MAD_QUANTILE
        going = is_moving & (scale > 1e-14)
        if not going.any():
            break
        if not going.all():
            active, inside, residuals, scale = (values[going] for values in (active, inside, residuals, scale))
        before = residuals
        slopes[active], residuals = fit(bisquare_weights(before, scale[:, None]), inside)
        change = residuals - before
        is_moving = np.vecdot(change, change) > TOLERANCE**2 * np.vecdot(before, before)
    return slopes


def two_constants(first: Array, second: Array, contrast: Array) -> tuple[float, float]:
    """The robust fit of contrast = a − c₁ × first − c₂ × second, with neither constant negative."""
    units = np.array([np.ptp(first), np.ptp(second)])
    design = np.column_stack([(first - first[0]) / -units[0], (second - second[0]) / -units[1], first * 0 + 1])
    y = contrast - contrast[0]
    weights = np.ones(len(contrast))
    for _ in range(STEPS):
        root = np.sqrt(weights)
        fit = np.linalg.lstsq(design * root[:, None], y * root)[0]
        residuals = y - design @ fit
        scale = np.median(np.abs(residuals)) / MAD_QUANTILE
        if scale <= 1e-14 * np.ptp(y):
            break
        weights = bisquare_weights(residuals, scale)
    if fit[0] < 0:
        return 0.0, max(-robust_slope(second, contrast), 0.0)
    if fit[1] < 0:
        return max(-robust_slope(first, contrast), 0.0), 0.0
    return float(fit[0] / units[0]), float(fit[1] / units[1])
