"""Recognise, from its first lines, how a text file is laid out."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import filterfalse

from penalize_cli.data.doubts import Doubt
from penalize_cli.data.errors import InputError
from penalize_cli.io.header import COMMENT, Row, Top
from penalize_cli.io.options import DELIMITER_NAMES, ReadOptions
from penalize_cli.io.source import LONGEST_LINE
from penalize_cli.io.spelling import MISSING, MISSING_NUMBER, NUMBER, PLAIN, SPREADSHEET_ERRORS, is_value

SPACES = " "  # as a delimiter: any run of spaces and tabs
DELIMITERS = ("\t", ";", ",", "|", SPACES)
ONE_COLUMN = "\x1f"  # a delimiter that no file holds
LINES_EXAMINED = 300
NO_TABLE = re.compile(r"""\{\s*(["'}]|$)|\[([\[{"]|$)|<\?xml|<!DOCTYPE""")
ERRORS = [*(re.escape(error[1:]) for error in SPREADSHEET_ERRORS), r'[^\sa-z\d,;|"#]{3,}0?[!?]']  # as #WERT! is too
HASH = f"#(?!{'|'.join(ERRORS)})"

csv.field_size_limit(LONGEST_LINE)


@dataclass(frozen=True)
class Layout:
    delimiter: str
    headers: Row
    first_line: int  # how many lines precede the data
    decimal: str | None
    valued: list[int]  # the columns that hold mostly numbers or dates
    plain: set[int]  # the columns that start with numbers which pyarrow can parse
    labels: list[int]  # the first column and those of text, if they start with no missing cell
    notes: list[Doubt]

    def is_row(self, row: Row) -> bool:
        """Whether cells are as many as the columns, with numbers where those have them."""
        cells = [row[j].strip(' "') for j in self.valued] if len(row) == len(self.headers) else []
        return any(map(is_value, cells)) and all(is_value(cell) or cell in MISSING_NUMBER for cell in cells)

    def is_comment(self, line: str) -> bool:
        """A line such as `#1 Crush,3.5` is a row: it has no space after its #, and numbers in their places."""
        if not (line.startswith("#") and re.match(HASH, line)):
            return False
        row = split([line], self.delimiter)[1]
        if COMMENT.match(line) or 0 in self.valued or any(row[len(self.headers) :]):
            return True
        return not any(is_value(cell) for cell in row) if self.valued else len(row) < len(self.headers)


def is_remark(line: str) -> bool:
    """Whether a line that does not fit the table is blank, a comment or a code fence."""
    return not line.strip(" \t,;|\x1a\r\n") or line.lstrip().startswith(("#", "```"))


def legible(text: str) -> str:
    """For a message."""
    return text.strip(" \t,;|\r\n")[:60].encode(errors="replace").decode()


def split(lines: list[str], delimiter: str) -> dict[int, Row]:
    """Each row's cells, by the number of the line on which it ends."""
    if delimiter == SPACES:
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return {reader.line_num: list(map(str.strip, row)) for row in reader}  # noqa: B035


def recognise(text: str, options: ReadOptions) -> Layout:
    skipped = options.skip_rows or 0
    lines = re.split(r"\r\n|\r|\n", text, maxsplit=skipped + LINES_EXAMINED)[skipped:][:LINES_EXAMINED]
    if all(map(is_remark, lines)):
        raise InputError("it is empty" + (f" after `skip_rows={skipped}`" if skipped else ""))
    if NO_TABLE.match(lines[0]):
        kind = {"[": "a JSON array, but not of objects", "{": "one JSON object", "<": "XML or HTML"}[lines[0][0]]
        raise InputError(f"it looks like {kind}; save it as JSON Lines, with one object a line, or as CSV or Parquet")
    delimiter = DELIMITER_NAMES.get(options.delimiter or "", options.delimiter) or _delimiter(lines)
    numbered = split(lines, delimiter)
    rows = list(numbered.values())
    if not any(map(any, rows)):
        raise InputError("it is empty")
    starts = [0, *numbered]
    top = Top(rows, [lines[start] for start in starts[:-1]], _usual_width(rows)[0])
    headers, first, notes = top.names(options)
    if first == len(rows) and top.lines[-1].count('"') % 2:
        raise InputError(f"line {skipped + starts[-2] + 1} opens a quote that is not closed; close or delete it")
    data = [row for row in rows[first:] if len(row) == top.width and any(row)]
    decimal = options.decimal or _decimal(data, delimiter)
    is_plain = re.compile(PLAIN[decimal] if decimal else r"[+-]?\d+$").match  # 1.234 may be a thousand
    columns = list(zip(*data[:50], strict=True)) or [()] * top.width
    plain = {j for j, cells in enumerate(columns) if all(c in MISSING_NUMBER for c in filterfalse(is_plain, cells))}
    texts = {0} | set(range(top.width)).difference(top.valued)
    labels = [j for j in texts if all(row[j] not in MISSING for row in data[:-2][:50])]
    return Layout(delimiter, headers, skipped + starts[first], decimal, top.valued, plain, labels, notes)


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


def _decimal(rows: list[Row], delimiter: str) -> str | None:
    """The decimal mark that the cells betray: 3,5 and 0.125 can each be read one way only."""
    cells = {cell for row in rows for cell in row[:100]}
    # Cells that differ only in which nonzero digits they have are matched once.
    forms = Counter(ONE_COLUMN.join(cells).translate(str.maketrans("23456789", "1" * 8)).split(ONE_COLUMN))
    point, comma = (Counter({form: n for form, n in forms.items() if re.match(NUMBER[mark], form)}) for mark in ".,")
    if point.total() != comma.total():
        return "." if point.total() > comma.total() else ","
    if delimiter == ";" and any("," in cell for cell in comma):
        return ","
    return "." if delimiter == "," else None
