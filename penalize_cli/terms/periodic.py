"""An effect that repeats with a cycle of the calendar."""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.terms.calendar import Cycle
from penalize_cli.terms.factor import Factor
from penalize_cli.terms.term import Term

DECAY = 1.5  # the k-th harmonic has a prior size of 1/k^DECAY, between a random walk's and a cubic spline's


@datatype
class Harmonics(Term):
    """The first `count` harmonics of a cycle, the higher ones shrunken more."""

    variable: int
    cycle: Cycle
    count: int

    def __len__(self) -> int:
        return 2 * self.count

    def __call__(self, x: Array) -> Array:
        turns = self.cycle(x[:, self.variable]) / self.cycle.steps
        scales = np.arange(1, self.count + 1).repeat(2) ** -DECAY
        return scales[:, None] * harmonics(turns, self.count)

    def is_sound(self, width: int) -> bool:
        return super().is_sound(width) and self.count > 0


def seasonal(variable: int, cycle: Cycle, count: int) -> Term:
    """The term that suits a cycle: so many harmonics, or a level for each day."""
    return Harmonics(variable, cycle, count) if cycle.is_smooth else Factor(variable, cycle.steps, cycle)


def harmonics(turns: Array, count: int) -> Array:
    """Rows of cos 2πkt and sin 2πkt by turns, for k from 1 to `count`."""
    waves = np.cumprod(np.broadcast_to(np.exp(2j * np.pi * turns), (count, len(turns))), axis=0)
    return np.stack([waves.real, waves.imag], axis=1).reshape(2 * count, len(turns))
