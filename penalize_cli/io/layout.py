"""Recognise, from its first lines, how a text file is laid out."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from penalize_cli.data.doubts import Message
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import plural
from penalize_cli.io.spelling import MISSING_NUMBER, NUMBER, is_value
from penalize_cli.io.table import ReadOptions

SPACES = " "  # as a delimiter: any run of spaces and tabs
DELIMITERS = ("\t", ";", ",", "|", SPACES)
DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": SPACES, "whitespace": SPACES}
ONE_COLUMN = "\x1f"  # a delimiter that no file holds
LINES_EXAMINED = 300

Row = list[str]


@dataclass(frozen=True)
class Layout:
    delimiter: str
    headers: Row
    first_line: int  # how many lines precede the data
    rows: list[Row]  # the first rows of data
    decimal: str | None
    notes: list[Message]


def is_remark(line: str) -> bool:
    """Whether a line that does not fit the table is blank, a comment or a code fence."""
    return not line.strip(" \t,;|\x1a") or line.lstrip().startswith(("#", "```"))


def recognise(text: str, options: ReadOptions) -> Layout:
    skipped = options.skip_rows or 0
    lines = re.split(r"\r\n|\r|\n", text, maxsplit=skipped + LINES_EXAMINED)[skipped:][:LINES_EXAMINED]
    if all(map(is_remark, lines)):
        raise InputError("it is empty" + (f" after `skip_rows` {skipped}" if skipped else ""))
    if lines[0].startswith(("{", "[{", "[[", "<?xml", "<!DOCTYPE")):
        raise InputError("it looks like JSON or XML, not a table; save it as CSV or Parquet")
    delimiter = _delimiter(lines, options.delimiter)
    numbered = _split(lines, delimiter)
    rows = [row for _, row in numbered]
    width = _usual_width(rows)
    header = _header(rows, width, options)
    first = header + 1 if header is not None else next(i for i, row in enumerate(rows) if len(row) == width)
    if header is None and options.skip_rows is None:
        first = _first_data_row(rows, width) or first

    notes = []
    above = [row for row in rows[: first if header is None else header] if any(row)]
    if above:
        notes.append(Message("lines-skipped", f"Skipped {plural(len(above), 'line')} above the table."))
    if header is None and options.header is None:
        notes.append(Message("no-header", "The first row is read as data; if it names columns, pass `header`."))
    headers = [f"column {i + 1}" for i in range(width)] if header is None else _names(rows[header], width)
    if header is not None and first < len(rows) and _is_units(rows[first]):
        notes.append(Message("lines-skipped", "Skipped the row of units below the header."))
        first += 1
    data = [row for row in rows[first:] if len(row) == width and any(row)]
    if not data and len(lines) < LINES_EXAMINED and not any(map(any, rows[first:])):
        raise InputError("it is empty: it has a header but no rows")
    first_line = skipped + (numbered[first - 1][0] if first else 0)
    return Layout(delimiter, headers, first_line, data, options.decimal or _decimal(data, delimiter), notes)


def _split(lines: list[str], delimiter: str) -> list[tuple[int, Row]]:
    """Each row's cells, with the number of the line on which it ends."""
    if delimiter == SPACES:
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        return [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} is not a row of a table ({error})") from None


def _widths(rows: list[Row]) -> Counter[int]:
    """How many rows have each width, counted from the last so that ties go to the data."""
    return Counter(len(row) for row in reversed(rows) if any(row) and not is_remark(row[0] or "x"))


def _usual_width(rows: list[Row]) -> int:
    widths = _widths(rows) or Counter(map(len, rows))
    return widths.most_common(1)[0][0]


