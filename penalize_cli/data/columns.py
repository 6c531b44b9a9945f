"""One named variable: numbers, dates or text."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array, run_starts
from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError

Kind = Literal["number", "text", "days", "seconds", "clock"]

LARGEST = 1e100  # squares and their sums must stay inside floating point
SECONDS_PER_DAY = 86400
FRACTION = "% as a fraction"  # the unit of cells that a workbook shows as 50% and stores as 0.5
MISSING_LEVEL = "(missing)"


@datatype
class Notation:
    """How a column was written. A model keeps it, so that new rows are read alike."""

    unit: str = ""
    decimal: str | None = None  # the mark, if the cells showed one
    date_format: str | None = None
    zone: str = ""  # an offset such as +09:00, a name such as Europe/Paris, or "varying"
    missing: tuple[str, ...] = ()  # cells that the user declared to be missing


class Offsets(NamedTuple):
    """From each of the moments `since`, local clocks are `ahead` of UTC by so many seconds."""

    since: Array
    ahead: Array

    @classmethod
    def of(cls, seconds: Array, ahead: Array) -> "Offsets":
        order = np.argsort(seconds) if np.ptp(ahead) else np.zeros(1, int)
        changes = order[run_starts(ahead[order])]
        return cls(seconds[changes], ahead[changes])

    def at(self, seconds: Array) -> Array:
        return self.ahead[np.searchsorted(self.since[1:], seconds, "right")]


def offset_text(ahead: float) -> str:
    hours, minutes = divmod(round(abs(ahead) / 60), 60)
    return f"{'-' if ahead < 0 else '+'}{hours:02}:{minutes:02}"


@datatype
class Column:
    """One variable, as numbers with NaN where it is missing.

    Text is held as indices into `levels`, dates as days or seconds since 1970 in UTC, and times of day
    (`clock`) as seconds since midnight.
    """

    name: str
    values: Array
    kind: Kind = "number"
    levels: Sequence[str] = ()
    dates: "Column | None" = None  # what each level means, when dates are kept as they were written
    fill: float | None = None  # set where missing values are filled: with this number, or for text with MISSING_LEVEL
    marks: str | None = None  # the column whose filled values this one marks with 1
    notation: Notation | None = None
    offsets: Offsets | None = None  # of dates that were written in a zone other than UTC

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

    def holding(self, values: Array, **changes: Any) -> "Column":
        column = object.__new__(Column)  # on a wide table, `replace` would take five times as long
        vars(column).update(vars(self), values=values, **changes)
        return column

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
        return replace(self, values=ranks[codes], levels=[self.levels[code] for code in present], dates=None)

    @property
    def seconds(self) -> Array:
        return self.values * (SECONDS_PER_DAY if self.kind == "days" else 1)

    def local(self) -> "Column":
        """Dates as the clocks of their zone showed them."""
        return Column(self.name, self.seconds + self.offsets.at(self.seconds), "seconds") if self.offsets else self

    def as_text(self) -> list[str]:
        """The values as a person would write them; an empty string where one is missing."""
        if self.kind == "text":
            return ["" if code != code else self.levels[int(code)] for code in self.values.tolist()]
        if self.kind == "number":
            return ["" if value != value else f"{value:.15g}" for value in self.values.tolist()]
        if self.offsets:
            pairs = zip(self.local().as_text(), self.offsets.at(self.seconds).tolist(), strict=True)
            return [time and time + offset_text(ahead) for time, ahead in pairs]
        stamps = np.datetime_as_string(self.as_datetime(), unit="auto" if self.kind == "days" else "ms")
        cells = ["" if stamp == "NaT" else stamp.removesuffix(".000") for stamp in stamps.tolist()]
        return [cell.partition("T")[2] for cell in cells] if self.kind == "clock" else cells

    def as_axis(self) -> Array | None:
        """The values as numbers or dates for a chart, if they can be read so."""
        if self.kind != "text":
            return self.local().as_datetime() if self.kind in ("days", "seconds") else self.values
        if self.dates:
            return self.dates.take(self.values.astype(int)).as_axis()
        with suppress(ValueError):
            return np.array(self.levels, float)[self.values.astype(int)]
        return None

    def as_datetime(self) -> Array:
        return np.rint(self.seconds * 1000).astype("datetime64[ms]")


def require_ordinary_size(column: Column) -> None:
    low = column.values.min()
    high = column.values.max()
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
