"""Turn a column of cells into numbers, dates or categories."""

import unicodedata
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import SECONDS_PER_DAY, Column, date_column
from penalize_cli.data.errors import InputError
from penalize_cli.io.arrow import Cells, floats, strings
from penalize_cli.io.spelling import MISSING, Spelling

PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
NOT_A_TIME = float(np.iinfo(np.int64).min)  # how numpy marks a missing time, and some writers store it


def interpret(name: str, cells: Cells, spelling: Spelling, first_row: int = 0) -> tuple[Column, Spelling]:
    """Numbers or dates if most cells are, when any other cell is an error; else categories.

    Also returns the spelling, with all that these cells settle.
    """
    kind = cells.type
    if spelling.kind not in ("label", "text"):
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            return Column(name, floats(cells)), replace(spelling, kind="number")
        if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
            return _dated(name, *_seconds(cells, spelling))
    try:
        text = cells.cast(pa.string())
    except pa.ArrowInvalid:
        text = strings([cell.decode(errors="replace") for cell in cells.to_pylist()])
        _from_text(name, text, spelling, first_row)  # among numbers, this names the cell
        raise InputError("it has text that is not UTF-8; pass `encoding`, such as cp1252") from None
    return _from_text(name, text, spelling, first_row)


def blanked(labels: Column) -> Column:
    """Labels as categories, among which "NA" and the like are missing, and TRUE and true are one."""
    booleans = dict[str, str]()
    names = [booleans.setdefault(s.lower(), s) if s.lower() in ("true", "false") else s for s in labels.levels]
    index = {name: i for i, name in enumerate(dict.fromkeys(name for name in names if name not in MISSING))}
    codes = np.array([index.get(name, np.nan) for name in names], float)
    return replace(labels, values=codes[labels.values.astype(int)], levels=list(index))


def with_dates(labels: Column, spelling: Spelling) -> Column:
    """Labels as they are written, which also know their dates if they all plainly are dates."""
    from penalize_cli.io.dates import as_dates
    from penalize_cli.io.levels import Levels

    with suppress(InputError):
        if dates := as_dates(Levels(strings(labels.levels)), spelling):
            return replace(labels, dates=_dated(labels.name, *dates)[0])
    return labels


def _from_text(name: str, cells: Cells, spelling: Spelling, first_row: int) -> tuple[Column, Spelling]:
    from penalize_cli.io.dates import as_dates
    from penalize_cli.io.levels import Levels
    from penalize_cli.io.numbers import as_numbers, plain_numbers

    maybe_number = spelling.kind in (None, "number")
    if maybe_number and spelling.decimal == "." and (values := plain_numbers(cells)) is not None:
        return Column(name, values), spelling if np.isnan(values).all() else replace(spelling, kind="number")
    levels = Levels(cells, first_row)
    if maybe_number and (numbers := as_numbers(levels, spelling)):
        return Column(name, numbers[0]), numbers[1]
    if spelling.kind not in ("label", "text") and (dates := as_dates(levels, spelling)):
        return _dated(name, *dates)
    # An accent may be stored with its letter or after it: both are one level.
    text = Column.of_text(name, [unicodedata.normalize("NFC", cell) for cell in levels.written.to_pylist()])
    if spelling.kind != "label":
        text, spelling = blanked(text), replace(spelling, kind="text")
    return text.take(levels.codes), spelling


def _seconds(cells: Cells, spelling: Spelling) -> tuple[Array, Spelling]:
    kind = cells.type
    if spelling.kind in ("number", "clock"):  # the file's own type prevails
        spelling = replace(spelling, kind=None)
    if pa.types.is_date(kind):
        return floats(cells.cast(pa.date32(), safe=False).cast(pa.int32())) * SECONDS_PER_DAY, spelling
    ticks = floats(cells.cast(pa.int32() if pa.types.is_time32(kind) else pa.int64()))
    if not pa.types.is_timestamp(kind):
        spelling = replace(spelling, kind="clock" if pa.types.is_time(kind) else "number")
    return np.where(ticks == NOT_A_TIME, np.nan, ticks / PER_SECOND[kind.unit]), spelling


def _dated(name: str, seconds: Array, spelling: Spelling) -> tuple[Column, Spelling]:
    if spelling.kind is None:
        column = date_column(name, seconds)
        return column, spelling if np.isnan(seconds).all() else replace(spelling, kind=column.kind)
    assert spelling.kind != "label"
    return Column(name, seconds / SECONDS_PER_DAY if spelling.kind == "days" else seconds, spelling.kind), spelling
