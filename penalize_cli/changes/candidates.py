"""A candidate for one signal: segments or a curve on some scale, a law for the noise, and the score of the whole."""

from dataclasses import replace
from functools import cached_property, lru_cache
from math import e, lgamma, log, pi
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from penalize_cli.changes.laws import Law
from penalize_cli.changes.scales import Scale
from penalize_cli.changes.segmentation.costs import Costs, Line, Mean, MeanVariance, SegmentModel
from penalize_cli.changes.segmentation.segments import Segments
from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.noise.memory import WHITE, Memory

# The least sizes leave each segment a few degrees of freedom; a variance needs the most.
STEPS = Mean(3)
LINES = Line(5)
SPREADS = MeanVariance(10, floor=0.02**2)
LEVEL = 0.02  # of the test for one more change, shared out among the places where it might fall
TINY = 1e-9  # keeps a rate off the bounds, where its logarithm is infinite


@lru_cache(256)
def price_of_change(places: float, parameters: int = 1) -> float:
    """The deviance that a change must save: the χ² quantile at LEVEL/places, for one parameter or two."""
    tail = LEVEL / places
    return NormalDist().inv_cdf(tail / 2) ** 2 if parameters == 1 else -2 * log(tail)


def least_variance(scale: Scale) -> float:
    """Of a segment: half a step of the rounding, squared. Under a fiftieth of the usual noise is a stuck sensor."""
    return max(3 * scale.blur, SPREADS.floor)


def costs_of(scale: Scale, model: SegmentModel, rows: int | None = None) -> Costs:
    if isinstance(model, MeanVariance):
        model = replace(model, floor=least_variance(scale))
    return Costs(model, scale.clean[:rows], scale.weights[:rows], scale.times[:rows])


class Residuals(NamedTuple):
    """Each over its standard deviation, up to a common factor."""

    raw: Array
    clean: Array  # without spikes
    squares: float  # the sum of those of `clean`
    blur: float
    constant: float  # what their deviance needs to be that of the signal

    def whitened(self, memory: Memory) -> Array:
        """The spikes pass by the filter, so that they have no echo."""
        return self.raw if memory is WHITE else memory.whitened(self.clean) + (self.raw - self.clean)


