"""The size of a series' noise, and the isolated spikes that stand out from it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from penalize_cli.data.arrays import MAD_TO_SD, Array, blocks

WINDOW = 7
LOCAL_WINDOW = 15  # moves that set the local scale: a spike of three rows leaves their median alone
SPIKE = 4  # standard deviations, which Gaussian noise passes once in 16,000 rows
TIES = 0.05  # a share of equal neighbours that continuous values would not show


def resolution(y: Array) -> float:
    """The smallest move of a series that often stays put, as rounded values and counts do; else 0."""
    moves = np.abs(np.diff(y))
    moving = moves[moves > 0]
    return float(moving.min()) if TIES * len(moves) < len(moving) < (1 - TIES) * len(moves) else 0.0


def difference_variance(y: Array, lag: int = 1) -> float:
    """The mean square of the usual differences at a lag. A step touches too few of them to matter."""
    moves = np.abs(y[lag:] - y[:-lag])
    scale = max(MAD_TO_SD * median(moves), resolution(y))
    return float(np.mean(moves[moves <= SPIKE * scale * (1 + 1e-9)] ** 2))


def median(values: Array) -> float:
    """As numpy's, whose checks take ten times as long as the work on a short series."""
    middle = [(len(values) - 1) // 2, len(values) // 2]
    return float(np.partition(values, middle)[middle].sum() / 2)


def running_median(y: Array, width: int) -> Array:
    """The rows near an end take the median of the first or last full window."""
    half = min(width, len(y) - 1) // 2
    windows = sliding_window_view(y, 2 * half + 1)
    inner = np.concatenate([np.sort(windows[rows], axis=1)[:, half] for rows in blocks(len(windows), width)])
    return np.concatenate([np.full(half, inner[0]), inner, np.full(half, inner[-1])])


def without_spikes(y: Array, local_scale: float, step: float = 0.0, plateaus: bool = False) -> Array:
    """The series with each spike, of up to three rows, replaced by the running median.

    With a `local_scale` above 0 the variance may change, and a spike must also stand out from that multiple of
    the noise around it.
    `step` is that to which the values were rounded, where `y` no longer shows it. With `plateaus`, three rows
    that leave the median together, and agree, are kept.
    """
    centre, moves = running_median(y, WINDOW), np.abs(np.diff(y, append=y[-2]))
    usual: Array | float = median(moves)
    if local_scale:
        usual = np.maximum(usual, local_scale * running_median(moves, LOCAL_WINDOW))
    # Where most moves are 0, a spike is still more than three steps of the rounding.
    sigma = np.maximum(MAD_TO_SD * usual / np.sqrt(2), 0.8 * (step or resolution(y)))
    spikes = np.abs(y - centre) > SPIKE * sigma
    for way in (1, -1) if len(y) > WINDOW else ():  # near an end the median lags, and a slope would pass for spikes
        edge, rows = y[::way][: WINDOW + 1], np.arange(WINDOW // 2)
        line = centre[::way][0] - median(np.diff(edge)) * (WINDOW // 2 - rows)
        spikes[::way][rows] &= np.abs(edge[rows] - line) > SPIKE * np.broadcast_to(sigma, y.shape)[::way][rows] / 2
    if plateaus:
        joined = spikes[:-1] & spikes[1:] & (moves < SPIKE * sigma)[:-1]
        middles = 1 + np.flatnonzero(joined[:-1] & joined[1:])
        spikes[np.concatenate([middles - 1, middles, middles + 1])] = False
    return np.where(spikes, centre, y)


def without_isolated_spikes(y: Array, own_variance: bool) -> Array:
    """As `without_spikes`, but for rare events, which are the data, and for the last rows, which may be a change."""
    if is_sparse(y):
        return y
    # The median of 15 moves is under two thirds of its expectation one time in eight.
    clean = without_spikes(y, local_scale=1.5 * own_variance)
    sides = np.sign(y - clean)[:-4:-1]
    if recent := int(np.cumprod(sides == sides[0]).sum()):
        clean[-recent:] = y[-recent:]
    return clean


def is_sparse(y: Array) -> bool:
    """Whether most rows hold one value, which the series leaves briefly, three times or more."""
    resting = y == median(y)
    returns = np.count_nonzero(resting[1:] & ~resting[:-1])
    return bool(resting.mean() > 0.5 and returns >= 3 and np.count_nonzero(~resting) < WINDOW * returns)


def noise_scale(y: Array) -> tuple[float, float]:
    """The noise's standard deviation, and the least share of it that a segment may have as its own.

    That is half a step of the rounding, or a fiftieth: a quieter stretch is a stuck sensor, and plain enough.
    """
    sd = float(np.sqrt(difference_variance(y) / 2) or y.std() or 1.0)
    return sd, max(resolution(y) / sd / 2, 0.02)
