"""Charts that hold a regression's predictions against its rows."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from penalize_cli.data.arrays import Array, evenly, run_starts
from penalize_cli.losses.response import Response
from penalize_cli.models.held_out import HeldOut
from penalize_cli.report.content import Chart, Series
from penalize_cli.report.regression import binned

BINS = 10
POINTS = 400
MOST_CLASSES = 6


def check_charts(held: HeldOut, classes: Sequence[str], rows: str) -> list[Chart]:
    """`rows` says which rows these are."""
    data = held.rows
    response = Response.of(data)
    mean = held.mean
    if data.loss.support == (0, 1):
        return _of_classes(response, mean.reshape(data.n, -1), classes, rows)
    standardised = data.loss.residuals(response.y, mean) * np.sqrt(response.weights)
    residuals = standardised if data.loss.has_link else response.y - mean
    name = "deviance residual" if data.loss.has_link else "residual"
    level = Series("line", np.array([mean.min(), mean.max()]), np.zeros(2))
    against_fit = [Series("points", mean, residuals), level]

    ranks = evenly(data.n, 5 * POINTS)
    found = np.sort(standardised - standardised.mean())[ranks] / (standardised.std() or 1)
    normal = np.array([NormalDist().inv_cdf((rank + 0.5) / data.n) for rank in ranks.tolist()])
    quantiles = [Series("points", normal, found), Series("line", normal[[0, -1]], normal[[0, -1]])]
    return [
        Chart(f"Residuals, {rows}", f"fitted {data.response.name}", name, against_fit),
        Chart("Quantiles of the residuals", "normal quantile", f"standardised {name}", quantiles),
    ]


def _of_classes(response: Response, chances: Array, classes: Sequence[str], rows: str) -> list[Chart]:
    """Calibration, and the ROC curve of each class against the rest."""
    outcomes = response.loss.as_fitted(response.y).reshape(chances.shape)
    calibration = []
    curves = []
    for k in np.sort(np.argsort(-outcomes.sum(axis=0))[:MOST_CLASSES]):
        predicted, observed = binned(chances[:, k], outcomes[:, k], response.weights, BINS)
        calibration.append(Series("line", predicted, observed, classes[k]))
        order = np.argsort(-chances[:, k])
        mass = response.weights[order] * [1 - outcomes[order, k], outcomes[order, k]]
        counts = np.pad(mass.cumsum(axis=1), ((0, 0), (1, 0)))[:, [*run_starts(chances[order, k]), -1]]
        false, true = counts / counts[:, -1:].clip(1e-300)
        shown = evenly(len(true), POINTS)
        curves.append(Series("line", false[shown], true[shown], f"{classes[k]}: area {np.trapezoid(true, false):.3f}"))
    diagonal = Series("points", np.linspace(0, 1, 41), np.linspace(0, 1, 41))
    return [
        Chart(f"Calibration, {rows}", "predicted probability", "observed share", [diagonal, *calibration]),
        Chart(f"ROC, {rows}", "false positive rate", "true positive rate", [diagonal, *curves]),
    ]
