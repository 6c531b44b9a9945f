"""The scales on which one column may be segmented: as it is, in logarithms or as counts, with its season or without."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from penalize_cli.changes.laws import Counts
from penalize_cli.changes.season import Season
from penalize_cli.changes.spikes import TIES, WINDOW, difference_variance, median, without_spikes
from penalize_cli.data.arrays import Array, snap
from penalize_cli.losses import BINOMIAL, GAUSSIAN, POISSON, Likelihood

LONGEST_SPIKE = 2  # rows; three make a segment
SPIKE_SHARE = 0.1  # more spikes than this are a second mode of the noise
LOG_RANGE = 1.25  # over a narrower ratio of values, the logarithm is a straight line to within 3% of its rise
LARGE_COUNT = 50  # above it a Gaussian, on one scale or the other, describes counts as well
MOSTLY = 0.3  # a share of rows at one bound that no continuous law gives
PRECISION = 1e-7  # of the noise to the range, per √n: sums of squares resolve no less


@dataclass(frozen=True)
class Signal:
    """One column, with a value at each of the rising, whole `positions`.

    Under a `likelihood`, the values are rates and the weights their trials or exposures. Else the weights are
    precisions, with the mean 1.
    """

    values: Array
    weights: Array
    positions: Array
    likelihood: Likelihood | None = None


@dataclass(frozen=True)
class Scale:
    """A signal, ready to segment. Gaussian values are (y − `origin`)/`unit`, so that their noise is near 1."""

    signal: Signal
    likelihood: Likelihood
    y: Array
    clean: Array  # without spikes
    weights: Array
    constant: float  # what its deviance needs to be that of the signal
    blur: Array | float = 0.0  # the variance of the rounding
    logarithm: bool = False
    origin: float = 0.0
    unit: float = 1.0
    season: Season | None = None
    factors: Array | float = 1.0  # by which a season multiplies a rate
    coarse: bool = False  # counts that stand in for amounts, whose levels are read from the signal

    @cached_property
    def times(self) -> Array:
        return self.signal.positions.astype(float)

    @cached_property
    def variance(self) -> float:
        """Of the whole series, over that of its noise."""
        return float(self.clean.var() / self.noise)

    @cached_property
    def noise(self) -> float:
        """A first guess at the dispersion, from neighbours, which few changes can part."""
        y, sizes = self.clean, self.weights
        if self.likelihood is GAUSSIAN:
            return difference_variance(y) / 2 + self.mean_blur
        pooled = (y[1:] * sizes[1:] + y[:-1] * sizes[:-1]) / (sizes[1:] + sizes[:-1])
        variance = self.likelihood.variance(pooled) * (1 / sizes[1:] + 1 / sizes[:-1])
        moving = variance > 0  # Pearson's statistic for each pair
        return max(float(np.sum(np.diff(y)[moving] ** 2 / variance[moving]) / len(y)), 1.0)

    @cached_property
    def mean_blur(self) -> float:
        return float(np.mean(self.blur))

    def restored(self, level: Array) -> Array:
        """In the signal's units."""
        value = self.origin + self.unit * level
        return np.exp(value) if self.logarithm else value

    def adjusted(self, season: Season) -> "Scale":
        """Without a season that was measured on `y`. For counts it multiplies the exposure."""
        effect = season.at(self.signal.positions)
        if self.likelihood is GAUSSIAN:
            y = self.y - effect
            clean = _without_spikes(y, np.sqrt(12 * self.mean_blur))
            return replace(self, y=y, clean=clean, season=season)
        rate = np.average(self.y, weights=self.weights) or 1.0
        factor = np.maximum(1 + effect / rate, 0.01)  # no rate may be 0
        y = self.y / factor
        return replace(self, y=y, clean=y, weights=self.weights * factor, season=season, factors=factor)


