"""What a list of curves leaves, against what neighbouring rows show to be noise (after Rice).

A list can look straight and still end before the signal begins, as with a fast oscillation.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import warning
from penalize_cli.models.path import ModelPath
from penalize_cli.noise.curves import some_runs
from penalize_cli.noise.neighbours import differences
from penalize_cli.regression.solvers.design import Design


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
