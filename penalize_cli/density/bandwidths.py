"""What `pco` and `lepski` do alike for a density."""

from dataclasses import replace
from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import Doubt, warning
from penalize_cli.density.kde.observations import Observations
from penalize_cli.density.kde.sample import StandardSample
from penalize_cli.models.densities import GridDensity
from penalize_cli.models.kernel_density import KernelDensity
from penalize_cli.selection.bandwidth_options import LepskiOptions, PcoOptions
from penalize_cli.selection.bandwidths import BandwidthSelection, Criterion, period_notes

MOST_CENTRES = 100_000  # in a saved model, which is then a few megabytes
MOST_SUMMED = 5000  # likewise from three dimensions on, where each new row is summed over them all


@datatype
class DensityFit:
    observations: Observations
    covariance: Array  # of the kernel; a typical one if the smoothing varies
    density: KernelDensity | GridDensity
    effective_n: float

    @classmethod
    def of(cls, observations: Observations, kernel: str, covariance: Array, effective_n: float) -> Self:
        return cls(observations, covariance, observations.density(kernel, covariance), effective_n)

    def function(self) -> KernelDensity | GridDensity:
        """The density at a size fit to save."""
        if isinstance(self.density, GridDensity):
            return self.density
        return self.density.compressed(MOST_CENTRES if len(self.covariance) <= 2 else MOST_SUMMED)


def density_selection(
    sample: StandardSample,
    options: PcoOptions | LepskiOptions,
    covariances: Array,
    criterion: Criterion,
    rules: dict[str, Array],
    doubts: list[Doubt],
    varying: GridDensity | None = None,
) -> BandwidthSelection:
    """From candidates in standard units. The estimate is the selected kernel's, unless it has `varying` smoothing."""
    observations = sample.observations
    table = observations.table
    covariances = covariances * np.outer(sample.scales, sample.scales)
    fit = DensityFit.of(observations, options.kernel, covariances[criterion.index], sample.n)
    fit = replace(fit, density=varying.normalised()) if varying else fit
    of_data = list(observations.data.doubts)
    for j in np.flatnonzero(~observations.support.bounded) if sample.d <= 2 else ():
        of_data += period_notes(observations.names[j], table.x[j], table.counts)
    if observations.collinear:
        of_data.append(warning("collinear", names=observations.collinear))
    bandwidths = np.sqrt(covariances.diagonal(axis1=1, axis2=2))
    doubts = of_data + sample.doubts + doubts
    return BandwidthSelection(observations.data, options, bandwidths, criterion, fit, rules, doubts)
