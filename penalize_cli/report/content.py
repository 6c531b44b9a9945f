"""What is said of a selection, in any form: the fields of its record, its charts and its estimate."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.doubts import Doubt
from penalize_cli.models.model import Model

if TYPE_CHECKING:
    from penalize_cli.selection.regression import Regression

Table = dict[str, Any]  # a column for each field, a row for each candidate


class Series(NamedTuple):
    """One layer of a chart. A line breaks wherever y is NaN."""

    style: Literal["points", "line"]
    x: Array
    y: Array
    label: str = ""
    ends: Array | None = None  # of a band about a line, or of an interval across each point
    group: int | None = None  # such as a cluster, which has one colour in every chart
    is_sketched: bool = True


class Chart(NamedTuple):
    """A plot, described once for the terminal, the page and the figure."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    marks: Mapping[str, float] = {}  # labelled vertical lines
    log_x: bool = False
    log_y: bool = False
    categories: Sequence[str] = ()  # the names of y = 0, 1, 2, ...
    ticks: Mapping[float, str] = {}  # the names of some x, such as commits
    wide: bool = False  # a series, which takes a row of the figure


def dashes(x: Array, y: Array) -> tuple[Array, Array]:
    """A broken line, with a piece from each point of the first row to the one below it."""
    return x[[0, 1, 1]].ravel("F"), np.vstack([y, np.full(y.shape[1], np.nan)]).ravel("F")


class Estimate(NamedTuple):
    """The selected estimate: the columns of `output`, and charts of it over the data."""

    columns: Iterable[Column]  # a generator, where they are costly
    charts: Sequence[Chart] = ()
    doubts: Sequence[Doubt] = ()


def candidates(labels: Sequence[str], complexity: Array, shape: Array, contrast: Array, penalty: Array) -> Table:
    table = {"model": labels, "complexity": complexity, "shape": shape, "contrast": contrast, "penalty": penalty}
    return table | {"criterion": contrast + penalty}


def rows_of(table: Table) -> list[dict[str, Any]]:
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


@dataclass
class Report:
    command: str
    family: str
    n: int | None
    selected: dict[str, Any]
    lambda_hat: float | None
    lambda_used: float | None
    table: Table
    index: int  # the selected row
    calibration: dict[str, Any]
    estimate: Callable[[], Estimate] = lambda: Estimate([])
    charts: Callable[[], Sequence[Chart]] = list  # the evidence, the most telling first
    assumed: Sequence[str] = ()
    baselines: Mapping[str, dict[str, Any]] = field(default_factory=dict)
    doubts: Sequence[Doubt] = ()
    extra: dict[str, Any] = field(default_factory=dict)  # further fields of the record
    shows_estimate: bool = False  # the estimate tells more than the first chart does
    model: Callable[[], Model] | None = None
    regression: "Regression[Any] | None" = None  # whose effects can be explained
