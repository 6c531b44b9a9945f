"""Outliers in y: rows that neither the noise's own tail nor the signal accounts for."""

from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array, evenly

DECILE = 1.2816  # of the Gaussian law
AROUND = 3  # neighbours on each side
SHOULDER = 0.35  # of the fence, or about 1.7σ: noise lifts two rows so far beside one outlier in a hundred
NARROWEST_PEAK = 3  # rows
MISFIT = 3  # an outlier is this many times further from its neighbours' line than they are
MOST_ENDS = 60  # outliers at which a crowd may begin or end


class Crowd(NamedTuple):
    """So many outliers among the rows that have one predictor from `low` to `high`."""

    log_chance: float  # a bound on that of so dense a crowd anywhere, were the outliers scattered at random
    predictor: int
    low: float
    high: float
    outliers: int
    rows: int


def deciles(values: Array) -> Array:
    """The first, the fifth and the ninth."""
    count = len(values)
    return np.sort(values)[[count // 10, count // 2, -1 - count // 10]]


def fences(residuals: Array, n: int, step: float) -> tuple[float, float]:
    """The values that none of n residuals should pass, from their deciles. `step` is that of any rounding.

    Skewed noise is not outliers, and cutting its long tail would bias the mean. That tail is therefore
    extrapolated as a log-normal one (Tukey's g), which is as long as any that data commonly have.
    """
    (low, middle, high), count = deciles(residuals), len(residuals)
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


def stand_alone(x: Array, y: Array, suspects: Array, reach: Array, known: int) -> Array:
    """Which suspects the signal does not explain.

    `reach` is the fence that each passed, with its sign. `known` outliers were taken out of these rows before.
    """
    sound, sign, reach = np.delete(np.arange(len(y)), suspects), np.sign(reach), np.abs(reach)
    after = np.searchsorted(sound, suspects)

    def nearest(each_side: int) -> Array:
        return sound[np.clip(after - each_side, 0, len(sound) - 2 * each_side)[:, None] + np.arange(2 * each_side)]

    # A steep stretch, a gap in x or a corner moves a row from the median, but not from its neighbours' line alone.
    near = nearest(AROUND)
    dx, dy = x[near] - x[near].mean(axis=1, keepdims=True), y[near] - y[near].mean(axis=1, keepdims=True)
    spread = np.sum(dx * dx, axis=1) + (1e-9 * (x[-1] - x[0])) ** 2
    slope, offset = np.sum(dx * dy, axis=1) / spread, x[suspects] - x[near].mean(axis=1)
    away = sign * (y[suspects] - y[near].mean(axis=1) - slope * offset) / np.sqrt(1 + offset**2 / spread)
    misfit = np.sqrt(np.sum((dy - slope[:, None] * dx) ** 2, axis=1) / (2 * AROUND - 2))
    soars = ((after == 0) | (after == len(sound))) & (sign * slope * offset > 0)  # as a curve may, at its end
    misfit = np.where(soars, np.maximum(misfit, np.abs(slope) * np.ptp(dx, axis=1)), misfit)
    # A row beside a jump is level with one side, and the top of a narrow peak has shoulders or some width.
    sides = sign[:, None] * y[nearest(1)]
    height = sign * y[suspects] - sides.max(axis=1)
    shoulders = sides.mean(axis=1) - sign * np.median(y[nearest(2 * AROUND)], axis=1)
    has_shoulders = shoulders > np.maximum(SHOULDER * reach, height / 10)
    wild = (away > 0.8 * reach) & (away > MISFIT * misfit) & (height > reach / 2) & ~has_shoulders
    width = _widths(y, suspects, sign, reach)
    # Where lone outliers are common, some fall side by side: a peak must be wider than chance gives in one file of ten.
    rate = max(known + np.sum(wild & (width == 1)), 1) / (known + len(y))
    return wild & (width < max(NARROWEST_PEAK, np.log(10 * len(y)) / -np.log(rate)))


def _widths(y: Array, suspects: Array, sign: Array, reach: Array) -> Array:
    """The rows in a row, with each suspect, that stand half its fence above the rows on either side."""
    around = sign[:, None] * y[np.clip(suspects[:, None] + np.arange(-3 * AROUND, 3 * AROUND + 1), 0, len(y) - 1)]
    base = np.maximum(np.median(around[:, : 2 * AROUND], axis=1), np.median(around[:, -2 * AROUND :], axis=1))
    high = around > (base + reach / 2)[:, None]
    before, after = (side.cumprod(axis=1).sum(axis=1) for side in (high[:, 3 * AROUND :: -1], high[:, 3 * AROUND :]))
    return np.where((suspects > 1) & (suspects < len(y) - 2), np.maximum(before + after - 1, 1), 1)


def densest_crowd(predictors: list[Array], wild: Array, least_share: float) -> Crowd | None:
    """Of the stretches in which over a share of the rows are `wild`, the one that chance explains least."""
    n, total, crowds = len(predictors[0]), len(wild), []
    ends = evenly(total, MOST_ENDS)
    first, last = np.triu_indices(len(ends))
    for j, values in enumerate(predictors):
        own, every = np.sort(values[wild]), np.sort(values)
        k, m = (v.searchsorted(own[ends], "right")[last] - v.searchsorted(own[ends])[first] for v in (own, every))
        if not (is_crowd := (k >= NARROWEST_PEAK) & (k > least_share * m)).any():
            continue
        from scipy.special import gammaln

        # Some k of the m rows are all outliers with a chance of at most C(m, k) C(total, k) / C(n, k).
        ways = gammaln(m + 1) - gammaln(k + 1) - gammaln(m - k + 1)
        each = gammaln(total + 1) - gammaln(total - k + 1) - gammaln(n + 1) + gammaln(n - k + 1)
        chances = np.where(is_crowd, ways + each, np.inf) + np.log(n * len(predictors))
        i = int(chances.argmin())
        crowds.append(Crowd(chances[i], j, own[ends[first[i]]], own[ends[last[i]]], int(k[i]), int(m[i])))
    return min(crowds, default=None)
