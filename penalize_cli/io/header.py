"""Which row of a table names its columns, and which is the first of its data."""

import re
from itertools import accumulate, pairwise

from penalize_cli.data.errors import InputError
from penalize_cli.data.text import plural
from penalize_cli.io.options import ReadOptions
from penalize_cli.io.spelling import DATE, MISSING_NUMBER, is_value

Row = list[str]

NO_NAMES = set(MISSING_NUMBER) - {"Na", "missing"}  # sodium and a count head columns
FAILURE = re.compile(  # what stands for a measurement that failed; "error" heads too many columns to be among them
    r"(?i)time[d -]*out|fail(ed)?|crash(ed)?|killed|aborted|skipped|pending|invalid|unknown|oom|dnf|n\.?d\.?|[<>][\d.]+"
)
YEAR = re.compile(r"(1[89]|20)\d\d")


def first_of_data(rows: list[Row], width: int, valued: list[int]) -> int | None:
    """The first row with numbers where the columns have them, or with marks of missing ones just above it."""
    data = [i for i, row in enumerate(rows) if len(row) == width and _is_data(row, valued)]
    if data and "" in rows[data[0]] and _heads_all(rows[data[0] + 1 :], valued):  # years over groups of columns
        del data[0]
    first = next(iter(data), None)
    while first and len(rows[first - 1]) == width and _is_missing(rows[first - 1], valued):
        first -= 1
    return first


def _is_data(row: Row, valued: list[int]) -> bool:
    cells = [row[j] for j in valued if row[j] not in MISSING_NUMBER]
    unnamed = len(row) > 1 and row == ["", *map(str, range(len(row) - 1))]  # how pandas heads unnamed columns
    return bool(cells) and all(map(is_value, cells)) and not unnamed


def _is_missing(row: Row, valued: list[int]) -> bool:
    return any(row[j] for j in valued) and all(row[j] in NO_NAMES for j in valued)


def _heads_all(rows: list[Row], valued: list[int]) -> bool:
    names = [cell for j, cell in enumerate(rows[0]) if j in valued and cell] if rows else []
    return len(names) > 1 and not any(map(is_no_name, names))


def are_names(row: Row, below: list[Row], valued: list[int], lines: list[str]) -> bool:
    """Whether a first row of numbers is unlike those below it, as in `country,2020,2021`."""
    if not below:
        return False
    cells = [row[j] for j in valued]
    others = [[other[j] for j in valued] for other in below]
    quoted = "," not in "".join(row) and all(f'"{cell}"' in lines[0] for cell in cells)
    counts_up = cells == list(map(str, range(len(cells))))  # as pandas names columns
    return (
        (quoted and not all(f'"{cell}"' in lines[1] for cell in others[0]))
        or (counts_up and not any(cell.isdecimal() for other in others for cell in other))
        or (_is_run(cells) and not any(map(_is_run, others)))
        or (all(re.match(DATE, cell) for cell in cells) and not any(re.match(DATE, cell) for cell in others[0]))
    )


def _is_run(cells: list[str]) -> bool:
    """Whether cells are years in order, a decade apart at most, or step evenly, as wavelengths do."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return False
    steps = {int(b) - int(a) for a, b in pairwise(cells)}
    if all(map(YEAR.fullmatch, cells)):
        return min(steps) * max(steps) > 0 and min(map(abs, steps)) <= 10
    return len(cells) > 2 and len(steps) == 1 and min(steps) > 0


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
        names = [cell for j, cell in enumerate(rows[i]) if j in valued and cell]
        named = len(rows[i]) != width or not all(is_no_name(rows[i][j]) for j in valued)  # else data, with gaps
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


def is_no_name(cell: str) -> bool:
    return is_value(cell) or cell in NO_NAMES or bool(FAILURE.fullmatch(cell))


def with_headings(names: Row, above: Row) -> Row:
    """Names that repeat take the heading over their group of columns, as in "2024 sales"; blank ones, their own."""
    if len(above) != len(names) or sum(map(bool, above)) < 2 or above[0].startswith("#"):
        return names
    headings = accumulate(above, lambda left, cell: cell or left)
    repeated = len(set(filter(None, names))) < sum(map(bool, names))
    return [
        f"{heading} {name}".strip() if repeated and name and heading != name else name or own
        for name, own, heading in zip(names, above, headings, strict=True)
    ]
