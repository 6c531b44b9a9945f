"""A response under its loss, and what a fit to it is worth. A fit is given by its fitted values, `mean`."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.losses import ExponentialFamily, Loss


@datatype
class Response:
    """Values for each unit of weight. An entry may pool rows that share their predictors: no fit tells them apart."""

    loss: Loss
    y: Array
    weights: Array
    counts: Array  # the rows in each entry
    scatter: Array | None = None  # Σ w (y − its entry's mean)², for each entry
    within: float = 0.0  # the deviance of the rows about their entries' means
    event: float = 1.0  # what one event adds to Σ w y: less than 1 where y is a rate or a share of unnamed units
    offset: Array | float = 0.0  # a known part of the predictor
    has_dispersion: bool = True  # single trials have none to estimate

    @classmethod
    def of(cls, data: Data) -> "Response":
        """Of the rows. If all are at one end of the support, they are taken half an event away from it."""
        loss = data.loss
        y = data.response.values
        column = data.trials or data.exposure
        units = column.values if column else np.ones(data.n)
        weights = units if data.mass is None else data.mass * units
        event = loss.event(y, units if data.within is None else units * data.size / data.n)
        has_dispersion = not (loss.ends and np.all(units == 1) and np.isin(loss.as_fitted(y), loss.ends).all())
        if y[0] in loss.ends and np.ptp(y) == 0:
            y = np.abs(y - 0.5 / (weights.sum() + 1))
        counts = data.counts.values if data.counts else np.ones(data.n)
        offset = 0.0 if data.offset is None else data.offset
        scatter = None if data.scatter is None else weights * data.scatter
        within = 0.0 if data.within is None else float(weights @ data.within)
        return cls(loss, y, weights, counts, scatter, within, event, offset, has_dispersion)

    @cached_property
    def n(self) -> int:
        return round(self.counts.sum())

    @cached_property
    def mean(self) -> Any:
        """The best constant: a number, or a row of them."""
        return self.loss.constant(self.y, self.weights)[()]

    @cached_property
    def null_deviance(self) -> float:
        return self.deviance(np.asarray(self.mean))

    def deviance(self, mean: Array) -> float:
        return self.within + max(float(self.weights @ self._deviances(mean)), 0)

    @cached_property
    def _deviances(self) -> Any:
        return self.loss.deviance_of(self.y)

    def scores(self, mean: Array, rows: slice = slice(None)) -> Array:
        """The gradient of −deviance/2 in each entry's predictor."""
        return (self.weights[rows] * self.loss.score(self.y[rows], mean).T).T

    def information(self, mean: Array) -> Array:
        """The curvature of deviance/2 in each entry's predictor."""
        return (self.weights * self.loss.information(self.y, mean).T).T

    def pearson(self, mean: Array) -> float:
        """Pearson's statistic, with rows weighted as they are `informative`: one unexpected event cannot decide it."""
        terms = self.weights * self.loss.squared_residuals(self.y, mean)
        if self.scatter is not None:
            assert isinstance(self.loss, ExponentialFamily)  # no other loss is pooled
            terms += self.scatter / self.loss.variance(mean)
        coins = self._coins(mean)
        return float(terms.sum() if coins is None else (coins / self.counts) @ terms * self.n / coins.sum())

    def dispersion(self, mean: Array, freedom: float) -> float:
        """φ, by Pearson's statistic. For a smoother A, the freedom is 2 Tr A − Tr AᵀA."""
        if not self.has_dispersion:
            return 1.0
        estimate = self.pearson(mean) / max(self.n - freedom, 1)
        # Where a fit makes many counts certain, the statistic falls short whatever the dispersion.
        nominal = self.loss.dispersion_range[0] * self.event
        if estimate < nominal and self.informative(mean) < 0.9 * self.n:
            return nominal
        return max(estimate, 1e-9 * nominal, 1e-300)

    def informative(self, mean: Array) -> float:
        """How many rows a fit has left to learn from: those whose outcome it takes for certain do not count."""
        coins = self._coins(mean)
        return self.n if coins is None else float(coins.sum())

    def _coins(self, mean: Array) -> Array | None:
        """Those in each entry. A row counts in full when its outcome is as uncertain as a fair coin's."""
        uncertainty = self.loss.uncertainty(mean)
        if uncertainty is None:
            return None
        coins = np.minimum(self.counts, 4 / self.event * self.weights * uncertainty.T)
        return coins if coins.ndim == 1 else coins.mean(axis=0) * self.loss.rank

    def working(self, predictor: Array) -> tuple[Array, Array]:
        """The response and the weights whose least squares take one Newton step from this predictor."""
        mean = self.loss.mean(predictor + self.offset)
        information = self.information(mean)
        return predictor + self.scores(mean) / information, information

    def centred(self) -> tuple[float, "Response"]:
        """The loss's origin, and the response about it."""
        origin = self.loss.origin(self.y, self.weights)
        return origin, replace(self, y=self.y - origin)

    def without_offset(self) -> "Response":
        """For a fit that only takes means: each y is moved by its offset, and weighted so as to keep its null score."""
        if not np.ndim(self.offset):
            return self
        loss = self.loss
        at_end = np.isin(self.y, loss.ends)
        y = np.where(at_end, self.y, loss.mean(loss.link(np.where(at_end, self.mean, self.y)) - self.offset))
        null = np.full(len(y), np.average(y, weights=self.weights))
        before = loss.score(self.y, loss.mean(loss.link(null) + self.offset))
        after = loss.score(y, null)
        ratios = np.divide(before, after, out=np.ones(len(y)), where=before * after > 0)
        return replace(self, y=y, weights=self.weights * ratios, offset=0.0)

    def softened(self, leverage: Array) -> "Response":
        """With half an event for each parameter, shared out by leverage: Jeffreys's prior, taken at the null model.

        No entry is then at an end of the support, so every maximum of the likelihood is finite.
        """
        weight, centre = self.loss.half_event(self.mean)
        prior = weight * self.event * leverage
        y = self.loss.as_fitted(self.y)
        shifts = (centre - y).T * prior / (self.weights + prior)
        return replace(self, y=y + shifts.T, weights=self.weights + prior)

    def cell_means(self, totals: Array, weights: Array) -> tuple[Array, Array]:
        """The means of cells from their Σ w y and Σ w, and which were at an end of the support and are softened."""
        means = totals / weights
        pure = np.zeros(len(means), bool)
        for end in self.loss.ends:
            pure |= np.abs(means - end) <= 1e-12 * abs(self.mean - end)
        if not pure.any():
            return means, pure
        prior = self.loss.half_event(self.mean)[0] * self.event
        return np.where(pure, (totals + prior * self.mean) / (weights + prior), means), pure

    def pooled(self, starts: Array) -> "Response":
        """With each run of entries made one. The runs begin at `starts`.

        The offset of a run is the one that gives its mean at the overall level. For counts that loses nothing.
        """
        loss = self.loss
        totals = self.weights * self.y
        squares = totals * self.y if self.scatter is None else totals * self.y + self.scatter
        sums = (np.add.reduceat(values, starts) for values in (self.counts, self.weights, totals, squares))
        counts, weights, first, second = sums
        y = np.clip(first / weights, *loss.support)
        scatter = np.maximum(second - first * y, 0)
        pooled = replace(self, y=y, weights=weights, counts=counts, scatter=scatter, within=0.0)
        if not np.ndim(self.offset):
            return replace(pooled, within=max(self.null_deviance - pooled.deviance(np.asarray(self.mean)), 0))
        level = loss.link(np.asarray(self.mean))
        means = loss.mean(level + self.offset)
        joint = np.add.reduceat(self.weights * means, starts) / weights
        within = max(self.deviance(means) - pooled.deviance(joint), 0)
        return replace(pooled, within=within, offset=loss.link(joint) - level)

    def split(self, shares: Array, moves: Array, order: Array) -> "Response":
        """With each pooled entry made two, and all these put in `order`.

        `shares` and `moves` have a row for each of the two. They move y as far as the support allows, and not its mean.
        """
        assert self.scatter is not None
        low, high = self.loss.support
        room = 0.999 * np.where(moves < 0, self.y - low, high - self.y)
        moves = moves * np.divide(room, np.abs(moves), out=np.ones(moves.shape), where=np.abs(moves) > room).min(axis=0)
        scatter = np.maximum(self.scatter - self.weights * np.sum(shares * moves**2, axis=0), 0)
        y = self.y + moves
        weights = shares * self.weights
        moved = moves != 0
        between = weights[moved] @ self.loss.deviance(y[moved], (y - moves)[moved])
        y, weights, counts, scatter = (v.ravel()[order] for v in (y, weights, shares * self.counts, shares * scatter))
        offset = np.tile(self.offset, 2)[order] if np.ndim(self.offset) else self.offset
        within = max(self.within - between, 0)
        return replace(self, y=y, weights=weights, counts=counts, scatter=scatter, within=within, offset=offset)
