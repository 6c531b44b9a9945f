"""Linear binning on a grid, and its converse, linear interpolation."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import product

import numpy as np

from penalize_cli.data.arrays import Array, blocks


def _corners(positions: Array, shape: Sequence[int]) -> Iterator[tuple[Array, Array]]:
    """For each corner of the points' cells, its flat index and its share. Points beyond the grid wrap around."""
    cell = np.floor(positions)
    above = positions - cell
    cell = cell.astype(np.intp)
    for corner in product((0, 1), repeat=len(shape)):
        index = np.ravel_multi_index(tuple(cell + np.array(corner)[:, None]), tuple(shape), mode="wrap")
        yield index, reduce(np.multiply, (share if up else 1 - share for share, up in zip(above, corner, strict=True)))


def linear_bins(positions: Array, mass: Array, shape: Sequence[int]) -> Array:
    """Share each point's mass among the corners of its cell. `positions` are in cells, a line for each axis."""
    total = np.zeros(int(np.prod(shape)))
    for rows in blocks(len(mass), cells=max(1 << 16, len(total))):
        for index, share in _corners(positions[:, rows], shape):
            total += np.bincount(index, share * mass[rows], len(total))
    return total.reshape(shape)


def interpolate(values: Array, positions: Array) -> Array:
    """Values on a grid, at positions in cells."""
    return reduce(np.add, (share * values.take(index) for index, share in _corners(positions, values.shape)))


def mesh(axes: Sequence[Array]) -> Array:
    """Every point of a grid, a line for each axis."""
    return np.array([axis.ravel() for axis in np.meshgrid(*axes, indexing="ij")])


def outer(factors: Sequence[Array]) -> Array:
    return reduce(np.multiply.outer, factors)
