"""Write columns as CSV or Parquet, whole or in blocks of rows."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as pcsv

from penalize_cli.data.columns import Column
from penalize_cli.data.text import defused
from penalize_cli.io.arrow import TEXT, Cells, flags, from_numpy, strings
from penalize_cli.io.source import BLOCK_BYTES
from penalize_cli.io.spool import Spool

DELIMITERS = {".csv": ",", ".tsv": "\t"}
OUTPUT_SUFFIXES = (*DELIMITERS, ".parquet", ".pq")
RISKY = r"^\s*[=+@-]|[\x00-\x08\x0b-\x1f\x7f-\x9f]"  # what `defused` may change
SIGNED = r"^\s*[+-](?:[\d.,' ]*(?:[eE][+-]?\d+)? ?%?|(?i:inf))\s*$"  # but a number is no formula


class Stack:
    """Estimates, one below the other. They wait on disk until all their columns are known, since runs may differ."""

    def __init__(self, path: Path) -> None:
        self.as_text = is_text(path)
        self.spool = Spool()
        self.places = list[int]()
        self.fresh = list[pa.Table]()
        self.bytes = 0

    def add(self, columns: Sequence[Column]) -> None:
        self.fresh.append(_table(columns, self.as_text))
        self.bytes += self.fresh[-1].nbytes
        if self.bytes > BLOCK_BYTES:
            table = _stacked(self.fresh)
            self.places.append(self.spool.put(table))
            self.fresh = [pa.Table.from_batches([], table.schema)]
            self.bytes = 0

    def write(self, path: Path) -> None:
        """A column that an estimate lacks is left empty there."""
        last = _stacked(self.fresh)
        earlier = (_stacked([last.slice(0, 0), self.spool.get(place)]) for place in self.places)
        write_tables(path, chain(earlier, [last]))


def is_text(path: Path) -> bool:
    return path.suffix.lower() in DELIMITERS


def write_columns(path: Path, blocks: Iterable[Sequence[Column]]) -> None:
    """One estimate, whose blocks of rows all have the same columns."""
    write_tables(path, (_table(columns, is_text(path)) for columns in blocks))


def write_tables(path: Path, tables: Iterator[pa.Table]) -> None:
    with path.open("wb") as file:
        if is_text(path):
            return file.writelines(csv_blocks(tables, DELIMITERS[path.suffix.lower()]))
        import pyarrow.parquet as pq

        tables = (pa.table(list(map(_decoded, table.columns)), distinct(table.column_names)) for table in tables)
        first = next(tables)
        # To try a dictionary on numbers takes most of the time of writing them.
        repeating = [field.name for field in first.schema if not pa.types.is_primitive(field.type)]
        with pq.ParquetWriter(file, first.schema, use_dictionary=repeating) as writer:
            for table in chain([first], tables):
                writer.write_table(table)


def beside(headers: Sequence[str], cells: Sequence[Cells], added: dict[str, pa.Array]) -> pa.Table:
    """A file's own columns, then new ones. Those keep their names, since programs look for them."""
    renamed = distinct([*added, *headers])[len(added) :]
    names = [new if old in added else old for old, new in zip(headers, renamed, strict=True)]
    return pa.table([*cells, *added.values()], [*names, *added])


def distinct(names: Sequence[str]) -> list[str]:
    seen: dict[str, None] = {}
    for name in names:
        while name in seen:
            name += "_"
        seen[name] = None
    return list(seen)


def _table(columns: Sequence[Column], as_text: bool) -> pa.Table:
    return pa.table([_array(column, as_text) for column in columns], distinct([column.name for column in columns]))


def _array(column: Column, as_text: bool) -> pa.Array:
    if column.kind == "number":
        return from_numpy(column.values)
    if column.kind in ("days", "seconds") and not as_text:
        return pa.array(column.as_datetime())
    if column.kind != "text" or len(column.levels) > len(column.values):  # a group knows the whole file's labels
        return strings(column.as_text())
    codes = np.nan_to_num(column.values, nan=len(column.levels)).astype(int)
    return strings([*column.levels, ""]).take(from_numpy(codes))


