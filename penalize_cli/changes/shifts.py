"""Where each of a column's changes lies and how large it is, with 95% intervals."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from penalize_cli.changes.fits import Fit, costs_of
from penalize_cli.changes.laws import Counts, Normals
from penalize_cli.changes.scales import LONGEST_SPIKE
from penalize_cli.changes.segmentation.segments import Segments
from penalize_cli.data.arrays import Array
from penalize_cli.losses import GAUSSIAN
from penalize_cli.noise.memory import WHITE

Z = 1.96
SIEGMUND = 7.35  # −2 log(1 − √0.95): the profile deviance of a true place stays below it 95 times in 100
ROUNDING = 1e-8  # of the noise
CLEAR = 3  # standard errors: a break is placed to suit its jump, so a smaller one shows no move of the level


@dataclass(frozen=True)
class Shift:
    """One column's change. `index` is that of its first new value, and lies from `low` to `high`."""

    index: int
    low: int
    high: int
    aspect: str  # what changed: "level", else "spread" or "trend"
    before: float
    after: float
    size_range: tuple[float, float]
    percent_range: tuple[float, float]
    strength: float  # the move of the level, in standard errors
    provisional: bool
    others: tuple[float, float] | None = None  # before and after: the standard deviation, or the slope
    drift: float = 0.0  # how far the new segment has gone along its slope

    @property
    def percent(self) -> float:
        return percent_of(self.after - self.before, self.before)


def percent_of(move: float, base: float) -> float:
    return 100 * move / abs(base) if base else np.copysign(np.inf, move) if move else 0.0


def located(fit: Fit) -> tuple[Fit, list[tuple[int, int]]]:
    """The fit with each break at its likeliest place between its neighbours, and the interval for that place."""
    ends, intervals, n = fit.ends.copy(), list[tuple[int, int]](), len(fit.scale.y)
    if not fit.breaks:
        return fit, intervals
    profile = _Profile(fit)
    for j in range(fit.breaks):
        start, end, size = ends[j - 1] if j else 0, ends[j + 1], fit.model.min_size
        if fit.model.sloped and end - ends[j] < size:  # too short for a line: its rows stand apart from the first
            intervals.append((int(ends[j]), int(ends[j])))
            continue
        first = min(start + size, ends[j])
        cuts = np.arange(first, max(end - (1 if end == n and not fit.model.sloped else size), ends[j]) + 1)
        deviances = profile(j, start, cuts, end)
        if deviances[ends[j] - first] > deviances.min() + 1e-6 and profile.may_move:
            ends[j] = cuts[deviances.argmin()]
        inflation = max(float(fit.memory.inflation(min(ends[j] - start, end - ends[j]), n)), 1)
        near = cuts[deviances <= deviances[ends[j] - first] + SIEGMUND * inflation]
        intervals.append((int(near[0]), int(near[-1])))
    return replace(fit, ends=ends), intervals


