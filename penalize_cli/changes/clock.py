"""When each value of a series was taken."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from zoneinfo import ZoneInfo

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.datatype import datatype
from penalize_cli.noise.neighbours import median

REGULAR = 0.82  # of the gaps in x are equal on a grid with holes; business days, at 0.8, are their own grid
SUMMER_TIMES = ("Europe/London", "America/New_York", "Australia/Sydney")  # most zones that have one switch with these
HOUR = 3600


@datatype
class Clock:
    times: Array  # x, in units of its mean step: what lines and curves follow
    ticks: Array  # whole steps, which skip where a regular x does: what a period in positions counts
    local: Array | None = None  # for dates, seconds since 1970 on the wall clock: what the calendar follows

    @classmethod
    def of_rows(cls, rows: Array) -> "Clock":
        return cls(rows.astype(float), rows)

    @classmethod
    def of(cls, labels: Column) -> "Clock":
        """From the distinct values of x, in order. Text has no distances."""
        x = labels.values
        if labels.kind == "text" or len(x) < 3:
            return cls.of_rows(np.arange(len(x)))
        dates = labels.as_axis() if labels.kind in ("days", "seconds") else None
        local = None if dates is None else (dates - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        return cls((x - x[0]) / (x[-1] - x[0]) * (len(x) - 1), _ticks(x), local)

    def take(self, rows: Array | slice) -> "Clock":
        return Clock(self.times[rows], self.ticks[rows], None if self.local is None else self.local[rows])

    def in_summer_times(self) -> Iterator["Clock"]:
        """A log in UTC of what follows a wall clock: this clock, moved an hour at each switch that falls within it."""
        if self.local is None or self.step > 1.5 * HOUR or self.local.min() < 0 or self.local.max() > 1e10:
            return
        hours, inverse = np.unique(self.local // HOUR * HOUR, return_inverse=True)
        for zone in map(ZoneInfo, SUMMER_TIMES):
            if np.ptp(_ahead(np.append(hours[::200], hours[-1]), zone)):
                yield replace(self, local=self.local + _ahead(hours, zone)[inverse])

    @cached_property
    def step(self) -> float:
        """The usual seconds from one date to the next."""
        assert self.local is not None
        return max(median(np.diff(self.local)), 1e-3)


def _ahead(times: Array, zone: ZoneInfo) -> Array:
    """The seconds that summer time adds."""
    return np.array([HOUR * bool(datetime.fromtimestamp(time, zone).dst()) for time in times.tolist()])


def _ticks(x: Array) -> Array:
    gaps = np.diff(x)
    steps = np.rint(gaps / median(gaps)).clip(1)
    if steps.sum() < 2 * len(x) and np.mean(steps == 1) > REGULAR:
        return np.concatenate([[0], np.cumsum(steps)]).astype(int)
    return np.arange(len(x))
