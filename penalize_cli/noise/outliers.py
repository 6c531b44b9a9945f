"""Outliers in y: rows that neither the noise's own tail nor the signal accounts for."""

import numpy as np

from penalize_cli.data.arrays import Array

DECILE = 1.2816  # of the Gaussian law
AROUND = 3  # neighbours on each side: a peak of more rows than this is signal
MISFIT = 3  # an outlier is this many times further from its neighbours' line than they are


def fences(residuals: Array, n: int, step: float) -> tuple[float, float]:
    """The values that none of n residuals should pass, from their deciles. `step` is that of any rounding.

    Skewed noise is not outliers, and cutting its long tail would bias the mean. That tail is therefore
    extrapolated as a log-normal one (Tukey's g), which is as long as any that data commonly have.
    """
    ordered, count = np.sort(residuals), len(residuals)
    low, middle, high = ordered[count // 10], ordered[count // 2], ordered[-1 - count // 10]
    if low == high:
        return -np.inf, np.inf
    below, above = np.maximum([middle - low, high - middle], max(step, (high - low) / 8))
    # Gaussian noise passes this in about one sample of 300; the last term allows for the error of the deciles.
    z = np.sqrt(2 * np.log(n) + 8) * (1 + 1.5 / np.sqrt(count))
    g = abs(np.log(above / below)) / DECILE + 1e-9
    long, short = max(below, above) * np.expm1(g * z) / np.expm1(g * DECILE), (below + above) / 2 * z / DECILE
    return (middle - short, middle + long) if above > below else (middle - long, middle + short)


def from_median(y: Array, rows: Array) -> Array:
    """How far some rows are from the median of their neighbours, which a jump does not disturb."""
    window = np.clip(rows - AROUND, 0, len(y) - 2 * AROUND - 1)[:, None] + np.arange(2 * AROUND)
    ordered = np.sort(y[window + (window >= rows[:, None])])
    return y[rows] - (ordered[:, AROUND - 1] + ordered[:, AROUND]) / 2


def stand_alone(x: Array, y: Array, suspects: Array, reach: Array) -> Array:
    """Which suspects are also `reach` away from the line through the sound rows nearest them.

    A steep stretch, a gap in x, a corner or a jump moves a row from the median, but not from that line alone.
    """
    sound = np.delete(np.arange(len(y)), suspects)
    first = np.clip(np.searchsorted(sound, suspects) - AROUND, 0, len(sound) - 2 * AROUND)
    near = sound[first[:, None] + np.arange(2 * AROUND)]
    dx, dy = x[near] - x[near].mean(axis=1, keepdims=True), y[near] - y[near].mean(axis=1, keepdims=True)
    spread = np.sum(dx * dx, axis=1) + (1e-9 * (x[-1] - x[0])) ** 2
    slope, offset = np.sum(dx * dy, axis=1) / spread, x[suspects] - x[near].mean(axis=1)
    away = np.abs(y[suspects] - y[near].mean(axis=1) - slope * offset) / np.sqrt(1 + offset**2 / spread)
    misfit = np.sqrt(np.sum((dy - slope[:, None] * dx) ** 2, axis=1) / (2 * AROUND - 2))
    return (away > 0.8 * reach) & (away > MISFIT * misfit)
