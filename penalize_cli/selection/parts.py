"""One model of one family, evaluated at the rows so that it can be compared with those of others."""

from dataclasses import dataclass

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.losses.response import Response
from penalize_cli.models.function import Function, at_rows
from penalize_cli.models.path import ModelPath
from penalize_cli.selection.calibrate import EXACT

LEANING_ROWS = 50_000  # past this, no few rows hold enough of the criterion to change the weights
MOST_LEVERAGE = 0.95  # beyond it, rounding error and shrinkage would pass for a huge residual
ALONE = 0.99  # a table's row with this leverage has a level to itself, and tells nothing by being left out
OVERFLOW = 1e100  # stands for a residual that is not finite, so that its model loses


@dataclass(frozen=True)
class Part:
    family: str
    path: ModelPath
    index: int
    function: Function
    predictor: Array
    residuals: Array

    @classmethod
    def of(cls, family: str, path: ModelPath, index: int, rows: Data, response: Response, rho: float) -> "Part":
        assert path.model
        function = path.model(index)
        predictor = at_rows(function, rows)
        return cls(family, path, index, function, predictor, root_deviances(response, predictor, rho))

    @property
    def label(self) -> str:
        return self.path.labels[self.index]

    @property
    def df(self) -> float:
        return float(self.path.complexity[self.index])

    @property
    def deviance(self) -> float:
        return float(self.residuals @ self.residuals)

    @property
    def is_at_edge(self) -> bool:
        """Whether its list ends with it, though larger models could be fitted."""
        return self.index == len(self.path.labels) - 1 and self.path.can_grow

    def dispersion(self, response: Response) -> float:
        law = response.likelihood
        squares = response.pearson(law.mean(self.predictor)) if law.is_bounded else self.deviance
        return max(squares / max(response.n - self.df, 1), least_dispersion(response), float(law.is_bounded))

    def leaning(self, rows: Data, response: Response, dispersion: float) -> float:
        """What leaving out each row costs beyond what equal noise would: a fit that leans on a few pays for them."""
        if self.path.variance is None or rows.n > LEANING_ROWS:
            return 0.0
        information = response.weights * response.likelihood.variance(response.likelihood.mean(self.predictor))
        leverage = information * at_rows(self.path.variance(self.index), rows) / response.counts
        spare = 1 - np.where(rows.is_curve | (leverage < ALONE), leverage.clip(0, MOST_LEVERAGE), 0)
        expected = spare * response.counts * min(dispersion, self.deviance / max(response.n - self.df, 1))
        return max(float((self.residuals**2 - expected) @ (spare**-2 - 1)), 0.0)


def root_deviances(response: Response, predictor: Array, rho: float) -> Array:
    """Signed, and whitened for a correlation of `rho` between neighbouring rows."""
    mean = response.likelihood.mean(predictor)
    roots = np.sqrt(response.weights * response.likelihood.deviance(response.y, mean).clip(0))
    roots = np.copysign(np.nan_to_num(roots, nan=OVERFLOW, posinf=OVERFLOW), response.y - mean)
    return np.r_[roots[0], (roots[1:] - rho * roots[:-1]) / np.sqrt(1 - rho**2)] if rho else roots


def least_dispersion(response: Response) -> float:
    """What rounding error can account for."""
    return EXACT * response.deviance(np.full(len(response.y), response.mean)) / response.n
