"""Where a date lies in the day, the week, the month and the year."""

from typing import Literal, Self

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.columns import SECONDS_PER_DAY, Column
from penalize_cli.data.datatype import datatype

Name = Literal["hour", "weekday", "day", "month"]

STEPS = {"hour": 24, "weekday": 7, "day": 31, "month": 12}  # in one turn
DAYS = {"hour": 1, "weekday": 7, "day": 30.44, "month": 365.24}  # that one turn takes
FEWEST_TURNS = 1.5  # with fewer, a cycle cannot be told from the trend
FIRST_WEEKDAY = 3  # 1970 began on a Thursday


@datatype
class Cycle:
    """A cycle of the calendar, read from values that count `unit` seconds, on clocks `ahead` of them by so many."""

    name: Name
    unit: float = 1.0
    ahead: float = 0.0

    @classmethod
    def each_of(cls, column: Column, names: tuple[Name, ...] = ("hour", "weekday", "month")) -> list[Self]:
        """The cycles that a column goes round, and along which it varies. Numbers and text have none."""
        if not column.is_date:
            return []
        known = column.take(np.flatnonzero(np.isfinite(column.values)))
        if column.kind == "clock" or not len(known.values):
            return [cls("hour")] if "hour" in names and len(known.values) else []
        unit = SECONDS_PER_DAY if column.kind == "days" else 1
        days = np.ptp(known.values) * unit / SECONDS_PER_DAY
        sample = known.take(evenly(len(known.values), 10_000))
        ahead = np.median((sample.as_axis() - sample.as_datetime()) / np.timedelta64(1, "s"))
        cycles = [cls(name, float(unit), float(ahead)) for name in names if days >= FEWEST_TURNS * DAYS[name]]
        return [cycle for cycle in cycles if np.ptp(np.floor(cycle(sample.values))) > 0]

    @property
    def steps(self) -> int:
        return STEPS[self.name]

    @property
    def is_smooth(self) -> bool:
        """Hours and months run into each other, where days differ by kind."""
        return self.name in ("hour", "month")

    def __call__(self, values: Array) -> Array:
        """Steps since midnight, Monday, the first of the month or New Year; whole ones, unless it is smooth."""
        seconds = values * self.unit + self.ahead
        with np.errstate(invalid="ignore"):
            if self.name == "hour":
                return seconds % SECONDS_PER_DAY / 3600
            days = np.floor(seconds / SECONDS_PER_DAY)
            if self.name == "weekday":
                return (days + FIRST_WEEKDAY) % 7
            months = days.astype("datetime64[D]").astype("datetime64[M]")
            first, following = (start.astype("datetime64[D]").astype(float) for start in (months, months + 1))
            if self.name == "day":
                return days - first
            return months.astype(float) % 12 + (days - first) / (following - first)
