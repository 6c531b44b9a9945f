"""Rows that are copies of others. Each copy would confirm its original's noise, which then passes for signal."""

from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array, run_starts
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.ties import as_rounded

LEAST_SHARE = 0.02  # fewer copies change the noise in a fit by under 4%
FEWEST_ROWS = 10  # so many distinct rows all have even counts by chance once in a thousand


def without_copies(data: Data) -> Data:
    """The first of each set of equal rows, unless the values are so coarse that chance explains the ties."""
    y, is_gaussian = as_rounded(data.y[0].values), data.likelihood == "gaussian"
    if data.counts and not is_gaussian:  # a table of frequencies
        return data
    if not data.counts and min(_ties(y), _ties(data.x[0].values)) < LEAST_SHARE * data.n:
        return data
    key = _fingerprint(data)
    if not data.counts and _ties(key + y / np.ptp(y).clip(1e-300)) < LEAST_SHARE * data.n:  # spares a slow sort
        return data
    order = np.lexsort((y, key))
    key, y = key[order], y[order]
    firsts = np.flatnonzero(np.r_[True, (key[1:] != key[:-1]) | (y[1:] != y[:-1])])
    counts = np.add.reduceat(data.counts.values[order] if data.counts else np.ones(data.n), firsts)
    if not FEWEST_ROWS <= len(firsts) <= (1 - LEAST_SHARE) * data.size:
        return data
    times, kept = np.gcd.reduce(counts.astype(np.int64)), np.argsort(order[firsts])
    distinct = replace(data.take(order[firsts][kept]), counts=None)
    # Outcomes and counts tie by nature, so only a whole file that is repeated shows in them.
    if times == counts.max() or (is_gaussian and not _by_chance(key[firsts], y[firsts], counts / times)):
        return distinct
    return data if times == 1 else replace(distinct, counts=Column("count", counts[kept] / times))


def _ties(values: Array) -> int:
    ordered = np.sort(values)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def _fingerprint(data: Data) -> Array:
    """A number for each row, which is equal for two rows only if all but their responses are."""
    columns = [column.values for column in (*data.x, data.weights, data.trials, data.exposure) if column]
    factors = np.random.default_rng(0).uniform(1, 2, len(columns))
    terms = ((v - v.min()) * (f / (np.ptp(v) or 1)) for v, f in zip(columns, factors, strict=True))
    return sum(terms, np.zeros(data.n))


def _by_chance(key: Array, y: Array, counts: Array) -> bool:
    """Whether pairs of rows that share their x tie in y about as often as rounding and heaps would have them."""
    levels, index = np.unique(y, return_inverse=True)
    sizes = np.add.reduceat(counts, run_starts(key))
    pairs, tied = sizes @ (sizes - 1) / 2, counts @ (counts - 1) / 2
    one_step = (key[1:] == key[:-1]) & (np.diff(y) < 1.5 * np.diff(levels).min())
    adjacent = (counts[1:] * counts[:-1]) @ one_step
    if adjacent > (pairs - tied) / 2:  # the noise is within a rounding step, so ties are the rule
        return True
    # On a fine lattice, pairs are one step apart twice as often as they tie.
    expected = adjacent / 2 + pairs * np.sum((np.bincount(index, counts) / counts.sum()) ** 2)
    return bool(tied < 1.5 * expected + 3 * np.sqrt(expected) + 2)
