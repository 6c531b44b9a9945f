"""The points from which a bandwidth is chosen: in standard units, and rid of what rewards h → 0.

Ties of any kind look like infinitely fine structure. Heaps are cut down, copies of a row count as one
heavier row, and a rounding step is passed on, so that nothing finer is read. The estimate that is written
out uses the rows as they were.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from penalize_cli.bandwidth.axis import Axis, classic_scale, robust_scale
from penalize_cli.bandwidth.observed import Observed
from penalize_cli.data.arrays import Array, run_starts
from penalize_cli.data.doubts import Message
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import listing
from penalize_cli.data.ties import distinct, rounding_notes, rounding_step, without_heaps

WIDEST = 3.0  # the largest automatic bandwidth in one dimension, in standard units; half of that in more
MOST_JITTERED = 5_000_000


@dataclass(frozen=True)
class Rows:
    """Distinct rows, sorted by the first variable."""

    x: Array  # a row for each variable
    counts: Array
    mass: Array  # the sum of the weights
    square: Array  # the sum of their squares

    @classmethod
    def of(cls, observed: Observed) -> "Rows":
        columns, mass = [column.values for column in observed.data.x], observed.mass
        if len(columns) == 1 and mass is None:
            values, counts = distinct(columns[0])
            return cls(values[None], counts, counts, counts)
        order = np.argsort(columns[0])
        if len(run_starts(columns[0][order])) < len(order):
            order = np.lexsort(columns[::-1])
        x = np.array([column[order] for column in columns])
        starts = np.flatnonzero(np.r_[True, (x[:, 1:] != x[:, :-1]).any(axis=0)])
        counts = np.ones(len(order)) if observed.counts is None else observed.counts[order]
        weights = 1.0 if observed.weights is None else observed.weights[order]
        return cls(x[:, starts], *(np.add.reduceat(counts * weights**power, starts) for power in range(3)))

    def margin(self, j: int) -> tuple[Array, Array, Array, Array | slice]:
        """A variable's distinct values, their counts and masses, and which of them each row has."""
        if len(self.x) == 1:
            return self.x[0], self.counts, self.mass, slice(None)
        values, index = np.unique(self.x[j], return_inverse=True)
        return values, np.bincount(index, self.counts), np.bincount(index, self.mass), index

    def thinned(self, share: Array | float) -> "Rows":
        return replace(self, counts=self.counts * share, mass=self.mass * share, square=self.square * share)


@dataclass(frozen=True)
class Cloud:
    z: Array  # a row for each variable
    mass: Array  # sums to 1
    counts: Array  # of independent rows at each point
    n: float  # the effective sample size
    axes: list[Axis]
    classic: Array  # each variable's classic scale, in the data's units
    notes: list[Message]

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

    def jittered(self, seed: int) -> "Cloud":
        """Each rounded row moved to a random place within its step, as it stood before rounding."""
        if not self.steps.any():
            return self
        share = min(1.0, MOST_JITTERED / self.counts.sum())
        pieces = np.maximum(np.rint(self.counts * share), 1).astype(int)
        z = np.repeat(self.z, pieces, axis=1)
        z += np.random.default_rng(seed).uniform(-0.5, 0.5, z.shape) * self.steps[:, None]
        mass, axes = np.repeat(self.mass / pieces, pieces), [replace(axis, step=0.0) for axis in self.axes]
        return replace(self, z=z, mass=mass, counts=np.broadcast_to(1.0, len(mass)), n=1 / (mass @ mass), axes=axes)


