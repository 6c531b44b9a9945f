"""What a method receives: named columns, sorted into their roles."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, stable_order
from penalize_cli.data.columns import Column, require_numeric, require_ordinary_size
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.data.errors import InputError
from penalize_cli.data.levels import rows_by_level
from penalize_cli.data.moments import Moments
from penalize_cli.data.text import listing
from penalize_cli.losses import GAUSSIAN, Loss

MAX_GROUPS = 1_000_000


def require_few_groups(by: str, count: int) -> None:
    if count > MAX_GROUPS:
        raise InputError(f'`by` "{by}" makes {count:,} groups or more, over the limit of {MAX_GROUPS:,}')


@datatype
class Data:
    """The rows of one run. `labels` name the rows, and may be missing without harm."""

    x: tuple[Column, ...] = ()
    y: tuple[Column, ...] = ()
    weights: Column | None = None
    counts: Column | None = None
    trials: Column | None = None
    exposure: Column | None = None
    labels: Column | None = None
    kept: Array | None = None  # the 0-based original position of each row, once some are dropped
    doubts: tuple[Doubt, ...] = ()
    loss: Loss = GAUSSIAN  # by which the response is fitted
    group: Column | None = None  # text; rows that share a level are related
    offset: Array | None = None  # a known part of each row's predictor, on the scale of the link
    # Of a stream. Each entry may pool rows: these are their variance and their mean deviance about its y.
    scatter: Array | None = None
    within: Array | None = None
    moments: Moments | None = None  # or the entries are a sample, and these are of all the rows
    taken: Array | None = None  # the part of its group's effect that is each row's offset
    group_ratio: float = 0.0  # the variance of those effects over that of the noise

    @classmethod
    def of_arrays(cls, x: Array, y: Array | None = None) -> "Data":
        """A sample with made-up names, from a matrix with a column for each variable."""
        names = ["x"] if x.shape[1] == 1 else [f"x{j + 1}" for j in range(x.shape[1])]
        return cls(tuple(map(Column, names, x.T)), () if y is None else (Column("y", y),))

    @property
    def columns(self) -> list[Column]:
        return [*self.x, *self.y, *filter(None, [self.weights, self.counts, self.trials, self.exposure])]

    @property
    def response(self) -> Column:
        """The y of a regression. For classes, its values number them in the order of the loss."""
        return self.y[0]

    def with_offset(self, offset: Array) -> "Data":
        """Rows whose fit leaves out this part of the predictor. If it is in the units of y, it is just taken from y."""
        if not self.loss.has_link:
            return replace(self, y=(self.response.holding(self.response.values - offset),))
        return replace(self, offset=offset)

    @property
    def n(self) -> int:
        return len((self.x or self.y or self.columns)[0].values)

    @property
    def floor(self) -> float | None:
        """Of the predictions: 0 if the response is never negative, and no link keeps them so."""
        return None if self.loss.has_link or self.response.values.min() < 0 else 0.0

    @property
    def is_curve(self) -> bool:
        """Whether there is one x, along which the rows have an order."""
        return len(self.x) == 1 and self.x[0].kind != "text"

    @property
    def size(self) -> int:
        """The observations that the rows stand for."""
        return int(self.counts.values.sum()) if self.counts else self.n

    @cached_property
    def mass(self) -> Array | None:
        """Each row's weight times its count, scaled to sum to `size`; None if all rows weigh the same."""
        factors = [column.values for column in (self.weights, self.counts) if column]
        return np.prod(factors, axis=0) * (self.size / np.prod(factors, axis=0).sum()) if factors else None

    @property
    def rows(self) -> Array:
        """The 1-based number that each row had before any was dropped."""
        return 1 + (np.arange(self.n) if self.kept is None else self.kept)

    @property
    def matrix(self) -> Array:
        return np.column_stack([column.values for column in self.x])

    def block(self, rows: slice) -> Array:
        """Some rows of `matrix`."""
        return np.array([column.values[rows] for column in self.x]).T

    def noting(self, *doubts: Doubt) -> "Data":
        return replace(self, doubts=self.doubts + doubts)

    def take(self, rows: Array) -> "Data":
        """The given rows, which remember where they stood."""
        if len(rows) == self.n and np.array_equal(rows, np.arange(self.n)):  # as any sample of a short table is
            return replace(self, kept=self.rows - 1, moments=None)
        own = {item.name: getattr(self, item.name) for item in fields(self)}
        taken: dict[str, Any] = {
            name: value.take(rows) if isinstance(value, Column) else value[rows]
            for name, value in own.items()
            if isinstance(value, Column | np.ndarray)
        }
        x, y = (tuple(column.take(rows) for column in part) for part in (self.x, self.y))
        taken.setdefault("kept", rows)
        return replace(self, x=x, y=y, moments=None, **taken)

    def without(self, numbers: Array) -> "Data":
        """All but the rows with these numbers."""
        return self.take(np.flatnonzero(~np.isin(self.rows, numbers))) if len(numbers) else self

    def sorted(self) -> "Data":
        """In order of the first x. Ties keep their order."""
        x = self.x[0].values
        return self if np.all(x[1:] >= x[:-1]) else self.take(stable_order(x))

    def groups(self, by: Column) -> Iterator[tuple[str, "Data"]]:
        """One sample for each value of a text column, in order of first appearance."""
        return ((level, replace(self.take(rows), kept=None)) for level, rows in rows_by_level(by))

    def complete(self, least: int, needed: Sequence[Column] = ()) -> "Data":
        """The rows with no missing or infinite value in the `needed` columns, or in any; there must be `least`."""
        needed = needed or self.columns
        usable = np.ones(self.n, bool)
        spoilt = []
        for column in needed:
            finite = np.isfinite(column.values)
            if not finite.any():
                raise InputError(f'column "{column.name}" has no values; choose another with `x` or `y`')
            if not finite.all():
                spoilt.append(column.name)
                usable &= finite
        data = self
        if spoilt:
            dropped = note("rows-dropped", rows=self.rows[~usable], columns=spoilt)
            data = self.take(np.flatnonzero(usable)).noting(dropped)
        if data.n < least:
            cause = f" once those with missing values in {listing(spoilt)} are dropped" if spoilt else ""
            raise InputError(f"too few rows: {data.n}{cause}, and this method needs at least {least}")
        for column in needed:
            require_ordinary_size(column.take(usable) if spoilt else column)
        return data

    def weighed(self, least: int) -> "Data":
        """The rows whose weight and count are positive, which must stand for `least` observations."""
        positive = np.ones(self.n, bool)
        for name, column in (("counts", self.counts), ("weights", self.weights)):
            if column is not None:
                require_numeric(column)
                values = column.values
                whole = name == "counts"
                if not (sound := (values >= 0) & ((values % 1 == 0) & (values < 1e15) if whole else True)).all():
                    rule = "whole and not negative; for other numbers use `weights`" if whole else "zero or more"
                    row = sound.argmin()
                    raise InputError(
                        f'row {self.rows[row]} has {values[row]:g} in "{column.name}", but `{name}` are {rule}'
                    )
                positive &= values > 0
        data = self if positive.all() else self.take(np.flatnonzero(positive))
        if data.n < min(least, 2) or data.size < least:
            raise InputError(f"too few rows: {data.size} have a weight above zero, and this method needs {least}")
        return data
