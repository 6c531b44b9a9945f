"""Which columns are variables when the user names none."""

import re
from collections.abc import Sequence
from itertools import takewhile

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
# What R, data.table, Spark and DuckDB call an index that had no name; and names which show that it is no such thing.
STAND_IN = re.compile(r"X(\.\d+)?|V1|_c0|column0+")
SIBLING = re.compile(r"Y\d*|V2|_c1|column0*1")
LEVEL = re.compile(r"|level_\d|Unnamed: \d")  # of a pandas index that has several
CODE = re.compile(r"(?i:(.*[\W_])?(zip|(zip|post|postal|bar)?code|sku|isbn|ref|phone))")
MOST_TYPOS = 0.1  # a larger share of cells such as 1234A among numbers are no slips: the column holds codes


def default_variables(table: Table, columns: Columns, has_response: bool, with_text: bool = False) -> list[int]:
    """Among the columns with no other role: the numeric ones, and `with_text` all those that can predict a response.

    A response that is not named is the last numeric column, and comes last. Failing all else, dates are taken, then
    identifiers, then text. Notes name what is left out. A column to be read as text stays in `table.unread`.
    """
    filled = [i for i, column in columns.items() if not np.isnan(column.values).all()]
    first = min(table.variables, default=0)
    keys = [i for i in filled if i in table.index or is_identifier(columns[i], i <= first, with_text)]
    keys += [i for i in _levels(table) if i in filled and _is_whole(columns[i])]
    suspects = [i for i in _stand_ins(table) if i in filled and _is_serial(columns[i])]
    others = [i for i in set(filled) - {*keys, *suspects, *table.row_names} if columns[i].kind == "number"]
    if len(others) + has_response > 1:  # beside one other variable, it may well be x
        keys += [i for i in suspects if np.all(np.diff(columns[i].values) == 1)]
    usual = sorted(set(filled) - {*keys, *table.row_names})
    chosen = [i for i in usual if _holds(table, i, columns) == "number"]
    predictors = []
    if with_text and (has_response or len(chosen) > 1):
        response = [] if has_response else chosen[-1:]
        predictors = [i for i in usual if i not in response]
        chosen = predictors + response
    dates = [i for i in filled if _holds(table, i, columns) == "date"]
    chosen = (
        chosen
        or [i for i in dates if has_response or i not in table.row_names]
        or [i for i in keys if columns[i].kind == "number" and i not in table.row_names]
        or [i for i in filled if has_response and i not in table.row_names]
    )
    names = [column.name for i, column in columns.items() if i not in table.row_names]
    if not chosen:
        held = f"only text or nothing in {listing(names)}" if names else "no other column"
        raise table.lacks(f"{table.name} has no numeric column to use: it has {held}; check `delimiter` and `x`")
    for i in chosen:
        if i in table.unread and _holds(table, i, columns) != "code":
            if i not in predictors or len(predictors) == 1:
                raise InputError(f"{table.unread[i]}; or leave the column out with `drop`")
            table.remark(warning("read-as-text", reason=str(table.unread[i])))
    _remark(table, columns, chosen, keys, filled)
    used = [i for i in chosen if i in suspects or _is_like_a_key(columns[i], i in keys)]
    if used:
        table.remark(note("identifier.used", columns=[table.names[i] for i in used]))
    return chosen


def _levels(table: Table) -> list[int]:
    """The first columns, if several have no name of their own and others do."""
    unnamed = list(takewhile(lambda i: LEVEL.fullmatch(table.headers[i]), range(len(table.headers))))
    return unnamed if 1 < len(unnamed) < len(table.headers) else []


def _stand_ins(table: Table) -> list[int]:
    if any(map(SIBLING.fullmatch, table.headers)):
        return []
    return list(takewhile(lambda i: STAND_IN.fullmatch(table.headers[i]), table.variables))


def _remark(table: Table, columns: Columns, chosen: Sequence[int], keys: Sequence[int], filled: Sequence[int]) -> None:
    unused = sorted({*columns, *table.opaque} - {*chosen, *table.row_names})
    empty = set(columns) - set(filled)
    for doubt, positions in {
        "identifier.left-out": [i for i in unused if i in keys],
        "columns-ignored.text": [i for i in unused if i not in keys and i not in empty],
        "columns-ignored.empty": [i for i in unused if i in empty and table.headers[i]],
    }.items():
        if positions:
            table.remark(note(doubt, columns=[table.names[i] for i in positions]))


def _is_like_a_key(column: Column, is_key: bool) -> bool:
    if is_key:
        return not column.is_date
    counts = COUNTER.fullmatch(column.name) and 2 * np.sum(np.diff(column.values) == 1) > len(column.values)
    counts = counts or (NUMBERED.fullmatch(column.name) and _is_serial(column))
    return column.kind == "number" and bool(IDENTIFIER.fullmatch(column.name) or CODE.fullmatch(column.name) or counts)


def _is_whole(column: Column) -> bool:
    return column.kind == "number" and not np.any(column.values[np.isfinite(column.values)] % 1)


def _is_serial(column: Column) -> bool:
    return _is_whole(column) and len(np.unique(column.values)) == len(column.values)


def is_identifier(column: Column, is_first: bool = False, any_text: bool = False) -> bool:
    """Whether a column has distinct values and a name such as `record_id`; with `any_text`, text needs no such name."""
    if column.kind == "text":
        named = any_text and len(column.levels) > 1
    else:
        named = column.kind == "number" and bool(IDENTIFIER.fullmatch(column.name) or COUNTER.fullmatch(column.name))
    if not named:
        return False
    values = column.values[np.isfinite(column.values)]
    if not is_first and COUNTER.fullmatch(column.name) and len(values) and np.ptp(values) >= len(values):
        return False  # further right, `index` or `obs` is a measurement unless it counts the rows
    return bool(np.all(values % 1 == 0)) and len(np.unique(values)) == len(values)


def _holds(table: Table, position: int, columns: Columns) -> str:
    """What a column is meant to hold, even if it could not be read."""
    column = columns[position]
    error = table.unread.get(position)
    if error is None:
        return "date" if column.is_date else column.kind
    expected = getattr(error, "expected", "text")
    strays = getattr(error, "strays", ())
    if expected != "number" or not strays:
        return expected
    coded = all(re.fullmatch(r"(?=.*\d)\w[\w./-]*", cell) for cell in strays)
    many = len(strays) > 1 and getattr(error, "share", 0) > MOST_TYPOS
    return "code" if (coded and many) or CODE.fullmatch(column.name) or IDENTIFIER.fullmatch(column.name) else "number"
