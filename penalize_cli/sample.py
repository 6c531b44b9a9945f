"""What a method receives: named columns, sorted into their roles."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from penalize_cli.arrays import Array
from penalize_cli.errors import InputError, listing, plural
from penalize_cli.message import Message

Kind = Literal["number", "text", "days", "seconds", "clock"]

LARGEST = 1e100  # squares and their sums must stay inside floating point
SECONDS_PER_DAY = 86400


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


def date_column(name: str, seconds: Array) -> Column:
    """Dates from seconds since 1970, counted in days when none has a time of day."""
    if np.all(seconds[np.isfinite(seconds)] % SECONDS_PER_DAY == 0):
        return Column(name, seconds / SECONDS_PER_DAY, "days")
    return Column(name, seconds, "seconds")


@dataclass(frozen=True)
class Sample:
    """The rows of one run. `labels` name the rows, and may be missing without harm."""

    x: tuple[Column, ...] = ()
    y: tuple[Column, ...] = ()
    weights: Column | None = None
    counts: Column | None = None
    labels: Column | None = None
    kept: Array | None = None  # the 0-based original position of each row, once some are dropped
    notes: tuple[Message, ...] = ()

    @classmethod
    def of_arrays(cls, x: Array, y: Array | None = None) -> "Sample":
        """A sample with made-up names, from a matrix with a column for each variable."""
        names = ["x"] if x.shape[1] == 1 else [f"x{j + 1}" for j in range(x.shape[1])]
        return cls(tuple(map(Column, names, x.T)), () if y is None else (Column("y", y),))

    @property
    def columns(self) -> list[Column]:
        return [*self.x, *self.y, *filter(None, [self.weights, self.counts])]

    @property
    def n(self) -> int:
        return len(self.columns[0].values)

    @property
    def rows(self) -> Array:
        """The 1-based number that each row had before any was dropped."""
        return 1 + (np.arange(self.n) if self.kept is None else self.kept)

    @property
    def matrix(self) -> Array:
        return np.column_stack([column.values for column in self.x])

    def noting(self, *notes: Message) -> "Sample":
        return replace(self, notes=self.notes + notes)

    def take(self, rows: Array) -> "Sample":
        """The given rows, which remember where they stood."""
        return Sample(
            tuple(column.take(rows) for column in self.x),
            tuple(column.take(rows) for column in self.y),
            self.weights and self.weights.take(rows),
            self.counts and self.counts.take(rows),
            self.labels and self.labels.take(rows),
            rows if self.kept is None else self.kept[rows],
            self.notes,
        )

    def groups(self, by: Column) -> Iterator[tuple[str, "Sample"]]:
        """One sample for each value of a text column, in order of first appearance."""
        order = np.argsort(by.values, kind="stable")
        ends = np.cumsum(np.bincount(by.values.astype(int), minlength=len(by.levels)))
        for level, rows in zip(by.levels, np.split(order, ends[:-1]), strict=True):
            yield level, replace(self.take(rows), kept=None)

    def complete(self, least: int) -> "Sample":
        """The rows that have no missing or infinite value; there must be `least` of them."""
        usable = np.ones(self.n, bool)
        spoilt = []
        for column in self.columns:
            finite = np.isfinite(column.values)
            if not finite.any():
                raise InputError(f'column "{column.name}" has no values; choose another with --x or --y')
            if not finite.all():
                spoilt.append(column.name)
                usable &= finite
        sample = self
        if spoilt:
            lost = self.rows[~usable]
            text = (
                f"Dropped {plural(len(lost), 'row')} with a missing or infinite value in {listing(spoilt)}: "
                f"{listing(lost, 5)}."
            )
            sample = self.take(np.flatnonzero(usable)).noting(Message("rows-dropped", text))
        if sample.n < least:
            cause = f" once those with missing values in {listing(spoilt)} are dropped" if spoilt else ""
            raise InputError(f"too few rows: {sample.n}{cause}, and this method needs at least {least}")
        for column in sample.columns:
            _require_ordinary_size(column)
        return sample


def _require_ordinary_size(column: Column) -> None:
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
                "choose another with --x or --y"
            )


def require_varying(*columns: Column) -> None:
    """Refuse columns that are text or constant."""
    require_numeric(*columns)
    for column in columns:
        if column.values.min() == column.values.max():
            raise InputError(
                f'column "{column.name}" is constant (every value is {column.take(slice(1)).as_text()[0]}), '
                "so there is nothing to estimate; choose another with --x or --y"
            )
