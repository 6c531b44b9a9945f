"""Numbers as locales and spreadsheets write them: 1.234,5 and (12.5) and 40 %."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.doubts import Message
from penalize_cli.data.errors import InputError
from penalize_cli.io.levels import Levels, matching
from penalize_cli.io.spelling import Spelling, any_number, grouping_marks

NEGATIVES = (("[−–]", "-"), (r"^\((.*)\)$", r"-\1"), (r"^(.*[0-9])-$", r"-\1"))
WITH_UNIT = r"^(?P<sign>[+-]?)(?P<before>[$€£¥]?) ?(?P<digits>[+-]?[0-9.,'’ ]*[0-9]) ?(?P<after>[^0-9]*)$"


def as_numbers(text: Column, spelling: Spelling, notes: list[Message]) -> Column | None:
    """The column as numbers, or None if most of it is something else."""
    levels = Levels(text)
    cells = levels.cells
    for pattern, replacement in NEGATIVES:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    marks = [spelling.decimal or "."] if spelling.decimal_given else [".", ","]
    unit = ""
    if max(levels.share(matching(cells, any_number(mark))) for mark in ".,") < 0.5:
        cells, unit = _without_unit(cells, levels)
    parsed = {mark: matching(cells, any_number(mark)) for mark in ".,"}
    if max(map(levels.share, parsed.values())) < 0.5:
        return None
    mark = max(marks, key=lambda mark: (levels.share(parsed[mark]), mark == (spelling.decimal or ".")))
    levels.require_all(parsed[mark], "a number")
    if spelling.decimal is None and all(levels.share(parsed[mark]) == 1 for mark in marks):
        _require_unambiguous(cells, levels)
    if unit:
        notes.append(Message("unit-removed", f'Read column "{text.name}" without its unit, "{unit}".'))
    return Column(text.name, levels.spread(_values(cells, parsed[mark], mark)))


def _without_unit(cells: pa.Array, levels: Levels) -> tuple[pa.Array, str]:
    """Strip the commonest unit from the cells that bear it. Cells with another are left to be refused."""
    units = pc.replace_substring_regex(cells, WITH_UNIT, r"\2\4")
    bearing = matching(cells, WITH_UNIT) & (levels.rows > 0)
    if not bearing.any():
        return cells, ""
    names, index = np.unique(np.array(units.to_pylist(), object)[bearing], return_inverse=True)
    unit = names[np.bincount(index, levels.rows[bearing]).argmax()]
    chosen = bearing & pc.equal(units, unit).to_numpy(zero_copy_only=False)
    if levels.share(chosen) < 0.9:  # codes such as 1a and 2b
        return cells, ""
    return pc.if_else(chosen, pc.replace_substring_regex(cells, WITH_UNIT, r"\1\3"), cells), unit


def _require_unambiguous(cells: pa.Array, levels: Levels) -> None:
    """Every cell reads both ways. A point is taken for decimal unless 987 stands beside 1.234."""
    doubtful = matching(cells, ",")
    if not doubtful.any() and levels.share(matching(cells, "^-?[0-9]{3}$")) > 0:
        doubtful = matching(cells, r"\.")
    if levels.share(doubtful) > 0 and levels.rows.any():
        raise InputError(
            f'{levels.cite(doubtful)}, whose mark may be decimal or group thousands; pass `decimal` "." or ","'
        )


def _values(cells: pa.Array, parsed: Array, mark: str) -> Array:
    digits = pc.replace_substring(pc.replace_substring_regex(cells, grouping_marks(mark), ""), ",", ".")
    return pc.if_else(parsed, digits, "nan").cast(pa.float64()).to_numpy()
