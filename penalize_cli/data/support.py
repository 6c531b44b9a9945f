"""Where variables can lie: the whole line, beyond a bound, between two, or on a circle."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import listing, plural


@datatype
class Support:
    """For each variable its bounds, or None. A periodic one has both, and they are the same point."""

    lower: tuple[float | None, ...]
    upper: tuple[float | None, ...]
    periodic: tuple[bool, ...]

    def __post_init__(self) -> None:
        for low, high, periodic in zip(self.low, self.high, self.periodic, strict=True):
            if not low < high or (periodic and np.isinf(high - low)):
                raise ValueError("the bounds enclose no range or period")

    @classmethod
    def unbounded(cls, d: int) -> Self:
        return cls((None,) * d, (None,) * d, (False,) * d)

    @classmethod
    def of(cls, data: Data, lower: Sequence[float], upper: Sequence[float], period: Sequence[float]) -> Self:
        """From the options, checked against the rows. A circle starts at 0, or is centred there if the rows are."""
        low = _bounds("lower", lower, data, -1)
        high = _bounds("upper", upper, data, 1)
        periods = _for_each("period", period, data, 0.0)
        for j in np.flatnonzero(periods):
            name = data.x[j].name
            values = data.x[j].values
            half = periods[j] / 2
            if np.isfinite([low[j], high[j]]).any():
                raise InputError(f"`period` puts {name} on a circle, which has no `lower` or `upper`; drop one of them")
            if not np.abs(values).max() < 1e12 * half:
                raise InputError(f"`period` {periods[j]:g} is lost in the rounding error of {name}; check its units")
            low[j] = -half if -half <= values.min() < 0 and values.max() <= half else 0.0
            high[j] = low[j] + periods[j]
        ends = (tuple(float(end) if np.isfinite(end) else None for end in side) for side in (low, high))
        return cls(next(ends), next(ends), tuple((periods > 0).tolist()))

    @property
    def low(self) -> Array:
        return np.array([-np.inf if end is None else end for end in self.lower], float)

    @property
    def high(self) -> Array:
        return np.array([np.inf if end is None else end for end in self.upper], float)

    @property
    def bounded(self) -> Array:
        """Which variables have a bound or a period."""
        return np.isfinite(self.low) | np.isfinite(self.high)

    def wrap(self, x: Array) -> Array:
        """Points, a line for each variable, with the periodic ones brought into their range."""
        x = np.array(x, float)
        for j in np.flatnonzero(self.periodic).tolist():
            x[j] = self.wrap_along(j, x[j])
        return x

    def wrap_along(self, j: int, values: Array) -> Array:
        low = self.low[j]
        period = self.high[j] - self.low[j]
        if not self.periodic[j]:
            return values
        turns = np.floor((values - low) / period)
        # Subtraction leaves a rounding error that differs from turn to turn, and would part values that are tied.
        return np.round(values - turns * period, 9 - int(np.log10(period))).clip(low, low + period)

    def contains(self, x: Array) -> Array:
        return np.all((self.low <= x.T) & (self.high >= x.T), axis=1)


def _for_each(option: str, given: Sequence[float], data: Data, absent: float) -> Array:
    if len(given) not in (0, 1, len(data.x)) or np.isnan(given).any():
        names = listing(column.name for column in data.x)
        raise InputError(f"`{option}` takes one number, or one for each of {names} ({absent:g} for none)")
    return np.resize(np.array(given or [absent], float), len(data.x))


def _bounds(option: str, given: Sequence[float], data: Data, side: int) -> Array:
    bounds = _for_each(option, given, data, side * np.inf)
    for column, bound in zip(data.x, bounds, strict=True):
        if side * bound < np.inf and len(outside := np.flatnonzero(side * column.values > side * bound)):
            raise InputError(
                f"row {data.rows[outside[0]]} has {column.name} = {column.values[outside[0]]:g}, beyond "
                f"`{option}` {bound:g} ({plural(len(outside), 'row')} in all); move the bound or remove them"
            )
    return bounds