def cloud_of(observed: Observed, grid: Sequence[float] = ()) -> Cloud:
    """`grid` holds the user's own bandwidths, in the data's units."""
    rows, notes, axes, classic = Rows.of(observed), list[Message](), [], []
    for j, name in enumerate(observed.names):
        values, counts, mass, index = rows.margin(j)
        classic.append(classic_scale(values, mass))
        cut = without_heaps(counts)
        if cut is not counts and (cut < counts).any():
            notes.append(_heap_note(name, values, counts, cut))
            rows, mass = rows.thinned((cut / counts)[index]), mass * cut / counts
        step = rounding_step(values, cut) or _step_of_few(values, counts)
        scale = robust_scale(values, mass, step)
        if not all(1e-4 <= h / scale <= 100 for h in grid):
            raise InputError(
                f"`grid` is in the units of {name}, and must lie from {1e-4 * scale:.2g} to {100 * scale:.2g}"
            )
        gap = max(10 * max(grid, default=0) / scale, 30 if len(rows.x) == 1 else 10)
        axes.append(Axis.of(values, scale, step, gap, observed.lower[j], observed.upper[j]))
        notes += _gap_notes(name, axes[-1])
    steps = {name: axis.step * axis.scale for name, axis in zip(observed.names, axes, strict=True)}
    notes += rounding_notes(steps, "no finer detail is read")

    total, square = rows.mass.sum(), float(rows.square.sum())
    copies = _copies(rows, axes, square)
    if copies > 1.1:
        text = f"Rows are repeated, so the sample counts for {total**2 / square / copies:,.0f} independent ones."
        notes.append(Message("repeats", text))
    n = total**2 / square / copies
    if n < 2.5:
        raise InputError(f"too few rows: their ties or weights leave the worth of only {n:.1f} independent ones")
    z = axes[0].standard(rows.x[0])[None] if len(axes) == 1 else np.array([*map(Axis.standard, axes, rows.x)])
    mass = rows.mass / total if rows.mass.strides[0] else np.broadcast_to(1 / total, z.shape[1])
    counts = rows.counts if copies == 1 else rows.counts / copies
    if not all(axis.step for axis in axes):
        counts = np.broadcast_to(1.0, len(mass))
    return Cloud(z, mass, counts, n, axes, np.array(classic), notes)


def _step_of_few(values: Array, counts: Array) -> float:
    """A column of a few codes or levels has no detail finer than the distance between them."""
    return float(np.diff(values).min()) if len(values) < 5 and counts.sum() >= 2 * len(values) else 0.0


def _copies(rows: Rows, axes: list[Axis], square: float) -> float:
    """How many times the noise exceeds that of independent rows, because some are copies."""
    if not rows.counts.strides[0]:
        return 1.0
    tied = float(rows.mass @ rows.mass)
    if not all(axis.step for axis in axes):
        return tied / square
    # Rounding makes ties by chance: on a fine lattice, as many as there are pairs one step apart.
    if len(axes) == 1 and axes[0].step ** 2 * rows.counts.sum() < 0.5:
        adjacent = np.diff(rows.x[0]) < 1.5 * axes[0].step * axes[0].scale
        excess = (tied - (rows.mass[1:] * rows.mass[:-1]) @ adjacent) / square
        if excess > 1.3 + 4 / np.sqrt(len(adjacent)):
            return float(excess)
    return float(np.gcd.reduce(np.rint(rows.counts).astype(np.int64).clip(1))) if len(rows.counts) >= 10 else 1.0


def _heap_note(name: str, values: Array, counts: Array, cut: Array) -> Message:
    heaps = np.flatnonzero(cut < counts)
    heaps = heaps[np.argsort(-counts[heaps], kind="stable")]
    named = listing((f"{counts[k]:,.0f} rows at {values[k]:.10g}" for k in heaps), 3)
    text = f"{name} is heaped ({named}). The bandwidth is chosen with each heap cut to its neighbours' level."
    return Message("point-mass", text)


def _gap_notes(name: str, axis: Axis) -> list[Message]:
    if len(axis.firsts) == 1:
        return []
    widest = np.argmax(axis.firsts[1:] - axis.lasts[:-1])
    text = (
        f"{name} has outliers or distant clusters (nothing from {axis.lasts[widest]:.6g} to "
        f"{axis.firsts[widest + 1]:.6g}). They count, but do not set the scale."
    )
    return [Message("outliers", text)]
