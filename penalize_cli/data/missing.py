"""Rows with missing values: kept by filling them, or counted when they are lost."""

from dataclasses import replace

import numpy as np

from penalize_cli.data.columns import MISSING_LEVEL, Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note, warning

MOST_LOST = 0.2  # of the rows; past a fifth, those that are left may well be another population


def filled(data: Data) -> Data:
    """Missing text becomes a level of its own; a missing number, the median, with a further column that marks it."""
    columns, marks, cells = [], [], {}
    for column in data.x:
        absent = ~np.isfinite(column.values)
        if absent.all() or column.marks or column.fill is not None:
            columns.append(column)
            continue
        if absent.any():
            cells[column.name] = int(absent.sum())
        if column.kind == "text":
            levels = list(dict.fromkeys([*column.levels, MISSING_LEVEL]))
            values = np.where(absent, levels.index(MISSING_LEVEL), column.values)
            columns.append(Column(column.name, values, "text", levels, fill=0.0))
        else:
            median = float(np.median(column.values[~absent]))
            columns.append(replace(column, values=np.where(absent, median, column.values), fill=median))
            marks += [Column(f"{column.name} is missing", 1.0 * absent, marks=column.name)] * bool(absent.any())
    data = replace(data, x=(*columns, *marks))
    return data.noting(note("filled", cells=sum(cells.values()), columns=list(cells))) if cells else data


def lost_rows(data: Data, can_fill: bool = False) -> list[Doubt]:
    """A warning if many rows are incomplete. It blames the columns with at least a quarter of the worst one's gaps."""
    gaps = {column.name: absent for column in data.columns if (absent := ~np.isfinite(column.values)).any()}
    share = np.any(list(gaps.values()), axis=0).mean() if gaps else 0
    if share <= MOST_LOST:
        return []
    counts = {name: absent.sum() for name, absent in gaps.items()}
    blamed = [
        name for name in sorted(counts, key=lambda name: -counts[name]) if 4 * counts[name] >= max(counts.values())
    ]
    in_x = can_fill and any(column.name in blamed for column in data.x)
    return [warning("rows-lost.predictors" if in_x else "rows-lost", share=share, columns=blamed)]
