"""Rows with missing values: kept by filling them, or counted when they are lost."""

from dataclasses import replace
from math import isnan

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.data.columns import LARGEST, MISSING_LEVEL, Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note, warning

MOST_LOST = 0.2  # of the rows; past a fifth, those that are left may well be another population
QUANTILES = 10_000  # of a column, from which its spread is taken
ABSURD = 1e12  # spreads from the median: beside such a value, the others would keep no digits


def fill_in(values: Array, fill: float, spread: float = 0.0) -> tuple[Array, Array]:
    """The values with `fill` for each that is blank, infinite or absurd; and which those are."""
    reach = ABSURD * spread if 0 < spread < LARGEST / ABSURD else LARGEST
    absent = ~((values >= fill - reach) & (values <= fill + reach))
    return np.where(absent, fill, values) if np.count_nonzero(absent) else values, absent


def filled(data: Data) -> Data:
    """Missing text becomes a level of its own; a missing number, the median, with a further column that marks it."""
    columns = list(data.x)
    marks = []
    cells = {}
    for some in blocks(len(columns), data.n, 1 << 17):
        fills = _medians_and_spreads(np.array([column.values for column in columns[some]], float))
        for j, (median, spread) in enumerate(fills, some.start):
            column = columns[j]
            if column.marks or column.fill is not None:
                continue
            if column.kind != "text" and isnan(median):  # it becomes the one level of a blank, as will any new cell
                column = Column(column.name, np.full(data.n, np.nan), "text")
            if column.kind == "text":
                levels = list(dict.fromkeys([*column.levels, MISSING_LEVEL]))
                values, absent = fill_in(column.values, levels.index(MISSING_LEVEL))
                columns[j] = column.holding(values, levels=levels, fill=0.0)
            else:
                values, absent = fill_in(column.values, median, spread)
                columns[j] = column.holding(values, fill=median)
            if count := np.count_nonzero(absent):
                cells[column.name] = int(count)
            if count and column.kind != "text":
                marks.append(Column(f"{column.name} is missing", 1.0 * absent, marks=column.name))
    data = replace(data, x=(*columns, *marks))
    return data.noting(note("filled", cells=sum(cells.values()), columns=list(cells))) if cells else data


def _medians_and_spreads(x: Array) -> list[list[float]]:
    """Of each line, NaN if nothing in it can be squared. The spread is the ninth decile of the distances, but for 0.

    The lines are sorted whole, since a sample of rows would make both depend on the order of the file.
    """
    x[np.abs(x) > LARGEST / 2] = np.nan
    x.sort()
    lines = np.arange(len(x))
    last = x.shape[1] - 1 - np.count_nonzero(np.isnan(x), axis=1)
    medians = (x[lines, last // 2] + x[lines, (last + 1) // 2]) / 2
    ranges = x[lines, last] - x[:, 0]
    medians[(ranges > 0) & (ranges < 1 / LARGEST)] = np.nan
    if x.shape[1] > QUANTILES:
        x = np.take_along_axis(x, np.linspace(0, np.maximum(last, QUANTILES - 1), QUANTILES, axis=1, dtype=int), 1)
    distances = np.abs(x - medians[:, None])
    distances = np.sort(np.where(distances > 0, distances, np.nan))
    spreads = distances[lines, 9 * (np.isfinite(distances).sum(axis=1) - 1) // 10]
    return np.column_stack([medians, spreads]).tolist()


def lost_rows(data: Data, can_fill: bool = False) -> list[Doubt]:
    """A warning if many rows are incomplete. It blames the columns with at least a quarter of the worst one's gaps."""
    gaps = {column.name: ~np.isfinite(column.values) for column in data.columns}
    share = np.any(list(gaps.values()), axis=0).mean()
    if share <= MOST_LOST:
        return []
    counts = {name: absent.sum() for name, absent in gaps.items()}
    worst_first = sorted(counts, key=lambda name: -counts[name])
    blamed = [name for name in worst_first if 4 * counts[name] >= max(counts.values())]
    in_x = can_fill and any(column.name in blamed for column in data.x)
    return [warning("rows-lost", share=share, columns=blamed, in_x=bool(in_x))]
