"""What a model remembers of each column, so that new rows are read as its own were."""

from dataclasses import dataclass

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import SECONDS_PER_DAY, Column, Kind
from penalize_cli.data.errors import InputError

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

    @classmethod
    def of(cls, column: Column) -> "Variable":
        values, shares = column.values, []
        if column.kind == "text":
            shares = (np.bincount(values.astype(int), minlength=len(column.levels)) / len(values)).tolist()
        return cls(column.name, column.kind, values.min(), values.max(), tuple(column.levels), tuple(shares))

    def is_sound(self) -> bool:
        alike = len(set(self.levels)) == len(self.levels) == len(self.shares)
        return alike and self.low <= self.high and (self.kind != "text" or sum(self.shares) > 0 <= min(self.shares))

    def values_of(self, column: Column) -> Array:
        """A new column in the model's own unit or levels, with NaN where it is missing."""
        if self.kind == "text":
            if column.kind != "text":
                column = Column.of_text(column.name, column.as_text())
            index = {"": np.nan} | {level: i for i, level in enumerate(self.levels)}
            known = np.array([*(index.get(level, UNSEEN) for level in column.levels), np.nan], float)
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