def gaussian(signal: Signal, logarithm: bool) -> Scale:
    values, weights, n = signal.values, signal.weights, len(signal.values)
    step: Array | float = _rounding(values)
    constant = 0.0
    if signal.likelihood:  # a rate moves in steps of one count, and its density is per count
        step, constant, weights = 1 / weights, 2 * np.log(weights).sum(), weights / weights.mean()
    if logarithm:
        step, values = step / values, np.log(values)
        constant += 2 * values.sum()
    origin, spread = median(values), float(np.ptp(values))
    finest = PRECISION * np.sqrt(n) * spread
    unit = (
        max(np.sqrt(difference_variance(values) / 2) if n > 1 else 0, finest, float(np.mean(step)) / np.sqrt(12)) or 1.0
    )
    y, blur = snap((values - origin) / unit), (step**2 / 12 + finest**2) / unit**2 + 1e-12
    constant += 2 * n * np.log(unit) - np.log(weights).sum()
    clean = _without_spikes(y, float(np.mean(step)) / unit)
    return Scale(signal, GAUSSIAN, y, clean, weights, constant, blur, logarithm, origin, unit)


def counted(signal: Signal, likelihood: Likelihood) -> Scale:
    """For whole counts, for rates, and for two values, which become 0 and 1."""
    y, sizes, origin, unit = signal.values, signal.weights, 0.0, 1.0
    if signal.likelihood is None:
        sizes = np.ones(len(y))
        if likelihood is BINOMIAL:
            origin, unit = float(y.min()), float(np.ptp(y)) or 1.0
            y = np.rint((y - origin) / unit)
    constant = Counts.constant(likelihood, y * sizes, sizes)
    clean = y if likelihood is BINOMIAL else _without_spikes(y, float(np.mean(1 / sizes)))
    return Scale(signal, likelihood, y, clean, sizes, constant, origin=origin, unit=unit)


def amounts(signal: Signal) -> Scale | None:
    """For a signal that keeps coming back to a bound, such as 0: counts of its usual departure from that bound.

    Any continuous law would take the runs at the bound for quiet segments.
    """
    y = signal.values
    for bound in (y.min(), y.max()):
        resting = y == bound
        turns = np.flatnonzero(resting[1:] != resting[:-1])
        # Two or three stoppages are changes; rows that leave the bound at random turn at most of their chances.
        if resting.mean() >= MOSTLY and len(turns) >= max(4, min(resting.sum(), (~resting).sum()) / 10):
            departures = np.abs(y - bound)
            usual = median(departures[turns] + departures[turns + 1])
            counts = np.where(resting, 0, np.maximum(np.rint(snap(departures / usual)), 1))
            scale = counted(Signal(counts, signal.weights, signal.positions), POISSON)
            if is_counts(y) and bound == 0 and usual < 4:  # small enough to be counts in their own right
                return counted(signal, POISSON)
            return replace(scale, signal=signal, coarse=True)
    return None


def is_counts(y: Array) -> bool:
    return bool(y.min() >= 0 and (y == np.rint(y)).all())


def is_binary(y: Array) -> bool:
    return bool(((y == y.min()) | (y == y.max())).all())


def plausible(signal: Signal) -> list[Scale]:
    """The scales worth comparing, without seasons. The first is the one on which to look for a season."""
    y = signal.values
    if signal.likelihood is None and is_binary(y):
        return [counted(signal, BINOMIAL)]
    scales = []
    if signal.likelihood:
        scales.append(counted(signal, signal.likelihood))
        if median(y * signal.weights) < 5:  # the usual rule for the Gaussian approximation
            return scales
    elif is_counts(y) and np.partition(y, len(y) // 4)[len(y) // 4] <= LARGE_COUNT:
        scales.append(counted(signal, POISSON))
    scales.insert(0, plain := gaussian(signal, logarithm=False))
    low, high = plain.restored(np.array([plain.clean.min(), plain.clean.max()]))
    if y.min() > 0 and high > LOG_RANGE * low:
        scales.append(gaussian(signal, logarithm=True))
    return scales


def _rounding(y: Array) -> float:
    """The step of a series that often stays put, else 0.

    Where values are rounded, moves of one step are at least as common as ties, so a few finer ones do not count.
    """
    moves = np.abs(np.diff(y))
    moving = moves[moves > 0]
    ties = 1 - len(moving) / max(len(moves), 1)
    return float(np.sort(moving)[int(min(ties, 0.5) * len(moving))]) if TIES < ties < 1 else 0.0


def _without_spikes(y: Array, step: float) -> Array:
    if len(y) < WINDOW:
        return y
    clean = without_spikes(y, local_scale=1.1, step=step, plateaus=True)
    return clean if np.count_nonzero(clean != y) <= max(SPIKE_SHARE * len(y), 2) else y
