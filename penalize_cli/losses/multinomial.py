"""One of several classes, under the softmax link."""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.losses.base import Loss
from penalize_cli.losses.binomial import LARGEST_LOGIT


@datatype
class Multinomial(Loss):
    """y holds each row's place among the `classes`, or else a row of shares.

    η has an entry for every class, so that no penalty makes one special. Adding a number to all changes nothing.
    """

    name = "multinomial"
    support = (0, 1)
    ends = (0, 1)
    dispersion_range = (1, 1)
    scale = "log odds"
    ratio = "odds ratio"

    classes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "classes", tuple(self.classes))

    @property
    def width(self) -> int:
        return len(self.classes)

    @property
    def rank(self) -> int:
        return self.width - 1

    def link(self, mean: Array) -> Array:
        logs = np.log(mean)
        return logs - logs.mean(axis=-1, keepdims=True)

    def mean(self, predictor: Array) -> Array:
        odds = np.exp(np.maximum(predictor - predictor.max(axis=-1, keepdims=True), -LARGEST_LOGIT))
        return odds / odds.sum(axis=-1, keepdims=True)

    def as_fitted(self, y: Array) -> Array:
        return y if y.ndim == 2 else np.eye(self.width)[y.astype(int)]

    def error(self, y: Array, mean: Array) -> Array:
        return -np.sum(self.as_fitted(y) * np.log(mean), axis=1)

    def deviance(self, y: Array, mean: Array) -> Array:
        return 2 * self.error(y, mean)

    def score(self, y: Array, mean: Array) -> Array:
        return self.as_fitted(y) - mean

    def information(self, y: Array, mean: Array) -> Array:
        return self.uncertainty(mean)

    def hessians(self, y: Array, mean: Array) -> Array:
        return mean[:, :, None] * (np.eye(self.width) - mean[:, None, :])

    def squared_residuals(self, y: Array, mean: Array) -> Array:
        return np.sum(self.score(y, mean) ** 2 / mean, axis=1) / self.rank

    def uncertainty(self, mean: Array) -> Array:
        return mean * (1 - mean)

    def constant(self, y: Array, weights: Array | None = None) -> Array:
        """A class that these rows lack gets half a row."""
        shares = np.average(self.as_fitted(y), axis=0, weights=weights)
        shares[shares == 0] = 0.5 / len(y)
        return shares / shares.sum()

    def event(self, y: Array, units: Array) -> float:
        return 1.0

    def half_event(self, mean: Array) -> tuple[float, Array]:
        """For each class, as Firth's correction gives."""
        return self.width / 2, np.full(self.width, 1 / self.width)

    def allows(self, y: Array) -> Array:
        return np.isin(y, np.arange(self.width))

    def columns(self, mean: Array) -> dict[str, Array]:
        """`fitted` is the place of the likeliest class."""
        chances = {f"probability_{name}": column for name, column in zip(self.classes, mean.T, strict=True)}
        return {"fitted": mean.argmax(axis=1).astype(float), **chances}
