"""Numbers as locales and spreadsheets write them: 1.234,5 and (12.5) and 40 %."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from penalize_cli.data.arrays import Array
from penalize_cli.io.arrow import Cells, flags, floats, from_numpy, strings
from penalize_cli.io.levels import AmbiguousError, Levels, matching
from penalize_cli.io.spelling import GROUPING, MISSING_NUMBER, NUMBER, Spelling

NEGATIVES = (("[−–]", "-"), (r"^\((.*)\)$", r"-\1"), (r"^(.*[0-9])-$", r"-\1"))
TRUTHS = (("(?i)^true$", "1"), ("(?i)^false$", "0"))  # where numbers are expected
WITH_UNIT = r"^([+-]?)([$€£¥]?) ?([+-]?(?:[0-9][0-9.,'’ ]*|[.,][0-9]*)?[0-9]) ?((?:[\pL%‰°$€£¥][^0-9]{0,15})?)$"
ANY_NUMBER = r"^[^\pL\d]*\d[\d.,'’ ]*(?:[eE]\D?\d+)?\D*$|(?i:inf|nan)"  # one loose pattern spares words all the others
UNIT_SHARE = 0.9  # an ending that fewer cells bear is part of a code, as in 1a and 2b


def as_numbers(levels: Levels, spelling: Spelling) -> tuple[Array, Spelling] | None:
    """The column as numbers, or None if its kind is open and most of it is something else."""
    cells = levels.cells
    unit = spelling.unit
    if spelling.kind is None and levels.share(matching(cells, ANY_NUMBER)) < 0.5:
        return None
    for pattern, replacement in (*NEGATIVES, *TRUTHS) if spelling.kind else NEGATIVES:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    parsed = {mark: matching(cells, NUMBER[mark]) for mark in ".,"}
    if max(map(levels.share, parsed.values())) < 1 and unit != "":
        cells, unit = _without_unit(cells, levels, unit)
        parsed = {mark: matching(cells, NUMBER[mark]) for mark in ".,"}
    if spelling.kind is None and max(map(levels.share, parsed.values())) < 0.5:
        return None
    mark = spelling.decimal or "."
    if not spelling.decimal_fixed:
        mark = max(".,", key=lambda rival: (levels.share(parsed[rival]), rival == mark))
    digits = pc.replace_substring(pc.replace_substring_regex(cells, GROUPING[mark], ""), ",", ".")
    values = floats(pc.if_else(from_numpy(parsed[mark]), digits, strings(["nan"])[0]))
    overflows = np.isinf(values) & matching(cells, "[0-9]")  # as the name of a commit may
    levels.require_all(parsed[mark] & ~overflows, "a number")
    if spelling.decimal is None and min(map(levels.share, parsed.values())) == 1:
        _require_unambiguous(cells, levels, spelling.may_group)
    if levels.rows[matching(cells, "[.,]")].any():
        spelling = replace(spelling, decimal=mark, decimal_fixed=True)
    return levels.spread(values), replace(spelling, unit=unit or "") if levels.rows.any() else spelling


def plain_numbers(cells: Cells, spelling: Spelling) -> Array | None:
    """The quick way, where the cells are finite numbers with a decimal point or none, but for missing ones."""
    if spelling.decimal == "." and not spelling.may_be_digits:
        for missing in ((), MISSING_NUMBER):
            known = pc.if_else(pc.is_in(cells, strings(missing)), pa.nulls(1)[0], cells) if missing else cells
            with suppress(pa.ArrowInvalid):
                floats(known[:100])  # a cast that fails costs as much as one that does not
                values = floats(known)
                return None if np.isinf(values).any() or np.isnan(values).all() else values
    return None


def _without_unit(cells: pa.Array, levels: Levels, unit: str | None) -> tuple[pa.Array, str]:
    """Strip the unit, by default the commonest, from the cells that bear it. Others are left to be refused."""
    bearing = matching(cells, WITH_UNIT) & ~levels.missing
    units = pc.replace_substring_regex(cells, WITH_UNIT, r"\2\4")
    found = units.dictionary_encode()
    if not bearing.any():
        return cells, unit or ""
    commonest = np.bincount(floats(found.indices).astype(int), levels.rows * bearing).argmax()
    name = unit or found.dictionary[int(commonest)].as_py()
    chosen = bearing & flags(pc.is_in(units, strings([name])))
    if unit is None and levels.share(chosen) < UNIT_SHARE:
        return cells, ""
    return pc.if_else(from_numpy(chosen), pc.replace_substring_regex(cells, WITH_UNIT, r"\1\3"), cells), name


def _require_unambiguous(cells: pa.Array, levels: Levels, may_group: bool) -> None:
    """Every cell reads both ways. A point is taken for decimal unless it `may_group`, or 987 stands beside 1.234."""
    doubtful = matching(cells, ",")
    if not doubtful.any() and (may_group or levels.rows[matching(cells, "^-?[0-9]{3}$")].any()):
        doubtful = matching(cells, r"\.")
    if levels.rows[doubtful].any():
        advice = 'whose mark may be decimal or group thousands; pass `decimal` "." or ","'
        raise AmbiguousError(f"{levels.cite(doubtful)}, {advice}", "number")
