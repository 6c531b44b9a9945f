"""What neighbouring values tell of the noise, whatever the signal: its size, and the spikes that stand out from it."""

from math import comb
from typing import Any

import numpy as np

from penalize_cli.data.arrays import MAD_TO_SD, Array, blocks, snap

WINDOW = 7
LOCAL_WINDOW = 15  # moves that set the local scale: a spike of three rows leaves their median alone
SPIKE = 4  # standard deviations, which Gaussian noise passes once in 16,000 rows
SPIKE_SHARE = 0.1  # more spikes than this are a second mode of the noise
TIES = 0.05  # a share of equal neighbours that continuous values would not show


def resolution(y: Array) -> float:
    """The step of values that often stay put, as rounded ones and counts do; else 0.

    Moves of one step are then at least as common as ties, so a few finer ones do not count.
    """
    moves = np.abs(y[1:] - y[:-1])
    moving = np.count_nonzero(moves)
    ties = 1 - moving / max(len(moves), 1)
    return float(np.sort(moves[moves > 0])[int(min(ties, 0.5) * moving)]) if TIES < ties < 1 else 0.0


def differences(
    y: Array, weights: Array | None = None, order: int = 1, x: Array | None = None, firsts: Array | slice = slice(None)
) -> Array:
    """Of each run of `order` + 1 rows, or of those that begin at `firsts`, scaled to the noise of a row of unit weight.

    They are blind to a polynomial of lower order: in the rows' numbers (Rice), or in x (Gasser and others).
    """
    if weights is None and x is None:
        return np.diff(y, order)[firsts] / comb(2 * order, order) ** 0.5

    def runs(values: Array) -> list[Array]:
        return [values[j : len(y) - order + j][firsts] for j in range(order + 1)]

    factors: Any = [(-1) ** (order - j) * comb(order, j) for j in range(order + 1)]
    if x is not None:
        u = np.array(runs(x))
        u = snap((u - u[0]) / np.maximum(u[-1] - u[0], 1e-300))
        u += 1e-6 * np.arange(order + 1)[:, None]  # tied rows are then compared with each other
        factors = 1 / np.prod(u[:, None] - u + np.eye(order + 1)[..., None], axis=1)
    first, *later = runs(y)
    total = sum(factor * (values - first) for factor, values in zip(factors[1:], later, strict=True))
    precisions: list[Any] = [1] * (order + 1) if weights is None else runs(weights)
    return total / np.sqrt(sum(factor**2 / each for factor, each in zip(factors, precisions, strict=True)))


def usual_variance(y: Array) -> float:
    """σ², as the mean square of the usual differences. Steps and spikes are left out."""
    sizes = np.abs(differences(y))
    scale = max(MAD_TO_SD * median(sizes), resolution(y) / np.sqrt(2))
    usual = sizes[sizes <= SPIKE * scale * (1 + 1e-9)]
    return float(usual @ usual / len(usual))


def median(values: Array) -> float:
    """As numpy's, whose checks take ten times as long as the work on a short series."""
    middle = len(values) // 2
    parted = np.partition(values, middle)
    return float(parted[middle] if len(values) % 2 else (parted[:middle].max() + parted[middle]) / 2)


def running_median(y: Array, width: int, rows: Array | None = None) -> Array:
    """At each row, or at those named. The rows near an end take the median of the first or last full window."""
    half = min(width, len(y) - 1) // 2
    if half == 1 and rows is None:  # the middle one of three, with no sort
        return np.pad(y[1:-1].clip(np.minimum(y[:-2], y[2:]), np.maximum(y[:-2], y[2:])), 1, "edge")
    rows = np.arange(len(y)) if rows is None else rows
    starts = np.maximum(np.minimum(rows + half, len(y) - 1) - 2 * half, 0)
    medians = np.empty(len(rows), y.dtype)
    for block in blocks(len(rows), width):
        medians[block] = np.sort(y[starts[block, None] + np.arange(2 * half + 1)])[:, half]
    return medians


def may_stand_out(y: Array, limit: Array | float) -> Array:
    """The first rows, and the ends of each large move over half a window: no others are so far from their median."""
    half = WINDOW // 2
    is_far = np.concatenate([[np.inf] * half, np.abs(y[half:] - y[:-half])]) > 0.6 * limit
    is_far[:-half] |= is_far[half:]
    return is_far.nonzero()[0]


def without_spikes(y: Array, step: float = 0.0) -> Array:
    """The values with each spike replaced by the running median. `step` is that to which they were rounded.

    A spike stands out from the noise of the whole series and from that around it. Three rows that leave the median
    together, and agree, are a level.
    """
    if len(y) <= WINDOW:
        return y
    half = WINDOW // 2
    moves = np.abs(y[1:] - y[:-1])
    per_move = SPIKE * MAD_TO_SD / np.sqrt(2)
    least = max(per_move * median(moves), 3.2 * step)  # where most moves are 0, a spike is still over three steps
    rows = may_stand_out(y, least)
    rows = rows[np.abs(y[rows] - running_median(y, WINDOW, rows)) > least]
    if not len(rows):
        return y
    centres = running_median(y, WINDOW, rows)
    limits = np.maximum(least, 1.1 * per_move * running_median(moves, LOCAL_WINDOW, rows))
    is_spike = np.abs(y[rows] - centres) > limits
    for i in np.flatnonzero(is_spike & ((rows < half) | (rows >= len(y) - half))):
        # Near an end the median lags, and a slope would pass for spikes.
        edge, row = (y, rows[i]) if rows[i] < half else (y[::-1], len(y) - 1 - rows[i])
        line = centres[i] - median(np.diff(edge[: WINDOW + 1])) * (half - row)
        is_spike[i] = abs(edge[row] - line) > limits[i] / 2
    rows, centres, limits = (each[is_spike] for each in (rows, centres, limits))
    clean = y.copy()
    clean[rows] = centres
    joined = (np.diff(rows) == 1) & (moves[rows[:-1]] < limits[:-1])
    levels = (rows[1:-1][joined[:-1] & joined[1:], None] + [-1, 0, 1]).ravel()
    clean[levels] = y[levels]
    return clean if 0 < np.count_nonzero(clean != y) <= max(SPIKE_SHARE * len(y), 2) else y
