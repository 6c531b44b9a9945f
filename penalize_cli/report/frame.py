"""A chart's data in the unit square, for the terminal and the page to draw."""

from typing import NamedTuple, Self

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.report.console import number
from penalize_cli.report.content import Chart, Series


def _numeric(values: Array, log: bool) -> Array:
    values = values.astype("int64") if values.dtype.kind == "M" else values
    return np.log(np.where(values > 0, values, np.nan)) if log else np.asarray(values, float)


class Axis(NamedTuple):
    low: float  # in logarithms under `log`
    high: float
    log: bool
    dtype: np.dtype

    @classmethod
    def over(cls, parts: list[Array], log: bool, margin: float) -> Self:
        values = np.concatenate([_numeric(part.ravel(), log) for part in parts])
        values = values[np.isfinite(values)]
        low, high = (values.min(), values.max()) if len(values) else (0, 1)
        room = margin * (high - low) if high > low else max(abs(low), 1) / 2
        return cls(low - room, high + room, log, parts[0].dtype)

    def share(self, values: Array) -> Array:
        return (_numeric(values, self.log) - self.low) / (self.high - self.low)

    def labels(self, places: Array, most_digits: int = 12) -> list[str]:
        """Of places between `low` and `high`, with enough digits to tell them apart."""
        if self.dtype.kind == "M":
            dates = places.astype("int64").astype(self.dtype)
            return np.datetime_as_string(dates, "D" if np.ptp(dates) > np.timedelta64(5, "D") else "s").tolist()
        values = np.exp(places) if self.log else places
        digits = np.log10(max(abs(self.low), abs(self.high)) / (self.high - self.low)) + 3
        return [number(value, int(np.clip(digits, 3, most_digits))) for value in values.tolist()]


def outline(series: Series) -> tuple[Array, Array]:
    """The corners through which a series is drawn."""
    if series.style == "bars":
        return np.repeat(series.x, 2), np.pad(np.repeat(series.y, 2), 1)
    if series.style == "steps":
        return np.repeat(series.x, 2)[1:], np.repeat(series.y, 2)[:-1]
    return series.x, series.y


def axes_of(chart: Chart, margin: float = 0) -> tuple[Axis, Axis]:
    xs, ys = map(list, zip(*map(outline, chart.series), strict=True))
    xs += [series.z for series in chart.series if series.style == "intervals"]
    ys += [series.z for series in chart.series if series.style == "band"]
    return Axis.over(xs, chart.log_x, margin / 2), Axis.over(ys, chart.log_y, margin)
