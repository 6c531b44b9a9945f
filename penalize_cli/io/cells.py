"""Turn a column of cells into numbers, dates or categories: the one reading, for files and for Python."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pyarrow as pa

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.errors import InputError
from penalize_cli.data.levels import TRUTHS, renumbered
from penalize_cli.io.arrow import Cells, floats, strings
from penalize_cli.io.spelling import MISSING, PLAIN, Spelling


def interpret(name: str, cells: Cells, spelling: Spelling, first_row: int = 0) -> tuple[Column, Spelling]:
    """Numbers or dates if most cells are, when any other cell is an error; else categories.

    Also returns the spelling, with all that these cells settle.
    """
    if isinstance(cells, np.ndarray):
        return _numbers(name, cells, spelling)
    kind = cells.type
    if spelling.may_be_digits and pa.types.is_integer(kind):
        spelling = replace(spelling, literal=False)
    elif spelling.kind not in ("label", "text"):
        is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
        if is_number or (pa.types.is_boolean(kind) and spelling.kind == "number"):
            return _numbers(name, floats(cells), spelling)
        if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
            from penalize_cli.io.dates import from_temporal

            return from_temporal(name, cells, spelling)
    try:
        text = cells.cast(pa.string())
    except pa.ArrowInvalid:
        text = strings([cell.decode(errors="replace") for cell in cells.to_pylist()])
        _from_text(name, text, spelling, first_row)  # among numbers, this names the cell
        raise InputError("it has text that is not UTF-8; pass `encoding`, such as cp1252") from None
    return _from_text(name, text, spelling, first_row)


def _numbers(name: str, values: Array, spelling: Spelling) -> tuple[Column, Spelling]:
    """A code for missing is matched by its value, so that -999 finds -999.0."""
    if codes := [float(cell) for cell in spelling.missing if re.match(PLAIN["."], cell)]:
        values = np.where(np.isin(values, codes), np.nan, values)
    spelling = _of_numbers(spelling, bool(spelling.decimal) and any(value % 1 > 0 for value in values[:100].tolist()))
    return Column(name, values, notation=spelling.notation), spelling


@lru_cache  # the columns of a wide table are spelt alike
def _of_numbers(spelling: Spelling, shows_decimal: bool) -> Spelling:
    return replace(spelling, kind="number", decimal_fixed=spelling.decimal_fixed or shows_decimal)


def _from_text(name: str, cells: Cells, spelling: Spelling, first_row: int) -> tuple[Column, Spelling]:
    from penalize_cli.io.dates import as_dates, as_told
    from penalize_cli.io.levels import CellError, Levels
    from penalize_cli.io.numbers import as_numbers, plain_numbers

    is_literal = spelling.kind is None and spelling.literal
    may_be_number = spelling.kind in (None, "number") and not is_literal
    if may_be_number and (values := plain_numbers(cells, spelling)) is not None:
        return _numbers(name, values, spelling)
    levels = Levels(cells, first_row, spelling.missing)
    written = levels.written.to_pylist
    if spelling.kind is None and not levels.rows.any() and not (is_literal and any(written())):
        return Column(name, np.full(len(cells), np.nan)), spelling
    are_digit_dates = spelling.may_be_digits and as_told(levels, spelling)
    if may_be_number and not are_digit_dates and (found := as_numbers(levels, spelling)):
        return _numbers(name, *found)
    with suppress(*([CellError] if is_literal else [])):
        if spelling.kind not in ("label", "text") and levels.rows.any() and (dates := as_dates(name, levels, spelling)):
            return dates
    if spelling.kind not in (None, "text", "label"):
        return Column(name, np.full(len(cells), np.nan), spelling.kind), spelling
    # An accent may be stored with its letter or after it: both are one level.
    text = Column.of_text(name, [unicodedata.normalize("NFC", cell) for cell in written()])
    if spelling.kind == "label":
        return text.take(levels.codes), spelling
    return blanked(text, spelling).take(levels.codes), replace(spelling, kind="text")


def blanked(labels: Column, spelling: Spelling | None = None) -> Column:
    """Labels as categories, among which "NA" and the like are missing, and TRUE and true are one."""
    spelling = spelling or Spelling()
    missing = {"", *spelling.missing, *(() if spelling.literal else MISSING)}
    if missing.isdisjoint(labels.levels) and set(TRUTHS).isdisjoint(map(str.lower, labels.levels)):
        return replace(labels, notation=spelling.notation)  # a column of identifiers has nearly as many levels as rows
    truths = dict[str, str]()
    names = [truths.setdefault(s.lower(), s) if s.lower() in TRUTHS else s for s in labels.levels]
    index = {name: i for i, name in enumerate(dict.fromkeys(name for name in names if name not in missing))}
    codes = np.array([index.get(name, np.nan) for name in names], float)
    return replace(renumbered(labels, codes, list(index)), notation=spelling.notation)


def with_dates(labels: Column, spelling: Spelling) -> Column:
    """Labels as they are written, which also know their dates if they all plainly are dates."""
    with suppress(InputError):
        dates = _from_text(labels.name, strings(labels.levels), spelling, 0)[0]
        if dates.is_date:
            return replace(labels, dates=dates)
    return labels
