"""The spectrum of a kernel on the rows: exact for a few thousand, and by Nyström's method beyond."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array, blocks, evenly
from penalize_cli.data.progress import track

Kernel = Callable[[Array, Array], Array]

EXACT_ROWS = 2500  # an eigendecomposition of this size takes a few seconds, and grows as the cube
CENTRES = 1500
JITTER = 1e-9  # of the kernel's diagonal, so that a smooth one can be factorised


class Spectrum(NamedTuple):
    centres: Array
    eigenvalues: Array
    coordinates: Array  # of the weighted response, on the eigenvectors
    constant: Array  # of the weighted constant
    rest: float  # the sum of squares outside their span
    duals: Array  # a column for each eigenvector: the centres' coefficients that give it, times its eigenvalue


def spectrum(kernel: Kernel, x: Array, y: Array, root: Array) -> Spectrum:
    """`root` is the square root of each row's weight."""
    if len(x) > EXACT_ROWS:
        return _nystrom(kernel, x, y, root)
    eigenvalues, vectors = np.linalg.eigh(kernel(x, x) * root * root[:, None])
    return Spectrum(x, eigenvalues, (root * y) @ vectors, root @ vectors, 0.0, root[:, None] * vectors)


def _nystrom(kernel: Kernel, x: Array, y: Array, root: Array) -> Spectrum:
    """The exact ridge regression among sums of kernels at some of the rows."""
    from scipy.linalg import solve_triangular

    distinct = np.unique(x, axis=0)
    centres = distinct[evenly(len(distinct), CENTRES)]
    factor = np.linalg.cholesky(kernel(centres, centres) + JITTER * np.eye(len(centres)))
    gram = np.zeros_like(factor)
    sums = np.zeros((2, len(centres)))
    parts = list(blocks(len(x), CENTRES, 1 << 22))
    for rows in track(parts, len(parts), "blocks of rows"):
        features = solve_triangular(factor, kernel(x[rows], centres).T, lower=True, check_finite=False) * root[rows]
        gram += features @ features.T
        sums += [root[rows] * y[rows], root[rows]] @ features.T
    eigenvalues, vectors = np.linalg.eigh(gram)
    kept = eigenvalues > 1e-13 * eigenvalues[-1]  # the others are rounding error
    eigenvalues = eigenvalues[kept]
    vectors = vectors[:, kept]
    coordinates, constant = sums @ vectors / np.sqrt(eigenvalues)
    rest = max(float(np.sum((root * y) ** 2) - coordinates @ coordinates), 0.0)
    duals = solve_triangular(factor.T, vectors * np.sqrt(eigenvalues), check_finite=False)
    return Spectrum(centres, eigenvalues, coordinates, constant, rest, duals)
