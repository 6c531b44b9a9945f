"""The columns of `changes`: its signals, and the x that orders them."""

from dataclasses import replace

import numpy as np

from penalize_cli.data.columns import Column
from penalize_cli.data.errors import InputError
from penalize_cli.io.cells import blanked
from penalize_cli.io.choose import Chosen, Positions, Roles
from penalize_cli.io.defaults import default_variables
from penalize_cli.io.table import Table


def choose_signals(table: Table, roles: Roles) -> Chosen:
    """`y`, else every numeric column with no other role; and `x`, else the first such column that tells the time."""
    positions = Positions.of(table, roles)
    if len(positions.x) > 1:
        raise InputError("`x` orders the rows, so it is one column; name the signals with `y`")
    rest = positions.rest(table)
    # With `y`, dates are looked for in the first two columns only, which spares reading a wide file.
    rest = rest if not positions.y else [] if positions.x else rest[:2]
    by = [] if positions.by is None else [positions.by]
    columns = table.read([*positions.used, *rest, *by], by, [*positions.x, *rest])
    x = next(iter(positions.x), None)
    if x is None:
        has_signal = bool(positions.y) or sum(columns[i].kind == "number" for i in rest) > 1
        clocks = [i for i in rest if columns[i].kind in ("days", "seconds")]
        x = next(iter(clocks or [i for i in rest if has_signal and _counts_along(columns[i])]), None)
    elif x in table.unread:
        if getattr(table.unread[x], "expected", "") != "number" or not _has_hashes(table.unread[x]):
            raise table.unread[x]
        columns[x] = blanked(table.read([x], [x])[x]).take(slice(len(columns[x].values)))
    if not positions.y:
        others = {i: columns[i] for i in rest if i != x}
        outcomes = [i for i, column in others.items() if column.kind == "text" and len(column.levels) == 2]
        numeric = any(column.kind == "number" or i in table.unread for i, column in others.items())
        y = outcomes if outcomes and not numeric else default_variables(table, others, has_response=False)
        positions = replace(positions, y=y)
    data, group = replace(positions, x=[]).chosen(table, columns)
    return replace(data, labels=None if x is None else columns[x]), group


def _counts_along(column: Column) -> bool:
    """Whether it holds evenly spaced numbers, as years, builds and a spreadsheet's days are."""
    steps = np.diff(column.values)
    return bool(column.kind == "number" and len(steps) > 1 and steps[0] and np.allclose(steps, steps[0], atol=0))


def _has_hashes(error: InputError) -> bool:
    """Whether the cells that are no numbers are names such as 12ab34f or 1.2.1, among which numbers are names too."""
    return all(any(map(str.isdigit, cell)) for cell in getattr(error, "strays", ()))
