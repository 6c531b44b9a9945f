"""What is said of a selection, in any form: the fields of its record, its charts and its estimate."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import TYPE_CHECKING, Any, Literal

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.doubts import Doubt
from penalize_cli.models.model import Model

if TYPE_CHECKING:
    from penalize_cli.selection.regression import Regression

Style = Literal["points", "line", "steps", "bars", "intervals", "band", "contour", "rug"]

LINES = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#882255", "#999933")
POINTS = ("#8c8c8c", "#0072B2", "#009E73")


@dataclass(frozen=True)
class Series:
    """One layer of a chart."""

    style: Style
    x: Array
    y: Array
    label: str = ""
    z: Array | None = None  # the two ends of `intervals` or of a `band`; the heights of a `contour` over x × y
    group: int | None = None  # such as a cluster, which has one colour in every chart


@dataclass(frozen=True)
class Chart:
    """A plot, described once for the terminal and for figures."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    marks: Mapping[str, float] = field(default_factory=dict)  # labelled vertical lines
    log_x: bool = False
    log_y: bool = False
    categories: Sequence[str] = ()  # the names of y = 0, 1, 2, ...
    ticks: Mapping[float, str] = field(default_factory=dict)  # the names of some x, such as commits
    wide: bool = False  # a series, which takes a row of the figure

    def colours(self) -> Iterator[str]:
        points = cycle(POINTS)
        lines = cycle(LINES)
        for series in self.series:
            if series.group is not None:
                yield LINES[series.group % len(LINES)]
            else:
                yield next(points if series.style in ("points", "rug") else lines)


@dataclass(frozen=True)
class Estimate:
    """The selected estimate: the columns of `output`, and a chart of it over the data."""

    columns: Sequence[Column]
    chart: Chart | None = None
    doubts: Sequence[Doubt] = ()
    panels: Sequence[Chart] = ()  # further charts, for the figure only


@dataclass(frozen=True)
class Report:
    command: str
    family: str
    n: int | None
    selected: dict[str, Any]
    lambda_hat: float | None
    lambda_used: float | None
    table: Mapping[str, Array | Sequence[Any]]  # a column for each field, a row for each candidate
    index: int  # the selected row
    calibration: dict[str, Any]
    estimate: Callable[[], Estimate]
    charts: Callable[[], Sequence[Chart]]  # the evidence, the most telling first
    assumed: Sequence[str] = ()
    baselines: Mapping[str, dict[str, Any]] = field(default_factory=dict)
    doubts: Sequence[Doubt] = ()
    extra: Mapping[str, Any] = field(default_factory=dict)  # further fields of the record
    shows_estimate: bool = False  # the estimate tells more than the first chart does
    glimpse: Callable[[], Estimate] | None = None  # the estimate's chart alone, where its columns are costly
    model: Callable[[], Model] | None = None
    regression: "Regression[Any] | None" = None  # whose effects can be explained
