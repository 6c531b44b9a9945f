"""The season of a series: a pattern that repeats at a whole number of positions, beside steps and trends."""

from dataclasses import dataclass
from math import gcd

import numpy as np

from penalize_cli.changes.spikes import running_median
from penalize_cli.data.arrays import Array

LEAST_CYCLES = 4  # fewer repeats of a pattern are as well told as changes
DAYS = (24, 48, 96, 144, 288, 1440)  # in hours and in their usual fractions
PLATEAU = 5  # rows that make a level of their own


@dataclass(frozen=True)
class Season:
    profile: Array  # the effect of each phase; their mean is 0
    parameters: int
    gain: float  # in deviance, less the price of the parameters

    @property
    def period(self) -> int:
        return len(self.profile)

    def at(self, positions: Array) -> Array:
        return self.profile[positions % self.period]


def find_periods(y: Array, positions: Array) -> list[int]:
    """The most promising period, if any, for the caller to test; after a day, a week of such days too."""
    if len(y) < 2 * LEAST_CYCLES + 4:
        return []
    y = _without_leaps(y)
    filled, price = _filled(y, positions), np.log(len(y))
    gains = {period: harmonics(_detrended(y, positions, period), positions, period).gain for period in _periods(filled)}
    # The period was searched for, which costs as much as the place of a change.
    if max(gains.values(), default=0) < 2 * price:
        return []
    longest = max(gains, key=gains.__getitem__)
    detrended = _detrended(y, positions, longest)
    parts = [longest // k for k in range(1, min(longest // 2, 12) + 1) if longest % k == 0]
    period = max(parts, key=lambda part: harmonics(detrended, positions, part).gain - price * (part == longest))
    if any(_is_steps(filled, near) for near in {period, *gains} if abs(near - period) <= period / 50):
        return []
    return [period, 7 * period] if period in DAYS and 7 * period * LEAST_CYCLES <= len(filled) else [period]


def season_of(y: Array, positions: Array, period: int) -> Season:
    """From the departures from a moving average over one period, as in the classical decomposition."""
    return harmonics(_detrended(_without_leaps(y), positions, period), positions, period)


def _without_leaps(y: Array) -> Array:
    """Without the moves that are twice any that recurs in each cycle: those are steps or spikes, and would leak."""
    moves = np.diff(y, prepend=y[0])
    recurring = np.partition(np.abs(moves), -LEAST_CYCLES)[-LEAST_CYCLES]
    return y - np.cumsum(moves * (np.abs(moves) > 2 * recurring))


def _filled(y: Array, positions: Array) -> Array:
    span = positions[-1] + 1 - positions[0]
    return y if span == len(y) else np.interp(positions[0] + np.arange(span), positions, y)


def _detrended(y: Array, positions: Array, period: int) -> Array:
    total = np.concatenate([[0], np.cumsum(_filled(y, positions))])
    averages = (total[period:] - total[:-period]) / period
    return y - averages[np.clip(positions - positions[0] - period // 2, 0, len(averages) - 1)]


def harmonics(residuals: Array, positions: Array, period: int) -> Season:
    """The means of the phases, keeping the harmonics that BIC does, over the shortest period that holds them."""
    n, phases = len(residuals), positions % period
    counts = np.maximum(np.bincount(phases, minlength=period), 1)
    means = np.bincount(phases, residuals, period) / counts
    # A step or a spike leaves a few large residuals, which would leak into the means of their phases.
    left = residuals - means[phases]
    limit = 3 * np.abs(left).mean() * np.sqrt(np.pi / 2)
    left = np.clip(left, -limit, limit)
    means += np.bincount(phases, left, period) / counts
    variance = max(left @ left / max(n - period, 1), 1e-12 * (residuals @ residuals) / n, 1e-300)

    spectrum = np.fft.rfft(means)
    sizes = np.where(2 * np.arange(len(spectrum)) == period, 1, 2)  # a sine and a cosine, but for the last
    explained = sizes * n * np.abs(spectrum / period) ** 2 / variance
    explained[0] = 0
    kept = explained > sizes * np.log(n)
    if (explained[~kept][1:] / sizes[~kept][1:]).sum() > 2 * (~kept).sum() + np.log(n):
        kept[1:] = True  # the pattern is sharp: its many small harmonics count together
    parameters = int(sizes[kept].sum())
    gain = n * np.log((n + explained.sum()) / (n + explained[~kept].sum())) - parameters * np.log(n)
    profile = np.fft.irfft(spectrum * kept, period)
    return Season(profile[: period // gcd(period, *np.flatnonzero(kept).tolist())], parameters, float(gain))


def _periods(y: Array) -> list[int]:
    """From the peaks of the periodogram, which finds smooth cycles, and of the correlations, which find sharp ones."""
    n, moves = len(y), np.diff(y)
    length = 1 << int(np.ceil(np.log2(2 * n)))
    power = np.abs(np.fft.rfft(moves - moves.mean(), length)) ** 2
    periods: set[int] = set()

    correlations = np.fft.irfft(power)[: n // LEAST_CYCLES + 1]
    lag = 2 + int(correlations[2:].argmax())
    if correlations[lag] * np.sqrt(n) > np.sqrt(3 * np.log(n)) * correlations[0]:
        periods.add(lag)

    lowest = int(LEAST_CYCLES * length / n)
    power = power[1:] / np.sin(np.pi * np.arange(1, len(power)) / length) ** 2  # undo the differences
    stride = length // n
    background = np.repeat(running_median(power[::stride], 21), stride)[: len(power)] / np.log(2)
    ratio = power / np.maximum(background, 1e-300)
    ratio[: lowest - 1] = 0
    # The largest of n/2 exponential ordinates of noise passes log n four times in ten; a false lead only costs time.
    for peak in {int(ratio.argmax()), int((power * (ratio > np.log(n))).argmax())}:
        if ratio[peak] > np.log(n):
            left, top, right = np.log(np.pad(power, 1, "edge")[peak : peak + 3] + 1e-300)
            cycle = length / (peak + 1 + np.clip((right - left) / max(4 * top - 2 * left - 2 * right, 1e-9), -1, 1))
            doubt = cycle**2 / length  # from one frequency to the next
            periods.update(np.rint(cycle + doubt * np.linspace(-0.3, 0.3, 7)).astype(int).tolist())
            periods.update(np.rint(cycle * np.arange(2, 8)).astype(int).tolist())  # it may be a harmonic
    return sorted(period for period in periods if 2 <= period <= n // LEAST_CYCLES)


def _is_steps(y: Array, period: int) -> bool:
    """Whether the pattern is only a staircase, or a square wave at a period that no clock explains."""
    rows = np.arange(len(y))
    moves = np.bincount(rows[1:] % period, np.diff(y)) / np.bincount(rows[1:] % period)
    for count in (1,) if period in DAYS or period / 7 in DAYS else (1, 2):
        phases = np.sort(np.argsort(-np.abs(moves))[:count])
        if np.diff(phases, append=phases[0] + period).min() >= PLATEAU:
            segment = np.cumsum(np.isin(rows % period, phases) & (rows > 0))
            residuals = y - (np.bincount(segment, y) / np.bincount(segment))[segment]
            if harmonics(residuals, rows, period).gain < np.log(len(y)):
                return True
    return False
