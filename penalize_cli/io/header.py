"""Which row of a table names its columns, and which is the first of its data."""

import re
from itertools import pairwise

from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import plural
from penalize_cli.io.options import ReadOptions
from penalize_cli.io.spelling import DATE, MISSING_NUMBER, is_value

Row = list[str]

NO_NAMES = set(MISSING_NUMBER) - {"Na", "missing"}  # sodium and a count head columns
FAILURE = re.compile(  # what stands for a measurement that failed; "error" heads too many columns to be among them
    r"(?i)time[d -]*out|fail(ed)?|crash(ed)?|killed|aborted|skipped|pending|invalid|unknown|oom|dnf|n\.?d\.?|[<>][\d.]+"
)
LABELS = re.compile(r"(?i)(.*[ _])?(name|id)|label|sample|subject|item|product|category|group|country|region|city")
YEAR = re.compile(r"(1[89]|20)\d\d")
DECADE = 10
ROWS_COMPARED = 20
FEWEST_ROWS = 4  # to show what is usual in a column


def first_of_data(rows: list[Row], width: int, valued: list[int]) -> int | None:
    """The first row with numbers where the columns have them, or with marks of missing ones just above it."""
    first = next((i for i, row in enumerate(rows) if len(row) == width and _is_data(row, valued)), None)
    while first and len(rows[first - 1]) == width and _is_missing(rows[first - 1], valued):
        first -= 1
    return first


def _is_data(row: Row, valued: list[int]) -> bool:
    cells = [row[j] for j in valued if row[j] not in MISSING_NUMBER]
    unnamed = len(row) > 1 and row == ["", *map(str, range(len(row) - 1))]  # how pandas heads unnamed columns
    return bool(cells) and all(map(is_value, cells)) and not unnamed


def _is_missing(row: Row, valued: list[int]) -> bool:
    return any(row[j] for j in valued) and all(row[j] in NO_NAMES for j in valued)


def reconsidered(
    rows: list[Row], lines: list[str], width: int, valued: list[int], header: int | None, first: int | None
) -> tuple[int | None, int | None, list[Doubt]]:
    """The header and the first row of data, once each is compared with the rows below it; and any doubt left."""

    def below(i: int) -> list[Row]:
        return [row for row in rows[i + 1 :] if len(row) == width and row != rows[i]][:ROWS_COMPARED]

    names = rows[header] if header is not None and len(rows[header]) == width else None
    # A title, or headings over groups of columns, may stand above names that are numbers.
    if first is not None and (header is None or (names and len({names[j] for j in valued} - {""}) < len(valued))):
        quoted = [all(f'"{cell}"' in lines[i] for cell in rows[i]) for i in range(len(rows))[first : first + 2]]
        signs = _signs_of_names(rows[first], below(first), valued, quoted == [True, False])
        if signs > 1:
            return first, first + 1, []
        if signs and header is None:
            return None, first, [warning("no-header.doubtful", row=", ".join(rows[first][:4]))]
    if header is not None and names and names[0]:
        signs = _signs_of_data(names, below(header), valued)
        if signs > 1:
            return header_of(rows[: header + 1], width, valued, header, ReadOptions()), header, []
        if signs:
            return header, first, [note("no-header.possible", row=", ".join(names[:4]))]
    return header, first, []


