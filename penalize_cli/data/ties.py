"""Ties in a variable: its distinct values, the step to which they were rounded, and heaps."""

import numpy as np

from penalize_cli.data.arrays import Array, evenly, run_starts
from penalize_cli.data.doubts import Doubt, note, warning

OFF_LATTICE = 0.15  # of a step: a gap this near to a whole number of steps counts as one; by chance, 30% would
SLIVER = 1e-3  # of a step: single precision errs by less on a difference of four-digit numbers
MOST_SLIVERS = 30  # that floating point makes of one value: a few for each power of two that the operands span
RECORDED = 4  # decimals below the step: values that end there, or are whole, were measured so, and their gaps are real
SCREENED = 4096  # rows, in which slivers are looked for


def as_rounded(values: Array) -> Array:
    """With those made equal that only floating point parts, as it does the differences of rounded numbers.

    Then 0.3 − 0.2 ties with 0.2 − 0.1. It shows as many values that are each split into a few slivers.
    """
    some = np.sort(values[evenly(len(values), SCREENED)])
    some = some[run_starts(some)] if len(some) else some
    if len(some) == min(len(values), SCREENED):
        return values
    gaps = np.sort(np.diff(some))
    for step in gaps[1:][gaps[:-1] < SLIVER * gaps[1:]][::-1]:
        firsts = np.flatnonzero(np.diff(some, prepend=-np.inf) >= step)
        sizes = np.diff(firsts, append=len(some))
        is_narrow = np.max(some[firsts + sizes - 1] - some[firsts]) < SLIVER * step
        if is_narrow and len(firsts) >= 5 and np.sum(sizes > 1) >= 3 and sizes.max() <= MOST_SLIVERS:
            if np.array_equal(some, some.round(max(RECORDED - round(np.log10(step)), 0))):
                break
            levels, index = np.unique(values, return_inverse=True)
            is_first = np.diff(levels, prepend=-np.inf) > SLIVER * step
            return levels[is_first][np.cumsum(is_first) - 1][index]
    return values


def distinct(values: Array) -> tuple[Array, Array]:
    """The sorted distinct values and how often each occurs."""
    values, counts = np.unique(as_rounded(values), return_counts=True)
    return values, counts.astype(float)


def rounding_step(values: Array, counts: Array) -> float:
    """The step to which the distinct `values` were rounded, or 0 if under 5% of the rows tie, which does no harm.

    It need not be exact: seconds written as minutes with three decimals have the step 1/60. Where it
    varies, as with significant digits or the logarithm of counts, the result is among the coarser steps.
    """
    if len(values) < 3 or counts.sum() < 1.05 * len(counts):
        return 0.0
    at = evenly(len(values) - 2, 20_000)
    left = values[at + 1] - values[at]
    right = values[at + 2] - values[at + 1]
    weight = counts[at + 1]
    gaps = np.r_[left, right[-1]]
    step = np.quantile(gaps, 0.25, method="lower")
    multiples = gaps[gaps < 4.5 * step] / step
    whole = (np.abs(multiples - np.rint(multiples)) < OFF_LATTICE) & (multiples > 0.5)
    if whole.mean() >= 0.8 and 2 * len(multiples) >= len(gaps):
        return float(step * multiples[whole].sum() / np.rint(multiples[whole]).sum())
    even = (np.abs(left - right) < 0.21 * np.maximum(left, right)) & (weight > 1)  # log 5, log 6, log 7 still pass
    if even.sum() >= 5 and weight[even].sum() > 0.5 * weight.sum():
        return float(np.quantile(left[even], 0.9, weights=weight[even], method="inverted_cdf"))
    return fine_step(values)


def least_gap(y: Array) -> float:
    """Between two different values, which is the step of any rounding."""
    gaps = np.diff(np.sort(as_rounded(y)))
    return float(gaps[gaps > 0].min(initial=np.ptp(y)))


def fine_step(values: Array) -> float:
    """The step of a lattice on which most places are empty: the least gap, if the small gaps are multiples of it."""
    gaps = np.diff(values)
    small = gaps[gaps < 30 * gaps.min()]
    multiples = np.rint(small / gaps.min())
    exact = len(small) >= 10 and np.abs(small / gaps.min() - multiples).max() < 0.01
    return float(small.sum() / multiples.sum()) if exact else 0.0


def step_of_few(values: Array, counts: Array) -> float:
    """A column of a few codes or levels has no detail finer than the distance between them."""
    return float(np.diff(values).min()) if len(values) < 5 and counts.sum() >= 2 * len(values) else 0.0


def without_heaps(counts: Array, dispersion: float = 1.0) -> Array:
    """The counts of sorted distinct values, with any that is far above its neighbours cut to their level.

    `dispersion` is a count's variance over its mean, which repeated rows raise.
    """
    if counts.max() < 5 or len(counts) < 5:
        return counts
    padded = np.pad(counts, 1)
    level = np.maximum(padded[:-2], padded[2:])
    # Twice the root of a count has unit variance. Of all the counts at risk, chance lifts one so far in 1% of samples.
    chance = max(np.sqrt(2 * np.log(100 * np.sum(counts >= 5))), 3.4)
    is_beyond_chance = 2 * (np.sqrt(counts) - np.sqrt(level)) > chance * np.sqrt(dispersion)
    is_heap = is_beyond_chance & (counts > 1.3 * level)  # a smooth peak rises less
    # At either end, a count may continue the rise of its neighbours, as in a geometric law.
    for end, near, far in ((0, 1, 2), (-1, -2, -3)):
        is_heap[end] &= counts[end] > 1.5 * counts[near] ** 2 / counts[far]
    return np.where(is_heap, level, counts)


def rounding_notes(steps: dict[str, float]) -> list[Doubt]:
    """One note for all the named variables whose step is not 0."""
    named = [f"{name} to steps of {step:.3g}" for name, step in steps.items() if step]
    return [note("rounded", steps=named)] if named else []


def point_mass_warnings(name: str, values: Array, counts: Array, step: float) -> list[Doubt]:
    """A warning if one value holds 5% of the rows, and five times what its neighbours could have but for chance.

    A cluster narrower than the rounding step is no point mass: it spills on to the next step, and not beyond.
    """
    level = without_heaps(counts)
    heaps = np.flatnonzero(counts > np.maximum(5 * (level + 2 * np.sqrt(level)), 0.05 * counts.sum()))
    for k in heaps[np.argsort(-counts[heaps])]:
        steps_away = np.rint(np.abs(values - values[k]) / step) if step else np.zeros(len(values))
        beside, beyond = (counts[steps_away == away].sum() for away in (1, 2))
        if beside <= 4 * (beyond + 1):
            return [warning("point-mass.chased", count=counts[k], name=name, value=values[k])]
    return []
