"""Small array helpers that several numerical packages share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Indices = NDArray[np.intp]

MAD_TO_SD = 1.4826  # turns a median absolute deviation into a Gaussian's standard deviation


def blocks(count: int, width: int = 1, cells: int = 1 << 19) -> Iterator[slice]:
    """Slices that cover `count` rows of `width` values each, about `cells` values at a time."""
    step = max(1, cells // max(width, 1))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def snap(values: Array) -> Array:
    """Round standardised values, so that ties break alike whatever units they came in."""
    return np.round(values, 9)


def stable_order(values: Array) -> Indices:
    """A stable argsort of values without NaN.

    numpy sorts integers five times as fast as it finds an order. So a long array is first sorted by the leading bits
    of its values, with each one's position in the bits after them, which leaves the stable sort next to nothing to do.
    """
    if len(values) < 1 << 10:
        return values.argsort(kind="stable")
    mask = (1 << len(values).bit_length()) - 1
    keys = np.add(values, 0.0, dtype=float).view(np.int64)  # adding 0 turns −0 into 0
    keys ^= (keys >> 63) & np.iinfo(np.int64).max  # the bits of a negative number rise as it falls
    keys &= ~mask
    keys |= np.arange(len(values))
    keys.sort()
    keys &= mask
    return keys[values[keys].argsort(kind="stable")]


def run_starts(ordered: Array) -> Array:
    """The index at which each run of equal values begins."""
    return np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))


def distinct(values: Array) -> Array:
    """In order, from one value or more. numpy's `unique` is slower, and imports its masked arrays."""
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]


def thinned_range(first: int, last: int, dense: int = 150) -> Array:
    """Every integer from `first` to `last`; past `dense`, steps that grow in proportion."""
    if last <= dense:
        return np.arange(first, last + 1)
    sparse = np.geomspace(dense, last, int(dense / 3 * np.log(last / dense)) + 2)
    return np.union1d(np.arange(first, dense), np.rint(sparse).astype(int))


def evenly(count: int, most: int) -> Array:
    """At most `most` evenly spread indices below `count`, both ends included."""
    return np.arange(count) if count <= most else np.rint(np.linspace(0, count - 1, most)).astype(int)


def fast_length(least: float) -> int:
    """An even length for the FFT, with no prime factor over 7. scipy has the like, but takes longer to import."""
    return min(base << max(1, int(np.ceil(np.log2(least / base) - 1e-9))) for base in (4, 5, 6, 7))
