"""Rows pooled along x into cells that keep its jumps, for the searches that cannot afford every row."""

from functools import cached_property

import numpy as np

from penalize_cli.data.arrays import Array, run_starts
from penalize_cli.data.datatype import datatype

CHI_SQUARE_MEDIAN = 0.455
DIGITS = 12  # values of x that agree this far differ by rounding error, and no jump lies between them


@datatype
class Cells:
    """Weighted means on the unit interval. The response is centred, and scaled to a variance of 1."""

    u: Array
    y: Array
    weight: Array
    starts: Array  # the first row of each cell
    borders: Array  # halfway between the last row of a cell and the first of the next
    within: float  # the sum of squares about the cells' means
    n: int  # the observations
    origin: float
    span: float
    centre: float
    scale: float
    rho: float  # the correlation of neighbouring cells' noise

    @classmethod
    def of(cls, x: Array, y: Array, weight: Array, n: int, most: int, rho: float = 0.0) -> "Cells":
        """From rows in order of x: a cell for each distinct value or, past `most` of them, about that many cells."""
        centre = float(np.average(y, weights=weight))
        span = float(x[-1] - x[0])
        scale = float(np.sqrt(np.average((y - centre) ** 2, weights=weight))) or 1.0
        u = np.round((x - x[0]) / span, DIGITS)
        y = (y - centre) / scale
        starts = run_starts(u)
        if len(starts) > most:
            jumps = _jumps(y, weight, len(u) // most + 1)
            wanted = np.r_[_even_starts(u, most - len(jumps)), jumps]  # `most` in all, a quick length for the FFT
            starts = np.unique(np.searchsorted(u, u[wanted]))
        total = np.add.reduceat(weight, starts)
        at, means = (np.add.reduceat(weight * values, starts) / total for values in (u, y))
        within = float(weight @ (y - np.repeat(means, np.diff(starts, append=len(u)))) ** 2)
        inflation, rho = _pooled_dependence(rho, len(u) / len(starts))
        borders = (u[starts[1:] - 1] + u[starts[1:]]) / 2
        return cls(at, means, total / inflation, starts, borders, within, n, x[0], span, centre, scale, rho)

    def __len__(self) -> int:
        return len(self.u)

    @cached_property
    def root(self) -> Array:
        return np.sqrt(self.weight)

    def whiten(self, values: Array) -> Array:
        """Functions of the cells, one in each row, in coordinates where the noise is white."""
        white = values * self.root
        if self.rho:
            white[..., 1:] = (white[..., 1:] - self.rho * white[..., :-1]) / np.sqrt(1 - self.rho**2)
        return white

    def adjoint(self, white: Array) -> Array:
        """The transpose of `whiten`: `adjoint(a) @ f` is `a @ whiten(f)`."""
        if self.rho:
            white = white.copy()
            white[..., 1:] /= np.sqrt(1 - self.rho**2)
            white[..., :-1] -= self.rho * white[..., 1:]
        return white * self.root


def _even_starts(u: Array, most: int) -> Array:
    """Cells that are even in the mean of rank and position, so that neither a crowd nor a tail is lumped."""
    blend = (u + np.linspace(0, 1, len(u))) / 2
    return np.searchsorted(blend, np.arange(most) / most)


def _jumps(y: Array, weight: Array, window: int) -> Array:
    """The rows at which the mean steps, by more than noise would, between the windows on either side."""
    sums, totals = (np.r_[0, np.cumsum(values)] for values in (weight * y, weight))
    mass = np.maximum(totals[window:] - totals[:-window], weight.min())
    means = (sums[window:] - sums[:-window]) / mass
    score = (means[window:] - means[:-window]) ** 2 / (1 / mass[window:] + 1 / mass[:-window])
    blocks = np.pad(score, (0, -len(score) % window)).reshape(-1, window)
    peak = np.pad(blocks.max(axis=1), 1)
    universal = 2 * np.log(len(y)) * np.median(score) / CHI_SQUARE_MEDIAN
    found = np.flatnonzero((peak[1:-1] > universal) & (peak[1:-1] >= np.maximum(peak[:-2], peak[2:])))
    return window * (found + 1) + blocks[found].argmax(axis=1)


def _pooled_dependence(rho: float, rows: float) -> tuple[float, float]:
    """For means of so many AR(1) rows: the factor on their variance, and the ρ that keeps the long-run variance."""
    if rho <= 0 or rows == 1:
        return 1.0, rho if rows == 1 else 0.0
    long_run = (1 + rho) / (1 - rho)
    inflation = long_run - 2 * rho * (1 - rho**rows) / (rows * (1 - rho) ** 2)
    return inflation, (long_run - inflation) / (long_run + inflation)
