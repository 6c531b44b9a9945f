"""Write columns as CSV or Parquet."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as pcsv

from penalize_cli.data.columns import Column
from penalize_cli.data.text import defused

OUTPUT_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq")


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
            pq.write_table(table, file)


def _stacked(tables: list[pa.Table]) -> pa.Table:
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowTypeError:  # files that disagree on a column's type
        as_text = [table.cast(pa.schema(dict.fromkeys(table.column_names, pa.string()))) for table in tables]
        return pa.concat_tables(as_text, promote_options="default")


def _distinct(names: list[str]) -> list[str]:
    seen: list[str] = []
    for name in names:
        while name in seen:
            name += "_"
        seen.append(name)
    return seen


def _array(column: Column, as_text: bool) -> pa.Array:
    if column.kind == "number":
        return pa.array(column.values, mask=np.isnan(column.values))
    if column.kind in ("days", "seconds") and not as_text:
        return pa.array(column.as_datetime())
    cells = column.as_text()
    return pa.array([defused(cell) for cell in cells] if as_text else cells, pa.string())
