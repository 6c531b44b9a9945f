"""Write columns as CSV or Parquet, whole or in blocks of rows."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv as pcsv

from penalize_cli.data.columns import Column
from penalize_cli.data.text import defused
from penalize_cli.io.arrow import Cells, binary, flags, from_numpy, strings
from penalize_cli.io.source import BLOCK_BYTES
from penalize_cli.io.spool import Spool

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


class Stack:
    """Estimates, one below the other. They wait on disk until all their columns are known, since runs may differ."""

    def __init__(self, path: Path) -> None:
        self.as_text, self.spool = is_text(path), Spool()
        self.fresh, self.bytes, self.places, self.empty = list[pa.Table](), 0, list[int](), list[pa.Table]()

    def add(self, columns: Sequence[Column]) -> None:
        self.fresh.append(table := _table(columns, self.as_text))
        self.bytes += table.nbytes
        if self.bytes > BLOCK_BYTES:
            self.places.append(self.spool.put(table := _stacked(self.fresh).combine_chunks()))
            self.empty = [_stacked([*self.empty, pa.Table.from_batches([], table.schema)])]
            self.fresh, self.bytes = [], 0

    def write(self, path: Path) -> None:
        """A column that an estimate lacks is left empty there."""
        last = _stacked(self.empty + self.fresh)
        earlier = (_stacked([last.slice(0, 0), self.spool.get(place)]) for place in self.places)
        _write_tables(path, chain(earlier, [last]))


def write_columns(path: Path, blocks: Iterable[Sequence[Column]]) -> None:
    """One estimate, whose blocks of rows all have the same columns."""
    _write_tables(path, (_table(columns, is_text(path)) for columns in blocks))


def is_text(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv")


def _delimiter(path: Path) -> str:
    return "\t" if path.suffix.lower() == ".tsv" else ","


def _table(columns: Sequence[Column], as_text: bool) -> pa.Table:
    names = _distinct([column.name for column in columns])
    return pa.table([_array(column, as_text) for column in columns], list(map(defused, names)) if as_text else names)


def _write_tables(path: Path, tables: Iterator[pa.Table]) -> None:
    first = next(tables)
    with path.open("wb") as file:
        if is_text(path):
            writer = pcsv.CSVWriter(file, first.schema, write_options=pcsv.WriteOptions(delimiter=_delimiter(path)))
        else:
            import pyarrow.parquet as pq

            writer = pq.ParquetWriter(file, first.schema, use_dictionary=_repeating(first))
        with writer:
            for table in chain([first], tables):
                writer.write_table(table)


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
    if column.kind != "text":
        return pa.array(column.as_text(), pa.string())
    if len(column.levels) > len(column.values):  # a group knows the labels of the whole file
        column = Column.of_text(column.name, column.as_text())
    levels = [*(map(defused, column.levels) if as_text else column.levels), ""]
    return strings(levels).take(from_numpy(np.nan_to_num(column.values, nan=len(column.levels)).astype(int)))


def write_blocks(path: Path, blocks: Iterable[Block]) -> None:
    if is_text(path):
        with path.open("wb") as file:
            return file.writelines(csv_blocks(blocks, _delimiter(path)))
    tables = (pa.table([*map(_decoded, block.cells), *block.added], block.names(distinct=True)) for block in blocks)
    _write_tables(path, tables)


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
