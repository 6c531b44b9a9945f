"""What a list of curves leaves, against what neighbouring rows show to be noise (after Rice).

A list can look straight and still end before the signal begins, as with a fast oscillation.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, warning
from penalize_cli.data.ties import least_gap
from penalize_cli.models.path import ModelPath
from penalize_cli.noise.chance import BY_CHANCE
from penalize_cli.noise.curves import some_runs, ties_shuffled
from penalize_cli.noise.neighbours import differences, median, running_median
from penalize_cli.regression.solvers.design import Design

RUN = 7  # rows, whose median residual no lone row can move
OF_NOISE = 1.3  # the mean square of such medians over the median square of the differences, for Gaussian noise


class Leftover(NamedTuple):
    left: float  # the dispersion about a curve
    local: float  # and that between neighbouring rows
    informative: float  # rows

    @classmethod
    def under_link(cls, path: ModelPath, data: Data) -> "Leftover":
        """Pearson's statistic of the best curve, and the same with each residual replaced by the step to the next y."""
        assert path.model
        best = path.mallows_choice
        design = Design.of(some_runs(data))
        response = design.response
        mean = data.loss.mean(path.model(best)(design.origin + design.span * design.u[:, None]) + response.offset)
        steps = differences(response.y, response.weights) / np.sqrt(response.weights[:-1])
        stepped = replace(response, y=np.r_[mean[:-1] + steps, response.y[-1]])
        least = data.loss.dispersion_range[0] * response.event / 2  # below it, x all but decides y
        local = max(stepped.pearson(mean) / response.n, least)
        return cls(response.pearson(mean) / response.n, local, response.informative(mean))

    @property
    def has_signal(self) -> bool:
        """The two differ by about 1/√m by chance; a further 15% would cost the answer little."""
        return self.left > self.local * (1.15 + 5 / max(self.informative, 1) ** 0.5)

    def marked(self, path: ModelPath) -> ModelPath:
        """As short, if it leaves signal."""
        if not self.has_signal:
            return path
        path = path.noting(warning("no-linear-tail.neighbours", left=self.left, local=self.local))
        return replace(path, ending="short") if path.can_grow else path


def misfit_doubts(rows: Data, fitted: Array) -> list[Doubt]:
    """A warning if the selected curve is off by more than the noise, which is taken as independent and of one size.

    Fourth differences are blind to a smooth signal, and their median to a short stretch of a rough one.
    Runs of residuals show a misfit even there, and are blind to heavy tails.
    """
    y = rows.response.values
    weights = rows.weights.values if rows.weights else np.ones(rows.n)
    residuals = (y - fitted) * np.sqrt(weights)
    left = np.mean(running_median(np.abs(residuals - median(residuals)), RUN) ** 2)
    if left < max(np.mean(residuals**2) / 6, 1e-5 * np.mean(weights) * y.var()):  # lone rows, or next to nothing
        return []
    rows = ties_shuffled(rows)
    fourth = differences(rows.response.values, rows.weights.values if rows.weights else None, 4, rows.x[0].values)
    local = OF_NOISE * (median(fourth**2) + median(weights) * least_gap(y) ** 2 / 12)
    error = 3 / np.sqrt(rows.n)  # of the logarithm of their ratio
    return [warning("unexplained-noise.misfit")] if left > 2 * local * np.exp(BY_CHANCE * error) else []
