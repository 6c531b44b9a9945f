"""Arrays, mappings and tables that speak Arrow ▶ columns."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from penalize_cli.data.columns import Column, Kind
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.data.levels import fold
from penalize_cli.data.text import suggestion
from penalize_cli.io.arrow import Cells, from_numpy, unwrapped
from penalize_cli.io.cells import interpret
from penalize_cli.io.options import ReadOptions
from penalize_cli.io.spelling import Spelling

STORED = Spelling(literal=True)  # Python's strings are text, as Parquet's are


def named_cells(table: Any) -> dict[str, Any] | None:
    """The columns of a mapping or of a table of pandas, polars or Arrow; None for anything else."""
    if hasattr(table, "toarray"):  # sparse, and one such is a mapping
        return None
    if isinstance(table, Mapping) or (hasattr(table, "items") and getattr(table, "ndim", 0) == 2):
        pairs = list(table.items())
    elif hasattr(table, "__arrow_c_stream__") and not isinstance(getattr(table, "name", ()), str | None):
        cells = pa.chunked_array(table)
        if not pa.types.is_struct(cells.type):
            return None
        pairs = list(zip((field.name for field in cells.type), cells.flatten(), strict=True))
    elif names := getattr(getattr(table, "dtype", None), "names", None):
        pairs = [(name, table[name]) for name in names]
    else:
        return None
    named = {str(name): cells for name, cells in pairs}
    if len(named) < len(pairs):
        raise InputError("several columns of the table have one name; rename them")
    return named


def cells_of(stem: str, given: Any) -> dict[str, Any]:
    """The columns of a table, a matrix or a vector. Those with no name of their own are named after `stem`."""
    if given is None:
        return {}
    if (named := named_cells(given)) is not None:
        return named
    try:
        dimensions = 1 if hasattr(given, "__arrow_c_stream__") else np.ndim(given)
    except ValueError:
        raise InputError(f"the rows of {stem} are of unequal length") from None
    if dimensions != 2:
        name = getattr(given, "name", None)
        return {name if isinstance(name, str) and name else stem: given}
    matrix = np.asanyarray(given)
    if matrix.dtype.kind == "U" and not isinstance(given, np.ndarray):  # rows of numbers and text
        matrix = np.array(given, object)
    return {f"{stem}{j + 1}": cells for j, cells in enumerate(matrix.T)}


def column_of(name: str, cells: Any, kind: Kind | None = None, spelling: Spelling = STORED) -> Column:
    """Numbers, dates or text. Categories are text and booleans are numbers, unless another `kind` is expected."""
    spelling = replace(spelling, kind=kind) if kind else spelling
    is_plain = type(cells) is np.ndarray and cells.ndim == 1 and cells.dtype.kind in "fiu"
    if is_plain and spelling.kind in (None, "number") and not spelling.may_be_digits:
        return interpret(name, cells.astype(float), spelling)[0]
    try:
        array = _arrow(name, cells)
        if spelling.kind is None and pa.types.is_dictionary(array.type):
            spelling = replace(spelling, kind="text")
        if spelling.kind is None and pa.types.is_boolean(array.type):
            spelling = replace(spelling, kind="number")
        if pa.types.is_binary(array.type):
            spelling = replace(spelling, literal=False)
        return interpret(name, unwrapped(array), spelling)[0]
    except pa.ArrowException as error:
        raise InputError(f"{name} holds values that are not numbers, dates or text: {error}") from None
    except InputError as error:
        raise InputError(f'column "{name}": {error}') from None


def _arrow(name: str, cells: Any) -> Cells:
    """Cells of mixed types come as bytes, to be read as those of a text file are."""
    is_pandas = hasattr(cells, "isna")
    if not is_pandas and (hasattr(cells, "__arrow_c_stream__") or hasattr(cells, "__arrow_c_array__")):
        return pa.chunked_array([cells] if hasattr(cells, "__arrow_c_array__") else cells)
    values = cells if is_pandas else np.asanyarray(cells)
    if values.ndim != 1 or values.dtype.kind == "c":
        raise InputError(f"{name} must be a vector of real numbers or text, not {values.dtype} of shape {values.shape}")
    if not is_pandas and values.dtype.kind in "fiub":
        return from_numpy(np.ma.filled(values.astype(float), np.nan) if np.ma.isMaskedArray(values) else values)
    if not is_pandas and values.dtype.kind in "Mm" and np.datetime_data(values.dtype)[0] != "ns":
        values = values.astype(f"{values.dtype.kind}8[us]")
    try:
        return pa.array(cells if isinstance(cells, list) and values.dtype.kind == "U" else values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array([None if cell is None else str(cell).encode() for cell in values], pa.binary())


def data_of(x: Any, y: Any, reading: ReadOptions, groups: Any = None, labels: Any = None, **roles: Any) -> Data:
    """`roles` are vectors, such as `weights`; `labels` is a column."""
    spelling = replace(STORED, missing=tuple(reading.na), date_format=reading.date_format)
    tables = [cells_of("x", x), cells_of("y", y)]
    names = [name for table in tables for name in table]
    for name in reading.text:
        if fold(name) not in map(fold, names):
            raise InputError(f'`text` names no column "{name}"; {suggestion(name, names)}')
    text = set(map(fold, reading.text))
    predictors, responses = (
        tuple(column_of(name, cells, "text" if fold(name) in text else None, spelling) for name, cells in table.items())
        for table in tables
    )
    more: dict[str, Any] = {role: column_of(role, cells) for role, cells in roles.items() if cells is not None}
    for name, cells in cells_of("group", groups).items():
        if "group" in more:
            raise InputError("groups must be one vector, with a label for each row")
        more["group"] = column_of(name, cells, "text")
    data = Data(predictors, responses, labels=labels, **more)
    if not (data.x or data.y) or not data.n:
        raise InputError("there are no data: pass x")
    require_aligned([*data.columns, *filter(None, [labels, data.group])])
    return data


def require_aligned(columns: list[Column]) -> None:
    n = len(columns[0].values)
    for column in columns:
        if len(column.values) != n:
            raise InputError(f"{column.name} has {len(column.values):,} values, but {columns[0].name} has {n:,}")
