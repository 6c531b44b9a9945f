"""The few rows that lie far out in x, where a fit has nothing else to go by."""

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.dataset import Data
from penalize_cli.models.function import at_rows
from penalize_cli.noise.outliers import accidents
from penalize_cli.noise.pilot import SAMPLE, Pilot

SHARE = 0.04  # of the rows are "a few": more than that are a cluster, which can speak for itself
MOST = 20
GAP = 0.5  # of the others' range. Thirty Gaussian values leave such a gap in about one sample of a hundred
ABSURD = 10  # such ranges: a value so far off is a code or a slip, and flattens its column's slope on its own


def misleading_rows(data: Data, rigid: bool) -> Array:
    """The numbers of the far rows that a fit is better without.

    A `rigid` fit bends everywhere to reach a far row, unless that lies on the others' line. Any other bends only there.
    """
    # Among many columns some gap is wide by chance, so it must be wider.
    far = far_rows(data, (GAP if len(data.x) == 1 else 2 * GAP) if rigid else ABSURD)
    others = data.without(far)
    if not len(far) or not np.ptp(others.response.values):
        return far[:0]
    if not rigid:
        return far
    pilot = Pilot.of(others.take(evenly(others.n, SAMPLE)), may_bend=data.is_curve)
    rows = data.without(others.rows)
    residuals = rows.response.values - at_rows(pilot.function, rows)
    leverage = np.sum(pilot.coding(rows.matrix) ** 2, axis=1) / pilot.rows.n
    is_off = residuals**2 > 3**2 * np.mean(pilot.residuals**2) * (1 + leverage)
    is_off |= (leverage > 3**2) | (not pilot.is_straight)  # then the others cannot tell where it should lie
    return np.union1d(rows.rows[is_off][accidents(residuals[is_off])], far_rows(data))


def far_rows(data: Data, gap: float = ABSURD) -> Array:
    """The numbers of the rows that a gap, of so many times the others' range, parts from the rest in some predictor."""
    few = min(int(SHARE * data.n), MOST)
    far = np.zeros(data.n, bool)
    for column in data.x:
        if few and column.kind != "text" and (bounds := _bulk(column.values, few, gap)):
            far |= (column.values < bounds[0]) | (column.values > bounds[1])
    return data.rows[far] if far.sum() <= 2 * few else data.rows[:0]


def _bulk(values: Array, few: int, gap: float) -> tuple[float, float] | None:
    """The range of the values within any wide gap, or None if there is none."""
    sample = np.sort(values[:: 1 + len(values) // 5000])
    if sample[len(sample) // 4] == sample[-1 - len(sample) // 4]:  # an indicator, or mostly zero
        return None
    low, high = sample[[few, -1 - few]]
    if max(low - values.min(), values.max() - high) <= gap * (high - low):  # neither tail has room for one
        return None
    lows = np.sort(values[values <= low])[: few + 1]
    highs = np.sort(values[values >= high])[-1 - few :]
    below = np.flatnonzero(np.diff(lows) > gap * (highs[0] - lows[1:]))
    above = np.flatnonzero(np.diff(highs) > gap * (highs[:-1] - lows[-1]))
    if not (len(below) or len(above)):
        return None
    return lows[below[-1] + 1 if len(below) else 0], highs[above[0] if len(above) else -1]
