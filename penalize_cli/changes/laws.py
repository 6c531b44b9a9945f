"""The law of a series' noise about its segments: its shape, or its overdispersion.

A deviance here is −2 log-likelihood with all its constants, so that different laws can be compared.
"""

from math import e, lgamma, log, pi
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.datatype import datatype
from penalize_cli.losses import BINOMIAL, GAUSSIAN, POISSON, ExponentialFamily
from penalize_cli.noise.memory import WHITE, Memory

if TYPE_CHECKING:
    from penalize_cli.changes.candidates import Segmentation

EM_STEPS = 12
EM_ROWS = 4000  # enough for five parameters
NARROWEST = 0.02  # of a component's variance to the whole: on ties, a narrower one would gain without bound


@datatype
class Normals:
    """A Gaussian, or a mixture of two: the second takes a heavy tail, a skew or another mode.

    Values rounded to a step q are taken as spread evenly over it, which adds `blur` = q²/12 to each square. The
    density then bounds their probability from below, and competes fairly with a law of counts.
    """

    shares: Array
    means: Array
    variances: Array
    loss: ClassVar[ExponentialFamily] = GAUSSIAN
    kinds = ("mean", "linear", "meanvar")  # of the segments that can be fitted under it
    highest_rho = None
    whitens = True  # else `total` overstates a change under dependence

    @classmethod
    def candidates(cls, fit: "Segmentation", memory: Memory) -> list["Normals"]:
        innovations = fit.residuals.whitened(memory)
        blur = fit.residuals.blur
        mixture = cls.mixture(innovations, blur, memory.unexplained * fit.residuals.squares / fit.n)
        return [cls.single(innovations, blur), *filter(None, [mixture])]

    @staticmethod
    def rough_total(fit: "Segmentation", memory: Memory) -> float:
        """Gaussian, without the spikes."""
        return fit.n * log(2 * pi * e * (memory.unexplained * fit.residuals.squares / fit.n + fit.residuals.blur))

    @classmethod
    def single(cls, residuals: Array, blur: float) -> "Normals":
        return cls(np.ones(1), np.zeros(1), np.array([residuals @ residuals / len(residuals) + blur]))

    @classmethod
    def mixture(cls, residuals: Array, blur: float, bulk: float) -> "Normals | None":
        """By EM; None if skewness and kurtosis show no need. `bulk` is the variance without the spikes."""
        squares = residuals * residuals
        n = len(residuals)
        variance = squares.sum() / n
        if not variance:
            return None
        skewness = squares @ residuals / n / variance**1.5
        kurtosis = squares @ squares / n / variance**2
        if n * (skewness**2 / 6 + (kurtosis - 3) ** 2 / 24) < 2 * np.log(n):  # Jarque and Bera's statistic
            return None
        if n > EM_ROWS:  # evenly spaced order statistics keep the tails
            residuals = np.sort(residuals)[evenly(n, EM_ROWS)]
            squares = residuals * residuals
        # Kurtosis − skewness² is 1 for two points, and above 1.5 for any law with one mode.
        two_modes = kurtosis - skewness**2 < 2.2
        second = residuals > skewness * np.sqrt(variance) / 2 if two_modes else squares > 4 * variance
        powers = np.array([np.ones_like(residuals), residuals, squares])
        whole = powers.sum(axis=1)
        floor = max(NARROWEST * bulk, 3 * blur)  # 3 blur is half a step, squared
        membership = second.astype(float)
        for _ in range(EM_STEPS):
            moments = powers @ membership
            sizes, totals, sums_of_squares = np.array([whole - moments, moments]).T
            if sizes.min() < 0.5:
                return None
            means = totals / sizes
            variances = np.maximum(sums_of_squares / sizes - means**2 + blur, floor)
            # A handful of outliers says little of the next, so their component is not let narrow around them.
            variances[sizes < 5] = np.maximum(variances, means**2 / 4)[sizes < 5]
            constants = np.log(sizes) - (np.log(variances) + (means**2 + blur) / variances) / 2
            log_odds = np.array([constants, means / variances, -0.5 / variances]) @ (-1.0, 1.0) @ powers
            membership = 0.5 + 0.5 * np.tanh(log_odds / 2)
        return cls(sizes / sizes.sum(), means, variances)

    @property
    def parameters(self) -> int:
        return 3 * len(self.shares) - 2

    @property
    def name(self) -> str:
        return "gaussian" if self.parameters == 1 else "mixture"

    @property
    def has_two_modes(self) -> bool:
        return bool(np.ptp(self.means) > 2 * np.sqrt(self.variances.max()))

    def modes(self, residuals: Array) -> Array:
        """The mean of the nearest component."""
        return self.means[np.abs(residuals[:, None] - self.means).argmin(axis=1)]

    def total(self, fit: "Segmentation", memory: Memory) -> float:
        return float(self.deviance(fit.residuals.whitened(memory), fit.residuals.blur).sum())

    def placed(self, fit: "Segmentation", memory: Memory, segment: int, rows: slice) -> Array:
        """The deviance of each of the rows, were it in that segment."""
        law = self if memory is WHITE else self.single(fit.residuals.clean, fit.residuals.blur)
        y = fit.scale.y if memory is WHITE else fit.segments.y
        variance = fit.variances[segment]
        residuals = (y[rows] - fit.level(segment, rows)) * np.sqrt(fit.scale.weights[rows] / variance)
        return law.deviance(residuals, fit.scale.blur / variance) + np.log(variance)

    def row_variances(self, fit: "Segmentation") -> Array:
        """At unit weight, in each segment."""
        return fit.variances if fit.model.own_variance else np.full(len(fit.ends), fit.residuals.squares / fit.freedom)

    def deviance(self, residuals: Array, blur: float) -> Array:
        parts = [
            ((residuals - mean) ** 2 + blur) / variance + np.log(2 * np.pi * variance / share**2)
            for share, mean, variance in zip(self.shares, self.means, self.variances, strict=True)
        ]
        if len(parts) == 1:
            return parts[0]
        return np.minimum(*parts) - 2 * np.log1p(np.exp(-np.abs(parts[0] - parts[1]) / 2))


