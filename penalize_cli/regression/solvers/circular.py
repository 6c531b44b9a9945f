"""Local-linear smoothing of a response on an angle: a von Mises kernel, and a line in the sine of the offset."""

from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import require_varying
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.support import Support
from penalize_cli.regression.solvers.local import LocalSmoother
from penalize_cli.regression.solvers.nodes import Nodes, pooled_nodes
from penalize_cli.terms.neighbourhoods import RIDGE


class CircularNodes(Nodes):
    """Their unit interval is one period."""

    def place(self, x: Array) -> Array:
        return self.coding(x.reshape(len(x), 1)) % 1


@datatype
class CircularSmoother(LocalSmoother):
    """For a bandwidth well below the period, it is the smoother on the line."""

    @classmethod
    def of(cls, data: Data, support: Support, cells: int) -> Self:
        x = data.x[0].holding(support.wrap_along(0, data.x[0].values))
        require_varying(x)
        line = pooled_nodes(replace(data, x=(x,)), cells // 2)  # fewer, since no entry of A is skipped
        coding = replace(line.coding, means=support.low, scales=support.high - support.low)
        u = coding(line.coding.means + line.x * line.scales)
        return cls(CircularNodes(**vars(replace(line, x=u, coding=coding))), degree=1)

    @cached_property
    def line(self) -> Array:
        u = self.nodes.x[:, 0]
        return np.r_[u[-1] - 1, u, u[0] + 1]

    def kernel_weights(self, h: float, points: Array, columns: slice) -> Array:
        radius = 1 / (2 * np.pi)
        turned = np.exp(1j * self.nodes.x[columns].T / radius) * (np.exp(-1j * points / radius) * radius / h)
        kernel = (turned.real - turned.real.max(axis=1, keepdims=True)) * (radius / h)
        kernel = np.exp(kernel.clip(-300)) * self.nodes.weight[columns]
        kernel /= kernel.sum(axis=1, keepdims=True)
        mean = np.einsum("ij,ij->i", kernel, turned.imag)[:, None]
        offsets = turned.imag - mean
        tilt = kernel * offsets
        return kernel - tilt * (mean / (np.einsum("ij,ij->i", tilt, offsets)[:, None] + RIDGE))

    def within_reach(self, h: float, points: Array) -> slice:
        return slice(0, len(self.nodes.x))
