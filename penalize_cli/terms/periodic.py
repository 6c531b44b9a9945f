"""An effect that repeats with a cycle of the calendar."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.terms.calendar import Cycle
from penalize_cli.terms.term import Term, zero_where_blank


@dataclass(frozen=True)
class Season(Term):
    """Harmonics of a cycle, the k-th scaled by 1/k^decay. At a decay of 2 the penalty is a periodic spline's."""

    kind = "season"
    variable: int
    cycle: Cycle
    count: int
    decay: float

    @classmethod
    def of(cls, variable: int, cycle: Cycle) -> Self:
        """With a harmonic for every two steps. Days are not smoothed, which makes them the levels of a factor."""
        return cls(variable, cycle, cycle.steps // 2, 0.0 if cycle.name in ("weekday", "day") else 1.5)

    @property
    def variables(self) -> tuple[int, ...]:
        return (self.variable,)

    def __len__(self) -> int:
        return 2 * self.count

    def __call__(self, x: Array) -> Array:
        turns = self.cycle(x[:, self.variable]) / self.cycle.steps
        scales = np.arange(1, self.count + 1).repeat(2) ** -self.decay
        return zero_where_blank(scales[:, None] * harmonics(turns, self.count), turns)

    def is_sound(self, width: int) -> bool:
        return super().is_sound(width) and 0 < self.count <= 1000 and self.decay >= 0


def harmonics(turns: Array, count: int) -> Array:
    """Rows of cos 2πkt and sin 2πkt by turns, for k from 1 to `count`."""
    waves = np.cumprod(np.broadcast_to(np.exp(2j * np.pi * turns), (count, len(turns))), axis=0)
    return np.stack([waves.real, waves.imag], axis=1).reshape(2 * count, len(turns))
