"""What a model remembers of each column, so that new rows are read as its own were."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import FRACTION, MISSING_LEVEL, SECONDS_PER_DAY, Column, Kind, Notation
from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError
from penalize_cli.data.levels import UNSEEN, recoded
from penalize_cli.data.missing import fill_in

HOLDS = {"number": "numbers", "text": "text", "days": "dates", "seconds": "dates", "clock": "times of day"}
CONVERSIONS = {(FRACTION, "%"): 100, ("%", FRACTION): 0.01}  # from one unit to another


@datatype
class Variable:
    name: str
    kind: Kind
    low: float
    high: float
    levels: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()  # of the rows, for each level
    fill: float | None = None  # if set, a missing number reads as this, and missing text as MISSING_LEVEL
    marked: bool = False  # the function has a further column, after the variables', that is 1 where this is missing
    notation: Notation | None = None

    @classmethod
    def each_of(cls, columns: Sequence[Column]) -> tuple["Variable", ...]:
        """The columns that a new row must bring, which marks of missing values are not."""
        marked = {column.marks for column in columns}
        return tuple(replace(cls.of(column), marked=column.name in marked) for column in columns if not column.marks)

    @classmethod
    def of(cls, column: Column) -> "Variable":
        values = column.values
        variable = cls(column.name, column.kind, values.min(), values.max(), fill=column.fill, notation=column.notation)
        if column.kind != "text":
            return variable
        shares = np.bincount(values.astype(int), minlength=len(column.levels)) / len(values)
        return replace(variable, levels=tuple(column.levels), shares=tuple(shares.tolist()))

    def is_sound(self, width: int) -> bool:
        alike = len(set(self.levels)) == len(self.levels) == len(self.shares)
        return alike and self.low <= self.high and (self.kind != "text" or sum(self.shares) > 0 <= min(self.shares))

    def values_of(self, column: Column) -> Array:
        """A new column in the model's own unit or levels, with NaN where it is missing."""
        if self.kind == "text":
            return recoded(column, self.levels).values
        if HOLDS[column.kind] != HOLDS[self.kind] and not np.isnan(column.values).all():
            raise InputError(
                f'column "{column.name}" holds {HOLDS[column.kind]}, but the model was fitted on {HOLDS[self.kind]}'
            )
        if {self.kind, column.kind} == {"days", "seconds"}:
            return column.values / SECONDS_PER_DAY if self.kind == "days" else column.values * SECONDS_PER_DAY
        return column.values * self._conversion(column) if self.kind == "number" else column.values

    def _conversion(self, column: Column) -> float:
        """Bare numbers are in the fitted unit, unless they may be fractions where the model had percentages."""
        if self.notation is None or column.notation is None:
            return 1
        unit = column.notation.unit
        fitted = self.notation.unit
        if (unit, fitted) in CONVERSIONS:
            return CONVERSIONS[unit, fitted]
        if unit not in ("", FRACTION, fitted) and (fitted or unit == "%"):
            known = f'"{fitted}"' if fitted else "bare numbers"
            raise InputError(f'column "{column.name}" is in "{unit}", but the model was fitted on {known}; convert it')
        sizes = np.abs(column.values[np.isfinite(column.values)])
        if not unit and fitted == "%" and 0 < sizes.max(initial=0) <= 1 < max(self.high, -self.low):
            raise InputError(f'column "{column.name}" may hold fractions or percentages; write 50%, as when fitting')
        return 1

    def is_outside(self, values: Array, margin: float) -> Array:
        """Past the fitted range by more than this share of it."""
        reach = margin * (self.high - self.low)
        return ((values < self.low - reach) | (values > self.high + reach)) & (self.kind != "text")


def model_rows(variables: Sequence[Variable], values: Sequence[Array]) -> Array:
    """The matrix that a model's function reads, from each variable's `values_of`: filled and marked as its own was."""
    columns = []
    marks = []
    for variable, column in zip(variables, values, strict=True):
        fill = variable.fill
        if fill is not None and variable.kind == "text":
            fill = variable.levels.index(MISSING_LEVEL) if MISSING_LEVEL in variable.levels else UNSEEN
        if fill is not None:
            column, absent = fill_in(column, fill, variable.high - variable.low)
            marks += [absent] if variable.marked else []
        columns.append(column)
    return np.array(columns + marks).T
