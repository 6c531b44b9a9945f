"""Turn a column of cells into numbers, dates or categories."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.doubts import Message
from penalize_cli.data.errors import InputError
from penalize_cli.io.spelling import MISSING, Spelling


def floats(cells: pa.ChunkedArray | pa.Array) -> Array:
    """The cells as floats, NaN where null. DLPack spares pyarrow its slow import of pandas."""
    if cells.type != pa.float64():
        cells = cells.cast(pa.float64(), safe=False)
    parts = [
        chunk.to_numpy(zero_copy_only=False) if chunk.null_count else np.from_dlpack(chunk)
        for chunk in getattr(cells, "chunks", [cells])
    ]
    return np.concatenate(parts) if parts else np.empty(0)


def verbatim(name: str, cells: pa.ChunkedArray) -> Column:
    """Text as it is written, but for spaces and quotes around it."""
    import pyarrow.compute as pc

    if cells.null_count:
        cells = cells.fill_null("")
    trimmed = pc.replace_substring_regex(pc.utf8_trim_whitespace(cells), '^"(.*)"$', r"\1")
    encoded = trimmed.combine_chunks().dictionary_encode()
    return Column(name, floats(encoded.indices), "text", encoded.dictionary.to_pylist())


def interpret(name: str, cells: pa.ChunkedArray, spelling: Spelling, file: str, notes: list[Message]) -> Column:
    """Numbers or dates if most cells are, when any other cell is an error; else categories."""
    from penalize_cli.io.dates import as_dates
    from penalize_cli.io.numbers import as_numbers

    text = verbatim(name, cells)
    try:
        column = as_numbers(text, spelling, notes) or as_dates(text, spelling.date_format)
    except InputError as error:
        raise InputError(f'{file}, column "{name}": {error}') from None
    if column:
        return column
    missing = np.array([level in MISSING for level in text.levels])
    return replace(text, values=np.where(missing[text.values.astype(int)], np.nan, text.values))
