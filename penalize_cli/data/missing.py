"""Rows with missing values: kept by filling them, or counted when they are lost."""

from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.columns import LARGEST, MISSING_LEVEL, Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note, warning

MOST_LOST = 0.2  # of the rows; past a fifth, those that are left may well be another population
ABSURD = 1e12  # spreads from the median: beside such a value, the others would keep no digits


def fill_in(values: Array, fill: float, spread: float = 0.0) -> tuple[Array, Array]:
    """The values with `fill` for each that is blank, infinite or absurd; and which those are."""
    reach = ABSURD * spread if 0 < spread < LARGEST / ABSURD else LARGEST
    absent = ~((values >= fill - reach) & (values <= fill + reach))
    return np.where(absent, fill, values), absent


def filled(data: Data) -> Data:
    """Missing text becomes a level of its own; a missing number, the median, with a further column that marks it."""
    columns = []
    marks = []
    cells = {}
    for column in data.x:
        if column.marks or column.fill is not None:
            columns.append(column)
            continue
        complete, absent = _filled_text(column) if column.kind == "text" else _filled_numbers(column)
        columns.append(complete)
        if not np.count_nonzero(absent):
            continue
        cells[column.name] = int(absent.sum())
        if complete.kind != "text":
            marks.append(Column(f"{column.name} is missing", 1.0 * absent, marks=column.name))
    data = replace(data, x=(*columns, *marks))
    return data.noting(note("filled", cells=sum(cells.values()), columns=list(cells))) if cells else data


def _filled_text(column: Column) -> tuple[Column, Array]:
    levels = list(dict.fromkeys([*column.levels, MISSING_LEVEL]))
    values, absent = fill_in(column.values, levels.index(MISSING_LEVEL))
    return replace(column, values=values, levels=levels, fill=0.0), absent


def _filled_numbers(column: Column) -> tuple[Column, Array]:
    """A column with nothing that can be squared becomes the one level of a blank, which any new cell can be read as."""
    known = np.sort(column.values[np.abs(column.values) <= LARGEST / 2])
    if not len(known) or 0 < known[-1] - known[0] < 1 / LARGEST:
        return _filled_text(Column(column.name, np.full(len(column.values), np.nan), "text"))
    median = float(known[(len(known) - 1) // 2] + known[len(known) // 2]) / 2
    sample = known[evenly(len(known), 10_000)]
    distances = np.abs(sample[sample != median] - median)
    rank = 9 * (len(distances) - 1) // 10
    spread = np.partition(distances, rank)[rank] if len(distances) else 0
    values, absent = fill_in(column.values, median, spread)
    return column.holding(values, fill=median), absent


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
