"""The scales on which one column may be segmented: as it is, in logarithms or as counts, with its season or without."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from penalize_cli.changes.clock import Clock
from penalize_cli.changes.laws import Counts, Law, Normals, Successes
from penalize_cli.changes.season import Period, Season, find_periods, season_of
from penalize_cli.data.arrays import Array, snap
from penalize_cli.data.datatype import datatype
from penalize_cli.noise.neighbours import differences, median, resolution, usual_variance, without_spikes

LOG_RANGE = 1.25  # over a narrower ratio of values, the logarithm is a straight line to within 3% of its rise
LARGE_COUNT = 50  # above it a Gaussian, on one scale or the other, describes counts as well
MOSTLY = 0.3  # a share of rows at one bound that no continuous law gives
PRECISION = 1e-7  # of the noise to the range, per √n: sums of squares resolve no less


@datatype
class Signal:
    """One column, with a value at each position.

    Under a `law` of counts, the values are rates and the weights their trials or exposures. Else the weights are
    precisions, with the mean 1.
    """

    values: Array
    weights: Array
    clock: Clock
    law: type[Counts] | None = None
    on_trial: int = 0  # the last values, which a gate judges, and from which no season is learnt

    @property
    def seen(self) -> int:
        return len(self.values) - self.on_trial


@datatype
class Scale:
    """A signal, ready to segment. Measurements are (y − `origin`)/`unit`, so that their noise is near 1."""

    signal: Signal
    law: type[Law]
    y: Array
    clean: Array  # without spikes
    weights: Array
    constant: float  # what its deviance needs to be that of the signal
    blur: float = 0.0  # the variance of the rounding
    logarithm: bool = False
    origin: float = 0.0
    unit: float = 1.0
    season: Season | None = None
    is_amounts: bool = False  # counts stand in for them, but their levels are read from the signal

    @property
    def times(self) -> Array:
        return self.signal.clock.times

    @property
    def observed(self) -> Array:
        """The values from which levels are read."""
        return self.y

    def late_jumps(self, first: int) -> list[int]:
        """The rows after `first` that begin with a jump, and so may have passed for spikes."""
        return [row for row in range(first + 1, len(self.y)) if (self.y[row] - self.y[row - 1]) ** 2 > 16 * self.noise]

    @cached_property
    def noise(self) -> float:
        """A first guess at the dispersion, from neighbours, which few changes can part."""
        return usual_variance(self.clean) + self.blur

    def restored(self, level: Any) -> Array:
        """In the signal's units."""
        value = self.origin + self.unit * level
        return np.exp(value) if self.logarithm else value

    def in_season(self, level: Any, rows: slice = slice(None)) -> Array:
        """With the season of those rows."""
        return level + self.season.effect[rows] if self.season else level

    def without_season(self, periods: Sequence[Period]) -> "Scale":
        season = season_of(self.y, periods, self.signal.seen)
        y = self.y - season.effect
        return replace(self, y=y, clean=without_spikes(y, np.sqrt(12 * self.blur)), season=season)


@datatype
class Counted(Scale):
    """Rates, over the trials or exposures in `weights`. Their law has no room for spikes."""

    @property
    def factors(self) -> Array:
        """By which the season multiplies each exposure."""
        return self.weights / self.signal.weights

    @property
    def observed(self) -> Array:
        return self.signal.values / self.factors if self.is_amounts else self.y

    def late_jumps(self, first: int) -> list[int]:
        return []

    @cached_property
    def noise(self) -> float:
        """As for measurements, with each move over its standard deviation: Pearson's statistic for the pair."""
        y = self.y
        sizes = self.weights
        pooled = (y[1:] * sizes[1:] + y[:-1] * sizes[:-1]) / (sizes[1:] + sizes[:-1])
        return max(float(np.mean(differences(y, sizes) ** 2 / np.maximum(self.law.loss.variance(pooled), 1e-300))), 1.0)

    def in_season(self, level: Any, rows: slice = slice(None)) -> Array:
        return level * self.factors[rows]

    def without_season(self, periods: Sequence[Period]) -> Scale:
        if self.law.loss.support[1] < np.inf:  # a factor could take a probability past 1
            return measured(self.signal).without_season(periods)
        season = season_of(self.y, periods, self.signal.seen)
        rate = np.average(self.y, weights=self.weights) or 1.0
        factors = np.maximum(1 + season.effect / rate, 0.01)  # no rate may be 0
        y = self.y / factors
        constant = self.constant - 2 * (self.y * self.weights) @ np.log(factors)
        return replace(self, y=y, clean=y, weights=self.weights * factors, constant=constant, season=season)


