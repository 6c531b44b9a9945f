"""Arrays between Arrow and numpy. pyarrow's own converters import pandas, which takes longer than most runs."""

import json
import re
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from penalize_cli.data.arrays import Array

Cells: TypeAlias = Any  # an array of Arrow, chunked or not; or one of numpy, of floats that are parsed already
TEXT = pa.string()

# Each frequency of pandas, as so many of a unit of numpy; and how far its first period starts after 1970 began.
PERIODS = {"Y": ("M", 12), "A": ("M", 12), "Q": ("M", 3), "W": ("D", 7), "min": ("m", 1)} | {u: (u, 1) for u in "MDhs"}
MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
WEEKDAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")
ANCHORS = dict(zip(MONTHS + WEEKDAYS, (*range(-11, 1), *range(-9, -3), -10), strict=True))


def floats(cells: Cells) -> Array:
    """The cells as a new array of floats, NaN where null."""
    if cells.type != pa.float64():
        cells = cells.cast(pa.float64(), safe=False)
    values = np.frombuffer(pa.allocate_buffer(8 * len(cells)))  # unlike numpy's, this memory can be given back
    end = 0
    for chunk in filter(len, getattr(cells, "chunks", [cells])):
        part = values[end : end + len(chunk)]
        end += len(chunk)
        part[:] = np.frombuffer(chunk.buffers()[1], float, len(chunk), 8 * chunk.offset)
        if chunk.null_count:
            valid = np.unpackbits(np.frombuffer(chunk.buffers()[0], np.uint8), bitorder="little")
            part[valid[chunk.offset :][: len(chunk)] == 0] = np.nan
    return values


def flags(cells: Cells) -> Array:
    return floats(cells) == 1


def from_numpy(values: Array) -> pa.Array:
    """Numbers or booleans, null where NaN."""
    kind = pa.from_numpy_dtype(values.dtype)
    valid = np.packbits(values == values, bitorder="little")
    content = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    return pa.Array.from_buffers(kind, len(values), [pa.py_buffer(valid), pa.py_buffer(content)])


def from_values(values: Array, kind: np.dtype) -> pa.Array:
    """Numbers or text of this type. Among integers NaN is null, and among text None becomes blank."""
    if kind.kind in "OU":
        return strings([value or "" for value in values.tolist()])
    array = from_numpy(values)
    return array if values.dtype == kind else array.cast(pa.from_numpy_dtype(kind))


def strings(cells: Sequence[str], kind: pa.DataType = TEXT) -> pa.Array:
    """Text as UTF-8. As binary, bytes that were decoded with `surrogateescape` come back as they were."""
    encoded = [cell.encode(errors="replace" if kind == TEXT else "surrogateescape") for cell in cells]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.Array.from_buffers(kind, len(cells), [None, *map(pa.py_buffer, (offsets, b"".join(encoded)))])


def unwrapped(cells: Cells, field: pa.Field | None = None) -> Cells:
    """Categories as their values, and the periods of pandas as the moments at which they start."""
    if pa.types.is_dictionary(cells.type):
        kind = cells.type.value_type
        if kind == pa.string_view():  # as polars has them, and Arrow cannot yet take from them
            kind = pa.large_string()
            cells = cells.cast(pa.dictionary(cells.type.index_type, kind))
        return cells.cast(kind)
    frequency = re.fullmatch(r"(\w+)(?:-(\w+))?", period_of(field or pa.field("", cells.type)))
    if not frequency or frequency[1] not in PERIODS:
        return cells
    unit, length = PERIODS[frequency[1]]
    ordinals = floats(cells.cast(pa.int64()))
    starts = (ordinals * length + ANCHORS.get(frequency[2], 0)).astype(f"datetime64[{unit}]").astype("datetime64[ms]")
    return from_numpy(starts.view(np.int64)).cast(pa.timestamp("ms"))


def period_of(field: pa.Field) -> str:
    """The frequency of a column of pandas' periods, such as M or Q-DEC. Unless pandas is loaded, it is metadata."""
    metadata = field.metadata or {}
    if metadata.get(b"ARROW:extension:name") == b"pandas.period":
        return str(json.loads(metadata.get(b"ARROW:extension:metadata", "{}")).get("freq", ""))
    return str(getattr(field.type, "freq", ""))
