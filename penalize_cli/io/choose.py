"""Sort a table's columns into roles: those the user named, and by default the numeric ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Message
from penalize_cli.data.errors import InputError
from penalize_cli.data.options import Options, option
from penalize_cli.data.text import listing
from penalize_cli.io.table import Table

CONTRASTS = ("contrast", "loss", "rss", "mse", "deviance", "nll", "loglik")
COMPLEXITIES = ("complexity", "D", "dim", "df", "n_params", "k")
COLUMNS, TABLES = "Columns", "Tables of fitted models"
MODELS = ("model", "name", "label")

Chosen = tuple[Data, Column | None]  # the rows, and the column that groups them


@dataclass(frozen=True)
class Roles(Options):
    """Columns as the user named them."""

    x: Sequence[str] = option((), "Variables or predictors; repeat, or use commas.", "COL", panel=COLUMNS)
    y: Sequence[str] = option((), "The response.", "COL", panel=COLUMNS)
    by: str | None = option(None, "One run for each group of rows.", "COL", panel=COLUMNS)
    weights: str | None = option(None, "Precisions, or for a density importance weights.", "COL", panel=COLUMNS)
    counts: str | None = option(None, "How many rows each stands for.", "COL", panel=COLUMNS)


def _find(table: Table, name: str | None) -> int | None:
    return None if name is None else table.find(name)


def _read(table: Table, positions: Sequence[int | None], as_text: Sequence[int | None]) -> dict[int | None, Column]:
    text = [i for i in as_text if i is not None]
    wanted = dict.fromkeys(i for i in [*positions, *text] if i is not None)
    return dict(table.read(list(wanted), text).items())


def _require_distinct(table: Table, positions: Sequence[int | None]) -> None:
    used = [i for i in positions if i is not None]
    if len(set(used)) < len(used):
        twice = next(i for i in used if used.count(i) > 1)
        raise InputError(f'column "{table.names[twice]}" is named twice among `x`, `y`, `by` and the like')


def _numeric_first(table: Table, columns: list[Column], or_else: bool) -> tuple[list[Column], list[Message]]:
    """The numeric columns; failing those the dates or, with `or_else`, the text. A note names the rest."""
    filled = [column for column in columns if not np.isnan(column.values).all()]
    chosen = [column for column in filled if column.kind == "number"]
    chosen = chosen or [column for column in filled if column.is_date] or (filled if or_else else [])
    if not chosen:
        held = f"only text or nothing in {listing(c.name for c in columns)}" if columns else "no other column"
        raise InputError(f"{table.name} has no numeric column to use: it has {held}; check `delimiter` and `x`")
    taken = set(map(id, chosen))
    unused = [c for c in columns if id(c) not in taken]
    named = [c for c in unused if not (c.name.startswith("column ") and np.isnan(c.values).all())]
    for column in named:
        if np.isnan(column.values).all() and column is columns[-1]:
            raise InputError(f'{table.name}: column "{column.name}" has no values; name the others with `x`')
    text = f"Left out columns that are not numeric: {listing(c.name for c in named)}. To use one, pass `x`."
    return chosen, [Message("columns-ignored", text)] if named else []


def choose_variables(table: Table, roles: Roles) -> Chosen:
    """`x` and `y`. Without `x`, it is every numeric column that has no other role."""
    x, y = table.find_all(roles.x), table.find_all(roles.y)
    by, weights, counts = (_find(table, name) for name in (roles.by, roles.weights, roles.counts))
    _require_distinct(table, [*x, *y, by, weights, counts])
    rest = [] if x else [i for i in table.variables if i not in (*y, by, weights, counts)]
    columns = _read(table, [*x, *rest, *y, weights, counts], [by])
    variables, notes = [columns[i] for i in x], list[Message]()
    if not x:
        variables, notes = _numeric_first(table, [columns[i] for i in rest], or_else=bool(y))
    data = Data(
        tuple(variables),
        tuple(columns[i] for i in y),
        columns.get(weights),
        columns.get(counts),
        doubts=(*table.notes, *notes),
    )
    return data, columns.get(by)


def choose_estimators(table: Table, roles: Roles) -> Chosen:
    """Points as x, and as y the estimators: by default, every column that has no other role."""
    x, y = table.find_all(roles.x), table.find_all(roles.y)
    by, weights, counts = (_find(table, name) for name in (roles.by, roles.weights, roles.counts))
    y = y or [i for i in table.variables if i not in (*x, by, weights, counts)]
    _require_distinct(table, [*x, *y, by])
    columns = _read(table, [*x, *y, weights, counts], [by])
    points, estimators = (tuple(columns[i] for i in part) for part in (x, y))
    data = Data(points, estimators, columns.get(weights), columns.get(counts), doubts=tuple(table.notes))
    return data, columns.get(by)


def choose_series(table: Table, roles: Roles) -> Chosen:
    """The signal (`y`, else the last numeric column) and the column that labels its positions."""
    x, y, by = table.find_all(roles.x), table.find_all(roles.y), _find(table, roles.by)
    _require_distinct(table, [*x, *y, by])
    if len(x) > 1:
        raise InputError("`x` labels the positions, so it is one column; name the signal with `y`")
    rest = [] if y else [i for i in table.variables if i not in (*x, by)]
    columns = _read(table, [*y, *rest], [*x, by])
    signal, labels = [columns[i] for i in y], None
    if x:
        from penalize_cli.io.dates import with_dates

        labels = with_dates(columns[x[0]], table.spelling.date_format)
    if not y:
        signal = _numeric_first(table, [columns[i] for i in rest], or_else=False)[0][-1:]
        others = (columns[i] for i in rest if columns[i] is not signal[0] and columns[i].kind != "text")
        labels = labels or next((c for c in others if c.is_date or np.all(np.diff(c.values) > 0)), None)
    return Data(y=tuple(signal), labels=labels, doubts=tuple(table.notes)), columns.get(by)


@dataclass(frozen=True)
class ModelColumns(Options):
    """The columns of a table of fitted models, as the user named them."""

    contrast_column: str | None = option(None, "The training loss.", "COL", panel=TABLES)
    complexity_column: str | None = option(None, "The dimension.", "COL", panel=TABLES)
    model_column: str | None = option(None, "The names.", "COL", panel=TABLES)


def first_named(table: Table, names: Sequence[str]) -> int | None:
    return next((found[0] for name in names if (found := table.matches(name))), None)


def means_models(table: Table, family: str | None, roles: Roles, named: ModelColumns) -> bool:
    """Whether the options or, failing those, the column names say that the rows are fitted models."""
    if family is not None or named != ModelColumns():
        return family in ("table", None)
    if roles.x or roles.y:
        return False
    return first_named(table, CONTRASTS) is not None and first_named(table, COMPLEXITIES) is not None


def choose_models(
    table: Table, named: ModelColumns, extras: Sequence[str], by: str | None, needs_complexity: bool = True
) -> Chosen:
    """A table of fitted models, with the contrast as y, and as x the complexity followed by the `extras`."""
    group = _find(table, by)
    contrast = first_named(table, CONTRASTS) if named.contrast_column is None else table.find(named.contrast_column)
    complexity = (
        first_named(table, COMPLEXITIES) if named.complexity_column is None else table.find(named.complexity_column)
    )
    model = first_named(table, MODELS) if named.model_column is None else table.find(named.model_column)
    if contrast is None or (complexity is None and needs_complexity):
        role = "contrast" if contrast is None else "complexity"
        raise InputError(f"{table.name} has no {role} column among {listing(table.names)}; pass `{role}_column`")
    others = [table.find(name) for name in extras]
    numeric = [contrast, complexity, *others]
    spare = [i for i in [*table.variables[:1], *table.row_names] if i not in (*numeric, group)]
    guess = spare[0] if spare and model is None else None
    columns = _read(table, numeric, [i for i in (model, guess, group) if i not in numeric])
    labels = columns.get(model)
    if guess is not None and not all(level.lstrip("-").replace(".", "").isdigit() for level in columns[guess].levels):
        labels = columns[guess]
    y = columns[contrast]
    sizes = columns.get(complexity) or Column("position", np.arange(1.0, len(y.values) + 1))
    x = (sizes, *(columns[i] for i in others))
    return Data(x, (y,), labels=labels, doubts=tuple(table.notes)), columns.get(group)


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
