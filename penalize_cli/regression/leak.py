"""A predictor that is the response in disguise: in another unit, on another scale, or under other labels."""

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, warning
from penalize_cli.data.folds import numbered

SAMPLE = 2000  # rows
FEWEST_ROWS = 20  # off the commonest y: fewer may line up along some predictor by chance
UNEXPLAINED = 5e-4  # of the variance of y's ranks: what a correlation of 0.9998 leaves


def leaks(data: Data) -> list[Doubt]:
    """A predictor with blanks is judged on the rows that have it, if those are most."""
    if sum(not column.marks for column in data.x) < 2:
        return []
    rows = data.take(np.random.default_rng(0).permutation(evenly(data.n, SAMPLE)))
    known = {column.marks: np.flatnonzero(column.values == 0) for column in rows.x if column.marks}
    ranks = numbered(rows.response.values)
    bound = _longest_walk(ranks)
    names = []
    for column in rows.x:
        some = known.get(column.name, np.arange(rows.n))
        own = ranks if len(some) == rows.n else numbered(ranks[some])
        if 2 * len(some) > rows.n and _walk(column.take(some), own) < (bound if own is ranks else _longest_walk(own)):
            names.append(column.marks or column.name)
    return [warning("leak", columns=names, response=data.response.name)] if names else []


def _walk(column: Column, ranks: Array) -> float:
    """The sum of the squared steps of y's ranks along a predictor. The rows are shuffled."""
    values = column.values
    if column.kind == "text":  # its levels go in the order of their means, unless each is a row or two
        levels = numbered(values)
        means = np.bincount(levels, ranks) / np.bincount(levels)
        values = means[levels] if 4 * len(means) <= len(ranks) else np.zeros(len(ranks))
    steps = np.diff(ranks[np.argsort(values)])
    return float(steps @ steps)


def _longest_walk(ranks: Array) -> float:
    """Along a predictor that reproduces y, the ranks step about as little as they do along y itself."""
    if len(ranks) - np.bincount(ranks).max() < FEWEST_ROWS:
        return 0.0
    return float(ranks.max() + 2 * len(ranks) * ranks.var() * UNEXPLAINED)
