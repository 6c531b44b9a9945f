"""The noise along one predictor, where each row's neighbours are the pilot. The rows are sorted by x."""

from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.dataset import Data
from penalize_cli.data.ties import least_gap
from penalize_cli.noise.dependence import FEWEST_PLACES, MOST_ROWS, correlation_along, is_sorted_by_y
from penalize_cli.noise.model import INDEPENDENT, Noise, long_run_ratio
from penalize_cli.noise.neighbours import differences, may_stand_out
from penalize_cli.noise.outliers import MOST_WILD, SLIP, Fences, with_wild_rows
from penalize_cli.noise.pilot import SAMPLE
from penalize_cli.noise.spread import spread_along, with_rounding

HIDING = 0.01  # a share of outliers that widens the fences, and hides others beside them
MOST_ROUNDS = 3
AROUND = 3  # neighbours on each side
NARROWEST_PEAK = 3  # rows
MISFIT = 3  # an outlier is this many times further from its neighbours' line than they are


def noise_of_curve(data: Data) -> Noise:
    """Its variance and its outliers."""
    rows = data = ties_shuffled(data)
    noise = _spread(rows)
    kept = np.arange(data.n)
    found = np.empty(0, int)
    residuals = np.empty(0)
    for _ in range(MOST_ROUNDS):
        wild = _lone_rows(rows, noise, len(found))
        if not len(wild):
            break
        residuals = np.r_[residuals, from_median(rows.response.values, wild)]
        found = np.r_[found, kept[wild]]
        kept = np.delete(kept, wild)
        rows = data.take(kept)
        noise = _spread(rows)
        if len(wild) < HIDING * data.n:
            break
    noise = INDEPENDENT if noise.log_sd and _is_smooth(rows, noise) else noise
    if not len(found):
        return noise
    others = from_median(rows.response.values, evenly(rows.n, SAMPLE))
    return with_wild_rows(noise, data.take(found), residuals, others, data, data.n)


def along_x(noise: Noise, data: Data) -> Noise:
    """With any dependence between neighbours in x."""
    x = data.x[0].values
    places = np.count_nonzero(x[1:] != x[:-1]) + 1
    rows = some_runs(data).without(noise.outliers)
    # Several readings a day are tied in x, and still follow each other in time. Not so if the file is in another order.
    if places < len(x) and (not _runs_along_x(rows) or is_sorted_by_y(rows)):
        rows = ties_shuffled(rows)
    found = correlation_along(rows.x[0].values, rows.response.values, noise.relative_sd(rows))
    if not found or _is_smooth(rows):
        return noise
    # So few x show no dependence between them, and the rows that share one are worth at least one row.
    most = (len(x) - places) / (len(x) + places) if places < FEWEST_PLACES else 0.995
    cautious = min(found.rho + found.error / 2, most)  # too small a penalty costs more than one as much too large
    return replace(noise, rho=min(found.rho, most), along_x=True, inflation=float(long_run_ratio(cautious)))


def some_runs(data: Data) -> Data:
    """At most MOST_ROWS, in runs that keep their neighbours."""
    length = MOST_ROWS // 16
    if data.n <= MOST_ROWS:
        return data
    return data.take((evenly(data.n - length + 1, 16)[:, None] + np.arange(length)).ravel())


def _runs_along_x(data: Data) -> bool:
    """Whether the file lists the rows of most x together."""
    tied = np.diff(data.x[0].values) == 0
    places = np.unique(data.rows, return_inverse=True)[1]
    return bool(np.sum(np.diff(places)[tied] > 1) < (np.sum(~tied) + 1) / 2)


def ties_shuffled(data: Data) -> Data:
    """Rows that share their x, in an order that owes nothing to y, by which a file is often sorted too."""
    x = data.x[0].values
    y = data.response.values
    if not (x[1:] == x[:-1]).any():
        return data
    ranks = np.cumsum(np.r_[0, x[1:] != x[:-1]])
    canonical = np.argsort(ranks + (y - y.min()) / (2 * np.ptp(y) or 1), kind="stable")
    return data.take(canonical[np.argsort(ranks + np.random.default_rng(0).random(len(x)) / 2, kind="stable")])


def _differences(data: Data, order: int) -> tuple[Array, Array]:
    """Some rows, and the differences centred on them."""
    firsts = evenly(data.n - order, SAMPLE)
    weights = data.weights.values if data.weights else None
    return firsts + order // 2, differences(data.response.values, weights, order, data.x[0].values, firsts)


def _is_smooth(data: Data, noise: Noise = INDEPENDENT) -> bool:
    """Whether the differences show only the signal. Those of any noise keep their size as their order rises.

    Where the noise seems to vary, the rows that seem noisier decide, each in its own units.
    """
    data = replace(data, weights=None)
    sd = noise.relative_sd(data)
    weights = (sd >= min(2 * sd.min(), sd.max() / 2)) / sd
    rows, second = _differences(data, 2)
    others, fourth = _differences(data, 4)
    is_straight = np.mean(np.abs(second) < 1e-6 * np.ptp(data.response.values)) > 0.8
    return bool(is_straight or np.abs(fourth) @ weights[others] < 0.6 * np.abs(second) @ weights[rows])


