"""What `pco` and `lepski` do alike for a density."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, warning
from penalize_cli.data.errors import InputError
from penalize_cli.density.kde.observations import Observations
from penalize_cli.models.densities import GridDensity
from penalize_cli.models.function import Function
from penalize_cli.models.kernel_density import KernelDensity
from penalize_cli.selection.bandwidth_options import BandwidthOptions
from penalize_cli.selection.bandwidths import period_notes

MOST_CENTRES = 100_000  # in a saved model, which is then a few megabytes
MOST_SUMMED = 5000  # likewise from three dimensions on, where each new row is summed over them all


@dataclass(frozen=True)
class DensityFit:
    observations: Observations
    covariance: Array  # of the kernel; a typical one if the smoothing varies
    density: KernelDensity | GridDensity
    effective_n: float

    @classmethod
    def of(cls, observations: Observations, kernel: str, covariance: Array, effective_n: float) -> Self:
        table = observations.table
        density = KernelDensity(table.x, table.mass / table.mass.sum(), covariance, kernel, observations.support)
        return cls(observations, covariance, density, effective_n)

    def function(self) -> Function:
        """The density at a size fit to save."""
        if isinstance(self.density, GridDensity):
            return self.density
        return self.density.compressed(MOST_CENTRES if len(self.covariance) <= 2 else MOST_SUMMED)


def observe(data: Data, options: BandwidthOptions, may_bin: bool = True) -> Observations:
    if len(data.x) > 1 and options.kernel != "gaussian":
        raise InputError(f"`kernel={options.kernel}` takes one column; several need the Gaussian kernel")
    if len(data.x) > 1 and options.grid:
        raise InputError("`grid` takes one column; choose it with `x`")
    options.require_only({*options.changed()} - {"noise", "interval", "stability"}, "a density; drop it, or name a `y`")
    return Observations.of(data, options.lower, options.upper, options.period, may_bin)


def density_doubts(observations: Observations, collinear: list[str], others: list[Doubt]) -> list[Doubt]:
    """The doubts of the data, and `others`. Collinear columns explain any other warning, so they replace them."""
    table = observations.table
    doubts = list(observations.data.doubts)
    for j in np.flatnonzero(~observations.support.bounded) if len(table.x) <= 2 else ():
        doubts += period_notes(observations.names[j], table.x[j], table.counts)
    if collinear:
        others = [warning("collinear", names=collinear), *(doubt for doubt in others if not doubt.is_warning)]
    return doubts + others
