"""Classes of bounded step functions, under squared or exponential loss.

On a cell with mass p and moment m = E[y; cell], the value v costs p v² − 2 m v, or p cosh v − m sinh v for
labels ±1. Both are linear in (p, m), so any combination of risks has the same form and is maximised cell by
cell, at an end or at its one stationary point.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.oracle.classes import Fits
from penalize_cli.oracle.population import MARGIN_BOUND, Population


class Cells:
    bounded = True

    def __init__(self, population: Population, partitions: Sequence[Array], labels: Sequence[str]) -> None:
        """A partition is the left edges of its cells on the unit interval."""
        self.population, self.partitions, self.labels = population, partitions, labels
        self.fields: Sequence[dict[str, Any]] = [{"bins": len(edges)} for edges in partitions]
        self.dimension = np.array([len(edges) for edges in partitions])
        self.starts = np.cumsum(self.dimension) - self.dimension
        self.squared = population.loss == "squared"
        self.centre = population.mean if self.squared else 0.0
        truth, weights = population.truth - self.centre, population.weights
        self.radius = max(float(np.abs(truth).max()), np.sqrt(population.variance)) if self.squared else MARGIN_BOUND
        self.true = self._moments(population.nodes, weights, truth)
        self.target = self._maximiser(-self.true)
        self.bayes = -float(weights @ truth**2) if self.squared else float(weights @ np.sqrt(1 - truth**2))
        self.best = self._risk(self.true, self.target) - self.bayes

    def _moments(self, sample: Data, weights: Array, y: Array) -> Array:
        """p and m, for the cells of every class in turn."""
        u = self.population.unit(sample)
        order = np.argsort(u)
        running = np.pad(np.cumsum([weights[order], (weights * y)[order]], axis=1), ((0, 0), (1, 0)))
        return np.hstack(
            [np.diff(running[:, np.r_[np.searchsorted(u[order], edges), -1]]) for edges in self.partitions]
        )

    def _costs(self, moments: Array, v: Array) -> Array:
        p, m = moments
        return p * v * v - 2 * m * v if self.squared else p * np.cosh(v) - m * np.sinh(v)

    def _maximiser(self, moments: Array) -> Array:
        p, m = moments
        ratio = np.divide(m, p, out=np.zeros_like(m), where=np.abs(p) > 1e-14)
        inner = ratio if self.squared else np.arctanh(ratio.clip(-0.999, 0.999))
        tried = np.array([inner.clip(-self.radius, self.radius), *(np.full(len(p), s * self.radius) for s in (-1, 1))])
        return tried[self._costs(moments, tried).argmax(axis=0), np.arange(len(p))]

    def _risk(self, moments: Array, v: Array) -> Array:
        return np.add.reduceat(self._costs(moments, v), self.starts)

    def _empirical(self, sample: Data) -> Array:
        return self._moments(sample, np.full(sample.n, 1 / sample.n), sample.y[0].values - self.centre)

    def fit(self, sample: Data) -> Fits:
        true, empirical = self.true, self._empirical(sample)
        square = float(np.mean((sample.y[0].values - self.centre) ** 2)) if self.squared else 0.0
        offset = self.population.variance - square if self.squared else 0.0

        def highest(moments: Array) -> Array:
            return self._risk(moments, self._maximiser(moments))

        def above_target(moments: Array) -> Array:
            return highest(moments) - self._risk(moments, self.target)

        return Fits(
            contrast=square - highest(-empirical),
            risk=self._risk(true, self._maximiser(-empirical)) - self.bayes,
            gain=above_target(-empirical),
            first=above_target(true - 2 * empirical),
            second=above_target(empirical - 2 * true),
            uniform=np.maximum(highest(true - empirical) + offset, highest(empirical - true) - offset),
        )

    def fitted(self, sample: Data, k: int) -> Array:
        """On the scale of y: under the exponential loss, the mean label that the margin implies."""
        cell = np.searchsorted(self.partitions[k], self.population.unit(sample)) - 1
        values = self._maximiser(-self._empirical(sample))[self.starts[k] + cell]
        return values + self.centre if self.squared else np.tanh(values)
