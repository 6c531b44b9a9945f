"""Regression on one x by pieces: `regressogram`, `haar` and `piecewise-polynomial`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array, thinned_range
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import plural
from penalize_cli.families.curves import checked_against_neighbours, design_of
from penalize_cli.families.options import SlopeOptions
from penalize_cli.families.regression import least_squares
from penalize_cli.models.path import ModelPath, Predictor
from penalize_cli.solvers.design import Design

# A value on an edge belongs to the cell on its right, even if rounding has put it just short.
EDGE = 1e-9


def regular_edges(bins: int) -> Array:
    """The left edge of each cell."""
    return np.arange(bins) / bins - EDGE


def haar_edges(count: int) -> Array:
    """The cells on which the first Haar functions are constant: each function halves one more cell."""
    j = np.arange(1, count)
    level = 2 ** np.floor(np.log2(j))
    return np.sort(np.r_[0, (j - level + 0.5) / level]) - EDGE


def bin_counts(largest: int, dyadic: bool) -> Array:
    return 2 ** np.arange(largest.bit_length()) if dyadic else thinned_range(1, largest)


def _occupied(design: Design, edges: Array) -> tuple[Array, Array]:
    """The first node and the left edge of each cell that has rows. An empty cell joins the one before it."""
    starts = np.searchsorted(design.u, edges)
    filled = np.diff(starts, append=len(design)) > 0
    return starts[filled], edges[filled]


def _piecewise_constant(data: Data, partitions: Sequence[Array], noun: str) -> ModelPath:
    design = design_of(data)
    weights, sums = (np.r_[0, np.cumsum(values)] for values in (design.weight, design.weight * design.y))
    total = design.rss(np.zeros(1))
    lefts, levels, rss = [], [], []
    for edges in partitions:
        starts, left = _occupied(design, edges)
        weight, summed = (np.diff(running[np.r_[starts, len(design)]]) for running in (weights, sums))
        lefts.append(left)
        levels.append(summed / weight)
        rss.append(total - summed @ levels[-1])

    def predict(points: Array | None, which: Array) -> Array:
        u = design.unit(data.x[0].values if points is None else points[:, 0])
        return np.array([levels[i][np.searchsorted(lefts[i], u) - 1] for i in which]) + design.centre

    bins = [len(edges) for edges in partitions]
    labels = [plural(count, noun) for count in bins]
    dimension = np.array([len(left) for left in lefts])
    return _in_order(data, design, labels, dimension, np.array(rss), predict, [{"bins": b} for b in bins])


def _in_order(
    data: Data,
    design: Design,
    labels: list[str],
    dimension: Array,
    rss: Array,
    predict: Predictor,
    fields: list[dict[str, int]],
) -> ModelPath:
    """Empty cells do not count, so more bins need not mean more coefficients: sort by the latter."""
    order = np.argsort(dimension, kind="stable")
    found = least_squares(
        data,
        [labels[i] for i in order],
        dimension[order],
        rss[order],
        lambda points, which: predict(points, order[which]),
        lambda i: fields[order[i]],
    )
    return checked_against_neighbours(replace(found, complete=dimension.max() == len(design)), design)


def regressogram(data: Data, size: int, options: SlopeOptions) -> ModelPath:
    return _piecewise_constant(data, [regular_edges(b) for b in bin_counts(size, options.dyadic)], "bin")


def haar(data: Data, size: int, options: SlopeOptions) -> ModelPath:
    return _piecewise_constant(data, [haar_edges(d) for d in thinned_range(1, size)], "Haar function")


def piecewise_polynomial(data: Data, size: int, options: SlopeOptions) -> ModelPath:
    """A polynomial of ``degree`` on each cell of a regular partition; a lower one where rows are few."""
    design, terms = design_of(data), options.degree + 1
    if len(design) <= terms:
        raise InputError(
            f"x has only {len(design)} distinct values, and one piece of degree {options.degree} passes through "
            "them all; lower `degree` or use `family=polynomial`"
        )
    bins = bin_counts(max(2, size // terms), options.dyadic)

    def powers(u: Array, cell: Array, starts: Array) -> Array:
        """Powers of the position within the range that the cell's own rows span."""
        low, high = design.u[starts], design.u[np.r_[starts[1:], len(design)] - 1]
        local = (2 * u - (low + high)[cell]) / np.where(high > low, high - low, np.inf)[cell]
        return np.vander(local.clip(-1, 1), terms, increasing=True)

    def fit(count: int) -> tuple[Array, Array, Array, int, float]:
        starts, left = _occupied(design, regular_edges(count))
        sizes = np.diff(starts, append=len(design))
        basis = powers(design.u, np.repeat(np.arange(len(starts)), sizes), starts)
        gram, moments = np.empty((len(starts), terms, terms)), np.empty((len(starts), terms))
        for k, (start, length) in enumerate(zip(starts, sizes, strict=True)):
            cell = slice(start, start + length)
            weighted = basis[cell].T * design.weight[cell]
            gram[k], moments[k] = weighted @ basis[cell], weighted @ design.y[cell]
        coefficients = np.einsum("kij,kj->ki", np.linalg.pinv(gram, 1e-12, hermitian=True), moments)
        return starts, left, coefficients, int(np.minimum(sizes, terms).sum()), np.vdot(coefficients, moments)

    fits = [fit(count) for count in bins.tolist()]

    def predict(points: Array | None, which: Array) -> Array:
        u = design.unit(data.x[0].values if points is None else points[:, 0])
        rows = []
        for starts, left, coefficients, *_ in (fits[i] for i in which):
            cell = np.searchsorted(left, u) - 1
            rows.append(np.einsum("ij,ij->i", powers(u, cell, starts), coefficients[cell]))
        return np.array(rows) + design.centre

    labels = [f"{plural(count, 'piece')} of degree {options.degree}" for count in bins]
    dimension, explained = np.array([fit[3] for fit in fits]), np.array([fit[4] for fit in fits])
    fields = [{"bins": count, "degree": options.degree} for count in bins.tolist()]
    return _in_order(data, design, labels, dimension, design.rss(np.zeros(1)) - explained, predict, fields)
