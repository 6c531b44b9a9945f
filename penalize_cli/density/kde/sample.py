"""The points from which a bandwidth is chosen: in standard units, and rid of what rewards h → 0.

Ties of any kind look like infinitely fine structure. Heaps are cut down, copies of a row count as one
heavier row, and a rounding step is passed on, so that nothing finer is read. The estimate that is written
out uses the rows as they were.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.data.errors import InputError
from penalize_cli.data.frequencies import FrequencyTable
from penalize_cli.data.scales import classic_scale, robust_scale
from penalize_cli.data.ties import rounding_notes, rounding_step, step_of_few, without_heaps
from penalize_cli.density.kde.observations import Observations
from penalize_cli.density.kde.repeats import design_effect

WIDEST = 3.0  # the largest automatic bandwidth in one dimension, in standard units; half of that in more
MOST_JITTERED = 5_000_000
NOTED_REPEATS = 1.1  # a smaller design effect moves the bandwidth by under 2%


@datatype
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
    period: float  # likewise
    turn: float  # the period in the data's units, or 0

    @classmethod
    def of(cls, values: Array, scale: float, step: float, gap: float, low: float, high: float, periodic: bool) -> Self:
        """From the sorted distinct values. `gap` is the widest one left open, in standard units."""
        before = np.flatnonzero(np.diff(values) > gap * scale * (1 + 1e-9))
        firsts = values[np.r_[0, before + 1]]
        lasts = values[np.r_[before, -1]]
        origins = np.r_[0, np.cumsum((lasts - firsts) / scale + gap)]
        below = (values[0] - low) / scale
        above = (high - values[-1]) / scale
        end = origins[-1] - gap
        if periodic:
            ends = -np.inf, np.inf, end + below + above if below + above < gap else np.inf, high - low
        else:
            ends = -below if below < gap else -np.inf, end + above if above < gap else np.inf, np.inf, 0.0
        return cls(scale, step / scale, firsts, lasts, origins[:-1], gap, *ends)

    def standard(self, values: Array) -> Array:
        """Values in standard units; those far from every row are held a whole gap from the nearest."""
        if self.turn:
            values = values - self.turn * np.rint((values - (self.firsts[0] + self.lasts[-1]) / 2) / self.turn)
        stretch = np.searchsorted((self.lasts[:-1] + self.firsts[1:]) / 2, values)
        offsets = (values - self.firsts[stretch]) / self.scale
        lengths = (self.lasts - self.firsts) / self.scale
        return self.origins[stretch] + offsets.clip(-self.gap, lengths[stretch] + self.gap)

    def original(self, z: Array) -> Array:
        stretch = np.searchsorted(self.origins[1:] - self.gap / 2, z)
        return self.firsts[stretch] + (z - self.origins[stretch]) * self.scale

    @property
    def bounds(self) -> list[float]:
        return [bound for bound in (self.lower, self.upper) if np.isfinite(bound)]

    def gap_notes(self, name: str) -> list[Doubt]:
        if len(self.firsts) == 1:
            return []
        widest = np.argmax(self.firsts[1:] - self.lasts[:-1])
        return [note("outliers.gap", name=name, low=self.lasts[widest], high=self.firsts[widest + 1])]


@datatype
class StandardSample:
    observations: Observations
    z: Array  # a line for each variable
    mass: Array  # sums to 1
    variance: Array  # of each point's mass; sums to 1/n
    heaps: Array  # the mass that was cut from each point, in the same unit
    n: float  # the effective sample size
    axes: list[Axis]
    classic: Array  # each variable's classic scale, in the data's units
    rounded: bool  # by the data's source, not just by our binning
    doubts: list[Doubt]

    @classmethod
    def of(cls, observations: Observations, grid: Sequence[float] = ()) -> Self:
        """`grid` holds the user's own bandwidths, in the data's units."""
        table, low, high = _unrolled(observations)
        periodic = observations.support.periodic
        whole = table.mass
        d = len(table.x)
        doubled = table.counts.clip(max=2)  # rows logged twice make a margin's counts vary more; a heap must not count
        doubts = list[Doubt]()
        axes = []
        classic = []
        steps = {}
        for j, (name, spacing) in enumerate(zip(observations.names, np.broadcast_to(table.spacing, d), strict=True)):
            values, counts, mass, index = table.margin(j)
            classic.append(classic_scale(values, mass))
            cut = without_heaps(counts, doubled @ doubled / doubled.sum() if d > 1 else 1.0)
            if (cut < counts).any():
                doubts.append(_heap_note(name, observations.support.wrap_along(j, values), counts, cut))
                table = table.thinned((cut / counts)[index])
                mass = mass * cut / counts
            step = rounding_step(values, cut) or step_of_few(values, counts)
            steps[name] = step if step > 1.5 * spacing else 0.0
            scale = robust_scale(values, mass, step)
            if not all(1e-4 <= h / scale <= 100 for h in grid):
                limits = f"from {1e-4 * scale:.2g} to {100 * scale:.2g}"
                raise InputError(f"`grid` is in the units of {name}, and must lie {limits}")
            gap = 10 * max(max(grid, default=0) / scale, WIDEST if d == 1 else 1)  # where a kernel is as good as 0
            axes.append(Axis.of(values, scale, steps[name] or spacing, gap, low[j], high[j], periodic[j]))
            doubts += axes[-1].gap_notes(name)
        doubts += rounding_notes(steps)

        lattice = np.array([axis.step * axis.scale for axis in axes])
        total = table.mass.sum()
        effect = design_effect(table, lattice)
        variance = (effect * table.square if lattice.all() else table.mass**2) / total**2
        n = 1 / variance.sum()
        if effect > NOTED_REPEATS:
            doubts.append(note("repeats.density", n=n))
        if n < 2.5:
            raise InputError(f"too few rows: their ties or weights leave the worth of only {n:.1f} independent ones")
        z = np.array([*map(Axis.standard, axes, table.x)])
        heaps = (whole - table.mass) / total
        rounded = any(steps.values())
        return cls(observations, z, table.mass / total, variance, heaps, n, axes, np.array(classic), rounded, doubts)

    @property
    def d(self) -> int:
        return len(self.axes)

    @property
    def scales(self) -> Array:
        return np.array([axis.scale for axis in self.axes])

    @property
    def steps(self) -> Array:
        return np.array([axis.step for axis in self.axes])

    @property
    def widest(self) -> float:
        return WIDEST if self.d == 1 else WIDEST / 2

    def moved(self, z: Array) -> Self:
        """With its points at other places, which lie on no lattice."""
        return replace(self, z=z, axes=[replace(axis, step=0.0) for axis in self.axes])

    def jittered(self, seed: int) -> Self:
        """Each rounded row moved to a random place within its step, as it stood before rounding."""
        rows = self.mass**2 / self.variance.clip(1e-300)
        pieces = np.maximum(np.rint(rows * min(1.0, MOST_JITTERED / rows.sum())), 1).astype(int)
        z = np.repeat(self.z, pieces, axis=1)
        mass = np.repeat(self.mass / pieces, pieces)
        z += np.random.default_rng(seed).uniform(-0.5, 0.5, z.shape) * self.steps[:, None]
        n = min(self.n, 1 / (mass @ mass))
        return replace(self.moved(z), mass=mass, variance=mass**2, heaps=np.zeros(len(mass)), n=n)


def _unrolled(observations: Observations) -> tuple[FrequencyTable, Array, Array]:
    """The table and its bounds, with each circle cut open opposite its mean direction, whatever its origin."""
    table = observations.table
    low = observations.support.low
    high = observations.support.high
    for j in np.flatnonzero(observations.support.periodic):
        period = high[j] - low[j]
        x = table.x.copy()
        mean = np.angle(table.mass @ np.exp(2j * np.pi * x[j] / period)) / (2 * np.pi) * period
        low[j] = mean - period * 0.500_000_1  # symmetric data have a row just opposite
        x[j] -= period * np.floor((x[j] - low[j]) / period)
        table = table.moved(x)
        high[j] = low[j] + period
    return table, low, high


def _heap_note(name: str, values: Array, counts: Array, cut: Array) -> Doubt:
    heaps = np.flatnonzero(cut < counts)
    heaps = heaps[np.argsort(-counts[heaps], kind="stable")]
    return note("point-mass.cut", name=name, heaps=[f"{counts[k]:,.0f} rows at {values[k]:.10g}" for k in heaps])