def _delimiter(lines: list[str], given: str | None) -> str:
    """The delimiter that cuts the most lines into equally many cells."""
    if given is not None:
        return DELIMITER_NAMES.get(given, given)
    if declared := re.fullmatch(r'"?sep=(.)"?', lines[0]):
        return declared[1]
    content = [line.strip() for line in lines if not is_remark(line)]
    if _is_one_column(content):
        return ONE_COLUMN

    def agreement(delimiter: str) -> float:
        rows = [row for _, row in _split(content, delimiter)]
        width = _usual_width(rows)
        if width == 1 or (delimiter == SPACES and not any(is_value(cell) for cell in rows[len(rows) // 2])):
            return 0
        # Spaces occur inside cells too, so they must do clearly better than a real delimiter.
        return _widths(rows)[width] * (0.5 if delimiter == SPACES else 1)

    scores = {delimiter: agreement(delimiter) for delimiter in DELIMITERS if delimiter in "".join(content)}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ONE_COLUMN


def _is_one_column(lines: list[str]) -> bool:
    """Whether one name stands over cells such as 3,5 or 2024-01-31 12:00, which hold a delimiter."""
    header, *cells = lines
    if not cells or is_value(header) or re.search(r"[,;\t|]", header):
        return False
    values = [cell for cell in cells if cell not in MISSING_NUMBER]
    if not all(NUMBER[","].match(v) or NUMBER["."].match(v) or (":" in v and is_value(v)) for v in values):
        return False
    return " " not in header or not all(" " in value and ":" not in value for value in values)


def _value_columns(rows: list[Row], width: int) -> list[int]:
    """The columns that hold mostly numbers or dates."""
    full = [row for row in rows if len(row) == width]
    body = full[len(full) // 2 :][:20]
    filled = [[row[j] for row in body if row[j] not in MISSING_NUMBER] for j in range(width)]
    return [j for j, cells in enumerate(filled) if 2 * sum(map(is_value, cells)) > len(cells)]


def _first_data_row(rows: list[Row], width: int) -> int | None:
    columns = _value_columns(rows, width)
    for i, row in enumerate(rows):
        if len(row) == width and not _is_pandas_header(row):
            cells = [row[j] for j in columns if row[j] not in MISSING_NUMBER]
            if cells and all(map(is_value, cells)):
                return i
    return None


def _is_pandas_header(row: Row) -> bool:
    """Whether a row is `,0,1,2`: the names that pandas gives to unnamed columns."""
    return len(row) > 1 and row == ["", *map(str, range(len(row) - 1))]


def _header(rows: list[Row], width: int, options: ReadOptions) -> int | None:
    """The row of names: among the rows just above the data, the last that names the most columns."""
    if options.header is False:
        return None
    fitting = [i for i, row in enumerate(rows) if any(row) and _can_name(row, width, rows)]
    if options.header and fitting:
        return fitting[0]
    first = _first_data_row(rows, width)
    if first is None:
        return fitting[0] if fitting else None
    above = [i for i in fitting if i < first and not set(rows[i]) <= set(MISSING_NUMBER)]
    if not above:
        _require_no_misfit(rows[:first], width)
        return None
    if options.skip_rows is not None:
        return above[0]
    last_blank = max((i for i in range(above[-1]) if not any(rows[i])), default=-1)

    def merit(i: int) -> tuple[bool, bool, int]:
        names = {cell for cell in rows[i] if cell and not is_value(cell)}
        return not rows[i][0].startswith("#"), not _is_units(rows[i]), len(names)

    return max((i for i in reversed(above) if i > last_blank), key=merit)


def _can_name(row: Row, width: int, rows: list[Row]) -> bool:
    """Whether a row has a cell for each column. R leaves out the one over its row names."""
    if row[0].startswith(("```", "sep=")):
        return False
    if row[0] == "#" and len(row) == width + 1:  # numpy's savetxt
        return True
    if len(row) == width - 1 and not row[0].startswith("#"):
        firsts = [other[0] for other in rows if len(other) == width]
        distinct = len(set(firsts)) == len(firsts)
        return distinct and all(cell.isdigit() or not is_value(cell) for cell in firsts)
    return len(row) == width or (len(row) > width and not any(row[width:]))


def _require_no_misfit(above: list[Row], width: int) -> None:
    """A line of several names that does not fit the data is no title: the file is ambiguous."""
    misfits = [row for row in above if any(row) and not is_remark(row[0] or "x")]
    if misfits and misfits[-1] is above[-1] and 1 < len(above[-1]) != width:
        raise InputError(
            f"its header has {len(above[-1])} names but its rows have {plural(width, 'cell')}; a decimal "
            "comma or a space may be splitting cells: quote them, or pass `delimiter` or `header=False`"
        )


def _names(row: Row, width: int) -> Row:
    if row[0] == "#" and len(row) > width:
        row = row[1:]
    names = [row[0].removeprefix("# "), *row[1:width]]
    return [""] * (width - len(names)) + names


def _is_units(row: Row) -> bool:
    cells = [cell for cell in row if cell]
    return bool(cells) and all(re.fullmatch(r"\(\D*\)|\[.*\]|-", cell) for cell in cells)


def _decimal(rows: list[Row], delimiter: str) -> str | None:
    """The decimal mark that the cells betray: 3,5 and 0.125 can each be read one way only."""
    cells = {cell for row in rows for cell in row[:100]}
    point, comma = ({cell for cell in cells if NUMBER[mark].match(cell)} for mark in ".,")
    if len(point - comma) != len(comma - point):
        return "." if len(point - comma) > len(comma - point) else ","
    if delimiter == ";" and any("," in cell for cell in comma):
        return ","
    return "." if delimiter == "," else None
