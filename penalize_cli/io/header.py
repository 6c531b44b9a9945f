"""Whether the row atop a table names its columns, when it holds words where they hold numbers, or the reverse."""

import re
from itertools import pairwise

from penalize_cli.io.spelling import DATE, MISSING_NUMBER, is_value

Row = list[str]

NO_NAMES = set(MISSING_NUMBER) - {"Na", "missing"}  # sodium and a count head columns
FAILURE = re.compile(  # what stands for a measurement that failed; "error" heads too many columns to be among them
    r"(?i)time[d -]*out|fail(ed)?|crash(ed)?|killed|aborted|skipped|pending|invalid|unknown|oom|dnf|n\.?d\.?|[<>][\d.]+"
)
LABELS = re.compile(r"(?i)(.*[ _])?(name|id)|label|sample|subject|item|product|category|group|country|region|city")
YEAR = re.compile(r"(1[89]|20)\d\d")
FEWEST_ROWS = 4  # to show what is usual in a column


def has_no_name(row: Row, valued: list[int]) -> bool:
    """Whether every cell over the columns of numbers is a number, a missing one or a failure."""
    return all(is_value(row[j]) or row[j] in NO_NAMES or FAILURE.fullmatch(row[j]) for j in valued)


def signs_of_data(row: Row, below: list[Row], valued: list[int]) -> int:
    """Of a row with words, as in `run7,timeout`. One sign leaves a doubt, as `treatment,y` does, and two settle it."""
    kin = [bool(cell) and any(_shape(cell) == _shape(other[j]) for other in below) for j, cell in enumerate(row)]
    nameless = has_no_name(row, valued)
    measured = [alike and cell[0].isdigit() and not cell.isdigit() for alike, cell in zip(kin, row, strict=True)]
    if any(measured if nameless else measured[:1]):  # a date or a fraction, like those below it
        return 2
    if nameless and valued:
        return any(kin) + any(row[j] for j in valued)
    return int(kin[0] if valued else all(kin))


def signs_of_names(row: Row, below: list[Row], valued: list[int], quoted: bool) -> int:
    """Of a row of numbers, as in `country,2020,2021`. One sign leaves a doubt, and two settle it."""
    if not below:
        return 0
    cells, labels = [row[j] for j in valued], [other[0] for other in below]
    quoted &= "," not in "".join(row)  # a comma is reason enough for quotes
    cornered = 0 not in valued and all(labels) and row[0] not in labels and (not row[0] or LABELS.fullmatch(row[0]))
    columns = [[other[j] for other in below if is_value(other[j])] for j in valued]
    far, years = all(map(_is_far, cells, columns)), all(map(YEAR.fullmatch, cells))
    whole = all(map(str.isdecimal, cells)) and not any(cell.isdecimal() for column in columns for cell in column)
    odd = far or (whole and len(below) >= FEWEST_ROWS)  # no sign by itself, or a first run that is slow would be one
    run = _is_run(cells) and not any(_is_run([other[j] for j in valued]) for other in below[:FEWEST_ROWS])
    signs = bool(cornered or (quoted and not row[0])) + quoted + (run and (odd or years)) + 2 * all(map(_is_lone_date, cells, columns))
    return signs + odd if signs else int((far and (years or cells == ["0"])) or (odd and cells == ["0", "1"]))


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


def _is_lone_date(cell: str, column: list[str]) -> bool:
    return bool(re.match(DATE, cell)) and not any(re.match(DATE, other) for other in column)


def _is_run(cells: list[str]) -> bool:
    """Whether cells are years in order, or step evenly, as wavelengths and pandas' 0, 1, 2 do."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return False
    steps = {int(b) - int(a) for a, b in pairwise(cells)}
    if all(map(YEAR.fullmatch, cells)):
        return min(steps) * max(steps) > 0
    return len(cells) > 2 and len(steps) == 1 and min(steps) > 0


def _is_far(cell: str, column: list[str]) -> bool:
    """Whether a whole number lies further from a column's values than they do from each other."""
    values = [float(found[0].replace(",", ".")) for other in column if (found := re.match(r"-?\d+([.,]\d+)?", other))]
    if len(values) < FEWEST_ROWS or not cell.isdecimal():
        return False
    return not 2 * min(values) - max(values) <= float(cell) <= 2 * max(values) - min(values)
