"""The size of a series' noise, and the isolated spikes that stand out from it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from penalize_cli.data.arrays import MAD_TO_SD, Array, blocks

WINDOW = 7
LOCAL_WINDOW = 15
SPIKE = 4  # standard deviations from the running median
USUAL = 4  # larger differences, in robust standard deviations, are steps or spikes


def resolution(y: Array) -> float:
    """The smallest move of a series that often stays put, as rounded values and counts do; else 0."""
    moves = np.abs(np.diff(y))
    moving = moves[moves > 0]
    return float(moving.min()) if 0.05 * len(moves) < len(moving) < 0.95 * len(moves) else 0.0


def difference_variance(y: Array, lag: int = 1) -> float:
    """The mean square of the usual differences at a lag. A step touches too few of them to matter."""
    moves = np.abs(y[lag:] - y[:-lag])
    scale = max(MAD_TO_SD * np.median(moves), resolution(y))
    return float(np.mean(moves[moves <= USUAL * scale * (1 + 1e-9)] ** 2))


def _running_median(y: Array, width: int) -> Array:
    windows = sliding_window_view(np.pad(y, width // 2, mode="reflect"), width)
    return np.concatenate([np.sort(windows[rows], axis=1)[:, width // 2] for rows in blocks(len(y), width)])


def without_spikes(y: Array, local_scale: bool) -> Array:
    """The series with each spike replaced by the running median.

    With `local_scale` the variance may change, and a spike must also stand out from its surroundings.
    """
    median, moves = _running_median(y, WINDOW), np.abs(np.diff(y, append=y[-2]))
    usual = np.median(moves)
    if local_scale:
        usual = np.maximum(usual, 1.5 * _running_median(moves, LOCAL_WINDOW))
    sigma = np.maximum(MAD_TO_SD * usual / np.sqrt(2), 0.8 * resolution(y))
    return np.where(np.abs(y - median) > SPIKE * sigma, median, y)
