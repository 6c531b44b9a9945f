"""The few rows that lie far out in x, where a fit has nothing else to go by."""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data

SHARE, MOST = 0.04, 20  # "a few": more than that are a cluster, which can speak for itself
GAP = 0.5  # of the others' range. Thirty Gaussian values leave such a gap in about one sample of a hundred
ABSURD = 10  # such ranges: a value so far off is a code or a slip, and flattens its column's slope on its own


def far_rows(data: Data, only_absurd: bool = False) -> Array:
    """The numbers of the rows that a wide gap parts from the rest, in some predictor."""
    few = min(int(SHARE * data.n), MOST)
    far = np.zeros(data.n, bool)
    # Among many columns some gap is wide by chance, so it must be wider.
    gap = ABSURD if only_absurd else GAP if len(data.x) == 1 else 2 * GAP
    for column in data.x:
        if few and column.kind != "text" and (bounds := _bulk(column.values, few, gap)):
            far |= (column.values < bounds[0]) | (column.values > bounds[1])
    return data.rows[far] if far.sum() <= 2 * few else data.rows[:0]


def _bulk(values: Array, few: int, gap: float) -> tuple[float, float] | None:
    """The range of the values within any wide gap, or None if there is none."""
    sample = np.sort(values[:: 1 + len(values) // 5000])
    if sample[len(sample) // 4] == sample[-1 - len(sample) // 4]:  # an indicator, or mostly zero
        return None
    lows, highs = (
        np.sort(values[values <= sample[few]])[: few + 1],
        np.sort(values[values >= sample[-1 - few]])[-1 - few :],
    )
    below = np.flatnonzero(np.diff(lows) > gap * (highs[0] - lows[1:]))
    above = np.flatnonzero(np.diff(highs) > gap * (highs[:-1] - lows[-1]))
    if not (len(below) or len(above)):
        return None
    return lows[below[-1] + 1 if len(below) else 0], highs[above[0] if len(above) else -1]
