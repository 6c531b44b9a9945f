"""Classes of bounded step functions.

Any combination of risks is a sum over the cells, and is maximised in each at an end or at its one stationary point.
"""

from collections.abc import Callable

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.text import plural
from penalize_cli.oracle.losses import LARGEST_LOG_ODDS, MarginLoss
from penalize_cli.oracle.population import Population
from penalize_cli.oracle.theorems import Classes, Risks


class Cells(Classes):
    """A risk is known by its moments: the mass, and the sums of y and y², in the cells of every class in turn."""

    bounded = True
    exact = True

    def __init__(self, population: Population, partitions: list[Array], noun: str) -> None:
        """A partition is the left edges of its cells on the unit interval."""
        self.population = population
        self.margin = population.loss if isinstance(population.loss, MarginLoss) else None
        self.partitions = partitions
        self.sizes = {plural(len(edges), noun): {"bins": len(edges)} for edges in partitions}
        self.dimension = np.array([len(edges) for edges in partitions])
        self.starts = np.cumsum(self.dimension) - self.dimension
        self.centre = 0.0 if self.margin else population.mean
        truth = population.truth - self.centre
        reach = max(float(np.abs(truth).max()), np.sqrt(population.variance))
        self.radius = self.margin.scale * LARGEST_LOG_ODDS if self.margin else reach
        self.true = self._moments(population.nodes, population.weights, truth, population.noise)
        self.target = self._maximiser(-self.true)
        self.bayes = population.bayes
        self.approximation = self._risk(self.true, self.target) - self.bayes

    def _moments(self, sample: Data, weights: Array, y: Array, noise: float = 0) -> Array:
        u = self.population.unit(sample)
        order = np.argsort(u)
        running = np.pad((weights * np.array([y**0, y, y**2 + noise]))[:, order].cumsum(axis=1), ((0, 0), (1, 0)))
        cuts = (np.append(np.searchsorted(u[order], edges), -1) for edges in self.partitions)
        return np.hstack([np.diff(running[:, cut]) for cut in cuts])

    def _empirical(self, sample: Data) -> Array:
        return self._moments(sample, np.full(sample.n, 1 / sample.n), sample.response.values - self.centre)

    def _in_cells(self, moments: Array, f: Array) -> Array:
        p, m, square = moments
        return self.margin.risk(p, m, f) if self.margin else p * f**2 - 2 * m * f + square

    def _risk(self, moments: Array, f: Array) -> Array:
        return np.add.reduceat(self._in_cells(moments, f), self.starts)

    def _maximiser(self, moments: Array) -> Array:
        p, m, _ = moments
        mean = np.divide(m, p, out=np.zeros_like(m), where=np.abs(p) > 1e-14)
        end = np.full(len(p), self.radius)
        tried = np.array([(self.margin.link(mean) if self.margin else mean).clip(-end, end), -end, end])
        return tried[self._in_cells(moments, tried).argmax(axis=0), np.arange(len(p))]

    def minimisers(self, sample: Data) -> tuple[Array, Callable[[int], Array]]:
        empirical = self._empirical(sample)
        best = self._maximiser(-empirical)
        means = self.margin.mean(best) if self.margin else self.centre + best
        u = self.population.unit(sample)
        return self._risk(empirical, best), lambda k: means[self.starts[k] + self.partitions[k].searchsorted(u) - 1]

    def risks(self, draw: Data) -> Risks:
        true = self.true
        empirical = self._empirical(draw)
        best = self._maximiser(-empirical)
        combinations = (true - 2 * empirical, empirical - 2 * true, true - empirical, empirical - true)
        one, two, above, below = (self._risk(moments, self._maximiser(moments)) for moments in combinations)
        return Risks(
            contrast=self._risk(empirical, best),
            excess=self._risk(true, best) - self.bayes,
            empirical_excess=self._risk(empirical, self.target) - self._risk(empirical, best),
            condition_1=one - self._risk(combinations[0], self.target),
            condition_2=two - self._risk(combinations[1], self.target),
            deviation=np.maximum(above, below),
        )
