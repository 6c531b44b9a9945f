"""Arrays between Arrow and numpy. pyarrow's own converters import pandas, which takes longer than most runs."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from penalize_cli.data.arrays import Array

Cells: TypeAlias = pa.Array | pa.ChunkedArray


def floats(cells: Cells) -> Array:
    """The cells as a new array of floats, NaN where null."""
    if cells.type != pa.float64():
        cells = cells.cast(pa.float64(), safe=False)
    values, end = np.empty(len(cells)), 0
    for chunk in filter(len, getattr(cells, "chunks", [cells])):
        part = values[end : (end := end + len(chunk))]
        part[:] = np.frombuffer(chunk.buffers()[1], float, len(chunk), 8 * chunk.offset)
        if chunk.null_count:
            part[flags(chunk.is_null())] = np.nan
    return values


def flags(cells: Cells) -> Array:
    return floats(cells) == 1


def from_numpy(values: Array) -> pa.Array:
    """Numbers or booleans, null where NaN."""
    kind, valid = pa.from_numpy_dtype(values.dtype), np.packbits(values == values, bitorder="little")
    content = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    return pa.Array.from_buffers(kind, len(values), [pa.py_buffer(valid), pa.py_buffer(content)])


def binary(cells: Sequence[str]) -> pa.Array:
    """Text as UTF-8. Bytes that were decoded with `surrogateescape` come back as they were."""
    encoded = [cell.encode(errors="surrogateescape") for cell in cells]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.Array.from_buffers(pa.binary(), len(cells), [None, *map(pa.py_buffer, (offsets, b"".join(encoded)))])


def strings(cells: Sequence[str]) -> pa.Array:
    return binary(cells).cast(pa.string())