class _Profile:
    """The deviance as one break moves. Lines are fitted again at each place; levels need not be."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.segments, residuals = fit, fit.segments, fit.residuals()
        self.variances, self.law = fit.variances(self.segments), fit.law
        self.marginal = Normals.single(residuals.clean, residuals.blur)
        self.costs = costs_of(fit.scale, fit.model) if fit.model.sloped else None
        self.may_move = not fit.memory.order and fit.memory.rho < 0.9  # else the profile ignores too much

    def __call__(self, j: int, start: int, cuts: Array, end: int) -> Array:
        if self.costs:
            return -self.costs.gains(np.array([start]), cuts, np.array([end])) / self.marginal.variances[0]
        rows = slice(cuts[0], cuts[-1])
        return np.concatenate([[0], np.cumsum(self._deviances(j, rows) - self._deviances(j + 1, rows))])

    def _deviances(self, segment: int, rows: slice) -> Array:
        scale, level = self.fit.scale, self.segments.levels[segment]
        if isinstance(self.law, Counts):
            return self.law.deviance(scale.y[rows], scale.weights[rows], self.fit.inside(level))
        assert self.law
        law, y = (self.law, scale.y) if self.fit.memory is WHITE else (self.marginal, self.segments.y)
        precision = scale.weights[rows] / self.variances[segment]
        deviances = law.deviance((y[rows] - level) * np.sqrt(precision), scale.mean_blur * precision)
        return deviances + np.log(self.variances[segment])


@dataclass(frozen=True)
class Levels:
    """A fit's segments in the signal's own units, with the errors of their levels."""

    fit: Fit

    @cached_property
    def segments(self) -> Segments:
        segments, scale = self.fit.segments, self.fit.scale
        return replace(segments, y=scale.signal.values / scale.factors) if scale.coarse else segments

    @cached_property
    def variances(self) -> Array:
        """Of a row of unit weight in each segment, on the fit's scale."""
        fit, segments = self.fit, self.segments
        if fit.scale.coarse or fit.model.own_variance:
            return segments.variances if fit.scale.coarse else fit.variances(segments)
        if isinstance(fit.law, Counts):  # half an event keeps the error of a rate of 0 above 0
            rates = (segments.levels * segments.totals + 0.5) / (segments.totals + 1)
            return fit.scale.likelihood.variance(rates) * fit.law.dispersion(segments.totals / segments.sizes, rates)
        return np.full(len(fit.ends), segments.variances @ segments.sizes / self.freedom)

    @property
    def freedom(self) -> int:
        return max(len(self.fit.scale.y) - self.fit.model.parameters * len(self.fit.ends), 1)

    @cached_property
    def rounding(self) -> float:
        """What standardising may leave of a level of 0, from which any move would be a huge percentage."""
        scale = self.fit.scale
        return ROUNDING * scale.unit if scale.likelihood is GAUSSIAN and not scale.logarithm else 0.0

    def at(self, segment: int, row: int) -> tuple[float, float]:
        """The level and its standard error."""
        scale, segments = self.fit.scale, self.segments
        lever = (scale.times[row] - segments.centres[segment]) ** 2 / segments.leverages[segment]
        inflation = max(float(self.fit.memory.inflation(segments.sizes[segment], len(scale.y))), 1)
        variance = (
            self.variances[segment] * min(inflation, segments.sizes[segment]) * (1 / segments.totals[segment] + lever)
        )
        level = float(scale.restored(segments.at(segment, row)))
        if abs(level) < self.rounding:
            level = 0.0
        return level, scale.unit * (level if scale.logarithm else 1) * float(np.sqrt(variance))

    @cached_property
    def others(self) -> Array:
        """Each segment's slope at its centre or, if it has none, its standard deviation."""
        scale, segments = self.fit.scale, self.segments
        unit = scale.unit * (scale.restored(segments.levels) if scale.logarithm else 1)
        return unit * (segments.slopes if self.fit.model.sloped else np.sqrt(self.variances))

    def shift(self, j: int, interval: tuple[int, int]) -> Shift:
        """From segment j to the next."""
        fit, index = self.fit, int(self.fit.ends[j])
        (before, before_error), (after, after_error) = self.at(j, index), self.at(j + 1, index)
        quantile = Z * (1 + (Z * Z + 1) / (4 * self.freedom))  # Student's, to first order
        size, error = after - before, float(np.hypot(before_error, after_error))
        strength = abs(size) / error if error else np.inf
        aspect, others, drift = "level", None, 0.0
        if fit.model.parameters > 1:
            others = (float(self.others[j]), float(self.others[j + 1]))
            drift = self.at(j + 1, fit.ends[j + 1] - 1)[0] - after
            if strength < CLEAR and self.segments.sizes[j + 1] >= fit.model.min_size:
                aspect = "trend" if fit.model.sloped else "spread"
        sizes = (size - quantile * error, size + quantile * error)
        percents = _percent_range(before, after, quantile * before_error, quantile * after_error)
        provisional = index >= len(fit.scale.y) - LONGEST_SPIKE
        return Shift(index, *interval, aspect, before, after, sizes, percents, strength, provisional, others, drift)

    def fitted(self) -> Array:
        """At each position, without the season."""
        fit = self.fit
        if fit.scale.coarse or fit.curve is None:
            return fit.scale.restored(self.segments.fitted())
        return fit.scale.restored(fit.curve)

    def seasonal(self) -> Array:
        """At each position, with the season."""
        scale = self.fit.scale
        if scale.season is None or scale.likelihood is not GAUSSIAN:
            return self.fitted() * scale.factors
        effect = scale.unit * scale.season.at(scale.signal.positions)
        return self.fitted() * np.exp(effect) if scale.logarithm else self.fitted() + effect


def _percent_range(before: float, after: float, before_margin: float, after_margin: float) -> tuple[float, float]:
    """Fieller's interval for after/before, which has no bounds if `before` may be 0."""
    room = before**2 - before_margin**2
    if room <= 0:
        return np.nan, np.nan
    ratio, reach = after * before / room, np.hypot(after_margin / np.sqrt(room), before_margin / room * after)
    low, high = sorted(100 * np.sign(before) * (ratio + side * reach - 1) for side in (-1, 1))
    return (float(max(low, -100) if before > 0 <= after else low), float(high))
