"""Outliers in y: rows that neither the noise's own tail nor the signal accounts for."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.dataset import Data
from penalize_cli.noise.chance import BY_CHANCE, standard_score
from penalize_cli.noise.model import Noise
from penalize_cli.noise.neighbours import median
from penalize_cli.noise.pilot import SAMPLE

DECILE = 1.2816  # of the Gaussian law
SLIP = 20  # times the next largest value: one so far beyond even the longest tail is a slip
ABSURD = 1000  # sds of y. Even among ten Cauchy values, one is so far off in under 1% of samples
MATERIAL = 0.5  # sds of y. A mean that is off by less costs under a quarter of a constant's error
MOST_WILD = 0.25  # of the rows: more are no outliers, but the signal


class Fences(NamedTuple):
    """What no residual should pass, in units of its row's sd."""

    low: float = -np.inf
    high: float = np.inf
    step: float = 0.0  # of any rounding, in the units of y

    @classmethod
    def of(cls, residuals: Array, sd: Array, n: int, step: float, slack: float = 1.0) -> Self:
        """For n rows, from the deciles of some of their residuals.

        Skewed noise is not outliers. Its long side is extrapolated as a log-normal tail (Tukey's g), which is as
        long as any that data commonly have.
        """
        low, middle, high = deciles(residuals / sd)
        if low == high:
            return cls()
        below, above = np.maximum([middle - low, high - middle], max(step / median(sd), (high - low) / 8))
        # Gaussian noise passes this in about one sample of 300; the last term allows for the error of the deciles.
        z = np.sqrt(2 * np.log(n) + 8) * (1 + 1.5 / np.sqrt(len(residuals)))
        g = abs(np.log(above / below)) / DECILE + 1e-9
        long = slack * max(below, above) * np.expm1(g * z) / np.expm1(g * DECILE)
        short = slack * (below + above) / 2 * z / DECILE
        if long < 1.25 * short:  # by chance. Uneven fences would let in more of one side, which would pass for a tail
            short = long
        return cls(middle - short, middle + long, step) if above > below else cls(middle - long, middle + short, step)

    def exclude(self, residuals: Array, sd: Array) -> Array:
        """No row within three steps of the rounding is out: a rare 1 among zeros is no outlier."""
        return ((residuals < self.low * sd) | (residuals > self.high * sd)) & (np.abs(residuals) > 3 * self.step)


def deciles(values: Array) -> Array:
    """The first, the fifth and the ninth."""
    count = len(values)
    return np.sort(values)[[count // 10, count // 2, -1 - count // 10]]


def is_tail(residuals: Array) -> bool:
    """Whether leaving these rows out would move the mean beyond chance.

    Σr / √Σr² is about 1 for a lone slip or for errors on both sides, and √k for k on one side. It is taken with the
    residuals capped at each of their sizes in turn, so that the largest cannot hide the rest.
    """
    ordered = residuals[np.argsort(np.abs(residuals))]
    later = len(ordered) - 1 - np.arange(len(ordered))
    later_signs = np.sign(ordered).sum() - np.cumsum(np.sign(ordered))
    sums = np.cumsum(ordered) + np.abs(ordered) * later_signs
    return bool(np.any(sums**2 > BY_CHANCE**2 * (np.cumsum(ordered**2) + ordered**2 * later)))


def widest_gap(index: float) -> float:
    """The ratio of one of a tail's largest values to the next, beyond which it is no part of that tail.

    Their logarithms are about ξ apart, Hill's `index`, and five times that in one tail of 150.
    """
    return float(np.clip(np.exp(5 * min(index, 1)), 2, SLIP))


def accidents(residuals: Array) -> Array:
    """Which of some wild rows may be set aside: all, unless they are a tail; and then only slips beyond a gap in it."""
    sizes = np.abs(residuals)
    ordered = np.sort(sizes)
    gap = widest_gap(np.log2(ordered[len(ordered) // 2] / ordered[0]) if len(ordered) else 0)
    for least in (0, *ordered[1:][ordered[1:] > gap * ordered[:-1]]):
        if not is_tail(residuals[sizes >= least]):
            return sizes >= least
    return np.zeros(len(sizes), bool)


def with_wild_rows(noise: Noise, wild: Data, residuals: Array, others: Array, sample: Data, n: int) -> Noise:
    """Wild rows that are mostly on one side may be the end of a tail, which the largest of the `others` begin.

    Too few to tell stay if they make up much of y over all n rows, beside its spread in the `sample` of those, and if
    they predict each other: keeping them lowers the mean's leave-one-out error where (Σr)² > 2 Σr², as for three alike.
    Where many stay they rule the variance, so the precisions of the other rows are no fit weights.
    """
    others = others - deciles(others)[1]
    largest = others[np.argsort(np.abs(others))[-1 - len(others) // 20 :]]
    is_one_sided = np.sign(largest.sum()) * np.sign(residuals).sum() > len(residuals) / 2
    aside = accidents(np.r_[residuals, largest[largest != 0]] if is_one_sided else residuals)[: len(residuals)]
    spread = np.ptp(deciles(sample.response.values[evenly(sample.n, SAMPLE)])) / (2 * DECILE)
    ambiguous = _ambiguous(wild.response.values, residuals * aside, spread, np.sqrt(n * np.mean(others**2)))
    few = residuals[ambiguous]
    is_short_tail = abs(few.sum()) / n > MATERIAL * spread and standard_score(few) ** 2 > 2
    if is_short_tail:
        aside &= np.abs(residuals) > np.abs(few).max()
    return replace(
        noise,
        outliers=np.unique(wild.rows[aside]),
        tail=np.unique(wild.rows[~aside]),
        ambiguous=np.unique(wild.rows[ambiguous]),
        weighted=not (is_short_tail or is_tail(residuals[~aside])),
    )


def _ambiguous(y: Array, residuals: Array, spread: float, error: float) -> Array:
    """Rows of like size, mostly on one side, which move Σy beyond its standard `error`: slips, or a short tail.

    One value that recurs is a code, and a lone absurd one is a slip. Rows that stay anyway have the residual 0.
    """
    sizes = np.abs(residuals)
    if not sizes.any():
        return sizes > 0
    middle = np.quantile(sizes[sizes > 0], 0.5, method="lower")
    largest = sizes[sizes < max(SLIP * middle, ABSURD * spread)].max()
    alike = (largest / SLIP < sizes) & (sizes <= largest)
    is_error = not np.ptp(y[alike]) and (alike.sum() > 1 or largest > ABSURD * spread)
    moves_the_mean = abs(residuals[alike].sum()) > max(BY_CHANCE * error, 0.9 * sizes[alike].sum())
    return alike & bool(moves_the_mean and not is_error)
