"""One named variable: numbers, dates or text."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.errors import InputError

Kind = Literal["number", "text", "days", "seconds", "clock"]

LARGEST = 1e100  # squares and their sums must stay inside floating point
SECONDS_PER_DAY = 86400
MISSING_LEVEL = "(missing)"


@dataclass(frozen=True)
class Column:
    """One variable, as numbers with NaN where it is missing.

    Text is held as indices into `levels`, dates as days or seconds since 1970, and times of day
    (`clock`) as seconds since midnight.
    """

    name: str
    values: Array
    kind: Kind = "number"
    levels: Sequence[str] = ()
    dates: "Column | None" = None  # what each level means, when dates are kept as they were written
    fill: float | None = None  # set where missing values are filled: with this number, or for text with MISSING_LEVEL
    marks: str | None = None  # the column whose filled values this one marks with 1

    @classmethod
    def of_text(cls, name: str, cells: Sequence[str]) -> "Column":
        index = {cell: i for i, cell in enumerate(dict.fromkeys(cells))}
        return cls(name, np.array([index[cell] for cell in cells], float), "text", list(index))

    @property
    def is_date(self) -> bool:
        return self.kind not in ("number", "text")

    @property
    def name_and_unit(self) -> str:
        """The name and, for dates and times, what they are counted in."""
        return f"{self.name} (in {'days' if self.kind == 'days' else 'seconds'})" if self.is_date else self.name

    def holding(self, values: Array) -> "Column":
        return replace(self, values=values)

    def take(self, rows: Array | slice) -> "Column":
        return self.holding(self.values[rows])

    def with_sorted_levels(self) -> "Column":
        """Text with only the levels that occur, in sorted order, so that the order of the rows decides nothing."""
        if self.kind != "text":
            return self
        codes = self.values.astype(int)
        present = sorted(np.flatnonzero(np.bincount(codes)).tolist(), key=self.levels.__getitem__)
        ranks = np.zeros(len(self.levels))
        ranks[present] = np.arange(len(present))
        return Column(self.name, ranks[codes], "text", [self.levels[code] for code in present], fill=self.fill)

    def as_text(self) -> list[str]:
        """The values as a person would write them; an empty string where one is missing."""
        if self.kind == "text":
            return ["" if code != code else self.levels[int(code)] for code in self.values.tolist()]
        if self.kind == "number":
            return ["" if value != value else f"{value:.15g}" for value in self.values.tolist()]
        stamps = np.datetime_as_string(self.as_datetime(), unit="auto" if self.kind == "days" else "ms")
        cells = ["" if stamp == "NaT" else stamp.removesuffix(".000") for stamp in stamps.tolist()]
        return [cell.partition("T")[2] for cell in cells] if self.kind == "clock" else cells

    def as_axis(self) -> Array | None:
        """The values as numbers or dates for a chart, if they can be read so."""
        if self.kind != "text":
            return self.as_datetime() if self.kind in ("days", "seconds") else self.values
        if self.dates:
            return self.dates.take(self.values.astype(int)).as_axis()
        with suppress(ValueError):
            return np.array(self.levels, float)[self.values.astype(int)]
        return None

    def as_datetime(self) -> Array:
        seconds = self.values * (SECONDS_PER_DAY if self.kind == "days" else 1)
        return np.rint(seconds * 1000).astype("datetime64[ms]")


def recoded(column: Column, levels: Sequence[str]) -> Column:
    """Text by the codes of other levels, which include all that occur in it."""
    if column.kind != "text":
        return column
    index = {level: i for i, level in enumerate(levels)}
    codes = np.array([*(index.get(level, np.nan) for level in column.levels), np.nan], float)
    return replace(column, values=codes[np.nan_to_num(column.values, nan=-1).astype(int)], levels=levels)


def joined(pieces: Sequence[Column]) -> Column:
    """One below the other, with levels matched by name."""
    levels = sorted({level for piece in pieces for level in piece.levels})
    return replace(pieces[0], values=np.concatenate([recoded(p, levels).values for p in pieces]), levels=levels)


def date_column(name: str, seconds: Array) -> Column:
    """Dates from seconds since 1970, counted in days when none has a time of day."""
    if np.all(seconds[np.isfinite(seconds)] % SECONDS_PER_DAY == 0):
        return Column(name, seconds / SECONDS_PER_DAY, "days")
    return Column(name, seconds, "seconds")


def require_ordinary_size(column: Column) -> None:
    low, high = column.values.min(), column.values.max()
    if max(-low, high) > LARGEST or 0 < high - low < 1 / LARGEST:
        raise InputError(
            f'column "{column.name}" runs from {low:g} to {high:g}, too extreme to be squared; '
            "rescale it, or blank the values that stand for missing ones"
        )


def require_numeric(*columns: Column) -> None:
    for column in columns:
        if column.kind == "text":
            example = next((cell for cell in column.take(slice(100)).as_text() if cell), "")
            raise InputError(
                f'column "{column.name}" holds text such as "{example}", where numbers are needed; '
                "choose another with `x` or `y`"
            )


def require_varying(*columns: Column) -> None:
    """Refuse columns that are text or constant."""
    require_numeric(*columns)
    for column in columns:
        if column.values.min() == column.values.max():
            raise InputError(
                f'column "{column.name}" is constant (every value is {column.take(slice(1)).as_text()[0]}), '
                "so there is nothing to estimate; choose another with `x` or `y`"
            )