@datatype
class Segmentation:
    """The mean of a signal. A `curve` has `degree` parameters beyond its level, and jumps at the breaks."""

    scale: Scale
    model: SegmentModel
    ends: Array
    curve: Array | None = None
    degree: int = 0

    @property
    def n(self) -> int:
        return len(self.scale.y)

    @property
    def breaks(self) -> int:
        return len(self.ends) - 1

    @property
    def freedom(self) -> int:
        """Of the residuals."""
        return max(self.n - self.model.parameters * len(self.ends) - self.degree, 2)

    @cached_property
    def segments(self) -> Segments:
        scale = self.scale
        y = scale.clean
        if self.breaks and self.ends[-2] >= self.n - STEPS.min_size:  # the last rows are a segment, not a spike
            y = np.concatenate([y[: self.ends[-2]], scale.y[self.ends[-2] :]])
        return Segments(self.model, y, scale.weights, scale.times, self.ends)

    @cached_property
    def mean(self) -> Array:
        if self.curve is None:
            return self.inside(self.segments.fitted())
        return self.inside(self.curve + self.segments.by_row(self._above_curve))

    @cached_property
    def _above_curve(self) -> Array:
        return self.segments.means(self.segments.y - self.curve)

    def level(self, segment: int, rows: Array | int | slice) -> Array:
        """The segment's, carried along any curve to rows that may lie outside it."""
        return self.segments.levels[segment] if self.curve is None else self.curve[rows] + self._above_curve[segment]

    def inside(self, mean: Array) -> Array:
        loss = self.scale.law.loss
        return np.clip(mean, loss.support[0] + TINY, loss.support[1] - TINY) if loss.ends else mean

    @cached_property
    def variances(self) -> Array:
        """Of each segment, relative to the law's. A last segment too short for its own keeps the one before."""
        if not self.model.own_variance:
            return np.ones(len(self.ends))
        variances = np.maximum(self.segments.variances + self.scale.blur, least_variance(self.scale))
        if self.breaks and self.segments.sizes[-1] < self.model.min_size:
            variances[-1] = variances[-2]
        return variances

    @cached_property
    def residuals(self) -> Residuals:
        scale = self.scale
        precision = scale.weights / scale.law.loss.variance(self.mean)
        constant = scale.constant
        blur = scale.blur
        if self.model.own_variance:
            precision = precision / self.segments.by_row(self.variances)
            constant += float(self.segments.sizes @ np.log(self.variances))
            blur *= float(precision.mean())
        root = np.sqrt(precision)
        raw = (scale.y - self.mean) * root
        clean = raw if self.segments.y is scale.y else (self.segments.y - self.mean) * root
        return Residuals(raw, clean, float(clean @ clean), blur, constant)

    @property
    def kind(self) -> str:
        kinds = self.scale.law.kinds
        if (self.model.parameters > 1 or self.degree) and "linear" in kinds:
            return "meanvar" if self.model.own_variance else "linear"
        return "log-mean" if self.scale.logarithm else kinds[0]

    @property
    def shape(self) -> str:
        """Its kind, with a curve told from lines."""
        return "curve" if self.degree else self.kind

    def penalty(self, memory: Memory) -> float:
        """Schwarz's log n for each parameter, and 2 log n for the place of each break."""
        n = self.n
        each = self.model.parameters
        changes = self.breaks * max((2 + each) * log(n), price_of_change(n, each))
        if each == 1 and self.breaks > 2 and not (memory.persists or self.degree):
            changes = min(changes, self._code_for_many)
        if self.model.sloped or self.degree:  # a break can patch any curve, so it pays for its precision in the range
            changes += self.breaks * log(1 + self.scale.clean.var() / self.scale.noise)
        # Plain steps are the default: each departure from them pays as one more parameter, and a curve as two.
        departures = (each > 1) + 2 * (self.degree > 0) + 0.5 * self.scale.logarithm
        season = self.scale.season.parameters if self.scale.season else 0
        return changes + memory.price(n) + log(n) * (each + self.degree + departures + season)

    @cached_property
    def _code_for_many(self) -> float:
        """Many steps are told more briefly together, by the laws of their lengths and of their levels or jumps.

        Without this a line would swallow a staircase, and AR(1) noise a run of short segments. As a true code
        length, it cannot favour steps where the noise is AR(1).
        """
        n = self.n
        k = self.breaks
        levels = self.segments.levels
        totals = self.segments.totals
        anywhere = 2 * (lgamma(n) - lgamma(k + 1) - lgamma(n - k))
        regular = k * log(2 * pi * e * (self.segments.sizes.var() + 1 / 4)) + log(n)
        variance = self.scale.law.loss.variance(levels @ totals / totals.sum())
        errors = variance * (self.residuals.squares / n + self.residuals.blur) / totals
        spread = min(levels.var(), np.diff(levels).var(), np.var(levels[2:] - levels[:-2]))  # free, stairs or teeth
        return min(anywhere, regular) + float(np.log(e * (1 + spread / errors[1:])).sum()) + 2 * log(n)

    @cached_property
    def memory(self) -> Memory:
        """That which BIC prefers for its residuals."""
        return Memory.of(self.residuals.clean, self.scale.law.highest_rho)

    def rough_score(self, memory: Memory) -> float:
        """Enough to tell which proposals deserve the full score."""
        return self.scale.law.rough_total(self, memory) + self.residuals.constant + self.penalty(memory)


@datatype
class Candidate:
    fit: Segmentation
    memory: Memory
    law: Law

    @classmethod
    def of(cls, fit: Segmentation, memory: Memory | None = None) -> "Candidate":
        """With the law that BIC prefers."""
        memory = memory or fit.memory
        candidates = [cls(fit, memory, law) for law in fit.scale.law.candidates(fit, memory)]
        return min(candidates, key=lambda candidate: candidate.score)

    @cached_property
    def deviance(self) -> float:
        return self.law.total(self.fit, self.memory) + self.fit.residuals.constant

    @cached_property
    def score(self) -> float:
        return self.deviance + self.fit.penalty(self.memory) + log(self.fit.n) * self.law.parameters

    def inflation_over(self, rows: float) -> float:
        """What its memory does to the variance of a change between segments of so many rows."""
        return 1.0 if self.memory is WHITE else max(float(self.memory.inflation(rows, self.fit.n)), 1.0)

    @property
    def inflation(self) -> float:
        return self.inflation_over(self.fit.n / len(self.fit.ends))

    @property
    def dispersion(self) -> float:
        """The unit of its model's costs."""
        fit = self.fit
        if fit.model.own_variance:
            return 1.0
        return max(fit.residuals.squares / fit.freedom + fit.residuals.blur, self.law.loss.dispersion_range[0])
