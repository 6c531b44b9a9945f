"""From the columns that were named to the rows that a family can fit."""

from dataclasses import replace

from penalize_cli.data.columns import Column, require_numeric, require_varying
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError, require_choice
from penalize_cli.data.meanings import sentinels, with_one_spelling
from penalize_cli.data.missing import filled, lost_rows
from penalize_cli.data.text import listing
from penalize_cli.losses import LOSSES, Loss
from penalize_cli.losses.reading import under_loss
from penalize_cli.selection.catalogue import METHODS
from penalize_cli.selection.family import Method
from penalize_cli.selection.slope_options import ResponseOptions


def arranged(data: Data, name: str | None, one_list: bool = True) -> tuple[str, Data]:
    """The family, by default if none is named, and the data with the response in its place."""
    columns = (*data.x, *data.y)
    count = len(columns)
    nested = "polynomial" if count == 2 and columns[0].kind != "text" else "nested"
    name = name or ("histogram" if count == 1 else nested if one_list else "auto")
    require_choice("family", name, METHODS)
    kind = METHODS[name].kind
    names = listing(column.name for column in columns)
    if kind in ("table", "series"):
        return name, data
    if kind == "clusters" and data.y:
        raise InputError(f"{name} has no response; name its variables with `x`")
    if kind == "density" and count > 1:
        raise InputError(f"{name} takes one column, not {count} ({names}); choose it with `x`")
    if kind in ("density", "clusters"):
        return name, replace(data, x=columns, y=())
    if count < 2 or len(data.y) > 1 or (kind == "curve" and count > 2):
        needs = "one predictor" if kind == "curve" else "predictors"
        raise InputError(f"{name} takes {needs} and one response, but has {names}; choose them with `x` and `y`")
    return name, replace(data, x=columns[:-1], y=columns[-1:])


def usable(data: Data, family: Method, options: ResponseOptions | None = None) -> Data:
    """The complete rows, under their loss."""
    options = options or ResponseOptions()
    likelihood = options.likelihood or ("quantile" if options.quantile else None)
    if likelihood and not family.is_regression:
        _require_able(family, LOSSES[likelihood]())
    if family.kind == "table":
        return data
    require_numeric(*(() if family.kind == "predictors" else data.x), *(() if family.is_regression else data.y))
    if not family.is_regression and (data.weights or data.counts or data.trials or data.exposure):
        raise InputError("`weights`, `counts`, `trials` and `exposure` are for regressions; for a density, see pco")
    if data.group and not family.is_regression:
        raise InputError("`group` is for regressions; for one run on each group of rows, use `by`")
    if family.is_regression:
        data = with_one_spelling(data).noting(*sentinels(data))
    can_fill = family.kind == "predictors" and not data.is_curve  # a curve has no place for a row without its x
    fills = can_fill and options.missing == "fill"
    needed = replace(data, x=()) if fills else data
    data = data.complete(2 if data.counts else family.least_rows, needed.columns).weighed(family.least_rows)
    data = data.noting(*lost_rows(needed, can_fill))
    if fills:
        data = filled(data)
    data = replace(data, x=tuple(map(Column.with_sorted_levels, data.x)))
    if family.kind != "series" and not can_fill:  # a constant series has an answer, and a table other columns
        require_varying(*data.x)
    if family.is_regression:
        parameters = {key: getattr(options, key) for key in ("quantile", "power") if getattr(options, key)}
        data = under_loss(data, likelihood, parameters, family.takes)
        _require_able(family, data.loss)
    return data


def _require_able(family: Method, loss: Loss) -> None:
    if not family.takes(loss):
        able = ", ".join(name for name, other in METHODS.items() if other.takes(loss))
        raise InputError(f"this family cannot fit a {loss.name} response; as `family`, these can: {able}")
