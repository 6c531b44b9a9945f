"""The season of a series: patterns that repeat with the calendar, or at a whole number of positions."""

from collections.abc import Iterator, Sequence
from math import gcd
from typing import NamedTuple

import numpy as np

from penalize_cli.changes.clock import Clock
from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import SECONDS_PER_DAY as DAY
from penalize_cli.noise.neighbours import median, running_median
from penalize_cli.terms.calendar import DAYS, FEWEST_TURNS, Cycle

LEAST_TURNS = 4  # fewer repeats of a pattern that no calendar explains are as well told as changes
MOST_SLOTS = 1440  # in one turn: the minutes of a day
DAY_LENGTHS = (24, 48, 96, 144, 288, 1440)  # in hours and in their usual fractions
LONG = 30_000  # positions, past which a period is looked for in samples
STRIDES = (10, 20, 30, 60, 120, 300, 600)  # they divide a day of seconds, whose season then survives averaging
PLATEAU = 5  # rows that make a level of their own


class Period(NamedTuple):
    name: str  # of a cycle of the calendar; empty for one in positions
    phases: Array  # of each position, from 0
    length: int  # positions in one turn

    @classmethod
    def of_ticks(cls, ticks: Array, length: int) -> "Period":
        return cls("", ticks % length, length)

    @classmethod
    def of_calendar(cls, name: str, phases: Array, local: Array, seconds: float) -> "Period":
        """Phases that never occur, such as the weekends among business days, are left out."""
        codes = phases.astype(int)
        ranks = np.cumsum(np.bincount(codes) > 0) - 1
        turns = np.bincount(((local - local.min()) // seconds).astype(int))
        return cls(name, ranks[codes], max(round(median(turns[:-1] if len(turns) > 1 else turns)), 2))

    @classmethod
    def of_duration(cls, name: str, clock: Clock, seconds: float) -> "Period":
        assert clock.local is not None
        slots = int(np.clip(round(seconds / clock.step), 2, MOST_SLOTS * max(seconds // DAY, 1)))
        phases = np.rint((clock.local - clock.local[0]) * slots / seconds) % slots
        return cls.of_calendar(name, phases, clock.local, seconds)


class Season(NamedTuple):
    periods: Sequence[Period]
    effect: Array  # at each position
    parameters: int
    gain: float  # in deviance, less the price of the parameters

    @property
    def length(self) -> int:
        return max(period.length for period in self.periods)


def find_periods(y: Array, clock: Clock, seen: int) -> list[Period]:
    """Those that promise a gain, each after the ones before it, for the caller to test. The calendar comes first."""
    if len(y) < 2 * LEAST_TURNS + 4:
        return []
    found: list[Period] = []
    for rivals in _calendar(_wall_clock(y, clock, seen)):
        seasons = [_season(y, period, seen) for period in rivals]
        best = max(seasons, key=lambda season: season.gain)
        if best.gain > np.log(len(y)):
            found += best.periods
            y = y - best.effect
    length = _searched(y, clock.ticks)
    is_day = length in DAY_LENGTHS and clock.local is None and 7 * length * LEAST_TURNS <= len(y)
    lengths = [length, 7 * length] if is_day else [length] if length else []
    return found + [Period.of_ticks(clock.ticks, each) for each in lengths]


def season_of(y: Array, periods: Sequence[Period], seen: int) -> Season:
    """From the first `seen` values, one period after another."""
    parts = []
    left = y
    for period in periods:
        parts.append(_season(left, period, seen))
        left = left - parts[-1].effect
    periods = [part.periods[0] for part in parts]
    return Season(periods, y - left, sum(part.parameters + 2 for part in parts), sum(part.gain for part in parts))


def _wall_clock(y: Array, clock: Clock, seen: int) -> Clock:
    """The clock as written, unless the time of day explains plainly more under some summer time."""

    def gain(each: Clock) -> float:
        return _season(y, Period.of_duration("", each, DAY), seen).gain - (each is not clock) * 2 * np.log(len(y))

    others = [*clock.in_summer_times()]
    return max([clock, *others], key=gain) if others and len(y) * clock.step >= 7 * DAY else clock


def _calendar(clock: Clock) -> Iterator[list[Period]]:
    """For each cycle that the dates go round, the rival ways to count its phases."""
    local = clock.local
    if local is None:
        return
    days = np.ptp(local) / DAY
    hours = Period.of_duration("the time of day", clock, DAY) if clock.step <= DAY / 2 and days >= 2 else None
    if hours:
        yield [hours]
    if clock.step <= 2 * DAY and days >= 7 * FEWEST_TURNS:
        weekday = Cycle("weekday")(local)
        days_of = {"the weekday": weekday, "the weekend": weekday >= 5}
        yield [Period.of_calendar(name, phases, local, 7 * DAY) for name, phases in days_of.items()]
        if hours:
            by_day = (kind * MOST_SLOTS + hours.phases for kind in (weekday >= 5, weekday))
            yield [Period.of_calendar("the time of week", phases, local, 7 * DAY) for phases in by_day]
    if clock.step <= 2 * DAY and days >= 3 * DAYS["day"]:
        day = Cycle("day")(local)
        following = Cycle("day")(local + (32 - day) * DAY)  # 32 less the month's length
        from_the_end = np.where(day < 14, day, day + following - 1)
        month = DAYS["day"] * DAY
        yield [Period.of_calendar("the day of the month", phases, local, month) for phases in (day, from_the_end)]
    if clock.step <= 200 * DAY and days >= 2.9 * DAYS["month"]:
        year = DAYS["month"] * DAY
        slots = min(round(year / clock.step), 73)
        months = Cycle("month")(local)
        yield [Period.of_calendar("the time of year", np.rint((months - months[0]) * slots / 12) % slots, local, year)]


def _without_leaps(y: Array, turns: int = LEAST_TURNS) -> Array:
    """Without the moves that are twice any that recurs in so many turns: those are steps or spikes, and would leak."""
    moves = np.concatenate([[0], y[1:] - y[:-1]])
    sizes = np.abs(moves)
    return y - (moves * (sizes > 2 * np.partition(sizes, -turns)[-turns])).cumsum()


def _detrended(y: Array, period: Period) -> Array:
    """Less a moving average over one turn, as in the classical decomposition."""
    length = period.length
    turns = len(y) // length
    y = _without_leaps(y, max(turns // 2, LEAST_TURNS)) if turns >= LEAST_TURNS else y
    total = np.concatenate([[0], np.cumsum(y)])
    averages = (total[length:] - total[:-length]) / length
    return y - averages.take(np.arange(len(y)) - length // 2, mode="clip")


def _season(y: Array, period: Period, seen: int) -> Season:
    return _harmonics(_detrended(y, period), period, seen)


def _harmonics(residuals: Array, period: Period, seen: int) -> Season:
    """The means of the phases, keeping the harmonics that BIC does. One FFT stands for the regression on them."""
    count = int(period.phases.max()) + 1
    phases = period.phases[:seen]
    residuals = residuals[:seen]
    rows = np.maximum(np.bincount(phases, minlength=count), 1)
    means = np.bincount(phases, residuals, count) / rows
    # A step or a spike leaves a few large residuals, which would leak into the means of their phases.
    left = residuals - means[phases]
    limit = 3 * np.abs(left).mean() * np.sqrt(np.pi / 2)
    left = left.clip(-limit, limit)
    means += np.bincount(phases, left, count) / rows
    variance = max(left @ left / max(seen - count, 1), 1e-12 * (residuals @ residuals) / seen, 1e-300)

    spectrum = np.fft.rfft(means)
    sizes = np.where(2 * np.arange(len(spectrum)) == count, 1, 2)  # a sine and a cosine, but for the last
    explained = sizes * np.abs(spectrum) ** 2 / (variance * np.sum(1 / rows))
    explained[0] = 0
    price = np.log(seen)
    kept = explained > sizes * price
    if (explained[~kept][1:] / sizes[~kept][1:]).sum() > 2 * (~kept).sum() + price:
        kept[1:] = True  # the pattern is sharp: its many small harmonics count together
    parameters = int(sizes[kept].sum())
    gain = seen * np.log((seen + explained.sum()) / (seen + explained[~kept].sum())) - parameters * price
    repeats = gcd(count, *np.flatnonzero(kept).tolist())
    if 1 < repeats < count:  # a shorter period holds all of them
        period = Period("", period.phases, max(period.length // repeats, 2))
    return Season([period], np.fft.irfft(spectrum * kept, count)[period.phases], parameters, float(gain))


def _searched(y: Array, ticks: Array) -> int:
    """The most promising period in positions, or 0. The search costs as much as the place of a change."""
    n = len(y)
    span = ticks[-1] + 1 - ticks[0]
    filled = y if span == n else np.interp(ticks[0] + np.arange(span), ticks, y)
    if n > LONG:  # a quick one shows in the last rows, and a slow one in the means of blocks
        stride = next((each for each in STRIDES if span <= each * LONG), STRIDES[-1])
        means = filled[: span - span % stride].reshape(-1, stride).mean(axis=1)
        quick = _searched(y[-LONG:], ticks[-LONG:])
        slow = stride * _searched(means, np.arange(len(means)))
        lengths = [each for each in sorted({quick - 1, quick, quick + 1, slow}) if each > 1]
    else:
        lengths = _peaks(filled)
    seasons = [_season(y, Period.of_ticks(ticks, length), n) for length in lengths]
    best = max(seasons, key=lambda season: season.gain, default=None)
    if not best or best.gain < 2 * np.log(n):
        return 0
    # A multiple of the period fits as well, and must gain a parameter's price more.
    detrended = _detrended(y, best.periods[0])
    divisors = [best.length // parts for parts in range(1, min(best.length // 2, 12) + 1) if best.length % parts == 0]
    shorter = {length: _harmonics(detrended, Period.of_ticks(ticks, length), n) for length in divisors}
    length = max(divisors, key=lambda each: shorter[each].gain - np.log(n) * (each == best.length))
    return 0 if _is_square(y, detrended, shorter[length], length) else length


def _peaks(y: Array) -> list[int]:
    """Periods at the peaks of the periodogram, which finds smooth cycles, and of the correlations, for sharp ones."""
    n = len(y)
    moves = np.diff(_without_leaps(y))
    size = 1 << (2 * n - 1).bit_length()
    spectrum = np.fft.rfft(moves - moves.mean(), size)
    power = spectrum.real**2 + spectrum.imag**2
    correlations = np.fft.irfft(power)[: n // LEAST_TURNS + 1]
    lag = 2 + int(correlations[2:].argmax())
    periods = {lag} if correlations[lag] * np.sqrt(n) > np.sqrt(3 * np.log(n)) * correlations[0] else set()

    power = power[1:] / np.sin(np.arange(1, len(power)) * (np.pi / size)) ** 2  # undo the differences
    stride = size // n  # between independent ordinates
    medians = running_median(power[::stride], 21, np.arange(1, len(power) // stride + 3, 3))
    background = medians.repeat(3 * stride)[: len(power)] / np.log(2)
    ratio = power / np.maximum(background, 1e-300)
    ratio[: LEAST_TURNS * size // n - 1] = 0
    # The largest of n/2 exponential ordinates of noise passes this in one series of forty.
    high = ratio > np.log(n) + 5
    for peak in {int(ratio.argmax()), int((power * high).argmax())} if high.any() else ():
        left, top, right = np.log(power.take([peak - 1, peak, peak + 1], mode="clip") + 1e-300)
        turn = size / (peak + 1 + np.clip((right - left) / max(4 * top - 2 * left - 2 * right, 1e-9), -1, 1))
        spacing = turn**2 / size  # from one frequency to the next
        periods.update(np.rint(turn + spacing * np.linspace(-0.3, 0.3, 7)).astype(int).tolist())
        periods.update(np.rint(turn * np.arange(2, 8)).astype(int).tolist())  # it may be a harmonic
    return sorted(period for period in periods if 2 <= period <= n // LEAST_TURNS)


def _is_square(y: Array, detrended: Array, season: Season, length: int) -> bool:
    """Whether BIC prefers a level for each plateau to the overtones, at a period that no clock explains."""
    n = len(y)
    is_high = season.effect > 0
    if length in DAY_LENGTHS or length / 7 in DAY_LENGTHS or not PLATEAU <= is_high[:length].sum() <= length - PLATEAU:
        return False
    plateau = np.append(0, np.cumsum(is_high[1:] != is_high[:-1]))
    steps = np.var(y - (np.bincount(plateau, y) / np.bincount(plateau))[plateau], ddof=plateau[-1])
    harmonics = np.var(detrended - season.effect, ddof=n // length)
    return bool(steps <= harmonics * n ** ((season.parameters - 2) / n))
