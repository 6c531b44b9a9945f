"""Arrays, mappings and tables that speak Arrow ▶ columns."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from penalize_cli.data.columns import Column, Kind, date_column
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.io.cells import blanked, interpret
from penalize_cli.io.spelling import Spelling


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
        dimensions = np.ndim(given)
    except ValueError:
        raise InputError(f"the rows of {stem} are of unequal length") from None
    if dimensions != 2:
        return {name if isinstance(name := getattr(given, "name", None), str) and name else stem: given}
    return {f"{stem}{j + 1}": cells for j, cells in enumerate(np.asanyarray(given).T)}


def column_of(name: str, cells: Any, kind: Kind | None = None) -> Column:
    """Numbers, dates or text. If a `kind` is expected, text is read as that, and for "text" so are booleans."""
    is_category = re.match("categor|dictionary|enum", str(getattr(cells, "dtype", getattr(cells, "type", ""))), re.I)
    values, as_text = np.asarray(cells), kind == "text" or bool(is_category and kind is None)
    if as_text and values.dtype.kind in "fiu":
        return blanked(Column.of_text(name, Column(name, values.astype(float)).as_text()))
    if values.ndim != 1 or values.dtype.kind == "c":
        raise InputError(f"{name} must be a vector of real numbers or text, not {values.dtype} of shape {values.shape}")
    if values.dtype.kind == "M":
        return date_column(name, (values - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    if values.dtype.kind == "m":
        return Column(name, values / np.timedelta64(1, "s"))
    if values.dtype.kind in "fiu" or not as_text:
        with suppress(TypeError, ValueError):
            masked = np.ma.isMaskedArray(cells)
            return Column(name, cells.astype(float).filled(np.nan) if masked else values.astype(float))

    try:
        array = pa.array(values, from_pandas=True)
    except pa.ArrowException:  # of mixed types
        array = pa.array([None if cell is None else str(cell) for cell in values])
    is_text = pa.types.is_string(array.type) or (as_text and pa.types.is_boolean(array.type))
    if pa.types.is_boolean(array.type) and not as_text:
        array = array.cast(pa.float64())
    try:
        return interpret(
            name, array, Spelling(".", kind=("text" if kind in (None, "number") else kind) if is_text else None)
        )[0]
    except pa.ArrowException:
        raise InputError(f"{name} holds values of type {array.type}, where numbers, dates or text are needed") from None


def data_of(x: Any, y: Any, labels: Column | None = None, groups: Any = None, **roles: Any) -> Data:
    """`roles` are vectors, such as `weights`."""
    variables = [
        tuple(column_of(*pair) for pair in cells_of(stem, given).items()) for stem, given in (("x", x), ("y", y))
    ]
    more: dict[str, Any] = {role: column_of(role, cells) for role, cells in roles.items() if cells is not None}
    for name, cells in cells_of("group", groups).items():
        if "group" in more:
            raise InputError("groups must be one vector, with a label for each row")
        more["group"] = column_of(name, cells, "text")
    data = Data(variables[0], variables[1], labels=labels, **more)
    if not (data.x or data.y) or not data.n:
        raise InputError("there are no data: pass x")
    require_aligned([*data.columns, *filter(None, [labels, data.group])])
    return data


def require_aligned(columns: list[Column]) -> None:
    for column in columns:
        if len(column.values) != (n := len(columns[0].values)):
            raise InputError(f"{column.name} has {len(column.values):,} values, but {columns[0].name} has {n:,}")
