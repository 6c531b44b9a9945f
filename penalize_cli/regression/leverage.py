"""A price for the rows that a curve passes through.

A penalty of 2σ²D/n charges each row for its leverage h only to first order. Where rows are sparse or weigh little,
h nears 1, and the curve buys their residuals for nothing. Such a row is charged its leave-one-out error instead.
"""

from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import distinct
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import note
from penalize_cli.models.path import ModelPath
from penalize_cli.selection.calibrate import Calibrated

SKEWED = 2  # standard deviations of x: an evenly spread x has no row so far out, and no sparse end
ENDS = 50  # rows at each end of x, which is where leverage gathers
FEW = 5  # so many rows are charged,
MOST = 16  # at most so many σ² each: or they would decide the model the other way


def priced_for_leverage(path: ModelPath, calibration: Calibrated, rows: Data) -> Calibrated:
    """The rows are sorted by their one x, and fitted by least squares."""
    model = path.model
    variance = path.variance
    x = rows.x[0].values
    is_even = rows.mass is None and max(x[-1] - x.mean(), x.mean() - x[0]) < SKEWED * x.std()
    if is_even or rows.counts or not (model and variance and calibration.constant):
        return calibration
    ends = distinct(np.r_[:ENDS, -ENDS:0] % rows.n)
    at = x[ends, None]
    y = rows.response.values[ends]
    weight = 1 if rows.mass is None else rows.mass[ends]
    noise = path.contrast[calibration.index] * rows.n / max(rows.n - path.complexity[calibration.index], 1)

    def surcharge(i: int) -> float:
        h = np.clip(weight * variance(i)(at), 0, 1 - 1e-6)
        if h.max() < 0.5:
            return 0.0
        squares = weight * (y - model(i)(at)) ** 2
        left_out = np.where(h < 0.99, np.minimum(squares / (1 - h) ** 2, MOST * noise), MOST * noise)
        return float(np.sort(np.maximum(left_out - squares - 2 * noise * h, 0) * (h >= 0.5))[-FEW:].sum()) / rows.n

    def chosen(constant: float) -> int:
        criterion = path.contrast + calibration.penalty * (constant / calibration.constant) + surcharges
        return int(eligible[np.argmin(criterion[eligible])])

    eligible = calibration.frontier.eligible
    surcharges = np.zeros(len(path.contrast))
    best = calibration.index
    while (charge := surcharge(best)) > surcharges[best]:
        surcharges = np.maximum(surcharges, charge * (path.complexity >= path.complexity[best]))  # leverage only grows
        best = chosen(calibration.constant)
    if best == calibration.index:
        return calibration
    readings = {name: replace(each, index=chosen(each.constant)) for name, each in calibration.readings.items()}
    doubts = [*calibration.doubts, note("leverage.priced", model=path.labels[calibration.index])]
    return replace(calibration, index=best, penalty=calibration.penalty + surcharges, readings=readings, doubts=doubts)
