"""The order of the rows, and the last of them, which a gate judges."""

import re
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np

from penalize_cli.changes.clock import Clock
from penalize_cli.changes.options import count, duration
from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import SECONDS_PER_DAY, Column
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.errors import InputError

VERSION = re.compile(r"[a-z _-]*\d+(\.\d+)+([-.]?(a|b|rc|alpha|beta|dev|pre)[-.]?\d*)?", re.IGNORECASE)
NUMBERED = re.compile(r"(\D*)\d.*", re.DOTALL)
HASH = re.compile(r"[0-9a-f]+")
FEWEST_FALLING = 6  # values, which chance puts in falling order once in 720 times


def as_versions(names: Sequence[str]) -> Array | None:
    """Their order, if all are versions. A candidate such as 1.0rc1 comes before its release."""
    if not all(map(VERSION.fullmatch, names)):
        return None
    from natsort import index_natsorted

    plain = (re.sub(r"^\D+|[-.](?=[a-z])", "", name.lower()) for name in names)
    return np.array(index_natsorted([name.replace(".", "~") + "z" for name in plain]))


@datatype
class Axis:
    """The positions, counted from 0 here."""

    labels: Column  # one for each position
    of_rows: Array  # each row's position, or −1 if it has no x
    clock: Clock
    doubts: Sequence[Doubt] = ()

    @classmethod
    def of(cls, x: Column | None, n: int) -> "Axis":
        if x is None:
            return cls(Column("row", np.arange(1, n + 1)), np.arange(n), Clock.of_rows(np.arange(n)))
        known = np.flatnonzero(np.isfinite(x.values))
        if not len(known):
            raise InputError(f'column "{x.name}" has no values; choose another with `x`')
        values = x.values[known]
        doubts = []
        if x.kind == "clock":  # times of day that run one way may pass midnight
            unwrapped = np.unwrap(values, period=SECONDS_PER_DAY)
            if (np.diff(unwrapped) >= 0).all() or (np.diff(unwrapped) <= 0).all():
                values = unwrapped
            elif np.ptp(values) > SECONDS_PER_DAY / 2:
                doubts.append(warning("unordered.midnight", column=x.name))
        values, first, inverse = np.unique(values, return_index=True, return_inverse=True)
        if x.kind == "text":
            order = np.argsort(first)
            names = x.holding(values[order]).as_text()
            versions = None if x.dates else as_versions(names)
            if versions is not None:
                order = order[versions]
            elif not x.dates and (back := _steps_back(names)):
                doubts.append(warning("unordered.labels", column=x.name, count=back))
            values = values[order]
            first = first[order]
            inverse = np.argsort(order)[inverse]
        if (first[1:] < first[:-1]).any():
            doubts.append(note("sorted", column=x.name))
        of_rows = np.full(n, -1)
        of_rows[known] = inverse
        return cls(x.holding(values), of_rows, Clock.of(x.holding(values)), doubts)

    def __len__(self) -> int:
        return len(self.labels.values)

    def against(self, dates: Column) -> list[Doubt]:
        """A warning if the earliest date at each position does not keep to this order."""
        earliest = np.full(len(self) + 1, np.nan)
        np.fmin.at(earliest, self.of_rows, dates.values)
        back = np.count_nonzero(np.diff(earliest[:-1][np.isfinite(earliest[:-1])]) < 0)
        return [warning("unordered.dates", column=dates.name, x=self.labels.name, count=back)] if back else []


def _steps_back(names: Sequence[str]) -> int:
    """How often the numbers fall from one label to the next, if all begin alike, as build-9 and 2024-W05 do."""
    found = [NUMBERED.fullmatch(name) for name in names]
    if len({each and each[1] for each in found}) > 1 or all(map(HASH.fullmatch, names)):
        return 0
    numbers = ([*map(float, re.findall(r"\d+", name))] for name in names)
    return sum(later < earlier for earlier, later in pairwise(numbers))


def counts_down(column: Column) -> bool:
    """Whether each new value is below the last, as are builds or versions when the newest come first."""
    values = column.values[np.isfinite(column.values)]
    values = values[np.sort(np.unique(values, return_index=True)[1])]
    if len(values) < FEWEST_FALLING:
        return False
    if column.kind != "text":
        return bool((np.diff(values) < 0).all() and not (values % 1).any())
    return _steps_back(column.holding(values[:1000]).as_text()) == len(values[:1000]) - 1


@datatype
class Window:
    """The values of x at the positions that can fail, in order."""

    recent: Column
    is_shared: bool = True  # else it is the file's last date alone, and each group counts positions of its own

    @classmethod
    def of(cls, labels: Column, within: str | None) -> "Window":
        """From the labels of all the positions."""
        seconds = duration(within)
        if not seconds:
            return cls(labels.take(slice(-(count(within) or 0), None)))
        dates = labels.dates.take(labels.values.astype(int)) if labels.dates else labels
        if not dates.is_date:
            raise InputError(f'`within={within}` needs dates in `x`, and "{labels.name}" has none; give a count')
        span = seconds / SECONDS_PER_DAY if dates.kind == "days" else seconds
        return cls(labels.take(np.flatnonzero(dates.values > dates.values[-1] - span)))

    @classmethod
    def of_file(cls, x: Column | None, by: Column | None, within: str | None) -> "Window | None":
        """None if nothing tells how the positions of one group lie among those of another."""
        if x is None or by is None or x.kind == "clock":
            return None
        axis = Axis.of(x, len(x.values))
        cells = (by.values.astype(np.int64) * len(axis) + axis.of_rows)[axis.of_rows >= 0]
        cells, first = np.unique(cells, return_index=True)
        if len(cells) < 1.1 * len(axis):  # as when each row has its own time stamp
            return cls(axis.labels.take(slice(-1, None)), is_shared=False) if x.is_date else None
        if x.kind != "text" or as_versions(axis.labels.as_text()) is not None:
            return cls.of(axis.labels, within)
        # A file that lists one group after another first meets the commits of a new one out of turn.
        groups, positions = np.divmod(cells[np.lexsort((first, cells // len(axis)))], len(axis))
        steps = np.column_stack([positions[:-1], positions[1:]])[groups[1:] == groups[:-1]]
        if (steps[:, 0] < steps[:, 1]).all():
            return cls.of(axis.labels, within)
        sorter = TopologicalSorter[int]({position: [] for position in range(len(axis))})
        for earlier, later in np.unique(steps, axis=0).tolist():
            sorter.add(later, earlier)
        try:
            return cls.of(axis.labels.take(np.array([*sorter.static_order()])), within)
        except CycleError:
            return None

    def for_group(self, labels: Column, within: str | None) -> "Window":
        """A group that has been silent for twice its longest gap has missed a position in each such gap."""
        if self.is_shared:
            return self
        end = self.recent.values[-1]
        gap = np.diff(labels.values).max(initial=0)
        missed = int((end - labels.values[-1]) // gap) if gap else 0
        if missed < 2:
            return Window.of(labels, within)
        due = end - gap * np.arange(min(missed, count(within) or 1))[::-1]
        return Window.of(labels.holding(np.append(labels.values, due)), within)

    def start(self, axis: Axis) -> int:
        """The first of these positions that is in it, or their count if none is."""
        return int(np.append(np.isin(axis.labels.values, self.recent.values), True).argmax())
