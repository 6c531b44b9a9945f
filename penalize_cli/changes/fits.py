"""One account of a signal: a scale, segments on it and a law for the noise, with the score that compares accounts."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import e, lgamma, log, pi
from statistics import NormalDist

import numpy as np

from penalize_cli.changes.laws import Counts, Normals
from penalize_cli.changes.scales import Scale
from penalize_cli.changes.segmentation.costs import Costs, Line, Mean, MeanVariance, SegmentModel
from penalize_cli.changes.segmentation.segments import Segments
from penalize_cli.data.arrays import Array
from penalize_cli.losses import BINOMIAL, GAUSSIAN
from penalize_cli.noise.memory import WHITE, Memory

# The least sizes leave each segment a few degrees of freedom; a variance needs the most.
STEPS, LINES, SPREADS = Mean(3), Line(5), MeanVariance(10, floor=0.02**2)
MODELS: dict[str, list[SegmentModel]] = {"auto": [STEPS, LINES, SPREADS], "linear": [LINES], "meanvar": [SPREADS]}
LEVEL = 0.02  # of the test for one more change, shared out among the places where it might fall
TINY = 1e-9  # keeps a rate off the bounds, where its logarithm is infinite


def price_of_change(places: float, parameters: int = 1) -> float:
    """The deviance that a change must save: the χ² quantile at LEVEL/places, for one parameter or two."""
    tail = LEVEL / places
    return NormalDist().inv_cdf(tail / 2) ** 2 if parameters == 1 else -2 * log(tail)


def costs_of(scale: Scale, model: SegmentModel) -> Costs:
    if isinstance(model, MeanVariance):
        model = replace(model, floor=max(model.floor, 3 * scale.mean_blur))
    return Costs(model, scale.clean, scale.weights, scale.times)


@dataclass(frozen=True)
class Fit:
    """With a `curve`, the mean is that smooth curve of `degree`, and there is one segment."""

    scale: Scale
    model: SegmentModel
    ends: Array
    curve: Array | None = None
    degree: int = 0
    memory: Memory = WHITE
    law: Normals | Counts | None = None
    deviance: float = np.inf

    @property
    def breaks(self) -> int:
        return len(self.ends) - 1

    @property
    def segments(self) -> Segments:
        scale = self.scale  # a law of counts has no room for spikes outside its mean
        y = scale.clean if scale.likelihood is GAUSSIAN else scale.y
        if self.breaks and (last := self.ends[-2]) >= len(y) - STEPS.min_size:  # these are a segment, not a spike
            y = np.concatenate([y[:last], scale.y[last:]])
        return Segments(self.model, y, scale.weights, scale.times, self.ends)

    def mean(self, segments: Segments) -> Array:
        mean = segments.fitted() if self.curve is None else self.curve
        return mean if self.scale.likelihood is GAUSSIAN else self.inside(mean)

    def inside(self, mean: Array) -> Array:
        low, high = self.scale.likelihood.support
        return np.clip(mean, low + TINY, high - TINY)

    def variances(self, segments: Segments) -> Array:
        """Of each segment, relative to the law's. A last segment too short for its own keeps the one before."""
        if not self.model.own_variance:
            return np.ones(len(self.ends))
        variances = np.maximum(segments.variances + self.scale.mean_blur, 3 * self.scale.mean_blur)
        if self.breaks and segments.sizes[-1] < self.model.min_size:
            variances[-1] = variances[-2]
        return np.maximum(variances, SPREADS.floor)

    def residuals(self) -> "Residuals":
        scale, segments = self.scale, self.segments
        mean, precision, constant = self.mean(segments), scale.weights, 0.0
        if scale.likelihood is not GAUSSIAN:
            precision = precision / scale.likelihood.variance(mean)
        elif self.model.own_variance:
            variances = self.variances(segments)
            precision, constant = precision / segments.by_row(variances), float(segments.sizes @ np.log(variances))
        root = np.sqrt(precision)
        raw, clean = (scale.y - mean) * root, (segments.y - mean) * root
        return Residuals(mean, raw, clean, scale.blur * precision, constant + scale.constant)

    def with_noise(self, residuals: "Residuals", memory: Memory) -> "Fit":
        """With the law that BIC prefers for these residuals."""
        scale = self.scale
        laws: list[Normals | Counts | None]
        if scale.likelihood is GAUSSIAN:
            innovations = residuals.whitened(memory)
            bulk = memory.unexplained * float(residuals.clean @ residuals.clean) / len(innovations)
            laws = [Normals.single(innovations, residuals.blur), Normals.mixture(innovations, residuals.blur, bulk)]
        else:
            laws = [*Counts.candidates(scale.likelihood, scale.y, scale.weights, residuals.mean)]
        fits = [replace(self, memory=memory, law=law).judged(residuals) for law in laws if law]
        return min(fits, key=lambda fit: fit.deviance + fit.noise_parameters * log(len(scale.y)))

    def judged(self, residuals: "Residuals") -> "Fit":
        """With the deviance under its own memory and law."""
        scale, memory, n = self.scale, self.memory, len(self.scale.y)
        if isinstance(self.law, Counts):  # the memory gains what it would for Gaussian residuals
            deviance = self.law.deviance(scale.y, scale.weights, residuals.mean).sum() + n * log(memory.unexplained)
        else:
            assert self.law
            deviance = self.law.deviance(residuals.whitened(memory), residuals.blur).sum()
        return replace(self, deviance=float(deviance) + residuals.constant)

    @property
    def inflation(self) -> float:
        """What its memory does to the variance of a change between segments of the usual length."""
        n = len(self.scale.y)
        return max(float(self.memory.inflation(n / len(self.ends), n)), 1.0)

    @property
    def noise_parameters(self) -> int:
        return self.memory.parameters + (self.law.parameters if self.law else 1)

    @cached_property
    def penalty(self) -> float:
        """Schwarz's log n for each parameter, and 2 log n for the place of each break."""
        n, k, each = len(self.scale.y), self.breaks, self.model.parameters
        small_sample = n / max(n - 2 * each - 1, 1)  # Bartlett's correction
        changes = k * max((2 + each) * log(n), small_sample * price_of_change(n, each))
        if each == 1 and k > 2 and self.memory.rho <= 0 and not self.memory.order:
            changes = min(changes, self._code_for_many())
        if self.model.sloped:  # lines can follow any curve, so a new one pays for its precision against the whole range
            changes += k * log(1 + self.scale.variance)
        # Plain steps are the default: each departure from them pays as one more parameter, and a curve as two.
        departures = (each > 1) + 2 * (self.curve is not None) + 0.5 * self.scale.logarithm
        season = self.scale.season.parameters + 2 if self.scale.season else 0
        return changes + log(n) * (each + self.noise_parameters + self.degree + departures + season)

    def _code_for_many(self) -> float:
        """Many steps are told more briefly together, by the laws of their lengths and of their levels or jumps.

        Without this a line would swallow a staircase, and AR(1) noise a run of short segments. As a true code
        length, it cannot favour steps where the noise is AR(1).
        """
        segments, n, k = self.segments, len(self.scale.y), self.breaks
        anywhere = 2 * (lgamma(n) - lgamma(k + 1) - lgamma(n - k))
        regular = k * log(2 * pi * e * (segments.sizes.var() + 1 / 4)) + log(n)
        residuals, levels = self.residuals(), segments.levels
        variances = self.scale.likelihood.variance(np.average(levels, weights=segments.totals))
        errors = variances * (residuals.clean @ residuals.clean / n + residuals.blur.mean()) / segments.totals
        spread = min(levels.var(), np.diff(levels).var(), np.var(levels[2:] - levels[:-2]))  # free, stairs or teeth
        heights = np.log(e * (1 + spread / errors[1:])).sum()
        return min(anywhere, regular) + float(heights) + 2 * log(n)

    @property
    def score(self) -> float:
        return self.deviance + self.penalty

    @property
    def kind(self) -> str:
        if self.scale.likelihood is not GAUSSIAN:
            return "binary" if self.scale.likelihood is BINOMIAL else "counts"
        if self.model.parameters > 1 or self.curve is not None:
            return "meanvar" if self.model.own_variance else "linear"
        return "log-mean" if self.scale.logarithm else "mean"


@dataclass(frozen=True)
class Residuals:
    """Each over its standard deviation, up to a common factor."""

    mean: Array
    raw: Array
    clean: Array  # without spikes
    blur: Array
    constant: float  # what their deviance needs to be that of the signal

    def whitened(self, memory: Memory) -> Array:
        """The spikes pass by the filter, so that they have no echo."""
        return self.raw if memory is WHITE else memory.whitened(self.clean) + (self.raw - self.clean)

    def rough_deviance(self, memory: Memory) -> float:
        """Gaussian, without the spikes: enough to tell which proposals deserve the full one."""
        n = len(self.clean)
        variance = memory.unexplained * (self.clean @ self.clean) / n + self.blur.mean()
        return n * log(2 * pi * e * variance) + self.constant
