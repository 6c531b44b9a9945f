"""Classes of bounded step functions.

Any combination of risks is a sum over the cells, and is maximised in each at an end or at its one stationary point.
"""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.text import plural
from penalize_cli.oracle.classes import Classes, Minimisers, Risks
from penalize_cli.oracle.losses import LARGEST_LOG_ODDS, MarginLoss, Squared
from penalize_cli.oracle.population import Population


class Cells(Classes):
    bounded = True
    exact = True

    def __init__(self, population: Population, loss: Squared | MarginLoss, partitions: list[Array], noun: str) -> None:
        """A partition is the left edges of its cells on the unit interval."""
        self.population = population
        self.loss = loss
        self.partitions = partitions
        self.sizes = {plural(len(edges), noun): {"bins": len(edges)} for edges in partitions}
        self.dimension = np.array([len(edges) for edges in partitions])
        self.starts = np.cumsum(self.dimension) - self.dimension
        self.centre = 0.0 if isinstance(loss, MarginLoss) else population.mean
        truth = population.truth - self.centre
        weights = population.weights
        reach = max(float(np.abs(truth).max()), np.sqrt(population.variance))
        self.radius = loss.scale * LARGEST_LOG_ODDS if isinstance(loss, MarginLoss) else reach
        self.true = self._moments(population.nodes, weights, truth)
        self.target = self._maximiser(-self.true)
        self.bayes = float(weights @ loss.risk(np.ones(1), truth, loss.link(truth)))
        self.approximation = self._risk(self.true, self.target) - self.bayes

    def _moments(self, sample: Data, weights: Array, y: Array) -> Array:
        """p and m, for the cells of every class in turn."""
        u = self.population.unit(sample)
        order = np.argsort(u)
        running = np.pad(np.cumsum([weights[order], (weights * y)[order]], axis=1), ((0, 0), (1, 0)))
        cuts = (np.r_[np.searchsorted(u[order], edges), -1] for edges in self.partitions)
        return np.hstack([np.diff(running[:, cut]) for cut in cuts])

    def _maximiser(self, moments: Array) -> Array:
        p, m = moments
        inner = self.loss.link(np.divide(m, p, out=np.zeros_like(m), where=np.abs(p) > 1e-14))
        tried = np.array([inner.clip(-self.radius, self.radius), *(np.full(len(p), s * self.radius) for s in (-1, 1))])
        return tried[self.loss.risk(p, m, tried).argmax(axis=0), np.arange(len(p))]

    def _risk(self, moments: Array, f: Array) -> Array:
        return np.add.reduceat(self.loss.risk(moments[0], moments[1], f), self.starts)

    def _highest(self, moments: Array) -> Array:
        return self._risk(moments, self._maximiser(moments))

    def _empirical(self, sample: Data) -> tuple[Array, float]:
        """The moments, and mean y² where the loss has that term."""
        y = sample.response.values - self.centre
        square = 0.0 if isinstance(self.loss, MarginLoss) else float(np.mean(y**2))
        return self._moments(sample, np.full(sample.n, 1 / sample.n), y), square

    def minimisers(self, sample: Data) -> Minimisers:
        empirical, square = self._empirical(sample)

        def fitted(k: int) -> Array:
            cell = np.searchsorted(self.partitions[k], self.population.unit(sample)) - 1
            return self.centre + self.loss.mean(self._maximiser(-empirical)[self.starts[k] + cell])

        return Minimisers(square - self._highest(-empirical), fitted)

    def risks(self, draw: Data) -> Risks:
        true = self.true
        empirical, square = self._empirical(draw)
        offset = 0.0 if isinstance(self.loss, MarginLoss) else self.population.variance - square

        def above_target(moments: Array) -> Array:
            return self._highest(moments) - self._risk(moments, self.target)

        return Risks(
            contrast=square - self._highest(-empirical),
            excess=self._risk(true, self._maximiser(-empirical)) - self.bayes,
            empirical_excess=above_target(-empirical),
            condition_1=above_target(true - 2 * empirical),
            condition_2=above_target(empirical - 2 * true),
            deviation=np.maximum(self._highest(true - empirical) + offset, self._highest(empirical - true) - offset),
        )
