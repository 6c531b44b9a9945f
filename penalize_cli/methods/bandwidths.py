"""What `pco` and `lepski` return, and what they do alike for a density."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.methods.bandwidth_options import BandwidthOptions, LepskiOptions, PcoOptions
from penalize_cli.models.densities import GridDensity
from penalize_cli.models.function import Function
from penalize_cli.models.kernel_density import KernelDensity
from penalize_cli.selection.comparison import Criterion
from penalize_cli.selection.regression import Regression
from penalize_cli.solvers.kde.observations import Observations

DEFAULT_POINTS = 101
MOST_CENTRES = 100_000  # in a saved model, which is then a few megabytes
MOST_SUMMED = 5000  # likewise from three dimensions on, where each new row is summed over them all
PERIODS = (360, 24, 2 * np.pi)  # of degrees, hours and radians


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


class RegressionFit(NamedTuple):
    function: Callable[[], Function]
    noise_variance: float
    regression: Regression[Any] | None = None


class Pointwise(NamedTuple):
    at: Array
    bandwidths: Array
    values: Array


@dataclass(frozen=True)
class BandwidthSelection:
    data: Data
    options: PcoOptions | LepskiOptions
    bandwidths: Array  # a row for each candidate, in the data's units
    criterion: Criterion
    fit: DensityFit | RegressionFit
    baselines: Mapping[str, Array]  # the bandwidth under each classical rule
    doubts: Sequence[Doubt]
    pointwise: Pointwise | None = None

    @property
    def bandwidth(self) -> Array:
        return self.bandwidths[self.criterion.index]


def observe(data: Data, options: BandwidthOptions, may_bin: bool = True) -> Observations:
    if len(data.x) > 1 and options.kernel != "gaussian":
        raise InputError(f"`kernel={options.kernel}` takes one column; several need the Gaussian kernel")
    if len(data.x) > 1 and options.grid:
        raise InputError("`grid` takes one column; choose it with `x`")
    ignored = (keyword for keyword in options.changed() if keyword in ("noise", "interval", "stability"))
    data = data.noting(*(note("option-ignored", family="a density", keyword=keyword) for keyword in ignored))
    return Observations.of(data, options.lower, options.upper, options.period, may_bin)


def density_doubts(observations: Observations, collinear: list[str], others: list[Doubt]) -> list[Doubt]:
    """The doubts of the data, and `others`. Collinear columns explain any other warning, so they replace them."""
    table, doubts = observations.table, list(observations.data.doubts)
    for j in np.flatnonzero(~observations.support.bounded) if len(table.x) <= 2 else ():
        doubts += period_notes(observations.names[j], table.x[j], table.counts)
    if collinear:
        others = [warning("collinear", names=collinear), *(doubt for doubt in others if not doubt.is_warning)]
    return doubts + others


def period_notes(name: str, values: Array, counts: Array) -> list[Doubt]:
    """A note if the values stay within a common period, and come up to both of its ends."""
    low, high = values.min(), values.max()
    for period in PERIODS:
        start, last = -period / 2 if low < 0 else 0, period / 24  # whole hours end a 24th short of the period
        if start <= low and high <= start + period * (1 + 1e-4):
            ends = counts[values < start + last].sum(), counts[values >= start + period - last].sum()
            if min(ends) >= max(3, 0.005 * counts.sum()):  # an eighth of their share: not just a tail that ends there
                return [note("periodic", name=name, low=low, high=high, period=float(period))]
    return []


def points_asked(values: Array, options: LepskiOptions) -> Array:
    """`at`, or else a grid across the bulk of the data."""
    low, high = np.quantile(values, [0.001, 0.999])
    return np.array(options.at, float) if options.at else np.linspace(low, high, DEFAULT_POINTS)
