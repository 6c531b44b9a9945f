"""The rows of a density problem, checked and tabulated."""

from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.columns import require_numeric, require_varying
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError
from penalize_cli.data.frequencies import BinnedSample, FrequencyTable
from penalize_cli.data.support import Support
from penalize_cli.models.kernel_density import KernelDensity
from penalize_cli.selection.bandwidth_options import BandwidthOptions, PcoOptions

LEAST_ROWS = 5
MAX_DIMENSION = 10
MOST_SORTED = 1 << 18  # past this many rows, binning them is quicker than sorting them
PILOT_ROWS = 1 << 16  # from which the lattice is chosen


@datatype
class Observations:
    data: Data  # read for its names, its doubts and rows to show, so a sample of the rows will do
    table: FrequencyTable
    support: Support

    @classmethod
    def of(cls, data: Data, options: BandwidthOptions) -> Self:
        d = len(data.x)
        if d > 1 and options.kernel != "gaussian":
            raise InputError(f"`kernel={options.kernel}` takes one column; several need the Gaussian kernel")
        if d > 1 and options.grid:
            raise InputError("`grid` takes one column; choose it with `x`")
        suited = {*options.changed()} - {"noise", "interval", "stability"}
        options.require_only(suited, "a density; drop it, or name a `y`")
        if d > MAX_DIMENSION:
            raise InputError(f"{d} columns are over the limit of {MAX_DIMENSION} for a density; choose some with `x`")
        require_numeric(*data.columns)
        data = data.complete(2 if data.counts else LEAST_ROWS).weighed(LEAST_ROWS)
        if data.weights:  # so that their squares neither overflow nor vanish
            data = replace(data, weights=data.weights.holding(data.weights.values / data.weights.values.max()))
        support = Support.of(data, options.lower, options.upper, options.period)
        if d > 2 and support.bounded.any():
            raise InputError("`lower`, `upper` and `period` work in one and two dimensions; transform those columns")
        data = replace(data, x=tuple(x.holding(support.wrap_along(j, x.values)) for j, x in enumerate(data.x)))
        require_varying(*data.x)
        # A lattice along the axes would blur a thin, slanting scatter, which only a full matrix can follow.
        is_full = isinstance(options, PcoOptions) and options.matrix == "full"
        if d <= (1 if is_full else 2) and data.n > MOST_SORTED:
            ranges = np.array([(x.values.min(), x.values.max()) for x in data.x])
            binned = BinnedSample(data.take(evenly(data.n, PILOT_ROWS)), ranges)
            binned.update(data)
            return cls(data, binned.table(), support)
        return cls(data, FrequencyTable.of(data), support)

    @property
    def n(self) -> int:
        return round(self.table.counts.sum())

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.data.x]

    def density(self, kernel: str, covariance: Array) -> KernelDensity:
        return KernelDensity(self.table.x, self.table.mass / self.table.mass.sum(), covariance, kernel, self.support)

    @cached_property
    def collinear(self) -> list[str]:
        """The columns of which one is a linear function of the others, but for rounding."""
        if len(self.names) == 1:
            return []
        x = self.data.take(evenly(self.data.n, MOST_SORTED)).matrix
        x = (x - x.mean(axis=0)) / np.where(np.ptp(x, axis=0), x.std(axis=0), 1)
        variances, axes = np.linalg.eigh(x.T @ x / len(x))
        # One wild row, or two distant clusters, can make any columns look collinear. So the scatter about the
        # relation must also be tiny beside the spread between two nearby quantiles, which those do not widen.
        spread = np.abs(axes[:, 0]) @ np.diff(np.quantile(x, [0.3, 0.45], axis=0), axis=0)[0]
        if variances[0] > 1e-5 or (x @ axes[:, 0]).std() > max(0.02 * spread, 1e-10):
            return []
        return [name for name, share in zip(self.names, axes[:, 0], strict=True) if abs(share) > 0.01]
