"""Write columns as CSV or Parquet, whole or in blocks of rows."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv as pcsv

from penalize_cli.data.columns import Column
from penalize_cli.data.text import defused
from penalize_cli.io.arrow import Cells, binary, flags, from_numpy, strings

OUTPUT_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq")
DIGITS = b"0123456789.eE+-"
RISKY = r"^\s*[=+@-]|[\x00-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]"  # what `defused` may change, in UTF-8
SIGNED = r"^\s*[+-](?:[\d.,' ]*(?:[eE][+-]?\d+)? ?%?|(?i:inf))\s*$"  # but a number is no formula


class Block(NamedTuple):
    """Rows of a file as they were stored, and new columns beside them."""

    headers: Sequence[str]
    cells: Sequence[Cells]
    added_names: Sequence[str]
    added: Sequence[Cells]

    def names(self, distinct: bool) -> list[str]:
        """The new columns keep their names, since programs look for them."""
        kept = _distinct([*self.added_names, *self.headers])[len(self.added) :]
        own = (new if distinct or old in self.added_names else old for old, new in zip(self.headers, kept, strict=True))
        return [*own, *self.added_names]


def write_columns(path: Path, parts: Sequence[Sequence[Column]]) -> None:
    """Write the parts one below the other. A column that a part lacks is left empty there."""
    as_text = path.suffix.lower() in (".csv", ".tsv")
    tables = [
        pa.table([_array(column, as_text) for column in part], _distinct([column.name for column in part]))
        for part in parts
    ]
    table = _stacked(tables)
    if as_text:
        options = pcsv.WriteOptions(delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
        with path.open("wb") as file:
            pcsv.write_csv(table.rename_columns([defused(name) for name in table.column_names]), file, options)
    else:
        import pyarrow.parquet as pq

        with path.open("wb") as file:
            pq.write_table(table, file, use_dictionary=_repeating(table))


def _repeating(table: pa.Table) -> list[str]:
    """The columns that may gain from a dictionary. To try one on numbers takes most of the time of writing them."""
    return [field.name for field in table.schema if not pa.types.is_primitive(field.type)]


def _stacked(tables: list[pa.Table]) -> pa.Table:
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowTypeError:  # files that disagree on a column's type
        as_text = [table.cast(pa.schema(dict.fromkeys(table.column_names, pa.string()))) for table in tables]
        return pa.concat_tables(as_text, promote_options="default")


def _distinct(names: list[str]) -> list[str]:
    seen: dict[str, None] = {}
    for name in names:
        while name in seen:
            name += "_"
        seen[name] = None
    return list(seen)


def _array(column: Column, as_text: bool) -> pa.Array:
    if column.kind == "number":
        return from_numpy(column.values)
    if column.kind in ("days", "seconds") and not as_text:
        return pa.array(column.as_datetime())
    cells = column.as_text()
    return pa.array([defused(cell) for cell in cells] if as_text else cells, pa.string())


def write_column_blocks(path: Path, parts: Iterable[Sequence[Column]]) -> None:
    """As `write_columns`, for parts that all have the same columns, and are too many to hold."""
    as_text = path.suffix.lower() in (".csv", ".tsv")
    named = ((_distinct([c.name for c in part]), [_array(c, as_text) for c in part]) for part in parts)
    write_blocks(path, (Block([], [], names, arrays) for names, arrays in named))


def write_blocks(path: Path, blocks: Iterable[Block]) -> None:
    with path.open("wb") as file, ExitStack() as stack:
        if (suffix := path.suffix.lower()) in (".csv", ".tsv"):
            return file.writelines(csv_blocks(blocks, "\t" if suffix == ".tsv" else ","))
        import pyarrow.parquet as pq

        writer = None
        for block in blocks:
            table = pa.Table.from_arrays([*map(_decoded, block.cells), *block.added], block.names(distinct=True))
            writer = writer or stack.enter_context(
                pq.ParquetWriter(file, table.schema, use_dictionary=_repeating(table))
            )
            writer.write_table(table)


def _decoded(cells: Cells) -> Cells:
    try:
        return cells.cast(pa.string()) if cells.type == pa.binary() else cells
    except pa.ArrowInvalid:
        return strings([cell.decode(errors="backslashreplace") for cell in cells.to_pylist()])


def csv_blocks(blocks: Iterable[Block], delimiter: str = ",") -> Iterator[pa.Buffer]:
    """The header and the rows as UTF-8. pyarrow's writer would quote every cell that was read as text, numbers too."""
    import pyarrow.compute as pc

    between, end, nothing = binary([delimiter, "\n", ""])
    for i, block in enumerate(blocks):
        if not i:
            names = _written(binary(block.names(distinct=False)), delimiter)
            yield pa.py_buffer(delimiter.encode().join(names.to_pylist()) + b"\n")
        columns = [_written(cells, delimiter) for cells in (*block.cells, *block.added)]
        columns[-1] = pc.binary_join_element_wise(columns[-1], end, nothing, null_handling="replace")
        yield _content(pc.binary_join_element_wise(*columns, between, null_handling="replace"))


def _written(cells: Cells, delimiter: str) -> pa.Array:
    """Each cell as it stands in a CSV file."""
    import pyarrow.compute as pc

    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    if cells.type != pa.binary():
        cells = cells.cast(pa.string()).cast(pa.binary())
    if not _content(cells).to_pybytes().translate(None, DIGITS):
        return cells
    risky = flags(pc.match_substring_regex(cells, RISKY)) & ~flags(pc.match_substring_regex(cells, SIGNED))
    if risky.any():
        texts = (cell.decode(errors="surrogateescape") for cell in cells.filter(from_numpy(risky)).to_pylist())
        cells = pc.replace_with_mask(cells, from_numpy(risky), binary(list(map(defused, texts))))
    quote, nothing = binary(['"', ""])
    quoted = pc.binary_join_element_wise(quote, pc.replace_substring(cells, '"', '""'), quote, nothing)
    return pc.if_else(pc.match_substring_regex(cells, f'["\\n{delimiter}]'), quoted, cells)


def _content(cells: pa.Array) -> pa.Buffer:
    """The bytes of all the cells, end to end."""
    _, offsets, content = cells.buffers()
    start, end = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)[[0, -1]]
    return (content or pa.py_buffer(b""))[int(start) : int(end)]
