"""Changes of variable that draw in a long tail, so that a density is easier to estimate or fits on a grid."""

from dataclasses import dataclass, replace

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.scales import quantiles
from penalize_cli.density.kde.sample import StandardSample
from penalize_cli.density.kde.search import stabilized_width

# Both were set on simulations of ten positive laws.
UNIT = 0.5  # times the median distance from the bound; a smaller one makes noise there
TOLERANCE = 1.2  # on the ratio of risks, which flatters the plain estimate wherever reflection leaves a kink


@dataclass(frozen=True)
class Warp:
    """The identity from `low` to `high`, turning logarithmic within a few `unit` beyond."""

    low: float = -1e300
    high: float = 1e300
    unit: float = 1.0

    def __call__(self, z: Array | float) -> Array:
        inner = np.clip(z, self.low, self.high)
        return inner + self.unit * np.arcsinh((z - inner) / self.unit)

    def inverse(self, u: Array) -> Array:
        inner = u.clip(self.low, self.high)
        return inner + self.unit * np.sinh((u - inner) / self.unit)

    def slope(self, z: Array) -> Array:
        return 1 / np.hypot(1, (z - z.clip(self.low, self.high)) / self.unit)


def warped(sample: StandardSample, warps: list[Warp]) -> StandardSample:
    pairs = zip(warps, sample.axes, strict=True)
    axes = [replace(axis, lower=float(warp(axis.lower)), upper=float(warp(axis.upper))) for warp, axis in pairs]
    return replace(sample, z=np.array([warp(z) for warp, z in zip(warps, sample.z, strict=True)]), axes=axes)


def unskewing(sample: StandardSample) -> tuple[Warp, float] | None:
    """For one variable with one bound: a warp from there, unless it raises the risk; and its factor on the bandwidth.

    At the best bandwidth h the risk is in proportion to the variance, and so to the mean slope of the warp over h.
    """
    bounds = [bound for bound in (sample.axes[0].lower, sample.axes[0].upper) if np.isfinite(bound)]
    if sample.d > 1 or len(bounds) != 1:
        return None
    warp = Warp(bounds[0], bounds[0], UNIT * abs(float(quantiles(sample.z[0], sample.mass, 0.5)) - bounds[0]))
    if warp.unit <= sample.steps[0]:
        return None
    plain = stabilized_width(sample)
    width = stabilized_width(warped(sample, [warp]))
    risk = sample.mass @ warp.slope(sample.z[0]) * plain / width
    return (warp, width / plain) if risk < TOLERANCE and width > sample.steps[0] else None  # else rounding has set it


def fitting(sample: StandardSample, j: int, room: float) -> Warp:
    """Leaves the middle 96% of variable j alone. Tails of 10⁴ units then take a tenth of the `room` each."""
    order = np.argsort(sample.z[j])
    low, high = quantiles(sample.z[j, order], sample.mass[order], [0.02, 0.98])
    return Warp(low, high, room / 100)
