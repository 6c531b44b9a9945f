"""A function of an angle, an hour or any variable that wraps around."""

from dataclasses import dataclass

from penalize_cli.data.arrays import Array
from penalize_cli.models.function import Function


@dataclass(frozen=True)
class Periodic(Function):
    """`cycle` from `start` over one period, repeated."""

    kind = "periodic"
    start: float
    period: float
    cycle: Function

    def __call__(self, x: Array) -> Array:
        return self.cycle(self.start + (x - self.start) % self.period)

    def is_sound(self, width: int) -> bool:
        return width == 1 and self.period > 0 and self.cycle.is_sound(width)


KINDS = (Periodic,)
