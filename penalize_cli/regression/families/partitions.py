"""Regression on one x by pieces: `regressogram`, `haar` and `piecewise-polynomial`."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from penalize_cli.data.arrays import Array, thinned_range
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.data.progress import track
from penalize_cli.data.text import plural
from penalize_cli.losses import ExponentialFamily
from penalize_cli.models.curves import Pieces
from penalize_cli.models.path import ModelPath
from penalize_cli.regression.families.candidates import slope_path
from penalize_cli.regression.solvers.curves import Powers, cell_means, occupied, piecewise_path
from penalize_cli.regression.solvers.design import Design
from penalize_cli.regression.solvers.paths import until_spent
from penalize_cli.selection.family import Family, FamilyOptions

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


def bin_counts(largest: int, dyadic: bool, dense: int = 150) -> Array:
    return 2 ** np.arange(largest.bit_length()) if dyadic else thinned_range(1, largest, dense)


def _piecewise_constant(data: Data, partitions: Sequence[Array], noun: str) -> ModelPath:
    design = Design.of(data)
    # Empty cells do not count, so more bins need not mean more coefficients.
    cells = sorted(((*occupied(design, edges), len(edges)) for edges in partitions), key=lambda cell: len(cell[0]))
    starts, edges, bins = zip(*cells, strict=True)
    fits = until_spent(cell_means(starts, design.response), share=design.budget.share)

    def steps(i: int, values: Array) -> Pieces:
        return Pieces(design.origin, design.span, np.r_[edges[i], 1], values[:, None])

    return slope_path(
        data,
        fits,
        is_full=fits[-1].freedom == len(design),
        labels=[plural(count, noun) for count in bins[: len(fits)]],
        parameters=lambda i: {"bins": bins[i]},
        model=lambda i: steps(i, fits[i].coefficients[0] + design.centre),
        variance=lambda i: steps(i, fits[i].coefficients[1]),
    )


def regressogram(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    return _piecewise_constant(data, [regular_edges(b) for b in bin_counts(size, options.dyadic)], "bin")


def haar(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    return _piecewise_constant(data, [haar_edges(d) for d in thinned_range(1, size)], "Haar function")


def piecewise_polynomial(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """A polynomial of `degree` on each cell of a regular partition; a lower one where rows are few."""
    degree = 1 if options.degree is None else options.degree
    rows = Design.of(data)
    if len(rows) <= degree + 1:
        raise InputError(
            f"x has only {len(rows)} distinct values, and one piece of degree {degree} passes through "
            "them all; lower `degree` or use `family=polynomial`"
        )
    bins = bin_counts(max(2, size // (degree + 1)), options.dyadic, rows.budget.dense).tolist()
    # Rows are pooled only between the edges of all the partitions, so that each piece keeps its own rows.
    cuts = np.unique(np.concatenate([*map(regular_edges, bins), [1]]))
    design = rows if len(rows) <= rows.budget.piece_rows else rows.pool(rows.cells_for(size), cuts)

    def powers(count: int) -> Powers:
        return Powers(design, regular_edges(count), degree + 1)

    @cache
    def model(i: int) -> Pieces:
        """Of the rows themselves: a piece is level beyond its outer nodes, and pooled ones stop short of its edges."""
        exact = Powers(rows, regular_edges(counts[i]), degree + 1)
        fit = next(piecewise_path([exact], rows.response)) if design.pooled else fits[i]
        return exact.curve(fit.coefficients)

    path = piecewise_path(map(powers, track(bins, len(bins), "fits")), design.response)
    pairs = sorted(zip(until_spent(path, share=design.budget.share), bins, strict=False), key=lambda p: p[0].freedom)
    fits, counts = zip(*pairs, strict=True)
    return slope_path(
        data,
        fits,
        is_full=fits[-1].freedom == len(rows),
        labels=[f"{plural(count, 'piece')} of degree {degree}" for count in counts],
        parameters=lambda i: {"bins": counts[i], "degree": degree},
        model=model,
        variance=lambda i: design.through(powers(counts[i]).variances(fits[i].coefficients)),
        doubts=design.doubts,
    )


FAMILIES = {
    "regressogram": Family(regressogram, "curve", form="rigid", cap=5000, limit=100_000, losses=ExponentialFamily),
    "haar": Family(haar, "curve", form="rigid", start=256, cap=4096, limit=100_000, losses=ExponentialFamily),
    "piecewise-polynomial": Family(
        piecewise_polynomial, "curve", form="rigid", cap=1200, limit=5000, losses=ExponentialFamily
    ),
}