def header_of(rows: list[Row], width: int, valued: list[int], first: int | None, options: ReadOptions) -> int | None:
    """The row of names: among the rows just above the `first` of data, the last that names the most columns."""
    full = [row for row in rows if len(row) == width]
    fitting = [i for i, row in enumerate(rows) if any(row) and _can_name(row, full)]
    above = [i for i in fitting if i < (first or 0) and not set(rows[i]) <= set(MISSING_NUMBER)]
    misfits = [i for i, row in enumerate(rows[: first or 0]) if len(row) > 1 and any(row) and row[0][:1] != "#"]
    if not above:  # most rows may lack their last cells
        above = [i for i in misfits if width < len(rows[i]) and not any(map(is_value, rows[i]))][-1:]
        fitting = sorted(above + fitting)
    if first is None or options.header:
        return next(iter(fitting), None)
    if not above and first - 1 in misfits and len(rows[first - 1]) != width:
        raise InputError(
            f"its header has {len(rows[first - 1])} names but its rows have {plural(width, 'cell')}; a decimal "
            "comma or a space may be splitting cells: quote them, or pass `delimiter` or `header=False`"
        )
    if not above or options.skip_rows is not None:
        return next(iter(above), None)
    last_blank = max((i for i in range(above[-1]) if not any(rows[i])), default=-1)

    def merit(i: int) -> tuple[bool, bool, bool, int]:
        names = {cell for cell in rows[i] if cell and not is_value(cell)}
        named = len(rows[i]) != width or not _has_no_name(rows[i], valued)  # else data, with gaps
        return not rows[i][0].startswith("#"), named, not is_units(rows[i]), len(names)

    return max((i for i in reversed(above) if i > last_blank), key=merit)


def _can_name(row: Row, full: list[Row]) -> bool:
    """Whether a row has a cell for each column, but for R's row names, or what delimiters at the ends of rows add."""
    width = len(full[0])
    if row[0].startswith(("```", "sep=")):
        return False
    if len(row) >= width:
        return not any(row[width + (row[0] == "#") :])  # numpy's savetxt starts with #
    firsts = [other[0] for other in full]
    named = len(set(firsts)) == len(firsts) and all(cell.isdigit() or not is_value(cell) for cell in firsts)
    return not row[0].startswith("#") and (_ends_blank(full, len(row)) or (named and len(row) == width - 1))


def _ends_blank(full: list[Row], start: int) -> bool:
    return not any(any(row[start:]) for row in full)


def names_of(row: Row, full: list[Row]) -> Row:
    width = len(full[0])
    row = row[1:] if row[0] == "#" and len(row) > width else row
    names, lacking = [row[0].removeprefix("# "), *row[1:]], [""] * (width - len(row))
    if lacking:
        return names + lacking if _ends_blank(full, len(row)) else lacking + names
    return names if any(names[width:]) else names[:width]


def is_units(row: Row) -> bool:
    return any(row) and all(re.fullmatch(r"\(\D*\)|\[.*\]|[-%$€£¥]?|[-=:+]{3,}", cell) for cell in row)


def _has_no_name(row: Row, valued: list[int]) -> bool:
    """Whether every cell over the columns of numbers is a number, a missing one or a failure."""
    return all(is_value(row[j]) or row[j] in NO_NAMES or FAILURE.fullmatch(row[j]) for j in valued)


def _signs_of_data(row: Row, below: list[Row], valued: list[int]) -> int:
    """Of a row with words, as in `run7,timeout`. One sign leaves a doubt, as `treatment,y` does, and two settle it."""
    kin = [bool(cell) and any(_shape(cell) == _shape(other[j]) for other in below) for j, cell in enumerate(row)]
    nameless = _has_no_name(row, valued)
    measured = [alike and cell[0].isdigit() and not cell.isdigit() for alike, cell in zip(kin, row, strict=True)]
    if any(measured) if nameless else measured[0] and is_value(row[0]):  # a date or a fraction, like those below it
        return 2
    if nameless and valued:
        return any(kin) + any(row[j] for j in valued)
    return int(kin[0] or _is_one_of(row[0], [other[0] for other in below]) if valued else all(kin))


def _is_one_of(cell: str, labels: list[str]) -> bool:
    """Whether a word is one more in a list of distinct labels of its length, as p is over q, r and s."""
    alike = all(label.isalpha() and len(label) == len(cell) for label in labels)
    return alike and len({cell, *labels}) > len(labels) > 2


def _signs_of_names(row: Row, below: list[Row], valued: list[int], quoted: bool) -> int:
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
    if run and len(row) == 2:  # two timings may pass for years, and a slow first run be far from the rest
        run = abs(int(row[1]) - int(row[0])) <= DECADE
    signs = (
        bool(cornered or (quoted and not row[0]))
        + quoted
        + (run and (odd or years))
        + 2 * all(map(_is_lone_date, cells, columns))
    )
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
