"""A kernel density estimate: one kernel, at weighted centres."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, reduce
from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.data.datatype import datatype
from penalize_cli.data.frequencies import summed_by_point
from penalize_cli.data.support import Support
from penalize_cli.models.convolution import convolved
from penalize_cli.models.densities import Density, GridDensity, are_covariances, are_shares
from penalize_cli.terms.binning import mesh
from penalize_cli.terms.kernels import KERNELS, Kernel

EXACT_WORK = 20_000_000  # cells × centres, which a direct sum gets through in a twentieth of a second
FINE = {1: (32, 8), 2: (4,)}  # cells in a bandwidth, at which interpolation errs by under 1% of the peak
LEAF = 512  # points that are summed over the same centres: fewer would not repay finding those
PAIRS = 1 << 17  # of a point and a centre, that stay in the processor's cache
MOST_IMAGES = 1000  # of a centre, between bounds or around a period; no bandwidth that we try makes so many


@datatype
class KernelDensity(Density):
    """Reflected at the bounds of its support, and wrapped around its periods."""

    centres: Array  # a line for each variable
    weights: Array  # sum to 1
    covariance: Array
    kernel: str
    support: Support

    def is_sound(self, width: int) -> bool:
        return (
            width == len(self.support.lower)
            and (width <= 2 or not self.support.bounded.any())
            and self.kernel in (KERNELS if width == 1 else ["gaussian"])
            and are_shares(self.weights)
            and self.centres.shape == (width, len(self.weights))
            and bool(self.support.contains(self.centres).all())
            and self.covariance.shape == (width, width)
            and are_covariances(self.covariance)
            and bool(np.all(self._reach / MOST_IMAGES ** (1 / width) < self.support.high - self.support.low))
        )

    def __call__(self, x: Array) -> Array:
        """From a fine grid where there is one, which is zero past the kernels' reach; else summed directly."""
        return self._fine_grid(x) if self._fine_grid else self.summed(x)

    def log_density(self, x: Array) -> Array:
        """Summed directly, and finite however far a point lies from the centres of Gaussian kernels."""
        with np.errstate(divide="ignore"):
            logs = np.log(self.summed(x))
        if self.kernel == "gaussian":
            from scipy.special import logsumexp

            centres, weights = self._images
            points = self.support.wrap(x.T)
            faint = np.flatnonzero((logs < np.log(self._height) - 20) & self.support.contains(points))
            for part in blocks(len(faint), len(weights)):
                at = self._whitened(points[:, faint[part]])
                exponents = _squared_distances(at, self._whitened(centres), np.array([-0.5]))
                logs[faint[part]] = logsumexp(exponents, axis=1, b=weights) + np.log(self._height)
        return logs

    def summed(self, x: Array, multiples: Array | None = None) -> Array:
        """The sum over the centres within reach. `multiples`, up to 1, narrow the kernel at each point."""
        centres, weights = self._images
        points = self.support.wrap(x.T)
        at = self._whitened(points)
        multiples = np.ones(len(x)) if multiples is None else multiples
        values = np.zeros(len(x))
        reach = 1.6 * self._kernel.reach * multiples  # a Gaussian is then below 10⁻¹³ of its peak
        for rows, near, near_weights in _neighbourhoods(at, reach, self._whitened(centres), weights):
            if self.kernel == "gaussian":  # in place, and with no pass but the exponential's: twice as fast
                exponents = _squared_distances(at[:, rows], near, -0.5 / multiples[rows] ** 2)
                values[rows] = np.exp(exponents, out=exponents) @ near_weights
            else:
                squared = _squared_distances(at[:, rows], near, 1 / multiples[rows] ** 2)
                values[rows] = self._kernel.profile(squared) @ near_weights
        return values * self._height / multiples ** len(at) * self.support.contains(points)

    def on_grid(self) -> GridDensity | None:
        """On a grid that skips empty stretches: a coarse one if no fine one fits, and None if that is too large."""
        grid = self._fine_grid or self._grid((2, 1) if len(self.centres) <= 2 else (1,))
        if grid and grid.values.size * len(self.weights) <= EXACT_WORK:
            exact = self.summed(mesh(grid.axes).T).reshape(grid.values.shape)
            return replace(grid, values=exact * (grid.values > 0))
        return grid

    def compressed(self, most: int) -> Self:
        """With at most `most` centres. Those that share a cell merge, and their scatter widens the kernel."""
        if len(self.weights) <= most:
            return self
        z = self._whitened(self.centres)
        d = len(self.centres)
        width = min(4.0 ** (d - 3), 1)  # of a cell, in bandwidths; fewer than this would hardly merge any
        while True:
            cells = np.floor(z / width)
            offsets = z - width * cells
            cells, sums = summed_by_point(cells, self.weights * np.vstack([offsets, np.ones(z.shape[1])]))
            if cells.shape[1] <= most:
                break
            width *= np.clip((cells.shape[1] / most) ** (1 / d), 1.15, 4)
        root = np.linalg.cholesky(self.covariance)
        means = sums[:d] / sums[d].clip(1e-300)
        within = np.diag(offsets**2 @ self.weights - means**2 @ sums[d])
        centres = (self._origin + root @ (width * cells + means)).T.clip(self.support.low, self.support.high).T
        return replace(self, centres=centres, weights=sums[d], covariance=self.covariance + root @ within @ root.T)

    @property
    def _kernel(self) -> Kernel:
        return KERNELS[self.kernel]

    @property
    def _reach(self) -> Array:
        return self._kernel.reach * np.sqrt(self.covariance.diagonal())

    @property
    def _height(self) -> float:
        return self._kernel.peak ** len(self.centres) / np.linalg.cholesky(self.covariance).diagonal().prod()

    @cached_property
    def _origin(self) -> Array:
        return np.quantile(self.centres, 0.5, axis=1, keepdims=True, method="lower")

    def _whitened(self, x: Array) -> Array:
        return np.tril(np.linalg.inv(np.linalg.cholesky(self.covariance))) @ (x - self._origin)

    @cached_property
    def _images(self) -> tuple[Array, Array]:
        """The centres and their images within reach of the support, in order of the first variable; their weights."""
        x = self.centres
        weights = self.weights
        for j in np.flatnonzero(self.support.bounded):
            low = self.support.low[j]
            high = self.support.high[j]
            reach = self._reach[j]
            if self.support.periodic[j]:
                places = [x[j]]
                period = high - low
            else:
                places = [x[j], 2 * (low if np.isfinite(low) else high) - x[j]]
                period = 2 * (high - low)
            turns = int(reach / period) + 1
            shifts = period * np.arange(-turns, turns + 1) if np.isfinite(period) else [0]
            moved = (place + shift for place in places for shift in shifts)
            near = [(np.flatnonzero(np.abs(m - m.clip(low, high)) < reach), m) for m in moved]
            source = np.concatenate([rows for rows, _ in near])
            x = x[:, source]
            weights = weights[source]
            x[j] = np.concatenate([m[rows] for rows, m in near])
        order = np.argsort(x[0], kind="stable")
        return x[:, order], weights[order]

    @cached_property
    def _fine_grid(self) -> GridDensity | None:
        return self._grid(FINE.get(len(self.centres), ()))

    def _grid(self, finenesses: tuple[int, ...]) -> GridDensity | None:
        grids = (convolved(*self._images, self._kernel, self.covariance, self.support, k) for k in finenesses)
        return next(filter(None, grids), None)


