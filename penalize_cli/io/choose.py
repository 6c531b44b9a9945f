"""Sort a table's columns into roles: those the user named, and by default the numeric ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import Doubt
from penalize_cli.data.errors import InputError
from penalize_cli.data.levels import NUMERAL, crossed
from penalize_cli.data.options import Options, option
from penalize_cli.data.text import listing
from penalize_cli.io.cells import blanked, with_dates
from penalize_cli.io.defaults import default_variables, held_in, is_identifier
from penalize_cli.io.table import Columns, Table

CONTRASTS = ("contrast", "loss", "rss", "mse", "deviance", "nll", "loglik")
COMPLEXITIES = ("complexity", "D", "dim", "df", "n_params", "k")
COLUMNS = "Columns"
TABLES = "Tables of fitted models"
MODELS = ("model", "name", "label")
OTHER_ROLES = ("weights", "counts", "trials", "exposure", "group")

Chosen = tuple[Data, Column | None]  # the rows, and the column that groups them


@datatype
class Roles(Options):
    """Columns as the user named them."""

    x: Sequence[str] = option((), "Variables or predictors; repeat, or use commas.", "COL", panel=COLUMNS)
    y: Sequence[str] = option((), "The response.", "COL", panel=COLUMNS)
    by: Sequence[str] = option((), "One run for each group of rows; repeat, or use commas.", "COL", panel=COLUMNS)
    weights: str | None = option(None, "Precisions, or for a density importance weights.", "COL", panel=COLUMNS)
    counts: str | None = option(None, "How many rows each stands for.", "COL", panel=COLUMNS)
    trials: str | None = option(None, "The trials among which y counts successes.", "COL", panel=COLUMNS)
    exposure: str | None = option(None, "The exposure over which y counts events.", "COL", panel=COLUMNS)
    group: str | None = option(None, "Rows with the same value are related: a patient, a site.", "COL", panel=COLUMNS)
    drop: Sequence[str] = option((), "Leave a column out; repeat, or use commas.", "COL", panel=COLUMNS)
    all_columns: bool | None = option(None, "Text and dates are predictors too, where they can be.", panel=COLUMNS)


@datatype
class Positions:
    """The same roles, as 0-based positions in one table."""

    x: list[int]
    y: list[int]
    others: dict[str, int]  # by the field of `Data` that each fills
    by: list[int]
    drop: list[int]

    @classmethod
    def of(cls, table: Table, roles: Roles) -> "Positions":
        x, y, by, drop = map(table.find_all, (roles.x, roles.y, roles.by, roles.drop))
        others = {role: table.find(name) for role in OTHER_ROLES if (name := getattr(roles, role)) is not None}
        positions = cls(x, y, others, by, drop)
        for i, times in Counter([*positions.used, *by, *set(drop)]).most_common(1):
            if times > 1:
                raise InputError(f'column "{table.names[i]}" is named twice among `x`, `y`, `by`, `drop` and the like')
        return positions

    @property
    def used(self) -> list[int]:
        return [*self.x, *self.y, *self.others.values()]

    def rest(self, table: Table) -> list[int]:
        """The columns with no role, but for those that can hold no variable."""
        taken = {*self.used, *self.by, *self.drop, *table.opaque}
        return [i for i in range(len(table.names)) if i not in taken]

    def data(self, columns: Columns, doubts: Sequence[Doubt] = ()) -> Data:
        x, y = (tuple(columns[i] for i in part) for part in (self.x, self.y))
        others: dict[str, Any] = {role: columns[i] for role, i in self.others.items()}
        if "group" in others and others["group"].kind == "text":
            others["group"] = blanked(others["group"])
        return Data(x, y, doubts=tuple(doubts), **others)

    def chosen(self, table: Table, columns: Columns) -> Chosen:
        return self.data(columns, table.notes), _grouping(columns, self.by)


def _grouping(columns: Columns, by: Sequence[int]) -> Column | None:
    return crossed([columns[i] for i in by]) if by else None


def choose_variables(table: Table, roles: Roles) -> Chosen:
    """`x` and `y`. Without `x`, it is every numeric column that has no other role."""
    positions = Positions.of(table, roles)
    rest = [] if positions.x else positions.rest(table)
    labels = [i for role, i in positions.others.items() if role == "group"]
    columns = table.read(positions.used, [*positions.by, *labels], rest)
    for i in positions.y:
        if roles.all_columns and is_identifier(columns[i]):
            raise InputError(
                f'column "{table.names[i]}" has the name and the distinct whole numbers of an identifier, so there '
                "is nothing to learn; choose another with `y`, or rename it if it is a measurement"
            )
    if not positions.x:
        x = default_variables(table, {i: columns[i] for i in rest}, bool(positions.y), bool(roles.all_columns))
        for i in table.unread.keys() & x:  # codes such as 1234A
            text = table.read([i], [i])[i]
            columns[i] = blanked(text).take(slice(len(columns[i].values)))
        positions = replace(positions, x=x)
    return positions.chosen(table, columns)


def choose_estimators(table: Table, roles: Roles) -> Chosen:
    """Points as x, and as y the estimators: by default, every column that has no other role."""
    positions = Positions.of(table, roles)
    if not positions.y:
        positions = replace(positions, y=[i for i in positions.rest(table) if i not in table.row_names + table.index])
    return positions.chosen(table, table.read(positions.used, positions.by))


def choose_series(table: Table, roles: Roles) -> Chosen:
    """The signal, and the column that labels its positions: `x`, else a column of dates or of rising numbers.

    Without `y`, the signal is the last numeric column.
    """
    positions = Positions.of(table, roles)
    if len(positions.x) > 1:
        raise InputError("`x` labels the positions, so it is one column; name the signal with `y`")
    rest = [] if positions.y else positions.rest(table)
    columns = table.read(positions.used, [*positions.x, *positions.by], rest)
    labels = with_dates(columns[positions.x[0]], table.spelling) if positions.x else None
    if not positions.y:
        last = [i for i in rest if held_in(table, i, columns[i]) == "number"][-1:]  # a slip in another stops nothing
        y = default_variables(table, {i: columns[i] for i in last or rest}, has_response=False)[-1:]
        axes = [i for i in rest if i not in y and (columns[i].is_date or (_rises(columns[i]) and i in table.variables))]
        labels = labels or (columns[axes[0]] if axes else None)
        positions = replace(positions, y=y)
    data, by = replace(positions, x=[]).chosen(table, columns)
    return replace(data, labels=labels), by


def _rises(column: Column) -> bool:
    return column.kind == "number" and bool(np.all(column.values[1:] > column.values[:-1]))


@datatype
class ModelColumns(Options):
    """The columns of a table of fitted models, as the user named them."""

    contrast_column: str | None = option(None, "The training loss.", "COL", panel=TABLES)
    complexity_column: str | None = option(None, "The dimension.", "COL", panel=TABLES)
    model_column: str | None = option(None, "The names.", "COL", panel=TABLES)


def _named(table: Table, usual: Sequence[str], given: str | None = None) -> list[int]:
    """The column that is given, else the first with a usual name, else none."""
    return [i for name in usual for i in table.matches(name)][:1] if given is None else [table.find(given)]


def means_models(table: Table, family: str | None, roles: Roles, named: ModelColumns) -> bool:
    """Whether the options or, failing those, the column names say that the rows are fitted models."""
    if family is not None or named != ModelColumns():
        return family in ("table", None)
    if roles.x or roles.y:
        return False
    return bool(_named(table, CONTRASTS) and _named(table, COMPLEXITIES))


def choose_models(
    table: Table, named: ModelColumns, extras: Sequence[str], by: Sequence[str], needs_complexity: bool = True
) -> Chosen:
    """A table of fitted models, with the contrast as y, and as x the complexity followed by the `extras`."""
    groups = table.find_all(by)
    contrast = _named(table, CONTRASTS, named.contrast_column)
    complexity = _named(table, COMPLEXITIES, named.complexity_column)
    if not contrast or (needs_complexity and not complexity):
        role = "complexity" if contrast else "contrast"
        raise InputError(f"{table.name} has no {role} column among {listing(table.names)}; pass `{role}_column`")
    numeric = [*contrast, *complexity, *map(table.find, extras)]
    model = _named(table, MODELS, named.model_column)
    names = model or [i for i in [*table.variables[:1], *table.row_names] if i not in (*numeric, *groups)][:1]
    columns = table.read(numeric, [i for i in (*names, *groups) if i not in numeric])
    labels = next((columns[i] for i in names if model or not all(map(NUMERAL.fullmatch, columns[i].levels))), None)
    y, *x = (columns[i] for i in numeric)
    if not complexity:
        x.insert(0, Column("position", np.arange(1.0, len(y.values) + 1)))
    return Data(tuple(x), (y,), labels=labels, doubts=tuple(table.notes)), _grouping(columns, groups)


def choose_shaped_models(table: Table, named: ModelColumns, in_shapes: Sequence[str], roles: Roles) -> Chosen:
    """As `choose_models`, with the columns that a shape mentions or, with no shape, capushe's `pen`."""
    if len(roles.x) > 1 or len(roles.y) > 1:
        raise InputError("in a table of fitted models, `x` is the one complexity column and `y` the contrast")
    named = ModelColumns(
        named.contrast_column or next(iter(roles.y), None),
        named.complexity_column or next(iter(roles.x), None),
        named.model_column,
    )
    extras = [name for name in in_shapes or ["pen"] if name != "D" and table.matches(name)]
    return choose_models(table, named, extras, roles.by)
