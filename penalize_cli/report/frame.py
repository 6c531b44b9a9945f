"""A chart as coloured strokes between two axes: all that the terminal, the page and the figure need to draw it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Literal, NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.report.console import number
from penalize_cli.report.content import Chart, dashes

LINES = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255", "#999933", "#555555")
POINTS = ("#8c8c8c", "#0072B2", "#009E73")


class Stroke(NamedTuple):
    kind: Literal["points", "line", "area"]
    x: Array
    y: Array
    colour: str
    label: str = ""


def strokes_of(chart: Chart) -> Iterator[Stroke]:
    colours = {"points": cycle(POINTS), "line": cycle(LINES)}
    for style, x, y, label, ends, group, _ in chart.series:
        colour = next(colours[style if ends is None else "line"]) if group is None else LINES[group % len(LINES)]
        if ends is not None and style == "points":
            yield Stroke("line", *dashes(ends, np.array([y, y])), colour)
        elif ends is not None:
            known = np.isfinite(ends).all(axis=0)
            low, high = ends[:, known]
            yield Stroke("area", np.append(x[known], x[known][::-1]), np.append(low, high[::-1]), colour)
        yield Stroke(style, x, y, colour, label)


class Axis:
    """It runs from `low` to `high`, in logarithms under `log`, and holds all of the parts with a margin."""

    def __init__(self, parts: Sequence[Array], log: bool, names: Mapping[float, str], margin: float) -> None:
        self.log = log
        self.names = names
        self.dtype = parts[0].dtype
        values = np.concatenate([self.scaled(part) for part in parts])
        values = values[np.isfinite(values)]
        low, high = (values.min(), values.max()) if len(values) else (0, 1)
        room = margin * (high - low) if high > low else max(abs(low), 1) / 2
        self.low = low - room
        self.high = high + room

    def scaled(self, values: Array) -> Array:
        values = values.astype("int64") if values.dtype.kind == "M" else values
        return np.log(np.where(values > 0, values, np.nan)) if self.log else np.asarray(values, float)

    def share(self, values: Array | Sequence[float]) -> Array:
        return (self.scaled(np.asarray(values)) - self.low) / (self.high - self.low)

    def labels(self, places: Array, most_digits: int = 12) -> list[str]:
        """Of places between `low` and `high`, with enough digits to tell them apart."""
        if self.names:
            return [self.names.get(place, "") for place in places.tolist()]
        if self.dtype.kind == "M":
            dates = places.astype("int64").astype(self.dtype)
            return np.datetime_as_string(dates, "D" if np.ptp(dates) > np.timedelta64(5, "D") else "s").tolist()
        values = np.exp(places) if self.log else places
        digits = np.log10(max(abs(self.low), abs(self.high)) / (self.high - self.low)) + 3
        return [number(value, int(np.clip(digits, 3, most_digits))) for value in values.tolist()]

    def ticks(self) -> list[tuple[float, str]]:
        """The places that have names, or else a few round ones, as shares of the axis."""
        span = self.high - self.low
        if self.names:
            places = np.array([*self.names])
        elif self.log:
            values = np.exp(self.low + span * np.linspace(0.1, 0.9, 4))
            places = np.log([float(f"{value:.{1 if span > 2 else 2}g}") for value in values])
        elif self.dtype.kind == "M":
            places = self.low + span * np.array([0.15, 0.5, 0.85])
        else:
            steps = 10 ** np.floor(np.log10(span / 5)) * np.array([1, 2, 5, 10])
            step = steps[np.argmax(span / steps < 6)]
            places = step * np.arange(np.ceil(self.low / step), np.floor(self.high / step) + 1) + 0.0  # never −0
        ticks = zip(((places - self.low) / span).tolist(), self.labels(places), strict=True)
        return [(share, label) for share, label in ticks if 0 <= share <= 1]


def axes_of(chart: Chart, strokes: Sequence[Stroke], margin: float = 0) -> tuple[Axis, Axis]:
    across = Axis([stroke.x for stroke in strokes], chart.log_x, chart.ticks, margin / 2)
    up = Axis([stroke.y for stroke in strokes], chart.log_y, dict(enumerate(chart.categories)), margin)
    if chart.categories:  # which are read from the top
        up.low = len(chart.categories) - 0.5
        up.high = -0.5
    return across, up
