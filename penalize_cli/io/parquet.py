"""Parquet files, of which only the needed columns are read."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from penalize_cli.data.columns import SECONDS_PER_DAY, Column, date_column
from penalize_cli.data.errors import InputError
from penalize_cli.io.cells import floats, interpret, verbatim
from penalize_cli.io.source import Source
from penalize_cli.io.spelling import Spelling
from penalize_cli.io.table import ReadOptions, Table, reading

MAX_CELLS = 500_000_000
PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


class ParquetTable(Table):
    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.file = pq.ParquetFile(source.raw())
        self.spelling = Spelling(options.decimal or ".", options.decimal is not None, options.date_format)
        super().__init__(source.name, self.file.schema_arrow.names)

    def read(self, positions: Sequence[int], as_text: Collection[int] = ()) -> dict[int, Column]:
        rows = self.file.metadata.num_rows
        if rows == 0:
            raise InputError(f"{self.name} is empty: it has column names but no rows")
        if rows * len(positions) > MAX_CELLS:
            raise InputError(
                f"{self.name} has {rows:,} rows of {len(positions)} columns, over the limit of "
                f"{MAX_CELLS:,} values; choose fewer columns with `x`, or sample the rows"
            )
        with reading(self.name):
            return {position: self._column(position, position in as_text) for position in positions}

    def _column(self, position: int, as_text: bool) -> Column:
        name, field = self.names[position], self.file.schema_arrow.field(position)
        if pa.types.is_nested(field.type) or "binary" in str(field.type):
            missing = np.zeros(self.file.metadata.num_rows)
            return Column(name, missing, "text", [f"a value of type {field.type}"])
        twin = self.file.schema_arrow.names[:position].count(field.name)  # names may repeat
        if pa.types.is_float64(field.type) and not as_text:  # by batches, never held twice
            values, end = np.empty(self.file.metadata.num_rows), 0
            for batch in self.file.iter_batches(1 << 18, columns=[field.name]):
                values[end : end + len(batch)] = floats(pa.chunked_array([batch.column(twin)]))
                end += len(batch)
            return Column(name, values)
        cells = self.file.read([field.name]).column(twin)
        return verbatim(name, cells.cast(pa.string())) if as_text else self._typed(name, cells)

    def _typed(self, name: str, cells: pa.ChunkedArray) -> Column:
        kind = cells.type
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            return Column(name, floats(cells))
        if pa.types.is_date(kind):
            return date_column(name, floats(cells.cast(pa.date32()).cast(pa.int32())) * SECONDS_PER_DAY)
        if pa.types.is_temporal(kind) and hasattr(kind, "unit"):
            ticks = cells.cast(pa.int32() if pa.types.is_time32(kind) else pa.int64())
            seconds = floats(ticks) / PER_SECOND[kind.unit]
            if pa.types.is_timestamp(kind):
                return date_column(name, seconds)
            return Column(name, seconds, "clock" if pa.types.is_time(kind) else "number")
        return interpret(name, cells.cast(pa.string()), self.spelling, self.name, self.notes)
