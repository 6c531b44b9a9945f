"""What a model remembers of each column, so that new rows are read as its own were."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import MISSING_LEVEL, SECONDS_PER_DAY, Column, Kind
from penalize_cli.data.errors import InputError
from penalize_cli.data.missing import fill_in

UNSEEN = -1  # the index of a level that the model has not met
HOLDS = {"number": "numbers", "text": "text", "days": "dates", "seconds": "dates", "clock": "times of day"}


@dataclass(frozen=True)
class Variable:
    name: str
    kind: Kind
    low: float
    high: float
    levels: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()  # of the rows, for each level
    fill: float | None = None  # if set, a missing number reads as this, and missing text as MISSING_LEVEL
    marked: bool = False  # the function has a further column, after the variables', that is 1 where this is missing

    @classmethod
    def each_of(cls, columns: Sequence[Column]) -> tuple["Variable", ...]:
        """The columns that a new row must bring, which marks of missing values are not."""
        marked = {column.marks for column in columns}
        return tuple(replace(cls.of(column), marked=column.name in marked) for column in columns if not column.marks)

    @classmethod
    def of(cls, column: Column) -> "Variable":
        values, shares = column.values, []
        if column.kind == "text":
            shares = (np.bincount(values.astype(int), minlength=len(column.levels)) / len(values)).tolist()
        return cls(
            column.name, column.kind, values.min(), values.max(), tuple(column.levels), tuple(shares), column.fill
        )

    def is_sound(self) -> bool:
        alike = len(set(self.levels)) == len(self.levels) == len(self.shares)
        return alike and self.low <= self.high and (self.kind != "text" or sum(self.shares) > 0 <= min(self.shares))

    def values_of(self, column: Column) -> Array:
        """A new column in the model's own unit or levels, with NaN where it is missing."""
        if self.kind == "text":
            if column.kind != "text":
                column = Column.of_text(column.name, column.as_text())
            index = {"": np.nan} | {level: i for i, level in enumerate(self.levels)}
            # R writes TRUE, pandas True and Parquet true.
            truths = {level.lower(): i for i, level in enumerate(self.levels) if level.lower() in ("true", "false")}
            codes = (index.get(level, truths.get(level.lower(), UNSEEN)) for level in column.levels)
            known = np.array([*codes, np.nan], float)
            return known[np.nan_to_num(column.values, nan=-1).astype(int)]
        if HOLDS[column.kind] != HOLDS[self.kind] and not np.isnan(column.values).all():
            raise InputError(
                f'column "{column.name}" holds {HOLDS[column.kind]}, but the model was fitted on {HOLDS[self.kind]}'
            )
        if {self.kind, column.kind} == {"days", "seconds"}:
            return column.values / SECONDS_PER_DAY if self.kind == "days" else column.values * SECONDS_PER_DAY
        return column.values

    def is_outside(self, values: Array) -> Array:
        return ((values < self.low) | (values > self.high)) & (self.kind != "text")


def model_rows(variables: Sequence[Variable], values: Sequence[Array]) -> Array:
    """The matrix that a model's function reads, from each variable's `values_of`: filled and marked as its own was."""
    columns, marks = [], []
    for variable, column in zip(variables, values, strict=True):
        fill = variable.fill
        if fill is not None and variable.kind == "text":
            fill = variable.levels.index(MISSING_LEVEL) if MISSING_LEVEL in variable.levels else UNSEEN
        if fill is not None:
            column, absent = fill_in(column, fill, variable.high - variable.low)
            marks += [absent] if variable.marked else []
        columns.append(column)
    return np.column_stack(columns + marks)


def width_of(variables: Sequence[Variable]) -> int:
    return sum(1 + variable.marked for variable in variables)