def _neighbourhoods(points: Array, reach: Array, centres: Array, weights: Array) -> Iterator[tuple[Array, ...]]:
    """The leaves of a k-d tree over the points, each with the centres that lie within reach of its box."""
    pending = [(np.arange(points.shape[1]), centres, weights)] if points.size else []
    while pending:
        rows, centres, weights = pending.pop()
        box = points[:, rows]
        low = box.min(axis=1, keepdims=True)
        high = box.max(axis=1, keepdims=True)
        is_near = np.sum((centres - centres.clip(low, high)) ** 2, axis=0) <= reach[rows].max() ** 2
        centres = centres.compress(is_near, axis=1)
        weights = weights[is_near]
        if len(rows) <= max(LEAF, PAIRS // max(len(weights), 1)):
            yield from ((rows[part], centres, weights) for part in blocks(len(rows), len(weights), PAIRS))
        else:
            order = np.argpartition(box[np.argmax(high - low)], len(rows) // 2)
            pending += [(half, centres, weights) for half in np.array_split(rows[order], 2)]


def _squared_distances(a: Array, b: Array, factors: Array) -> Array:
    """From each column of a, times its factor, to each of b: by one product, unless cancellation would spoil it."""
    if len(a) == 1 or np.abs(a).max() > 1e3:
        return factors[:, None] * reduce(np.add, ((p[:, None] - q) ** 2 for p, q in zip(a, b, strict=True)))
    left = factors * np.vstack([-2 * a, np.sum(a * a, axis=0), np.ones(a.shape[1])])
    return left.T @ np.vstack([b, np.ones(b.shape[1]), np.sum(b * b, axis=0)])
