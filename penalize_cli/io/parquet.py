"""Parquet files, folders of them, and Feather. Only the needed columns are read."""

import copy
import os
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from penalize_cli.data.errors import InputError
from penalize_cli.io.arrow import Cells, period_of, strings, unwrapped
from penalize_cli.io.options import ReadOptions
from penalize_cli.io.source import Source, contents, reading
from penalize_cli.io.spelling import Spelling
from penalize_cli.io.table import Table

BLOCK_VALUES = 1 << 19  # about as many as a block of text has
LEAST_ROWS = 1 << 10  # so that a block of a wide table is worth its overhead for each column
PART_ROWS = 1 << 20  # row groups and small files are gathered into parts, each worth sending to a worker
VERSIONED = {"_delta_log": "a Delta", "metadata/*.metadata.json": "an Iceberg", ".hoodie": "a Hudi"}

Key = tuple[str, int]  # a column's name, and how many before it have the same


class Piece(NamedTuple):
    """A row group."""

    source: Source
    keys: dict[str, str]  # the values that the folders above it give, as in year=2024/
    group: int
    start: int  # the rows before it
    rows: int


class ParquetTable(Table):
    def __init__(self, name: str, files: Sequence[tuple[Source, dict[str, str]]], options: ReadOptions) -> None:
        self.sources = [source for source, _ in files]
        self.pieces = list[Piece]()
        self.done = 0.0
        types = dict[Key, pa.DataType]()
        index = set()
        start = 0
        for source, keys in files:
            with reading(source.name):
                file = _opened(source)
                schema = file.schema_arrow
            for group in range(file.num_row_groups):
                self.pieces.append(Piece(source, keys, group, start, file.metadata.row_group(group).num_rows))
                start += self.pieces[-1].rows
            for key, field in zip(_keys(schema.names), schema, strict=True):
                kind = unwrapped(pa.nulls(0, field.type), field).type if period_of(field) else field.type
                types[key] = _common(types.get(key, kind), kind)
            index |= {*keys, *_pandas_index(schema)}
        self.stored = len(types)  # the columns after these are the keys of folders
        types |= {(key, 0): pa.string() for _, keys in files for key in keys if (key, 0) not in types}
        self.keys = list(types)
        self.types = list(types.values())
        super().__init__(name, [header for header, _ in types], options)
        self.index = [i for i in self.variables if self.headers[i] in index]
        self.opaque = [i for i, kind in enumerate(self.types) if _is_opaque(kind)]

    @classmethod
    def of_folder(cls, name: str, options: ReadOptions) -> Self:
        """The files in the order of the numbers in their paths, without those that writers mark as no data."""
        for mark, kind in VERSIONED.items():
            if any(Path(name).glob(mark)):
                raise InputError(f"{name} is {kind} table, whose folder keeps deleted rows too; export it as Parquet")
        files = []
        for path in (Path(found).relative_to(name) for found in contents(name) if os.path.isfile(found)):
            if any(part.startswith("_") and "=" not in part for part in path.parts):
                continue
            source = Source.at(str(name / path))
            if path.suffix in (".parquet", ".pq") or source.raw().read(4) == b"PAR1":
                pairs = (map(unquote, part.split("=", 1)) for part in path.parts[:-1] if "=" in part)
                files.append((source, {key: value.replace("__HIVE_DEFAULT_PARTITION__", "") for key, value in pairs}))
        if not files:
            raise InputError(f"{name} is a folder with no Parquet file; name the files in it")
        return cls(name, files, options)

    def cells(self, positions: Sequence[int], numeric: Collection[int] = ()) -> Iterator[list[Cells]]:
        names = list(dict.fromkeys(self.headers[i] for i in positions))
        size = BLOCK_VALUES // len(positions)
        total = self.length()
        for source, pieces in groupby(self.pieces, lambda piece: piece.source):
            file = _opened(source, max(size, 1 << 12))
            for piece in pieces:  # one at a time, since pyarrow keeps what it has read of each
                rows = piece.start
                for batch in file.iter_batches(max(size, LEAST_ROWS), [piece.group], names, use_threads=False):
                    columns = map(unwrapped, batch.columns, batch.schema)
                    stored = dict(zip(_keys(batch.schema.names), columns, strict=True))
                    rows += len(batch)
                    self.done = rows / max(total, rows, 1)
                    yield [self._typed(i, stored.get(self.keys[i]), piece.keys, len(batch)) for i in positions]

    def _typed(self, position: int, cells: pa.Array | None, keys: dict[str, str], rows: int) -> pa.Array:
        kind = self.types[position]
        name = self.headers[position]
        if cells is None:
            cells = pa.repeat(strings([keys[name]])[0], rows) if name in keys else pa.nulls(rows)
        if _is_opaque(kind):
            return strings([_label(value) for value in cells.to_pylist()])
        return cells if cells.type == kind else cells.cast(kind, safe=False)

    def holds_text(self, position: int) -> bool:
        return "string" in str(self.types[position])

    def spelling_of(self, position: int) -> Spelling:
        spelling = super().spelling_of(position)
        return replace(spelling, literal=True) if position < self.stored and self.holds_text(position) else spelling

    def extent(self) -> tuple[float, float]:
        return self.done, 0

    def length(self) -> int:
        return sum(piece.rows for piece in self.pieces)

    def parts(self) -> list[Self]:
        parts = []
        filled = [piece for piece in self.pieces if piece.rows] if super().parts() else []
        for _, run in groupby(filled, lambda piece: piece.start // PART_ROWS):
            part = copy.copy(self)
            part.pieces = list(run)
            part.sources = [piece.source for piece in part.pieces]
            part.first_row = part.pieces[0].start
            parts.append(part)
        return parts


def from_feather(source: Source) -> Source:
    """The same table as Parquet, in a temporary file that has no name."""
    reader = pa.ipc.open_file(source.seekable(), options=pa.ipc.IpcReadOptions(use_threads=False))
    fields = (field.with_type(unwrapped(pa.nulls(0, field.type), field).type) for field in reader.schema)
    schema = pa.schema([field.remove_metadata() for field in fields], reader.schema.metadata)
    stored = tempfile.TemporaryFile()  # noqa: SIM115
    with pq.ParquetWriter(stored, schema, compression="none") as writer:
        for batch in map(reader.get_batch, range(reader.num_record_batches)):
            writer.write_batch(pa.record_batch(list(map(unwrapped, batch.columns, batch.schema)), schema=schema))
    return Source(source.name, copy=stored)


def _opened(source: Source, buffer_size: int = 0) -> pq.ParquetFile:
    """Nothing is read ahead by other threads. Nanoseconds, Arrow's unit for Spark's INT96, would end in 2262."""
    return pq.ParquetFile(
        source.seekable(), pre_buffer=False, buffer_size=buffer_size, coerce_int96_timestamp_unit="us"
    )


def _keys(names: Sequence[str]) -> Iterator[Key]:
    seen = Counter[str]()
    for name in names:
        yield name, seen[name]
        seen[name] += 1


def _common(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    """A type for a column that two files store differently, such as integers in one and floats in the other."""
    first, second = (kind.value_type if pa.types.is_dictionary(kind) else kind for kind in (first, second))
    if first == second:
        return first
    if any(map(pa.types.is_decimal, (first, second))) and not any("string" in str(kind) for kind in (first, second)):
        return pa.float64()
    if pa.uint64() in (first, second) and all(map(pa.types.is_integer, (first, second))):
        return pa.decimal128(20)
    if all(map(pa.types.is_timestamp, (first, second))) and bool(first.tz) == bool(second.tz):
        return pa.timestamp("us", first.tz)
    try:
        return pa.unify_schemas([pa.schema({"": first}), pa.schema({"": second})], promote_options="permissive")[0].type
    except pa.ArrowException:
        return pa.string()


def _pandas_index(schema: pa.Schema) -> list[str]:
    try:
        return [name for name in schema.pandas_metadata["index_columns"] if isinstance(name, str)]
    except (TypeError, KeyError, ValueError):
        return []


def _is_opaque(kind: pa.DataType) -> bool:
    return pa.types.is_nested(kind) or str(kind).startswith("extension") or "binary" in str(kind)


def _label(value: object) -> str:
    if isinstance(value, bytes):
        text = value.decode(errors="replace")
        legible = text.isprintable() and "\ufffd" not in text and text == text.strip()
        return text if legible else f"0x{value.hex()}"  # which is neither a number nor another key's text
    return "" if value is None else str(value)
