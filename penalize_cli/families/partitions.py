"""Regression on one x by pieces: `regressogram`, `haar` and `piecewise-polynomial`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from penalize_cli.data.arrays import Array, thinned_range
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.data.options import option
from penalize_cli.data.text import plural
from penalize_cli.families.curves import through_nodes
from penalize_cli.families.family import OWN, Family, FamilyOptions
from penalize_cli.families.regression import Functions, projections
from penalize_cli.models.curves import Pieces
from penalize_cli.models.path import ModelPath
from penalize_cli.solvers.design import Design

# A value on an edge belongs to the cell on its right, even if rounding has put it just short.
EDGE = 1e-9


@dataclass(frozen=True)
class BinOptions(FamilyOptions):
    dyadic: bool = option(False, "regressogram: 1, 2, 4, ... bins.", panel=OWN)


@dataclass(frozen=True)
class PieceOptions(BinOptions):
    degree: int = option(1, "piecewise-polynomial: of each piece.", "N", between=(0, 5), panel=OWN)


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


def _in_order(
    design: Design,
    labels: list[str],
    dimension: Array,
    rss: Array,
    parameters: list[dict[str, int]],
    model: Functions,
    variance: Functions,
) -> ModelPath:
    """Empty cells do not count, so more bins need not mean more coefficients: sort by the latter."""
    order = np.argsort(dimension, kind="stable")
    return projections(
        design.n,
        [labels[i] for i in order],
        dimension[order],
        rss[order],
        lambda i: parameters[order[i]],
        lambda i: model(order[i]),
        lambda i: variance(order[i]),
    ).knowing(complete=dimension.max() == len(design))


def _piecewise_constant(data: Data, partitions: Sequence[Array], noun: str) -> ModelPath:
    design = Design.of(data)
    running = [np.r_[0, np.cumsum(values)] for values in (design.weight, design.weight * design.y)]
    cells = [_occupied(design, edges) for edges in partitions]
    weights, sums = ([np.diff(total[np.r_[starts, len(design)]]) for starts, _ in cells] for total in running)

    def steps(i: int, levels: Array) -> Pieces:
        return Pieces(design.origin, design.span, np.r_[cells[i][1], 1], levels[:, None])

    return _in_order(
        design,
        [plural(len(edges), noun) for edges in partitions],
        np.array([len(weight) for weight in weights]),
        design.rss(np.zeros(1)) - np.array([total @ (total / w) for total, w in zip(sums, weights, strict=True)]),
        [{"bins": len(edges)} for edges in partitions],
        lambda i: steps(i, sums[i] / weights[i] + design.centre),
        lambda i: steps(i, 1 / weights[i]),
    )


def regressogram(data: Data, size: int, options: BinOptions) -> ModelPath:
    return _piecewise_constant(data, [regular_edges(b) for b in bin_counts(size, options.dyadic)], "bin")


def haar(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    return _piecewise_constant(data, [haar_edges(d) for d in thinned_range(1, size)], "Haar function")


def piecewise_polynomial(data: Data, size: int, options: PieceOptions) -> ModelPath:
    """A polynomial of `degree` on each cell of a regular partition; a lower one where rows are few."""
    design, terms = Design.of(data), options.degree + 1
    if len(design) <= terms:
        raise InputError(
            f"x has only {len(design)} distinct values, and one piece of degree {options.degree} passes through "
            "them all; lower `degree` or use `family=polynomial`"
        )
    bins = bin_counts(max(2, size // terms), options.dyadic).tolist()

    def solve(i: int) -> tuple[Array, Array, Array, Array, Array]:
        """The cells' sizes and breaks; powers of the position within a cell's own rows; inverse Grams; moments."""
        starts, left = _occupied(design, regular_edges(bins[i]))
        sizes = np.diff(starts, append=len(design))
        low, high = design.u[starts], design.u[starts + sizes - 1]
        local = (design.u - np.repeat(low, sizes)) / np.repeat(np.maximum(high - low, 1e-300), sizes)
        basis = np.vander(local, terms, increasing=True)
        gram, moments = np.empty((len(starts), terms, terms)), np.empty((len(starts), terms))
        for k, (start, length) in enumerate(zip(starts, sizes, strict=True)):
            cell = slice(start, start + length)
            weighted = basis[cell].T * design.weight[cell]
            gram[k], moments[k] = weighted @ basis[cell], weighted @ design.y[cell]
        return sizes, np.column_stack([left, low, high]), basis, np.linalg.pinv(gram, 1e-13, hermitian=True), moments

    def model(i: int) -> Pieces:
        _, breaks, _, inverse, moments = solve(i)
        pieces = np.zeros((len(breaks), 3, terms))  # level before a cell's first row, and after its last
        pieces[:, 1] = np.einsum("kij,kj->ki", inverse, moments) + np.eye(1, terms) * design.centre
        pieces[:, 0, 0], pieces[:, 2, 0] = pieces[:, 1, 0], pieces[:, 1].sum(axis=1)
        return Pieces(design.origin, design.span, np.r_[breaks.ravel(), 1], pieces.reshape(-1, terms))

    def variance(i: int) -> Pieces:
        sizes, _, basis, inverse, _ = solve(i)
        return through_nodes(design, np.einsum("ni,nij,nj->n", basis, np.repeat(inverse, sizes, axis=0), basis))

    dimension, rss = np.empty(len(bins), int), np.full(len(bins), design.rss(np.zeros(1)))
    for i in range(len(bins)):
        sizes, _, _, inverse, moments = solve(i)
        dimension[i] = np.minimum(sizes, terms).sum()
        rss[i] -= np.einsum("ki,kij,kj->", moments, inverse, moments)
    labels = [f"{plural(count, 'piece')} of degree {options.degree}" for count in bins]
    parameters = [{"bins": count, "degree": options.degree} for count in bins]
    return _in_order(design, labels, dimension, rss, parameters, model, variance)


FAMILIES = {
    "regressogram": Family(regressogram, "curve", BinOptions, cap=5000, limit=100_000),
    "haar": Family(haar, "curve", start=256, cap=4096, limit=100_000),
    "piecewise-polynomial": Family(piecewise_polynomial, "curve", PieceOptions, cap=1200, limit=5000),
}
