"""The one description of a result: the fields of its record (listed in docs/fields.toml), its charts, its estimate."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.doubts import Doubt
from penalize_cli.models.model import Model
from penalize_cli.report.wording import Spelling, sentence

if TYPE_CHECKING:
    from penalize_cli.selection.regression import Regression

Record = dict[str, Any]
Table = dict[str, Any]  # a column for each field, a row for each candidate

FEW = 20  # candidates, which are all drawn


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


def criterion_chart(name: str, x: Array, values: Array, index: int, label: str, log_x: bool = False) -> Chart:
    """Of a long list, the better half and the selected candidate's neighbours: the worst would flatten the rest."""
    shown = (values <= np.sort(values)[len(x) // 2]) | (np.abs(np.arange(len(x)) - index) <= 1) | (len(x) < FEW)
    line = Series("line", x[shown], values[shown])
    return Chart("Penalized criterion", name, "contrast + penalty", [line], {label: x[index]}, log_x)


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


def rows_of(table: Table) -> list[Record]:
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


@dataclass
class Report:
    command: str
    family: str
    n: int | None
    selected: Record
    lambda_hat: float | None
    lambda_used: float | None
    table: Table
    index: int  # the selected row
    calibration: Record
    estimate: Callable[[], Estimate] = lambda: Estimate([])
    charts: Callable[[], Sequence[Chart]] = list  # the evidence, the most telling first
    assumed: Sequence[str] = ()
    baselines: Mapping[str, Record] = field(default_factory=dict)
    doubts: Sequence[Doubt] = ()
    extra: Record = field(default_factory=dict)  # further fields of the record
    shows_estimate: bool = False  # the estimate tells more than the first chart does
    model: Callable[[], Model] | None = None
    regression: "Regression[Any] | None" = None  # whose effects can be explained

    def record(self, spell: Spelling) -> Record:
        names = ("family", "n", "assumed", "selected", "lambda_hat", "lambda_used", "calibration", "baselines")
        fields = {name: getattr(self, name) for name in names} | verdict_fields(self.doubts, spell) | self.extra
        is_selected = [i == self.index for i in range(len(self.table["model"]))]
        return plain(fields) | {"table": rows_of(plain(self.table) | {"selected": is_selected})}


def plain(value: Any) -> Any:
    """The value in JSON's own types, with None for a number that is not finite."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiub" and np.isfinite(value).all():
        return value.tolist()
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def verdict_fields(doubts: Sequence[Doubt], spell: Spelling) -> Record:
    found: Record = {"warnings": [], "notes": []}
    for code, message, is_warning in dict.fromkeys((d.code, sentence(d, spell), d.is_warning) for d in doubts):
        found["warnings" if is_warning else "notes"].append({"code": code, "message": message})
    return {"verdict": "doubtful" if found["warnings"] else "ok", **found}