def _spread(data: Data) -> Noise:
    rows, residuals = _differences(data, 2)
    spread = spread_along(data.x[0].values[rows], with_rounding(residuals, data.take(rows)))
    return Noise(spread.log_sd, data.x[0].name) if spread else INDEPENDENT


def curve_fences(data: Data, noise: Noise, n: int) -> Fences:
    """For n rows like these, about the median of each one's neighbours."""
    rows = evenly(data.n, SAMPLE)
    y = data.response.values
    return Fences.of(from_median(y, rows), noise.relative_sd(data.take(rows)), n, least_gap(y[rows]))


def _lone_rows(data: Data, noise: Noise, known: int) -> Array:
    """The positions of those that are far from their neighbours, and are no edge of a jump or top of a peak."""
    y = data.response.values
    sd = noise.relative_sd(data)
    fences = curve_fences(data, noise, data.n)
    rows = may_stand_out(y, min(-fences.low, fences.high) * sd)
    suspects = rows[fences.exclude(from_median(y, rows), sd[rows])]
    if not 0 < len(suspects) < MOST_WILD * data.n:
        return suspects[:0]
    reach = np.where(from_median(y, suspects) > 0, fences.high, fences.low) * sd[suspects]
    return suspects[_stand_alone(data.x[0].values, y, suspects, reach, known)]


def from_median(y: Array, rows: Array) -> Array:
    """How far some rows are from the median of their neighbours, which a jump does not disturb."""
    window = np.clip(rows - AROUND, 0, len(y) - 2 * AROUND - 1)[:, None] + np.arange(2 * AROUND)
    ordered = np.sort(y[window + (window >= rows[:, None])])
    return y[rows] - (ordered[:, AROUND - 1] + ordered[:, AROUND]) / 2


def _stand_alone(x: Array, y: Array, suspects: Array, reach: Array, known: int) -> Array:
    """Which suspects along a curve the signal does not explain.

    `reach` is the fence that each passed, with its sign. `known` outliers were taken out of these rows before.
    """
    sound = np.delete(np.arange(len(y)), suspects)
    after = suspects - np.arange(len(suspects))
    sign = np.sign(reach)
    reach = np.abs(reach)

    def nearest(each_side: int) -> Array:
        return sound[np.clip(after - each_side, 0, len(sound) - 2 * each_side)[:, None] + np.arange(2 * each_side)]

    # A steep stretch, a gap in x or a corner moves a row from the median, but not from its neighbours' line alone.
    near = nearest(AROUND)
    dx = x[near] - x[near].mean(axis=1, keepdims=True)
    dy = y[near] - y[near].mean(axis=1, keepdims=True)
    spread = np.sum(dx * dx, axis=1) + (1e-9 * (x[-1] - x[0])) ** 2
    slope = np.sum(dx * dy, axis=1) / spread
    offset = x[suspects] - x[near].mean(axis=1)
    away = sign * (y[suspects] - y[near].mean(axis=1) - slope * offset) / np.sqrt(1 + offset**2 / spread)
    misfit = np.sqrt(np.sum((dy - slope[:, None] * dx) ** 2, axis=1) / (2 * AROUND - 2))
    soars = ((after == 0) | (after == len(sound))) & (sign * slope * offset > 0)  # as a curve may, at its end
    rise = np.abs(slope) * np.ptp(dx, axis=1)
    rise = np.where(rise > reach / 2, rise * SLIP / MISFIT, rise)  # where it is beyond the noise, a pole may be near
    misfit = np.where(soars, np.maximum(misfit, rise), misfit)
    # A row beside a jump is level with one side, and the top of a narrow peak has some width.
    height = sign * y[suspects] - (sign[:, None] * y[nearest(1)]).max(axis=1)
    wild = (away > np.maximum(0.8 * reach, MISFIT * misfit)) & (height > reach / 2)
    width = _widths(y, suspects, sign, reach)
    # Where lone outliers are common, some fall side by side: a peak must be wider than chance gives in one file of ten.
    rate = max(known + np.sum(wild & (width == 1)), 1) / (known + len(y))
    return wild & (width < max(NARROWEST_PEAK, np.log(10 * len(y)) / -np.log(rate)))


def _widths(y: Array, suspects: Array, sign: Array, reach: Array) -> Array:
    """The successive rows, with each suspect, that stand half its fence above the rows on either side."""
    around = sign[:, None] * y[np.clip(suspects[:, None] + np.arange(-3 * AROUND, 3 * AROUND + 1), 0, len(y) - 1)]
    base = np.maximum(np.median(around[:, : 2 * AROUND], axis=1), np.median(around[:, -2 * AROUND :], axis=1))
    high = around > (base + reach / 2)[:, None]
    width = high[:, 3 * AROUND :: -1].cumprod(axis=1).sum(axis=1) + high[:, 3 * AROUND :].cumprod(axis=1).sum(axis=1)
    return np.where((suspects > 1) & (suspects < len(y) - 2), np.maximum(width - 1, 1), 1)
