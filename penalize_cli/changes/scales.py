"""The scales on which one column may be segmented: as it is, in logarithms or as counts, with its season or without."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from penalize_cli.changes.clock import Clock
from penalize_cli.changes.laws import COUNT_LAWS
from penalize_cli.changes.season import Season
from penalize_cli.data.arrays import Array, snap
from penalize_cli.losses import BINOMIAL, GAUSSIAN, POISSON, ExponentialFamily
from penalize_cli.noise.neighbours import difference_variance, median, resolution, without_spikes

SPIKE_SHARE = 0.1  # more spikes than this are a second mode of the noise
LOG_RANGE = 1.25  # over a narrower ratio of values, the logarithm is a straight line to within 3% of its rise
LARGE_COUNT = 50  # above it a Gaussian, on one scale or the other, describes counts as well
MOSTLY = 0.3  # a share of rows at one bound that no continuous law gives
PRECISION = 1e-7  # of the noise to the range, per √n: sums of squares resolve no less


@dataclass(frozen=True)
class Signal:
    """One column, with a value at each position.

    Under a `loss`, the values are rates and the weights their trials or exposures. Else the weights are precisions,
    with the mean 1.
    """

    values: Array
    weights: Array
    clock: Clock
    loss: ExponentialFamily | None = None
    on_trial: int = 0  # the last values, which a gate judges, and from which no season is learnt

    @property
    def seen(self) -> int:
        return len(self.values) - self.on_trial


@dataclass(frozen=True)
class Scale:
    """A signal, ready to segment. Gaussian values are (y − `origin`)/`unit`, so that their noise is near 1."""

    signal: Signal
    loss: ExponentialFamily
    y: Array
    clean: Array  # without spikes
    weights: Array
    constant: float  # what its deviance needs to be that of the signal
    blur: float = 0.0  # the variance of the rounding
    logarithm: bool = False
    origin: float = 0.0
    unit: float = 1.0
    season: Season | None = None
    factors: Array | float = 1.0  # by which a season multiplies a rate
    coarse: bool = False  # counts that stand in for amounts, whose levels are read from the signal

    @property
    def times(self) -> Array:
        return self.signal.clock.times

    @cached_property
    def noise(self) -> float:
        """A first guess at the dispersion, from neighbours, which few changes can part."""
        y = self.clean
        if self.loss.is_quadratic:
            return difference_variance(y) / 2 + self.blur
        sizes = self.weights
        pooled = (y[1:] * sizes[1:] + y[:-1] * sizes[:-1]) / (sizes[1:] + sizes[:-1])
        variance = self.loss.variance(pooled) * (1 / sizes[1:] + 1 / sizes[:-1])
        moving = variance > 0  # Pearson's statistic for each pair
        return max(float(np.sum(np.diff(y)[moving] ** 2 / variance[moving]) / len(y)), 1.0)

    def restored(self, level: Array, rows: slice | None = None) -> Array:
        """In the signal's units, with the season of those `rows`, if any are named."""
        if self.season and rows and self.loss.is_quadratic:
            level = level + self.season.effect[rows]
        elif self.season and rows:
            level = level * np.asarray(self.factors)[rows]
        value = self.origin + self.unit * level
        return np.exp(value) if self.logarithm else value

    def adjusted(self, season: Season) -> "Scale":
        """Without a season that was measured on `y`. For counts it multiplies the exposure."""
        if self.loss.is_quadratic:
            y = self.y - season.effect
            return replace(self, y=y, clean=_cleaned(y, np.sqrt(12 * self.blur)), season=season)
        rate = np.average(self.y, weights=self.weights) or 1.0
        factors = np.maximum(1 + season.effect / rate, 0.01)  # no rate may be 0
        y = self.y / factors
        return replace(self, y=y, clean=y, weights=self.weights * factors, season=season, factors=factors)


def gaussian(signal: Signal, logarithm: bool = False) -> Scale:
    values = signal.values
    weights = signal.weights
    n = len(values)
    step: Array | float = resolution(values)
    constant = 0.0
    if signal.loss:  # a rate moves in steps of one count, and its density is per count
        step = 1 / weights
        constant = 2 * np.log(weights).sum()
        weights = weights / weights.mean()
    if logarithm:
        step = step / values
        values = np.log(values)
        constant += 2 * values.sum()
    origin = median(values)
    rounding = float(np.mean(np.square(step))) / 12
    finest = PRECISION**2 * n * float(np.ptp(values)) ** 2
    unit = np.sqrt(max(difference_variance(values) / 2 if n > 1 else 0, finest, rounding)) or 1.0
    y = snap((values - origin) / unit)
    constant += 2 * n * np.log(unit) - np.log(weights).sum()
    clean = _cleaned(y, np.sqrt(12 * rounding) / unit)
    blur = (rounding + finest) / unit**2 + 1e-12
    return Scale(signal, GAUSSIAN, y, clean, weights, constant, blur, logarithm, origin, unit)


def counted(signal: Signal, loss: ExponentialFamily) -> Scale:
    """For whole counts, for rates, and for two values, which become 0 and 1."""
    y = signal.values
    sizes = signal.weights if signal.loss else np.ones(len(y))
    has_ceiling = np.isfinite(loss.support[1])
    origin = 0.0
    unit = 1.0
    if has_ceiling and not signal.loss:
        origin = float(y.min())
        unit = float(np.ptp(y)) or 1.0
        y = np.rint((y - origin) / unit)
    clean = y if has_ceiling else _cleaned(y, float(np.mean(1 / sizes)))
    return Scale(signal, loss, y, clean, sizes, COUNT_LAWS[loss].constant(y * sizes, sizes), origin=origin, unit=unit)


def amounts(signal: Signal) -> Scale | None:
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
        if len(turns) >= max(4, min(count, len(y) - count) / 10):
            departures = np.abs(y - bound)
            usual = median(departures[turns] + departures[turns + 1])
            if is_counts(y) and bound == 0 and usual < 4:  # small enough to be counts in their own right
                return counted(signal, POISSON)
            counts = np.where(resting, 0, np.maximum(np.rint(snap(departures / usual)), 1))
            return replace(counted(replace(signal, values=counts), POISSON), signal=signal, coarse=True)
    return None


def is_counts(y: Array) -> bool:
    return bool(y.min() >= 0 and (y == np.rint(y)).all())


def is_binary(y: Array) -> bool:
    return bool(((y == y.min()) | (y == y.max())).all())


def plausible(signal: Signal) -> list[Scale]:
    """The scales worth comparing. The first is the one on which to look for a season."""
    y = signal.values
    if signal.loss is None and is_binary(y):
        return [counted(signal, BINOMIAL)]
    scales = []
    if signal.loss:
        scales.append(counted(signal, signal.loss))
        if median(y * signal.weights) < 5:  # the usual rule for the Gaussian approximation
            return scales
    elif is_counts(y) and np.partition(y, len(y) // 4)[len(y) // 4] <= LARGE_COUNT:
        scales.append(counted(signal, POISSON))
    plain = gaussian(signal)
    low, high = plain.restored(np.array([plain.clean.min(), plain.clean.max()]))
    if y.min() > 0 and high > LOG_RANGE * low:
        scales.insert(0, gaussian(signal, logarithm=True))
    return [plain, *scales]


def _cleaned(y: Array, step: float) -> Array:
    clean = without_spikes(y, step)
    return clean if np.count_nonzero(clean != y) <= max(SPIKE_SHARE * len(y), 2) else y
