"""A straight line in one variable."""

from typing import Self

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.terms.term import Term

REACH = 1  # in its own ranges: rows say nothing of a trend further from them than they are from each other


@datatype
class Line(Term):
    """The variable, standardised. It is held level below `low` and above `high`."""

    variable: int
    mean: float
    scale: float
    low: float
    high: float

    @classmethod
    def of(cls, variable: int, values: Array, reaches: bool = True) -> Self:
        """From values that vary, and have no blank. Unless it `reaches` past them, it keeps its end values."""
        low, high = reach(values.min(), values.max()) if reaches else (float(values.min()), float(values.max()))
        return cls(variable, float(values.mean()), float(values.std()), low, high)

    def __len__(self) -> int:
        return 1

    def __call__(self, x: Array) -> Array:
        return self.standardised(x[:, self.variable].clip(self.low, self.high))[None]

    def standardised(self, values: Array) -> Array:
        return (values - self.mean) / self.scale

    def is_sound(self, width: int) -> bool:
        return super().is_sound(width) and self.scale > 0 and self.low < self.high


def reach(first: float, last: float) -> tuple[float, float]:
    """How far a trend is followed on each side of a range."""
    margin = REACH * (last - first)
    return float(first - margin), float(last + margin)
