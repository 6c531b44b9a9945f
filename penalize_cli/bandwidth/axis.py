"""One variable in standard units: centred, divided by a robust scale, and with its wide gaps closed."""

from dataclasses import dataclass

import numpy as np

from penalize_cli.data.arrays import Array

IQR_TO_SD = 1.349
SLICES = 40


def quantiles(values: Array, mass: Array, levels: Array | list[float]) -> Array:
    """Of sorted values. Equal masses may be a broadcast constant, and are then never summed."""
    if not mass.strides[0]:
        return values[np.minimum((np.array(levels) * len(values)).astype(int), len(values) - 1)]
    running = np.cumsum(mass)
    return values[np.searchsorted(running, (np.array(levels) + 1e-12) * running[-1]).clip(max=len(values) - 1)]


def classic_scale(values: Array, mass: Array) -> float:
    """The smaller of the standard deviation and its estimate from the quartiles."""
    low, middle, high = quantiles(values, mass, [0.25, 0.5, 0.75])
    centred, weights = values - middle, mass if mass.strides[0] else None
    mean = np.average(centred, weights=weights)
    sd = np.sqrt(np.average(np.square(centred, out=centred), weights=weights) - mean**2)
    return float(min(sd, (high - low) / IQR_TO_SD or sd))


def robust_scale(values: Array, mass: Array, step: float) -> float:
    """The classic scale, unless distant clusters make it far wider than the data are where they lie."""
    slices = min(SLICES, max(len(values) // 3, 2))
    widths = np.diff(quantiles(values, mass, np.linspace(0, 1, slices + 1)))
    local = 0.318 * slices * np.median(widths)  # a Gaussian's median density is 0.318 / sd
    return float(max(min(classic_scale(values, mass), 3 * local or np.inf), step / 2))


@dataclass(frozen=True)
class Axis:
    """A gap wider than any kernel's reach can be narrowed to that reach without changing any norm."""

    scale: float
    step: float  # of the rounding, in standard units; 0 if there is none
    firsts: Array  # the first and the last value of each stretch between wide gaps
    lasts: Array
    origins: Array  # where each stretch starts in standard units
    gap: float
    lower: float  # the bounds in standard units, infinite where they are absent or out of reach
    upper: float

    @classmethod
    def of(cls, values: Array, scale: float, step: float, gap: float, lower: float, upper: float) -> "Axis":
        """From the sorted distinct values. `gap` is the widest one left open, in standard units."""
        gap = np.ceil(gap * scale / step) * step / scale if step else gap
        before = np.flatnonzero(np.diff(values) > gap * scale * (1 + 1e-9))
        firsts, lasts = values[np.r_[0, before + 1]], values[np.r_[before, -1]]
        origins = np.r_[0, np.cumsum((lasts - firsts) / scale + gap)]
        below, above = (values[0] - lower) / scale, (upper - values[-1]) / scale
        bounds = -below if below < gap else -np.inf, origins[-1] - gap + above if above < gap else np.inf
        return cls(scale, step / scale, firsts, lasts, origins[:-1], gap, *bounds)

    def standard(self, values: Array) -> Array:
        if len(self.firsts) == 1:
            moved = values - self.firsts[0]
            return np.divide(moved, self.scale, out=moved)
        stretch = np.searchsorted((self.lasts[:-1] + self.firsts[1:]) / 2, values)
        moved = values - self.firsts[stretch]
        moved /= self.scale
        moved += self.origins[stretch]
        return moved

    def near_data(self, values: Array) -> Array:
        """The values, with any that lies deep in a gap or far outside moved to the middle of a closed gap."""
        stretch = np.searchsorted((self.lasts[:-1] + self.firsts[1:]) / 2, values)
        reach = self.gap * self.scale / 2
        return np.clip(values, self.firsts[stretch] - reach, self.lasts[stretch] + reach)
