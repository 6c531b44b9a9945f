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
from penalize_cli.io.arrow import Cells, flags, from_numpy, strings
from penalize_cli.io.source import BLOCK_BYTES
from penalize_cli.io.spool import Spool

OUTPUT_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq")
DIGITS = b"0123456789.eE+-"
RISKY = r"^\s*[=+@-]|[\x00-\x08\x0b-\x1f\x7f-\x9f]"  # what `defused` may change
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
    """The header and the rows as UTF-8. Text is in quotes only in a block where some cell needs them."""
    for i, block in enumerate(blocks):
        if not i:
            yield _lines([strings([name]) for name in block.names(distinct=False)], delimiter)
        yield _lines([*block.cells, *block.added], delimiter)


def _lines(columns: Sequence[Cells], delimiter: str) -> pa.Buffer:
    harmless = []
    quoting = "none"
    for cells in columns:
        if not pa.types.is_primitive(cells.type):
            cells = pa.chunked_array(_decoded(cells).cast(pa.string())).combine_chunks()
            characters = _content(cells).translate(None, DIGITS)
            cells = _defused(cells) if characters else cells
            if any(mark in characters for mark in f'"\r\n{delimiter}'.encode()):
                quoting = "needed"
        harmless.append(cells)
    lines = pa.BufferOutputStream()
    options = pcsv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style=quoting)
    pcsv.write_csv(pa.table(harmless, [""] * len(harmless)), lines, options)
    return lines.getvalue()


def _defused(cells: pa.Array) -> pa.Array:
    import pyarrow.compute as pc

    risky = flags(pc.match_substring_regex(cells, RISKY)) & ~flags(pc.match_substring_regex(cells, SIGNED))
    if not risky.any():
        return cells
    texts = cells.filter(from_numpy(risky)).to_pylist()
    return pc.replace_with_mask(cells, from_numpy(risky), strings(list(map(defused, texts))))


def _content(cells: pa.Array) -> bytes:
    """Of all the cells, end to end."""
    _, offsets, content = cells.buffers()
    start, end = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)[[0, -1]]
    return content[int(start) : int(end)].to_pybytes() if content else b""
