"""Parquet files, folders of them, and Feather. Only the needed columns are read."""

import copy
import io
import os
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from penalize_cli.data.errors import InputError
from penalize_cli.io.arrow import Cells, period_of, strings, unwrapped
from penalize_cli.io.options import ReadOptions
from penalize_cli.io.source import Pipe, Source, contents, reading
from penalize_cli.io.spelling import Spelling
from penalize_cli.io.table import Table

BLOCK_VALUES = 1 << 19  # about as many as a block of text has
LEAST_ROWS = 1 << 10  # so that a block of a wide table is worth its overhead for each column
PART_ROWS = 1 << 20  # row groups and small files are gathered into parts, each worth sending to a worker
VERSIONED = {"_delta_log": "a Delta", "metadata/*.metadata.json": "an Iceberg", ".hoodie": "a Hudi"}

Key = tuple[str, int]  # a column's name, and how many before it have the same


class Piece(NamedTuple):
    source: Source
    groups: dict[int, int]  # the rows of each row group to read
    keys: dict[str, str]  # the values that the folders above it give, as in year=2024/


class ParquetTable(Table):
    def __init__(self, name: str, files: Sequence[tuple[Source, dict[str, str]]], options: ReadOptions) -> None:
        self.pieces, self.done, types, index = list[Piece](), 0.0, dict[Key, pa.DataType](), set()
        for source, keys in files:
            with reading(source.name):
                file = _opened(source)
                schema, metadata = file.schema_arrow, file.metadata
            groups = {g: metadata.row_group(g).num_rows for g in range(metadata.num_row_groups)}
            self.pieces.append(Piece(source, groups, keys))
            for key, field in zip(_keys(schema.names), schema, strict=True):
                kind = unwrapped(pa.nulls(0, field.type), field).type if period_of(field) else field.type
                types[key] = _common(types.get(key, kind), kind)
            index |= {*keys, *_pandas_index(schema)}
        self.stored = len(types)  # the columns after these are the keys of folders
        types |= {(key, 0): pa.string() for _, keys in files for key in keys if (key, 0) not in types}
        self.types, self.keys = list(types.values()), list(types)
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
        names, size = list(dict.fromkeys(self.headers[i] for i in positions)), BLOCK_VALUES // len(positions)
        rows, total = 0, self.length()
        for source, groups, keys in self.pieces:
            file = _opened(source, max(size, 1 << 12))
            for group in groups:  # one at a time, since pyarrow keeps what it has read of each
                for batch in file.iter_batches(max(size, LEAST_ROWS), [group], names, use_threads=False):
                    columns = map(unwrapped, batch.columns, batch.schema)
                    stored = dict(zip(_keys(batch.schema.names), columns, strict=True))
                    rows += len(batch)
                    self.done = rows / max(total, rows, 1)
                    yield [self._typed(i, stored.get(self.keys[i]), keys, len(batch)) for i in positions]

    def _typed(self, position: int, cells: pa.Array | None, keys: dict[str, str], rows: int) -> pa.Array:
        kind, name = self.types[position], self.headers[position]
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
        return sum(sum(piece.groups.values()) for piece in self.pieces)

    def sizes(self) -> list[int | None]:
        paths = [piece.source.content for piece in self.pieces if isinstance(piece.source.content, Path)]
        return [os.path.getsize(path) if os.access(path, os.R_OK) else None for path in paths]

    def parts(self) -> list[Self]:
        if not all(isinstance(piece.source.content, Path) for piece in self.pieces):
            return []
        parts, first_row = list[Self](), 0
        for piece in self.pieces:
            for group, rows in piece.groups.items():
                if not parts or (rows and first_row - parts[-1].first_row >= PART_ROWS):
                    parts.append(copy.copy(self))
                    parts[-1].pieces, parts[-1].first_row = [], first_row
                if not (pieces := parts[-1].pieces) or pieces[-1].source is not piece.source:
                    pieces.append(piece._replace(groups={}))
                pieces[-1].groups[group] = rows
                first_row += rows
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
    return Source(source.name, Pipe(io.BytesIO(), stored))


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
