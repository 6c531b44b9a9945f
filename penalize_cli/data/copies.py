"""Rows that are copies of others, as against rows that tie because the columns are coarse."""

import numpy as np

from penalize_cli.data.arrays import Array, Indices, run_starts
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data

LEAST_SHARE = 0.02  # fewer copies change the noise in a fit by under 4%
FEWEST_ROWS = 10  # so many distinct rows all occur equally often by chance less than once in a thousand
RARE = 0.25  # twins that a row may expect by chance; on a full grid of coarse columns it expects about 1


def originals(data: Data) -> Indices:
    """For each row, the position of the first row of which it is a copy, or else its own."""
    own = np.arange(data.n)
    y = data.response.values
    x = [column.values for column in (*data.columns, data.group) if column and column is not data.response]
    if _seldom_tie(y) or _seldom_tie(row_key := fingerprint([*x, y])):
        return own
    _, firsts, index, counts = np.unique(row_key, return_index=True, return_inverse=True, return_counts=True)
    if len(firsts) < FEWEST_ROWS:
        return own
    if counts.min() == counts.max():  # the whole file is repeated
        return firsts[index]
    rare = len(firsts) * np.prod([_frequency(values[firsts]) for values in (*x, y)], axis=0) < RARE
    if np.sum(counts[rare] - 1) < LEAST_SHARE * data.n:
        return own
    if _tie_by_chance(fingerprint(x)[firsts[rare]], y[firsts[rare]], counts[rare]):
        return own
    return np.where(rare[index], firsts[index], own)


def _seldom_tie(values: Array) -> bool:
    return len(run_starts(np.sort(values))) > (1 - LEAST_SHARE) * len(values)


def fingerprint(columns: list[Array]) -> Array:
    """A hash of each row."""
    key = np.zeros(len(columns[0]), np.uint64)
    for values in columns:
        key ^= np.add(values, 0.0, dtype=float).view(np.uint64)  # adding 0 turns −0 into 0
        key ^= key >> np.uint64(32)
        key *= np.uint64(0x9E3779B97F4A7C15)
    return key


def hashes(column: Column) -> Array:
    """Of each cell, the same in every block and process. A blank has 0."""
    from hashlib import blake2b

    is_blank = np.isnan(column.values)
    if column.kind != "text":
        return fingerprint([column.values, np.ones(len(is_blank))]) * ~is_blank
    digests = b"".join(blake2b(level.encode(), digest_size=8).digest() for level in column.levels)
    return np.frombuffer(digests + bytes(8), np.uint64)[np.where(is_blank, -1, column.values).astype(int)]


def _frequency(values: Array) -> Array:
    """The share of the values that equal each."""
    _, index, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[index] / len(values)


def _tie_by_chance(x_key: Array, y: Array, counts: Array) -> bool:
    """Whether rows that share their x tie in y about as often as rounding and heaps would have them.

    The arguments are of the distinct rows. On a lattice, pairs are one step apart twice as often as they tie.
    """
    level = np.unique(y, return_inverse=True)[1]
    order = np.lexsort((level, x_key))
    x_key = x_key[order]
    level = level[order]
    counts = counts[order]
    sizes = np.add.reduceat(counts, run_starts(x_key))
    tied = counts @ (counts - 1) / 2
    untied = sizes @ (sizes - 1) / 2 - tied
    adjacent = (counts[1:] * counts[:-1]) @ ((x_key[1:] == x_key[:-1]) & (np.diff(level) == 1))
    collision = np.sum((np.bincount(level, counts) / counts.sum()) ** 2)
    if adjacent > untied / 2 > tied / 20:  # the noise is within a step, so ties are the rule
        return True
    expected = adjacent / 2 + untied * collision / max(1 - collision, 1e-9)
    return bool(tied < 1.5 * expected + 3 * np.sqrt(expected) + 2)
