"""The columns of `changes`: its signals, the x that orders them, and the others, which may bear on either."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from penalize_cli.changes.order import as_versions, counts_down
from penalize_cli.data.columns import Column
from penalize_cli.data.doubts import note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.io.cells import blanked
from penalize_cli.io.choose import Chosen, Positions, Roles
from penalize_cli.io.defaults import default_variables
from penalize_cli.io.table import Columns, Table

MOST_OTHERS = 20  # with `y`, no more are read, which spares a wide file
MOST_VERSIONS = 10_000


def choose_signals(table: Table, roles: Roles, named: Sequence[int] = ()) -> Chosen:
    """`y`, else every numeric column with no other role; and `x`, else the first such column that tells the time.

    The `named` columns are kept as x, in their own words, and so are other text and dates.
    """
    positions = Positions.of(table, roles)
    if len(positions.x) > 1:
        raise InputError("`x` orders the rows, so it is one column; name the signals with `y`")
    if {*named} & {*positions.used}:
        raise InputError("the column in `unit` or `adjust` is also named in `x`, `y` or the like")
    rest = [i for i in positions.rest(table) if i not in named][: MOST_OTHERS if positions.y else None]
    as_text = list(dict.fromkeys([*positions.by, *named]))
    columns = table.read([*positions.used, *rest, *as_text], as_text, [*positions.x, *rest])
    x = positions.x[0] if positions.x else _guess_x(table, {i: columns[i] for i in rest}, bool(positions.y))
    rest = [i for i in rest if i != x]
    if not positions.y:
        others = {i: columns[i] for i in rest}
        outcomes = [i for i, column in others.items() if column.kind == "text" and len(column.levels) == 2]
        numeric = any(column.kind == "number" or i in table.unread for i, column in others.items())
        y = outcomes if outcomes and not numeric else default_variables(table, others, has_response=False)
        positions = replace(positions, y=y)
    for i in rest:
        if getattr(table.unread.get(i), "expected", "") == "date" and (x is None or not columns[x].is_date):
            table.remark(warning("unordered.unread", column=table.names[i]))
    context = [i for i in rest if columns[i].kind != "number" and i not in positions.y]
    data, group = replace(positions, x=[*dict.fromkeys(named), *context]).chosen(table, columns)
    return replace(data, labels=None if x is None else _labels(table, x, columns[x])), group


def _labels(table: Table, x: int, column: Column) -> Column:
    """As text where some numbers are names: hashes among which 12ab34f stands, or versions such as 3.9 and 3.10."""
    error = table.unread.get(x)
    if error:
        is_named = all(any(map(str.isdigit, cell)) for cell in getattr(error, "strays", ()))
        if getattr(error, "expected", "") != "number" or not is_named:
            raise error
    elif column.kind != "number" or not table.holds_text(x) or not np.nansum(column.values % 1):
        return column
    text = blanked(table.read([x], [x])[x]).take(slice(len(column.values)))
    return text if error or _are_versions(text, column.values) else column


def _are_versions(text: Column, numbers: np.ndarray) -> bool:
    """Whether 3.10 is written beside 3.9, or the rows are in order as versions and not as numbers."""
    known = np.isfinite(text.values)
    first = np.flatnonzero(known)[np.sort(np.unique(text.values[known], return_index=True)[1])]
    if len(first) > MOST_VERSIONS:
        return False
    names = text.take(first).as_text()
    order = as_versions(names)
    if order is None or any(re.search(r"\.0\d", name) for name in names):
        return False
    digits = {len(name.partition(".")[2]) for name in names}
    has_tens = 1 in digits and any(re.search(r"\.\d+0$", name) for name in names)
    return has_tens or (_is_monotone(order) and not _is_monotone(numbers[first]))


def _is_monotone(values: np.ndarray) -> bool:
    return bool(abs(np.sign(np.diff(values)).sum()) == len(values) - 1)


def _guess_x(table: Table, columns: Columns, has_y: bool) -> int | None:
    """Dates, else numbers that rise evenly, as years and builds do: a straight line has no change to find.

    Numbers that keep falling may be a countdown, or the newest rows first. Only the user knows, so they sort nothing.
    """
    dates = [i for i, column in columns.items() if column.kind in ("days", "seconds")]
    if dates:
        return dates[0]
    numbers = [i for i, column in columns.items() if column.kind == "number" and i not in table.row_names]
    steps = {i: _even_step(columns[i]) for i in numbers if has_y or len(numbers) > 1}
    falling = [i for i, step in steps.items() if step < 0]
    falling += [i for i, column in columns.items() if (has_y or column.kind == "text") and counts_down(column)]
    for i in falling[:1]:
        table.remark(warning("unordered.backwards", column=table.names[i]))
    x = next((i for i, step in steps.items() if step > 0), None)
    if x is not None and not has_y:
        table.remark(note("taken-as-x", column=table.names[x]))
    return x


def _even_step(column: Column) -> float:
    """The step between its values if all are alike, else 0."""
    steps = np.diff(column.values)
    return float(steps[0]) if len(steps) > 1 and np.allclose(steps, steps[0], atol=0) else 0.0
