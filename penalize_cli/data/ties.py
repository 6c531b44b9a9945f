"""Ties in a variable: its distinct values, the step to which they were rounded, and heaps."""

import numpy as np

from penalize_cli.data.arrays import Array, evenly, run_starts
from penalize_cli.data.doubts import Message
from penalize_cli.data.text import listing


def distinct(values: Array) -> tuple[Array, Array]:
    """The sorted distinct values and how often each occurs."""
    ordered = np.sort(values)
    if np.all(ordered[1:] != ordered[:-1]):
        return ordered, np.broadcast_to(1.0, len(ordered))
    starts = run_starts(ordered)
    return ordered[starts], np.diff(starts, append=len(ordered)).astype(float)


def rounding_step(values: Array, counts: Array) -> float:
    """The step to which the distinct `values` were rounded, or 0 if they show none.

    It need not be exact: seconds written as minutes with three decimals have the step 1/60. Where it
    varies, as with significant digits or the logarithm of counts, the result is among the coarser steps.
    """
    if len(values) < 3 or counts.sum() < 1.05 * len(counts):
        return 0.0
    at = evenly(len(values) - 2, 20_000)
    left, right, weight = values[at + 1] - values[at], values[at + 2] - values[at + 1], counts[at + 1]
    gaps = np.r_[left, right[-1]]
    step = np.quantile(gaps, 0.25, method="lower")
    multiples = gaps[gaps < 4.5 * step] / step
    whole = (np.abs(multiples - np.rint(multiples)) < 0.15) & (multiples > 0.5)
    if whole.mean() >= 0.8 and 2 * len(multiples) >= len(gaps):
        return float(step * multiples[whole].sum() / np.rint(multiples[whole]).sum())
    even = (np.abs(left - right) < 0.21 * np.maximum(left, right)) & (weight > 1)
    if even.sum() >= 5 and weight[even].sum() > 0.5 * weight.sum():
        return float(np.quantile(left[even], 0.9, weights=weight[even], method="inverted_cdf"))
    return 0.0


def without_heaps(counts: Array) -> Array:
    """The counts of sorted distinct values, with any that towers over its neighbours cut to their level."""
    if counts.max() < 5 or len(counts) < 5:
        return counts
    padded = np.pad(counts, 1)
    level = np.maximum(padded[:-2], padded[2:])
    towers = (counts > 1.3 * level) & (counts > level + 4 * np.sqrt(level + 1))
    # At either end, a count may continue the rise of its neighbours, as in a geometric law.
    for end, near, far in ((0, 1, 2), (-1, -2, -3)):
        towers[end] &= counts[end] > 1.5 * counts[near] ** 2 / counts[far]
    return np.where(towers, level, counts)


def rounding_notes(steps: dict[str, float], consequence: str) -> list[Message]:
    """One note for all the named variables whose step is not 0."""
    named = [f"{name} to steps of {step:.3g}" for name, step in steps.items() if step]
    return [Message("rounded", f"Values are rounded ({listing(named, 4)}); {consequence}.")] if named else []


def point_mass_warnings(name: str, values: Array, counts: Array) -> list[Message]:
    """A warning if one of the distinct values holds a share of the rows that no density can."""
    level = without_heaps(counts)
    excess = np.where(counts > 5 * level, counts, 0)
    if excess.max() <= max(0.05 * counts.sum(), 10):
        return []
    text = (
        f"{excess.max():,.0f} rows have {name} = {values[excess.argmax()]:g}, a mass that no density "
        "describes and ever finer models chase. Remove those rows, or use `penalize pco`."
    )
    return [Message("point-mass", text)]
