"""The few rows that lie far out in x, where a fit has nothing else to go by."""

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.dataset import Data
from penalize_cli.models.function import at_rows
from penalize_cli.noise.model import Form
from penalize_cli.noise.outliers import SLIP, accidents, widest_gap
from penalize_cli.noise.pilot import SAMPLE, Pilot

SHARE = 0.04  # of the rows are "a few": more than that are a cluster, which can speak for itself
MOST = 20


def misleading_rows(data: Data, form: Form) -> Array:
    """The numbers of the far rows that a fit is better without.

    A fit on a fixed basis bends everywhere to reach a far row, unless that lies on the others' line. Any other bends
    only there, and loses only what must be a code or a slip.
    """
    far = far_rows(data, form)
    others = data.without(far)
    if not len(far) or not np.ptp(others.response.values):
        return far[:0]
    if form not in ("linear", "rigid"):
        return far
    pilot = Pilot.of(others.take(evenly(others.n, SAMPLE)), may_bend=data.is_curve)
    rows = data.without(others.rows)
    residuals = rows.response.values - at_rows(pilot.function, rows)
    leverage = np.sum(pilot.coding(rows.matrix) ** 2, axis=1) / pilot.rows.n
    is_off = residuals**2 > 3**2 * np.mean(pilot.residuals**2) * (1 + leverage)
    is_off |= (leverage > 3**2) | (not pilot.is_straight)  # then the others cannot tell where it should lie
    return np.union1d(rows.rows[is_off][accidents(residuals[is_off])], far_rows(data))


def far_rows(data: Data, form: Form = "smooth") -> Array:
    """The numbers of the few rows that are many times as far as the next from the median of some predictor.

    A linear fit learns most from the end of a long tail, so there a gap must be wider than that tail leaves by chance.
    """
    few = min(int(SHARE * data.n), MOST)
    far = np.zeros(data.n, bool)
    for values in (column.values for column in data.x if few and column.kind != "text"):
        sample = np.sort(values[:: 1 + data.n // 5000])
        middle = sample[len(sample) // 2]
        usual = np.sort(np.abs(sample - middle))[-1 - len(sample) // 4 : -few]
        if not usual[0]:  # an indicator, or mostly zero
            continue
        index = np.log(usual[-1] / usual[0]) / np.log(len(sample) / 4 / (few + 1))
        gap = {"rigid": 2, "linear": widest_gap(index)}.get(form, SLIP)
        if max(middle - values.min(), values.max() - middle) > gap * usual[-1]:
            distances = np.abs(values - middle)
            largest = np.sort(distances[distances >= usual[-1]])[-1 - few :]
            far |= distances >= largest[1:].min(initial=np.inf, where=largest[1:] > gap * largest[:-1])
    return data.rows[far] if far.mean() < 0.5 else np.empty(0, int)
