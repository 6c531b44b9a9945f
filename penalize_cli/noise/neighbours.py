"""What neighbouring values tell of the noise, whatever the signal: its size, and the spikes that stand out from it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from penalize_cli.data.arrays import MAD_TO_SD, Array, blocks

WINDOW = 7
LOCAL_WINDOW = 15  # moves that set the local scale: a spike of three rows leaves their median alone
SPIKE = 4  # standard deviations, which Gaussian noise passes once in 16,000 rows
TIES = 0.05  # a share of equal neighbours that continuous values would not show


def resolution(y: Array) -> float:
    """The step of values that often stay put, as rounded ones and counts do; else 0.

    Moves of one step are then at least as common as ties, so a few finer ones do not count.
    """
    moves = np.abs(y[1:] - y[:-1])
    moving = moves[moves > 0]
    ties = 1 - len(moving) / max(len(moves), 1)
    return float(np.sort(moving)[int(min(ties, 0.5) * len(moving))]) if TIES < ties < 1 else 0.0


def difference_variance(y: Array, lag: int = 1) -> float:
    """The mean square of the usual differences at a lag: 2σ² for independent noise. Steps and spikes are left out."""
    moves = np.abs(y[lag:] - y[:-lag])
    scale = max(MAD_TO_SD * median(moves), resolution(y))
    usual = moves[moves <= SPIKE * scale * (1 + 1e-9)]
    return float(usual @ usual / len(usual))


def median(values: Array) -> float:
    """As numpy's, whose checks take ten times as long as the work on a short series."""
    middle = len(values) // 2
    parted = np.partition(values, middle)
    return float(parted[middle] if len(values) % 2 else (parted[:middle].max() + parted[middle]) / 2)


def running_median(y: Array, width: int) -> Array:
    """The rows near an end take the median of the first or last full window."""
    half = min(width, len(y) - 1) // 2
    windows = sliding_window_view(y, 2 * half + 1)
    inner = np.concatenate([np.sort(windows[rows], axis=1)[:, half] for rows in blocks(len(windows), width)])
    return np.concatenate([np.full(half, inner[0]), inner, np.full(half, inner[-1])])


def without_spikes(y: Array, step: float = 0.0) -> Array:
    """The values with each spike replaced by the running median. `step` is that to which they were rounded.

    A spike stands out from the noise of the whole series and from that around it. Three rows that leave the median
    together, and agree, are a level.
    """
    if len(y) <= WINDOW:
        return y
    centre = running_median(y, WINDOW)
    distances = np.abs(y - centre)
    moves = np.abs(y[1:] - y[:-1])
    per_move = SPIKE * MAD_TO_SD / np.sqrt(2)
    least = max(per_move * median(moves), 3.2 * step)  # where most moves are 0, a spike is still over three steps
    if distances.max() <= least:
        return y
    limits = np.maximum(least, 1.1 * per_move * running_median(np.append(moves, moves[-1]), LOCAL_WINDOW))
    spikes = distances > limits
    rows = np.arange(WINDOW // 2)
    for way in (1, -1):  # near an end the median lags, and a slope would pass for spikes
        edge = y[::way][: WINDOW + 1]
        line = centre[::way][0] - median(np.diff(edge)) * (WINDOW // 2 - rows)
        spikes[::way][rows] &= np.abs(edge[rows] - line) > limits[::way][rows] / 2
    joined = spikes[:-1] & spikes[1:] & (moves < limits[:-1])
    middles = 1 + np.flatnonzero(joined[:-1] & joined[1:])
    spikes[np.concatenate([middles - 1, middles, middles + 1])] = False
    return np.where(spikes, centre, y)
