"""Nested bases on the unit interval, made orthonormal on the data by Arnoldi's process.

Each function is an earlier one times a multiplier, orthogonalised twice against all before it. That stays
accurate at any degree and on any design, where a fixed basis such as Legendre's loses rank.
"""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype

RECURRENCES = {"polynomial": "polynomials", "cosine": "cosines", "fourier": "Fourier terms"}
ROUNDING = 1e-15  # an overlap so small is not worth a pass over the rows, and most are
LOST_RANK = 1e-10  # with less of its length new, a function is mostly rounding error


def _recurrence(kind: str, u: Array, period: float) -> tuple[Array, list[Array]]:
    """The multiplier, and the functions that start the basis; a step reaches back by their count."""
    one = np.ones(len(u))
    if kind == "fourier":
        angle = 2 * np.pi * u / period
        return np.cos(angle), [one, np.cos(angle), np.sin(angle)]
    return (2 * u - 1 if kind == "polynomial" else np.cos(np.pi * u)), [one]


def _raw(j: int, multiplier: Array, seeds: list[Array], rows: Array) -> Array:
    return seeds[j] if j < len(seeds) else multiplier * rows[j - max(1, len(seeds) - 1)]


@datatype
class Basis:
    kind: str
    period: float
    steps: Array  # row j: how function j was combined from its raw form and those before it
    at_nodes: Array  # a row for each function

    def __len__(self) -> int:
        return len(self.at_nodes)

    def at(self, u: Array, count: int) -> Array:
        """The first functions at other points."""
        return basis_at(self.kind, self.period, self.steps[:count, :count], u)


def basis_at(kind: str, period: float, steps: Array, u: Array) -> Array:
    multiplier, seeds = _recurrence(kind, u, period)
    rows = np.empty((len(steps), len(u)))
    firsts = np.argmax(np.abs(steps) > ROUNDING, axis=1).tolist()
    with np.errstate(over="ignore", invalid="ignore"):
        for j, (first, step) in enumerate(zip(firsts, steps, strict=True)):
            np.divide(_raw(j, multiplier, seeds, rows) - step[first:j] @ rows[first:j], step[j], out=rows[j])
    return rows


def named_size(kind: str, count: int) -> tuple[str, dict[str, int]]:
    """The label and the size of a sum of so many functions."""
    if kind == "polynomial":
        return f"degree {count - 1}", {"degree": count - 1}
    return f"{count} {RECURRENCES[kind]}" if count > 1 else "constant", {"terms": count}


def orthonormal_basis(kind: str, u: Array, weight: Array, size: int, period: float = 1.0) -> Basis:
    """Up to `size` functions with Σ weight × f × g = δ, fewer if the nodes cannot tell more apart."""
    root = np.sqrt(weight)
    multiplier, seeds = _recurrence(kind, u, period)
    seeds = [root * seed for seed in seeds]
    rows = np.empty((size, len(u)))
    steps = np.zeros((size, size))
    for j, step in enumerate(steps):
        vector = _raw(j, multiplier, seeds, rows)
        before = vector.dot(vector)
        first = max(0, j - 5)
        last = rows[first:j]
        earlier = rows[:j]
        overlap = last.dot(vector)  # in exact arithmetic, only the last few overlap with it
        vector = vector - overlap.dot(last)
        left = earlier.dot(vector)
        if left.dot(left) > ROUNDING**2 * before:
            vector -= left.dot(earlier)
            step[:j] = left
        step[first:j] += overlap
        step[j] = length = vector.dot(vector) ** 0.5
        if length <= LOST_RANK * before**0.5:
            return Basis(kind, period, steps, earlier / root)
        np.divide(vector, length, out=rows[j])
    rows /= root
    return Basis(kind, period, steps, rows)
