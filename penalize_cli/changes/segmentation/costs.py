"""What a segment may have of its own, and the deviance of any run of rows in constant time."""

from abc import ABC, abstractmethod

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.losses import GAUSSIAN, ExponentialFamily


@datatype
class SegmentModel(ABC):
    """The cost of a segment is its least deviance, up to terms that add over rows, from sums over its rows."""

    min_size: int
    parameters = 2  # in each segment
    sloped = False
    own_variance = False

    @abstractmethod
    def statistics(self, y: Array, weights: Array, positions: Array) -> tuple[Array, ...]:
        """What each row adds to the sums. The first is its weight."""

    @abstractmethod
    def cost(self, *sums: Array) -> Array: ...

    def remainder(self, y: Array) -> Array:
        """What each Gaussian row of unit weight adds to the costs to make them sums of squares, where they are."""
        return np.zeros_like(y) if self.own_variance else y * y

    def bounded(self, *sums: Array) -> Array:
        """Whether `cost` is still a minimum where the sums give some rows negative weights."""
        return sums[0] > 0


@datatype
class Mean(SegmentModel):
    """A level, under any loss."""

    loss: ExponentialFamily = GAUSSIAN
    parameters = 1

    def statistics(self, y: Array, weights: Array, positions: Array) -> tuple[Array, ...]:
        return weights, weights * y

    def cost(self, *sums: Array) -> Array:
        weight, total = sums
        return self.loss.segment_cost(total, weight)


@datatype
class Line(SegmentModel):
    """A level and a slope, by least squares."""

    sloped = True

    def statistics(self, y: Array, weights: Array, positions: Array) -> tuple[Array, ...]:
        moment = weights * positions
        return weights, weights * y, moment, moment * positions, moment * y

    def cost(self, *sums: Array) -> Array:
        weight, total, t, tt, ty = sums
        centre = t / weight
        leverage = np.maximum(tt - centre * t, 1e-9 + 1e-14 * tt)
        return -total * total / weight - (ty - centre * total) ** 2 / leverage

    def bounded(self, *sums: Array) -> Array:
        weight, _, t, tt, _ = sums
        return tt - t * t / weight > 1e-3 * weight


@datatype
class MeanVariance(SegmentModel):
    """A Gaussian level and variance. The variance stays above `floor`, or a run of ties would cost −∞."""

    floor: float = 1.0
    own_variance = True

    def statistics(self, y: Array, weights: Array, positions: Array) -> tuple[Array, ...]:
        return weights, weights * y, weights * y * y

    def cost(self, *sums: Array) -> Array:
        weight, total, squares = sums
        rss = squares - total * total / weight
        variance = np.maximum(rss / weight, self.floor)
        return weight * np.log(variance) + rss / variance


class Costs:
    """The cost of rows[start:end], summed over the columns of `y`, which has shape (n,) or (columns, n)."""

    def __init__(self, model: SegmentModel, y: Array, weights: Array, positions: Array) -> None:
        self.model = model
        self.n = y.shape[-1]
        self._columns = y.ndim > 1
        statistics = model.statistics(y, weights, positions - positions[self.n // 2])
        self._prefixes = [_prefix_sums(np.atleast_2d(each) if self._columns else each) for each in statistics]

    def sums(self, starts: Array, ends: Array) -> list[Array]:
        sums = []
        for prefix, error in self._prefixes:
            between = prefix.take(ends, -1) - prefix.take(starts, -1)
            sums.append(between if error is None else between + (error.take(ends, -1) - error.take(starts, -1)))
        return sums

    def of_sums(self, sums: list[Array]) -> Array:
        cost = self.model.cost(*sums)
        return cost.sum(axis=0) if self._columns else cost

    def lower_bound(self, sums: list[Array]) -> Array:
        """As `of_sums`, where some rows have negative weights."""
        cost = np.where(self.model.bounded(*sums), self.model.cost(*sums), -np.inf)
        return cost.sum(axis=0) if self._columns else cost

    def __call__(self, starts: Array, ends: Array) -> Array:
        """`starts` and `ends` have equally many axes, and broadcast."""
        return self.of_sums(self.sums(starts, ends))

    def allowed(self, starts: Array, ends: Array) -> Array:
        """A row for each end and a column for each start; infinite where the segment would be too short."""
        with np.errstate(all="ignore"):
            cost = self(starts[None, :], ends[:, None])
        np.putmask(cost, starts + self.model.min_size > ends[:, None], np.inf)
        return cost

    def gains(self, starts: Array, breaks: Array, ends: Array) -> Array:
        """The fall in cost from cutting each segment at its break."""
        return self(starts, ends) - self(starts, breaks) - self(breaks, ends)


def _prefix_sums(values: Array) -> tuple[Array, Array | None]:
    """Cumulative sums from 0 and, where they grow large enough for it to matter, their rounding errors."""
    prefix = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    values.cumsum(axis=-1, out=prefix[..., 1:])
    if np.abs(prefix).max() < 1e9:  # a difference of two is then good to 10⁻⁷ of a noise of size 1
        return prefix, None
    error = np.zeros_like(prefix)
    np.cumsum(values - np.diff(prefix), axis=-1, out=error[..., 1:])
    return prefix, error
