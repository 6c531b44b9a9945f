"""A quantile of the response, by the pinball loss."""

from dataclasses import replace
from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.losses.base import Loss


@datatype
class Quantile(Loss):
    """Of a residual r, the pinball loss is (q − ½) r + |r|/2. Newton's method needs a curvature, so it is given
    √(r² + smoothing²) in place of |r|. The mean curvature then estimates the density of the residuals at zero.
    """

    name = "quantile"
    is_smoothed = True

    quantile: float = 0.5
    smoothing: float = 1.0  # in the units of y

    def __post_init__(self) -> None:
        if not (0 < self.quantile < 1 and self.smoothing > 0):
            raise ValueError("the quantile lies between 0 and 1, and the smoothing above 0")

    def error(self, y: Array, mean: Array) -> Array:
        return (y - mean) * (self.quantile - (y < mean))

    def deviance(self, y: Array, mean: Array) -> Array:
        least = 2 * self.smoothing * np.sqrt(self.quantile * (1 - self.quantile))
        return (2 * self.quantile - 1) * (y - mean) + np.hypot(y - mean, self.smoothing) - least

    def score(self, y: Array, mean: Array) -> Array:
        return self.quantile - 0.5 + (y - mean) / (2 * np.hypot(y - mean, self.smoothing))

    def information(self, y: Array, mean: Array) -> Array:
        """Far from the optimum no row is within the smoothing of the fit, and a step would be unbounded.

        So the smoothing is widened until some are, and a twentieth of the curvature is shared out evenly.
        """
        width = max(self.smoothing, self._window(y - mean, 0) / 2)
        curvature = (width / np.hypot(y - mean, width)) ** 3 / (2 * width)
        return 0.95 * curvature + 0.05 * curvature.mean()

    def squared_residuals(self, y: Array, mean: Array) -> Array:
        return self.score(y, mean) ** 2 / self.information(y, mean).mean()

    def uncertainty(self, mean: Array) -> Array:
        return np.full(len(mean), self.quantile * (1 - self.quantile))

    def constant(self, y: Array, weights: Array | None = None) -> Array:
        return np.asarray(np.quantile(y, self.quantile, weights=weights, method="inverted_cdf"))

    def smoothed_for(self, y: Array, mean: Array, freedom: float) -> Self:
        """A small change is not worth another fit, unless there has been none.

        A fit draws rows onto the corner. That lowers the dispersion, and so buys it yet more freedom. The residuals are
        therefore enlarged as leaving rows out would, and a fit that takes a third of the rows had too sharp a corner.
        """
        share = freedom / len(y)
        smoothing = self._window(y - mean - self.constant(y - mean), freedom) / max(1 - share, 0.25)
        if share > 1 / 3:
            smoothing = max(smoothing, 3 * self.smoothing)
        if not smoothing or (freedom and 2 / 3 < smoothing / self.smoothing < 3 / 2):
            return self
        return replace(self, smoothing=smoothing)

    def _window(self, residuals: Array, freedom: float) -> float:
        """Of the m rows beyond the quantile, about m^0.6 (df + log n)^0.4 lie within twice this of the fit.

        At that rate the bias of smoothing stays below the error of the fit. Four more for each degree of freedom
        keep the rows that it passes through from inflating the density.
        """
        n = len(residuals)
        beyond = n * min(self.quantile, 1 - self.quantile)
        near = beyond**0.6 * (freedom + np.log(n)) ** 0.4
        rank = int(min(near + 4 * freedom, n / 2))
        distances = np.abs(residuals)
        return float(np.partition(distances, rank)[rank] / 2 or distances.mean() / 100)  # of which many may be ties
