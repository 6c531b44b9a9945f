"""The columns of `changes`: its signals, and the x that orders them."""

from dataclasses import replace

import numpy as np

from penalize_cli.data.columns import Column
from penalize_cli.data.doubts import note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.io.cells import blanked
from penalize_cli.io.choose import Chosen, Positions, Roles
from penalize_cli.io.defaults import default_variables
from penalize_cli.io.table import Columns, Table


def choose_signals(table: Table, roles: Roles) -> Chosen:
    """`y`, else every numeric column with no other role; and `x`, else the first such column that tells the time."""
    positions = Positions.of(table, roles)
    if len(positions.x) > 1:
        raise InputError("`x` orders the rows, so it is one column; name the signals with `y`")
    rest = positions.rest(table)
    # With `y`, dates are looked for in the first two columns only, which spares reading a wide file.
    rest = rest if not positions.y else [] if positions.x else rest[:2]
    columns = table.read([*positions.used, *rest, *positions.by], positions.by, [*positions.x, *rest])
    x = next(iter(positions.x), None)
    if x is None:
        x = _guess_x(table, {i: columns[i] for i in rest}, bool(positions.y))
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


def _guess_x(table: Table, columns: Columns, has_y: bool) -> int | None:
    """Dates, else numbers that rise evenly, as years and builds do: a straight line has no change to find.

    Numbers that fall evenly may be a countdown, or the newest rows first. Only the user knows, so they sort nothing.
    """
    if clocks := [i for i, column in columns.items() if column.kind in ("days", "seconds")]:
        return clocks[0]
    numbers = [i for i, column in columns.items() if column.kind == "number" and i not in table.row_names]
    steps = {i: _even_step(columns[i]) for i in numbers if has_y or len(numbers) > 1}
    if falling := [i for i, step in steps.items() if step < 0]:
        table.remark(warning("unordered.falling", column=table.names[falling[0]]))
    x = next((i for i, step in steps.items() if step > 0), None)
    if x is not None and not has_y:
        table.remark(note("taken-as-x", column=table.names[x]))
    return x


def _even_step(column: Column) -> float:
    """The step between its values if all are alike, else 0."""
    steps = np.diff(column.values)
    return float(steps[0]) if len(steps) > 1 and np.allclose(steps, steps[0], atol=0) else 0.0


def _has_hashes(error: InputError) -> bool:
    """Whether the cells that are no numbers are names such as 12ab34f or 1.2.1, among which numbers are names too."""
    return all(any(map(str.isdigit, cell)) for cell in getattr(error, "strays", ()))
