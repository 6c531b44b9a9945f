"""Recognise, from its first lines, how a text file is laid out."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import plural
from penalize_cli.io.header import NO_NAMES, Row, has_no_name, signs_of_data, signs_of_names
from penalize_cli.io.options import DELIMITER_NAMES, ReadOptions
from penalize_cli.io.source import LONGEST_LINE
from penalize_cli.io.spelling import MISSING_NUMBER, NUMBER, PLAIN, is_value

SPACES = " "  # as a delimiter: any run of spaces and tabs
DELIMITERS = ("\t", ";", ",", "|", SPACES)
ONE_COLUMN = "\x1f"  # a delimiter that no file holds
LINES_EXAMINED = 300
ROWS_COMPARED = 20
NO_TABLE = re.compile(r"""\{\s*(["'}]|$)|\[([\[{"]|$)|<\?xml|<!DOCTYPE""")

csv.field_size_limit(LONGEST_LINE)


@dataclass(frozen=True)
class Layout:
    delimiter: str
    headers: Row
    first_line: int  # how many lines precede the data
    decimal: str | None
    valued: list[int]  # the columns that hold mostly numbers or dates
    plain: set[int]  # the columns that start with numbers which pyarrow can parse
    notes: list[Doubt]

    def is_row(self, row: Row) -> bool:
        """Whether cells are as many as the columns, with numbers where those have them."""
        cells = [row[j].strip(' "') for j in self.valued] if len(row) == len(self.headers) else []
        return any(map(is_value, cells)) and all(is_value(cell) or cell in MISSING_NUMBER for cell in cells)


def is_remark(line: str) -> bool:
    """Whether a line that does not fit the table is blank, a comment or a code fence."""
    return not line.strip(" \t,;|\x1a\r\n") or line.lstrip().startswith(("#", "```"))


def split(lines: list[str], delimiter: str) -> dict[int, Row]:
    """Each row's cells, by the number of the line on which it ends."""
    if delimiter == SPACES:
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return {reader.line_num: [cell.strip() for cell in row] for row in reader}  # noqa: B035


def recognise(text: str, options: ReadOptions) -> Layout:
    skipped = options.skip_rows or 0
    lines = re.split(r"\r\n|\r|\n", text, maxsplit=skipped + LINES_EXAMINED)[skipped:][:LINES_EXAMINED]
    if all(map(is_remark, lines)):
        raise InputError("it is empty" + (f" after `skip_rows={skipped}`" if skipped else ""))
    if NO_TABLE.match(lines[0]):
        raise InputError("it looks like JSON or XML, not a table; save it as CSV, JSON Lines or Parquet")
    delimiter = DELIMITER_NAMES.get(options.delimiter or "", options.delimiter) or _delimiter(lines)
    numbered = split(lines, delimiter)
    rows = list(numbered.values())
    if not any(map(any, rows)):
        raise InputError("it is empty")
    width = _usual_width(rows)[0]
    full = [row for row in rows if len(row) == width]
    middle = [[cell for cell in cells if cell not in MISSING_NUMBER] for cells in zip(*full[len(full) // 2 :][:20])]  # noqa: B905
    valued = [j for j, cells in enumerate(middle) if 2 * sum(map(is_value, cells)) > len(cells)]
    first = next((i for i, row in enumerate(rows) if len(row) == width and _is_data(row, valued)), None)
    while first and len(rows[first - 1]) == width and _is_missing(rows[first - 1], valued):
        first -= 1
    header = None if options.header is False else _header(rows, width, valued, first, options)
    starts, notes = [0, *numbered], list[Doubt]()
    if options.header is None:
        header, first, notes = _reconsidered(rows, [lines[start] for start in starts[:-1]], valued, header, first)
    if header == len(rows) - 1 and lines[starts[header]].count('"') % 2 and starts[-1] == len(lines):
        raise InputError(f"line {skipped + starts[header] + 1} opens a quote that is not closed; close or delete it")
    if header is None:
        first = first if first and options.skip_rows is None else rows.index(full[0])
        headers = [f"column {j + 1}" for j in range(width)]
    else:
        first, headers = header + 1, _names(rows[header], full)
    if above := sum(map(any, rows[: first if header is None else header])):
        notes.append(note("lines-skipped.above", lines=above))
    if header is None and options.header is None and not any(doubt.code == "no-header" for doubt in notes):
        notes.append(note("no-header"))
    if header is not None and first < len(rows) and _is_units(rows[first]):
        notes.append(note("lines-skipped.units"))
        first += 1
    data = [row for row in rows[first:] if len(row) == width and any(row)]
    decimal = options.decimal or _decimal(data, delimiter)
    is_plain = re.compile(PLAIN[decimal] if decimal else r"[+-]?\d+$").match  # 1.234 may be a thousand
    plain = {j for j in range(width) if all(is_plain(row[j]) or row[j] in MISSING_NUMBER for row in data[:50])}
    return Layout(delimiter, headers, skipped + starts[first], decimal, valued, plain, notes)


def _usual_width(rows: list[Row]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it. Ties go to the last rows, which are data."""
    widths = Counter(len(row) for row in reversed(rows) if any(row) and not is_remark(row[0] or "x"))
    return (widths or Counter(len(row) for row in rows if row) or Counter([0])).most_common(1)[0]


def _delimiter(lines: list[str]) -> str:
    """The delimiter that cuts the most lines into equally many cells."""
    if declared := re.fullmatch(r'"?sep=([\t -!#-~])"?', lines[0]):
        return declared[1]
    content = [line.strip() for line in lines if not is_remark(line)]

    def agreement(delimiter: str) -> float:
        rows = list(split(content, delimiter).values())
        width, count = _usual_width(rows)
        if delimiter == SPACES:  # they occur inside cells too, so they must do clearly better than a real delimiter
            return (width > 1) * count / 2 * any(map(is_value, rows[len(rows) // 2]))
        return (width > 1) * count

    scores = {delimiter: agreement(delimiter) for delimiter in DELIMITERS if delimiter in "".join(content)}
    return max(scores, key=scores.__getitem__) if any(scores.values()) and not _is_one_column(*content) else ONE_COLUMN


def _is_one_column(header: str, *cells: str) -> bool:
    """Whether one name stands over cells such as 3,5 or 2024-01-31 12:00, which hold a delimiter."""
    if not cells or is_value(header) or re.search(r"[,;\t|]", header):
        return False
    values = [cell for cell in cells if cell not in MISSING_NUMBER]
    if not all(re.match(f"{NUMBER[',']}|{NUMBER['.']}", v) or (":" in v and is_value(v)) for v in values):
        return False
    return " " not in header or not all(" " in value and ":" not in value for value in values)


def _is_data(row: Row, valued: list[int]) -> bool:
    cells = [row[j] for j in valued if row[j] not in MISSING_NUMBER]
    unnamed = len(row) > 1 and row == ["", *map(str, range(len(row) - 1))]  # how pandas heads unnamed columns
    return bool(cells) and all(map(is_value, cells)) and not unnamed


def _is_missing(row: Row, valued: list[int]) -> bool:
    return any(row[j] for j in valued) and all(row[j] in NO_NAMES for j in valued)


def _reconsidered(
    rows: list[Row], lines: list[str], valued: list[int], header: int | None, first: int | None
) -> tuple[int | None, int | None, list[Doubt]]:
    """The header and the first row of data, once each is compared with the rows below it; and any doubt left."""
    width = _usual_width(rows)[0]

    def below(i: int) -> list[Row]:
        return [row for row in rows[i + 1 :] if len(row) == width and row != rows[i]][:ROWS_COMPARED]

    names = rows[header] if header is not None and len(rows[header]) == width else None
    # A title, or headings over groups of columns, may stand above names that are numbers.
    if first is not None and (header is None or (names and len({names[j] for j in valued} - {""}) < len(valued))):
        quoted = [all(f'"{cell}"' in lines[i] for cell in rows[i]) for i in range(len(rows))[first : first + 2]]
        signs = signs_of_names(rows[first], below(first), valued, quoted == [True, False])
        if signs > 1:
            return first, first + 1, []
        if signs and header is None:
            return None, first, [warning("no-header.doubtful", row=", ".join(rows[first][:4]))]
    if header is not None and names and names[0]:
        signs = signs_of_data(names, below(header), valued)
        if signs > 1:
            return _header(rows[: header + 1], width, valued, header, ReadOptions()), header, []
        if signs:
            return header, first, [note("no-header.possible", row=", ".join(names[:4]))]
    return header, first, []


def _header(rows: list[Row], width: int, valued: list[int], first: int | None, options: ReadOptions) -> int | None:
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
        named = len(rows[i]) != width or not has_no_name(rows[i], valued)  # else data, with gaps
        return not rows[i][0].startswith("#"), named, not _is_units(rows[i]), len(names)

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


def _names(row: Row, full: list[Row]) -> Row:
    width = len(full[0])
    row = row[1:] if row[0] == "#" and len(row) > width else row
    names, lacking = [row[0].removeprefix("# "), *row[1:]], [""] * (width - len(row))
    if lacking:
        return names + lacking if _ends_blank(full, len(row)) else lacking + names
    return names if any(names[width:]) else names[:width]


def _is_units(row: Row) -> bool:
    return any(row) and all(re.fullmatch(r"\(\D*\)|\[.*\]|[-%$€£¥]?|[-=:+]{3,}", cell) for cell in row)


def _decimal(rows: list[Row], delimiter: str) -> str | None:
    """The decimal mark that the cells betray: 3,5 and 0.125 can each be read one way only."""
    cells = {cell for row in rows for cell in row[:100]}
    point, comma = (set(filter(re.compile(NUMBER[mark]).match, cells)) for mark in ".,")
    if len(point - comma) != len(comma - point):
        return "." if len(point - comma) > len(comma - point) else ","
    if delimiter == ";" and any("," in cell for cell in comma):
        return ","
    return "." if delimiter == "," else None
