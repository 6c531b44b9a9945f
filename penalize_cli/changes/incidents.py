"""What does not last: departures that came back, and those so frequent that they are the series' noise."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from penalize_cli.changes.candidates import STEPS, Candidate, Segmentation, price_of_change
from penalize_cli.changes.scales import Signal, measured
from penalize_cli.changes.search import Choice, choose
from penalize_cli.changes.shifts import Levels
from penalize_cli.data.arrays import Array

BLOCKS = 20  # a level lasts if it holds for one of so many parts of the series, or for `LASTING` positions
LASTING = 100
HABIT = 0.3  # what happens in this share of the blocks is usual
WIDTHS = (1, 6, 36, 216)  # of the running means in which a departure is looked for
MARGIN = 0.25  # of the usual range, by which a departure must leave it
SHORT_BLOCK = 60  # rows: the extremes of fewer say less of the tails, and the margin grows in proportion


class Incident(NamedTuple):
    first: int  # these are indices of values
    last: int
    peak: int
    expected: float  # at the peak, in the signal's units
    severity: float  # the departure at the peak, in standard deviations of the residuals


def lasting(n: int) -> int:
    return min(n // BLOCKS, LASTING)


def excursions(levels: Levels) -> list[tuple[int, int]]:
    """The pairs of lasting segments between which shorter ones go away, and come back at least halfway."""
    segments = levels.segments
    sizes = segments.sizes
    if len(sizes) < 3:
        return []
    anchors = np.union1d(np.flatnonzero(sizes >= lasting(int(segments.ends[-1]))), [0, len(sizes) - 1])
    spreads = np.log(levels.variances) if segments.model.own_variance else np.zeros(len(sizes))
    pairs = []
    for old, new in pairwise(anchors.tolist()):
        length = sizes[old + 1 : new].sum()
        has_ended = new < len(sizes) - 1 or sizes[new] >= min(2 * length, LASTING)
        comes_back = any(_comes_back(each[old : new + 1]) for each in (segments.levels, spreads))
        if 0 < length < sizes.sum() / 4 and has_ended and comes_back:
            pairs.append((old, new))
    return pairs


def _comes_back(values: Array) -> bool:
    return bool(np.ptp(values) > 2 * abs(values[-1] - values[0]))


def is_habit(levels: Levels) -> bool:
    """Whether there are many brief segments, of irregular lengths, whose levels keep coming back."""
    sizes = levels.segments.sizes
    if len(sizes) <= BLOCKS or np.median(sizes) > 1.5 * lasting(sizes.sum()) or sizes.std() < sizes.mean() / 2:
        return False
    ranks = np.argsort(np.argsort(levels.segments.levels))
    return bool(np.abs(np.diff(ranks)).mean() > len(sizes) / 6)  # half of what independent levels give


def over_blocks(choice: Choice, columns: int) -> Choice:
    """The changes in the means of blocks, within which bursts and flips average out."""
    scale = choice.best.fit.scale
    scale = measured(scale.signal) if scale.logarithm or not scale.season else scale
    scale = replace(scale, clean=scale.y)
    n = len(scale.y)
    width = lasting(n)
    starts = np.arange(0, n - width + 1, width)
    means = np.add.reduceat(scale.y, starts) / np.diff(starts, append=n)
    coarse = choose(Signal(means, np.ones(len(starts)), scale.signal.clock.take(starts)), "mean", [], columns)
    ends = np.append(starts[coarse.best.fit.ends[:-1]], n)
    best = Candidate.of(Segmentation(scale, STEPS, ends))
    return Choice(best, choice.rivals, coarse.path, price_of_change(n * columns), coarse.wanders)


def incidents_of(levels: Levels, price: float) -> list[Incident]:
    """The excursions, and the stretches in which a running mean leaves its usual range; the worst first."""
    scale = levels.best.fit.scale
    segments = levels.segments
    n = len(scale.y)
    mean = levels.mean.copy()
    marked = np.zeros(n, bool)
    for old, new in excursions(levels):
        away = slice(segments.ends[old], segments.starts[new])
        mean[away] = mean[away.start - 1]
        marked[away] = True
    rounding = 0.0 if scale.is_amounts else scale.blur or 1 / 12  # counts are rounded to 1
    variances = segments.by_row(levels.variances) / scale.weights + rounding / scale.weights**2
    residuals = (scale.observed - mean) / np.sqrt(variances + 1e-300)
    sums = np.concatenate([[0], residuals.cumsum()])
    for width in (each for each in WIDTHS if each <= n // BLOCKS):
        chance = (max(price, price_of_change(n)) / width) ** 0.5
        marked[_unusual((sums[width:] - sums[:-width]) / width, chance) + width // 2] = True
    rows = np.flatnonzero(marked)
    if not len(rows):
        return []
    expected = scale.restored(scale.in_season(mean))
    found = []
    for run in np.split(rows, np.flatnonzero(np.diff(rows) > max(lasting(n) // 2, 1)) + 1):
        peak = int(run[np.abs(residuals[run]).argmax()])
        first, last = _core(residuals, run[0], peak, run[-1])
        if last < n - 1:
            found.append(Incident(first, last, peak, expected[peak], abs(residuals[peak])))
    return sorted(found, key=lambda incident: -incident.severity)


def _core(residuals: Array, first: int, peak: int, last: int) -> tuple[int, int]:
    """A running mean blurs the ends. These are the likeliest, for a departure of the stretch's mean size."""
    departures = np.sign(residuals[peak]) * residuals[first : last + 1]
    gains = departures - departures.mean() / 2
    before = gains[peak - first :: -1].cumsum().argmax()
    after = gains[peak - first :].cumsum().argmax()
    return peak - int(before), peak + int(after)


def _unusual(means: Array, chance: float) -> Array:
    """Where a running mean passes the extremes of most blocks, and what Gaussian noise reaches by `chance`."""
    if np.abs(means).max() <= chance:
        return np.zeros(0, int)
    starts = np.arange(BLOCKS) * len(means) // BLOCKS
    low = np.quantile(np.minimum.reduceat(means, starts), HABIT)
    high = np.quantile(np.maximum.reduceat(means, starts), 1 - HABIT)
    margin = MARGIN * (high - low) * max(SHORT_BLOCK * BLOCKS / len(means), 1)
    return np.flatnonzero((means < min(low - margin, -chance)) | (means > max(high + margin, chance)))
