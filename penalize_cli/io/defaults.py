"""Which columns are variables when the user names none."""

import re
from itertools import takewhile
from math import isnan

import numpy as np

from penalize_cli.data.columns import Column
from penalize_cli.data.doubts import note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import listing
from penalize_cli.io.table import Columns, Table

IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|(row|record|user|obs|patient|subject|customer|sample)id)"
    r"|.*[a-z]I[dD]|[A-Z]ID"
)
COUNTER = re.compile(
    r"(?i)index|level_0|idx|key|pk|#|obs|serial|((s|sr|sl|serial)[ _.]*)?n[or]\.?"
    r"|(row|record)[ _.]?(names?|no|nr|num|number)?"
)
NUMBERED = re.compile(r"(?i).*[\W_](no|nr|num|number)\.?")  # of a customer, but also of a run or a day
CODE = re.compile(r"(?i:(.*[\W_])?(zip|(zip|post|postal|bar)?code|sku|isbn|ref|phone))")
# What R, data.table, Spark and DuckDB call an index that had no name; and names which show that it is no such thing.
STAND_IN = re.compile(r"X(\.\d+)?|V1|_c0|column0+")
SIBLING = re.compile(r"Y\d*|V2|_c1|column0*1")
MOST_TYPOS = 0.1  # a larger share of cells such as 1234A among numbers are no slips: the column holds codes


def default_variables(table: Table, columns: Columns, has_response: bool, with_text: bool = False) -> list[int]:
    """Among the columns with no other role: the numeric ones, and `with_text` all those that can predict a response.

    A response that is not named is the last numeric column, and comes last. Failing all else, dates are taken, then
    identifiers, then text. Notes name what is left out. A column to be read as text stays in `table.unread`.
    """
    holds = {i: held_in(table, i, columns[i], with_text) for i in sorted(columns)}
    stand_ins = [] if any(map(SIBLING.fullmatch, table.headers)) else table.variables
    suspects = takewhile(lambda i: STAND_IN.fullmatch(table.headers[i]), stand_ins)
    serial = [i for i in suspects if holds.get(i) == "number" and _is_serial(columns[i].values)]
    if [*holds.values()].count("number") - len(serial) + has_response > 1:  # beside one other variable, it may be x
        holds |= {i: "key" for i in serial if np.all(columns[i].values[1:] == columns[i].values[:-1] + 1)}

    def holding(*kinds: str) -> list[int]:
        return [i for i, kind in holds.items() if kind in kinds]

    numbers = holding("number")
    predictors = []
    if with_text and (has_response or len(numbers) > 1):
        numbers = [] if has_response else numbers[-1:]
        predictors = [i for i in holding("number", "date", "text", "code") if i not in numbers]
    indexes = holding("key", "row names") if has_response else holding("key")
    chosen = (
        predictors + numbers
        or sorted(holding("date") + [i for i in indexes if columns[i].is_date])
        or [i for i in holding("key") if columns[i].kind == "number"]
        or (holding("key", "text", "code") if has_response else [])
    )
    if not chosen:
        names = [table.names[i] for i in holds if i not in table.row_names]
        held = f"only text or nothing in {listing(names)}" if names else "no other column"
        raise table.lacks(f"{table.name} has no numeric column to use: it has {held}; check `delimiter` and `x`")
    for i in sorted(table.unread.keys() & {*chosen} - {*holding("code")}):
        if i not in predictors or len(predictors) == 1:
            raise InputError(f"{table.unread[i]}; or leave the column out with `drop`")
        table.remark(warning("read-as-text", reason=str(table.unread[i])))
    quantities = [i for i in chosen if columns[i].kind == "number"]
    for doubt, positions in {
        "identifier.left-out": {*holding("key")} - {*chosen},
        "columns-ignored.text": {*holding("date", "text", "code"), *table.opaque} - {*chosen},
        "columns-ignored.empty": [i for i in holding("empty") if table.headers[i]],
        "identifier.used": [i for i in quantities if i in serial or holds[i] == "key" or _is_like_a_key(columns[i])],
    }.items():
        if positions:
            table.remark(note(doubt, columns=[table.names[i] for i in sorted(positions)]))
    return chosen


def held_in(table: Table, position: int, column: Column, with_text: bool = False) -> str:
    """Row names, a key, nothing; or what its cells are meant to be, even if they could not be read."""
    if position in table.row_names:
        return "row names"
    if isnan(column.values[0]) and np.isnan(column.values).all():
        return "empty"
    is_measured = not table.headers[position] and column.kind == "number" and not _is_whole(column.values)
    is_index = position in table.index and not is_measured
    if is_index or is_identifier(column, position <= table.variables[0], with_text):
        return "key"
    if (error := table.unread.get(position)) is None:
        return "date" if column.is_date else column.kind
    expected = getattr(error, "expected", "text")
    strays = getattr(error, "strays", ())
    if expected != "number" or not strays:
        return expected
    are_codes = all(re.fullmatch(r"(?=.*\d)\w[\w./-]*", cell) for cell in strays)
    are_many = len(strays) > 1 and getattr(error, "share", 0) > MOST_TYPOS
    return "code" if (are_codes and are_many) or _names_a_code(column) else "number"


def is_identifier(column: Column, is_first: bool = False, any_text: bool = False) -> bool:
    """Whether a column has distinct values and a name such as `record_id`; with `any_text`, text needs no such name."""
    if column.kind != "number":
        return any_text and len(column.levels) > 1 and _is_serial(column.values)
    if not COUNTER.fullmatch(column.name):
        return bool(IDENTIFIER.fullmatch(column.name)) and _is_serial(column.values)
    # Further right, `index` or `obs` is a measurement unless it counts the rows.
    values = column.values[np.isfinite(column.values)]
    return (is_first or not len(values) or np.ptp(values) < len(values)) and _is_serial(values)


def _is_whole(values: np.ndarray) -> bool:
    return not np.any(values > np.floor(values))


def _is_serial(values: np.ndarray) -> bool:
    """Whether they are whole and distinct, but for those that are missing."""
    values = np.sort(values[np.isfinite(values)])
    return _is_whole(values) and bool(np.all(np.diff(values)))


def _names_a_code(column: Column) -> bool:
    return bool(IDENTIFIER.fullmatch(column.name) or CODE.fullmatch(column.name))


def _is_like_a_key(column: Column) -> bool:
    """A code, a serial number, or a counter that starts again in each group."""
    if COUNTER.fullmatch(column.name):
        return bool(2 * np.sum(column.values[1:] == column.values[:-1] + 1) > len(column.values))
    return _names_a_code(column) or (bool(NUMBERED.fullmatch(column.name)) and _is_serial(column.values))
