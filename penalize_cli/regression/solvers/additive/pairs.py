"""Which pairs of predictors interact, by score tests on the residuals of a fit.

A pair's gain is twice the log of the likelihood that its surface would add, at the best variance of its coefficients.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.terms.surface import Surface
from penalize_cli.terms.term import Term

SCREENED = 6  # functions of each margin, with which every pair is screened
SHORTLIST = 30  # pairs, whose whole surfaces are then tested
PRODUCTS = 30  # that a surface starts with
SIZES = 4.0 ** np.arange(-1, 8)  # the variances that are tried, over the sampling variance of the best known function


def surface(first: Term, second: Term, x: Array, most: int = PRODUCTS) -> Surface:
    """With the products that are largest over the rows of x: the smoothest, and those of the commonest levels."""
    sizes = np.zeros((len(first), len(second)))
    for rows in blocks(len(x), len(first) + len(second)):
        sizes += first(x[rows]) ** 2 @ second(x[rows]).T ** 2
    order = np.argsort(-sizes.astype(np.float32), axis=None, kind="stable")[: min(most, np.count_nonzero(sizes))]
    return Surface(first, second, *np.unravel_index(order, sizes.shape))


def promising(
    margins: Sequence[Term], tried: set[frozenset[int]], x: Array, scores: Array, weights: Array, least: float
) -> Iterator[Surface]:
    """Surfaces that gain `least`, the best first. Each is taken out of the scores, so that its likes do not follow.

    `scores` and their variances, `weights`, have a column for each class. `tried` holds pairs of margins' identities.
    """
    screened = _screened(margins, x, scores, weights)
    pairs = [pair for pair in combinations(range(len(margins)), 2) if screened[pair] > least / 3]
    pairs = [(a, b) for a, b in pairs if frozenset([id(margins[a]), id(margins[b])]) not in tried]
    pairs.sort(key=lambda pair: -screened[pair])
    tests = [_Test(surface(margins[a], margins[b], x), x, weights) for a, b in pairs[:SHORTLIST]]
    while tests:
        gains = np.array([test.gains(scores) for test in tests])
        best, size = np.unravel_index(gains.argmax(), gains.shape)
        if gains[best, size] < least:
            return
        yield tests[best].surface
        scores = scores - tests[best].fitted(scores, SIZES[size])
        tests = [test for i, test in enumerate(tests) if i != best and gains[i].max() > least / 3]


def _gains(sums: Array, expected: Array, observed: Array) -> Array:
    """For each of SIZES, from the scores of orthogonal functions, which lie along the last axis.

    A score's variance is the one `expected`, or the one `observed` where the rows are noisier or a few are wild.
    """
    squares = sums**2 / np.maximum(expected, observed).clip(1e-300)
    relative = expected / expected.max(axis=-1, keepdims=True).clip(1e-300)
    ratios = (size * relative for size in SIZES)
    return np.array([np.sum(squares * ratio / (1 + ratio) - np.log1p(ratio), axis=-1) for ratio in ratios])


class _Test:
    """A surface's functions, turned so that they are orthogonal over the rows."""

    def __init__(self, surface: Surface, x: Array, weights: Array) -> None:
        functions = surface(x)
        self.surface = surface
        self.weights = weights
        self.functions = np.linalg.eigh((functions * weights.sum(axis=1)) @ functions.T)[1].T @ functions
        self.expected = (self.functions**2 @ weights).T

    def gains(self, scores: Array) -> Array:
        return _gains((self.functions @ scores).T, self.expected, (self.functions**2 @ scores**2).T).sum(axis=1)

    def fitted(self, scores: Array, size: float) -> Array:
        """What a fit of the surface takes out of the scores."""
        precisions = self.expected + self.expected.max(axis=1, keepdims=True) / size
        return self.weights * (self.functions.T @ (self.functions @ scores / precisions.T))


def _screened(margins: Sequence[Term], x: Array, scores: Array, weights: Array) -> Array:
    """The gain of every pair, as if its products were orthogonal: all their sums are then products of two matrices."""
    functions = np.vstack([_largest(margin, x) for margin in margins])
    count = len(margins)

    def by_pair(factors: Array, values: Array) -> Array:
        sums = ((factors * values) @ factors.T).reshape(count, SCREENED, count, SCREENED)
        return sums.transpose(0, 2, 1, 3).reshape(count, count, -1)

    squares = functions**2
    gains = sum(
        _gains(by_pair(functions, score), by_pair(squares, weight), by_pair(squares, score**2))
        for score, weight in zip(scores.T, weights.T, strict=True)
    )
    return np.max(gains, axis=0)


def _largest(margin: Term, x: Array) -> Array:
    """The functions that vary most, padded with zeros."""
    parts = list(blocks(len(x), len(margin)))
    sizes = sum(np.sum(margin(x[rows]) ** 2, axis=1) for rows in parts)
    chosen = np.argsort(-sizes, kind="stable")[:SCREENED]
    return np.pad(np.hstack([margin(x[rows])[chosen] for rows in parts]), ((0, SCREENED - len(chosen)), (0, 0)))
