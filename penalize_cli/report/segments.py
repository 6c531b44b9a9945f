"""Segments as a table, as the columns of `output`, and for `slope --family changepoints` as a chart."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from penalize_cli.changes.segmentation.segments import Segments
from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.report.content import Chart, Estimate, Series


@datatype
class SegmentTable:
    labels: Column  # of each row
    rows: Array  # the number of each row, from 1
    ends: Array
    names: Sequence[str]
    measures: Mapping[str, Array]  # each with a row for each column of the series

    @classmethod
    def of(cls, data: Data, segments: Segments) -> "SegmentTable":
        measures = {"level": segments.levels}
        if segments.model.parameters > 1:
            measures |= {"slope": segments.slopes} if segments.model.sloped else {"sd": np.sqrt(segments.variances)}
        labels = data.labels or Column("row", data.rows)
        names = [y.name for y in data.y]
        return cls(labels, data.rows, segments.ends, names, measures | {"jump": segments.jumps})

    @property
    def starts(self) -> Array:
        return np.concatenate([[0], self.ends[:-1]])

    def records(self) -> list[dict[str, Any]]:
        table: dict[str, Any] = {
            "start": self.labels.take(self.starts).as_text(),
            "end": self.labels.take(self.ends - 1).as_text(),
            "rows": (self.ends - self.starts).tolist(),
        }
        table |= {name: values[0].tolist() if len(values) == 1 else values.T for name, values in self.measures.items()}
        return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]

    def columns(self) -> list[Column]:
        columns = [
            Column("segment", np.arange(len(self.ends)) + 1),
            replace(self.labels.take(self.starts), name="start"),
            replace(self.labels.take(self.ends - 1), name="end"),
            Column("first_row", self.rows[self.starts]),
            Column("last_row", self.rows[self.ends - 1]),
        ]
        for measure, values in self.measures.items():
            names = [measure] if len(self.names) == 1 else [f"{measure}_{name}" for name in self.names]
            columns += map(Column, names, values)
        return columns


def segments_estimate(data: Data, segments: Segments) -> Estimate:
    axis = data.labels.as_axis() if data.labels else None
    name = "row"
    at = data.rows
    if data.labels and axis is not None and np.all(axis[1:] >= axis[:-1]):
        name = data.labels.name
        at = axis
    corners = np.column_stack([segments.starts, segments.ends - 1]).ravel()
    series = [
        Series("points", at, data.y[0].values, "data"),
        Series("line", at[corners], segments.fitted()[0, corners], "fit"),
    ]
    return Estimate(
        SegmentTable.of(data, segments).columns(), [Chart("Series and segments", name, data.y[0].name, series)]
    )