def measured(signal: Signal, logarithm: bool = False) -> Scale:
    values = signal.values
    weights = signal.weights
    n = len(values)
    step: Array | float = resolution(values)
    constant = 0.0
    if signal.law:  # a rate moves in steps of one count, and its density is per count
        step = 1 / weights
        constant = 2 * np.log(weights).sum()
        weights = weights / weights.mean()
    if logarithm:
        step = step / values
        values = np.log(values)
        constant += 2 * values.sum()
    origin = median(values)
    rounding = float(np.square(step).mean()) / 12
    finest = PRECISION**2 * n * float(values.max() - values.min()) ** 2
    unit = np.sqrt(max(usual_variance(values) if n > 1 else 0, finest, rounding)) or 1.0
    y = snap((values - origin) / unit)
    constant += 2 * n * np.log(unit) - np.log(weights).sum()
    clean = without_spikes(y, np.sqrt(12 * rounding) / unit)
    blur = (rounding + finest) / unit**2 + 1e-12
    return Scale(signal, Normals, y, clean, weights, constant, blur, logarithm, origin, unit)


def counted(signal: Signal, law: type[Counts], y: Array | None = None) -> Counted:
    """For whole counts, for rates, and for two values, which become 0 and 1."""
    y = signal.values if y is None else y
    signal = signal if signal.law else replace(signal, weights=np.ones(len(y)))
    origin = 0.0
    unit = 1.0
    if law is Successes and not signal.law:
        origin = float(y.min())
        unit = float(np.ptp(y)) or 1.0
        y = np.rint((y - origin) / unit)
    sizes = signal.weights
    return Counted(signal, law, y, y, sizes, law.constant(y * sizes, sizes), origin=origin, unit=unit)


def is_counts(y: Array) -> bool:
    return bool(y.min() >= 0 and (y == np.rint(y)).all())


def is_binary(y: Array) -> bool:
    return bool(((y == y.min()) | (y == y.max())).all())


def plausible(signal: Signal, kind: str) -> list[Scale]:
    """The scales worth comparing for a kind, or for "auto". The first is the one on which to look for a season."""
    y = signal.values
    if kind == "counts":
        return [counted(signal, Counts)]
    if kind == "binary" or (kind == "auto" and not signal.law and is_binary(y)):
        return [counted(signal, Successes)]
    if kind != "auto":
        return [measured(signal, kind == "log-mean")]
    counts: list[Scale] = []
    if signal.law:
        counts = [counted(signal, signal.law)]
        if median(y * signal.weights) < 5:  # the usual rule for the Gaussian approximation
            return counts
    elif amounts := _amounts(signal):
        return [amounts]
    elif is_counts(y) and np.partition(y, len(y) // 4)[len(y) // 4] <= LARGE_COUNT:
        counts = [counted(signal, Counts)]
    plain = measured(signal)
    is_wide = y.min() > 0 and plain.restored(plain.clean.max()) > LOG_RANGE * plain.restored(plain.clean.min())
    return [plain, measured(signal, logarithm=True), *counts] if is_wide else [plain, *counts]


def _amounts(signal: Signal) -> Scale | None:
    """For a signal that keeps coming back to a bound, such as 0: counts of its usual departure from that bound.

    Any continuous law would take the runs at the bound for quiet segments.
    """
    y = signal.values
    for bound in (y.min(), y.max()):
        resting = y == bound
        count = np.count_nonzero(resting)
        if count < MOSTLY * len(y):
            continue
        turns = np.flatnonzero(resting[1:] != resting[:-1])
        # Two or three stoppages are changes; rows that leave the bound at random turn at most of their chances.
        if len(turns) < max(4, min(count, len(y) - count) / 10):
            continue
        # Rows that rest on a schedule, as closed weekends do, are a season.
        periods = find_periods(1.0 * resting, signal.clock, signal.seen)
        if periods and np.var(resting - season_of(1.0 * resting, periods, signal.seen).effect) < resting.var() / 5:
            return None
        departures = np.abs(y - bound)
        usual = median(departures[turns] + departures[turns + 1])
        if is_counts(y) and bound == 0 and usual < 4:  # small enough to be counts in their own right
            return counted(signal, Counts)
        counts = np.where(resting, 0, np.maximum(np.rint(snap(departures / usual)), 1))
        return replace(counted(signal, Counts, counts), is_amounts=True)
    return None