def _stacked(tables: list[pa.Table]) -> pa.Table:
    try:
        return pa.concat_tables(tables, promote_options="permissive").combine_chunks()
    except pa.ArrowTypeError:  # files that disagree on a column's type
        as_text = [table.cast(pa.schema(dict.fromkeys(table.column_names, TEXT))) for table in tables]
        return pa.concat_tables(as_text, promote_options="default").combine_chunks()


def _decoded(cells: Cells) -> Cells:
    try:
        return cells.cast(TEXT) if cells.type == pa.binary() else cells
    except pa.ArrowInvalid:
        return strings([cell.decode(errors="backslashreplace") for cell in cells.to_pylist()])


def csv_blocks(tables: Iterable[pa.Table], delimiter: str = ",") -> Iterator[pa.Buffer]:
    """The header and the rows as UTF-8. Another thread spells each table while the next is made."""
    from concurrent.futures import Future, ThreadPoolExecutor

    ready = deque[Future[list[pa.Buffer]]]()
    with ThreadPoolExecutor(1) as pool:
        for i, table in enumerate(tables):
            if not i:
                yield _lines([strings([name]) for name in table.column_names], delimiter)
            ready.append(pool.submit(_batches, table, delimiter))
            while ready and (ready[0].done() or len(ready) > 2):
                yield from ready.popleft().result()
        for last in ready:
            yield from last.result()


def _batches(table: pa.Table, delimiter: str) -> list[pa.Buffer]:
    return [_lines(batch.columns, delimiter) for batch in table.to_batches() if len(batch)]  # Arrow garbles empty ones


def _lines(columns: Sequence[pa.Array], delimiter: str) -> pa.Buffer:
    """Arrow's writer quotes all the text or none, numbers that pass through included, so it gets no quoted cell."""
    columns = [cells if pa.types.is_primitive(cells.type) else _spelt(cells, delimiter) for cells in columns]
    options = pcsv.WriteOptions(include_header=False, batch_size=1 << 14, delimiter=delimiter, quoting_style="none")
    with suppress(pa.ArrowInvalid):
        pcsv.write_csv(pa.record_batch(columns, [""] * len(columns)), lines := pa.BufferOutputStream(), options)
        return lines.getvalue()
    import pyarrow.compute as pc

    between, newline, nothing = strings([delimiter, "\n", ""])
    rows = pc.binary_join_element_wise(*(cells.cast(TEXT) for cells in columns), between, null_handling="replace")
    return _content(pc.binary_join_element_wise(rows, nothing, newline))


def _spelt(cells: pa.Array, delimiter: str) -> pa.Array:
    """Text is defused, and put in quotes where it needs them."""
    import pyarrow.compute as pc

    text = _decoded(cells).cast(TEXT)
    codes = np.frombuffer(_content(text), np.uint8)
    if not codes[(codes < ord("-")) | (codes > ord("9"))].tobytes().strip(b"eE+"):  # digits need neither
        return text
    risky = from_numpy(flags(pc.match_substring_regex(text, RISKY)) & ~flags(pc.match_substring_regex(text, SIGNED)))
    text = pc.replace_with_mask(text, risky, strings(list(map(defused, text.filter(risky).to_pylist()))))
    quote, nothing = strings(['"', ""])
    quoted = pc.binary_join_element_wise(quote, pc.replace_substring(text, '"', '""'), quote, nothing)
    return pc.if_else(pc.match_substring_regex(text, f'["\r\n{delimiter}]'), quoted, text)


def _content(cells: pa.Array) -> pa.Buffer:
    """Of all the cells, end to end."""
    _, offsets, content = cells.buffers()
    ends = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    return content[int(ends[0]) : int(ends[-1])] if content else pa.py_buffer(b"")