@datatype
class Counts:
    """Poisson counts or, with `excess` above 0, negative binomial ones."""

    excess: float = 0.0
    loss: ClassVar[ExponentialFamily] = POISSON
    kinds: ClassVar[tuple[str, ...]] = ("counts",)
    most_excess = np.inf
    whitens = False
    highest_rho = 0.61  # up to here, Whittle's gain on the residuals is near that of the counts' own likelihood

    @classmethod
    def candidates(cls, fit: "Segmentation", memory: Memory) -> list[Self]:
        """No excess and, if Pearson's statistic shows one, values about its moment estimate, which outliers raise."""
        surplus = fit.residuals.squares - fit.n
        room = np.sum(cls(1.0).dispersion(fit.scale.weights, fit.mean) - 1)
        if surplus < np.sqrt(2 * fit.n) or room <= 0:
            return [cls()]
        return [cls(min(factor * surplus / room, cls.most_excess)) for factor in (0, 0.15, 0.5, 1, 2)]

    @classmethod
    def rough_total(cls, fit: "Segmentation", memory: Memory) -> float:
        return min(law.total(fit, memory) + log(fit.n) * law.parameters for law in cls.candidates(fit, memory))

    @property
    def parameters(self) -> int:
        return int(self.excess > 0)

    @property
    def name(self) -> str:
        return ("overdispersed " if self.excess else "") + self.loss.name

    def total(self, fit: "Segmentation", memory: Memory) -> float:
        """The memory gains what it would for Gaussian residuals."""
        deviance = self.deviance(fit.scale.y, fit.scale.weights, fit.mean).sum()
        return float(deviance + fit.n * np.log(memory.unexplained))

    def placed(self, fit: "Segmentation", memory: Memory, segment: int, rows: slice) -> Array:
        return self.deviance(fit.scale.y[rows], fit.scale.weights[rows], fit.inside(fit.segments.levels[segment]))

    def row_variances(self, fit: "Segmentation") -> Array:
        """Half an event keeps the error of a rate of 0 above 0."""
        segments = fit.segments
        rates = (segments.levels * segments.totals + 0.5) / (segments.totals + 1)
        return self.loss.variance(rates) * self.dispersion(segments.totals / segments.sizes, rates)

    def dispersion(self, sizes: Array, mean: Array) -> Array:
        return 1 + self.excess * sizes * mean

    def deviance(self, y: Array, sizes: Array, mean: Array) -> Array:
        """`y` and `mean` are rates over the `sizes`. The terms free of the law are left to `constant`."""
        if not self.excess:
            return -2 * sizes * self.loss.log_likelihood(y, mean)
        return -2 * self.overdispersed(y * sizes, sizes, mean)

    def overdispersed(self, k: Array, sizes: Array, mean: Array) -> Array:
        """The log-likelihood of k events."""
        from scipy.special import gammaln

        shape = 1 / self.excess
        odds = self.excess * sizes * mean
        return gammaln(k + shape) - gammaln(shape) + k * np.log(self.excess * mean) - (k + shape) * np.log1p(odds)

    @staticmethod
    def constant(counts: Array, sizes: Array) -> float:
        return 2 * (_log_factorials(counts) - float(counts @ np.log(sizes)))


class Successes(Counts):
    """Binomial counts or, with `excess` above 0, beta-binomial ones."""

    loss = BINOMIAL
    kinds = ("binary",)
    most_excess = 0.95

    def dispersion(self, sizes: Array, mean: Array) -> Array:
        return 1 + self.excess * (sizes - 1)

    def overdispersed(self, k: Array, sizes: Array, mean: Array) -> Array:
        from scipy.special import betaln

        a = mean * (1 / self.excess - 1)
        b = (1 - mean) * (1 / self.excess - 1)
        return betaln(a + k, b + sizes - k) - betaln(a, b)

    @staticmethod
    def constant(counts: Array, sizes: Array) -> float:
        return 2 * (_log_factorials(counts) + _log_factorials(sizes - counts) - _log_factorials(sizes))


Law = Normals | Counts


def _log_factorials(counts: Array) -> float:
    """Their sum."""
    values, times = np.unique(counts, return_counts=True)
    return float(times @ [lgamma(value + 1) for value in values.tolist()])
