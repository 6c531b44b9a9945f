"""Recognise, from its first lines, how a text file is laid out: its delimiter, its decimal mark and its header."""

import csv
import re
from collections import Counter
from itertools import accumulate, filterfalse, pairwise

from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import plural
from penalize_cli.io.options import DELIMITER_NAMES, ReadOptions
from penalize_cli.io.source import LONGEST_LINE
from penalize_cli.io.spelling import DATE, MISSING, MISSING_NUMBER, NUMBER, PLAIN, SPREADSHEET_ERRORS, is_value

Row = list[str]

SPACES = " "  # as a delimiter: any run of spaces and tabs
DELIMITERS = ("\t", ";", ",", "|", SPACES)
ONE_COLUMN = "\x1f"  # a delimiter that no file holds
LINES_EXAMINED = 300
NO_TABLE = re.compile(r"""\{\s*(["'}]|$)|\[([\[{"]|$)|<\?xml|<!DOCTYPE""")
ERRORS = [*(re.escape(error[1:]) for error in SPREADSHEET_ERRORS), r'[^\sa-z\d,;|"#]{3,}0?[!?]']  # as #WERT! is too
HASH = f"#(?!{'|'.join(ERRORS)})"
NO_NAMES = set(MISSING_NUMBER) - {"Na", "missing"}  # sodium and a count head columns
FAILURE = re.compile(r"(?i)time[d -]*out|fail(ed)?|crash(ed)?|killed|skipped|unknown|oom|n\.?d\.?|[<>][\d.]+")
UNIT = re.compile(r"\(\D*\)|\[.*\]|[-%$€£¥]?|[-=:+]{3,}")
YEAR = re.compile(r"(1[89]|20)\d\d")
COMMENT = re.compile(r"#+(\s|$)")

csv.field_size_limit(LONGEST_LINE)


@datatype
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
    top = Top(rows, [lines[start] for start in starts[:-1]])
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


class Top:
    """The first rows of a file, each with the line on which it starts."""

    def __init__(self, rows: list[Row], lines: list[str]) -> None:
        self.rows = rows
        self.lines = lines
        self.width = _usual_width(rows)[0]
        self.full = [row for row in rows if len(row) == self.width]
        middle = zip(*self.full[len(self.full) // 2 :][:20], strict=True)
        missing = set(MISSING_NUMBER)
        filled = ([cell for cell in cells if cell not in missing] for cells in middle)
        self.valued = [j for j, cells in enumerate(filled) if 2 * sum(map(is_value, cells)) > len(cells)]

    def names(self, options: ReadOptions) -> tuple[Row, int, list[Doubt]]:
        """The names of the columns, the first row of data, and notes on what stands above that."""
        first = self._first_of_data()
        header = None if options.header is False else self._header(first, options)
        if options.header is None and first is not None and self._numbers_are_names(first, header):
            header = first
        if header is None:
            first = first if first and options.skip_rows is None else self.rows.index(self.full[0])
            notes = self._skipped(first) + ([note("no-header")] if options.header is None else [])
            return [f"column {j + 1}" for j in range(self.width)], first, notes
        lower = self._as_names(self.rows[header])
        names = _with_headings(lower, self.rows[header - 1]) if header else lower
        notes = self._skipped(header) if names == lower else [note("lines-skipped.headings")]
        if options.header is None and any(lower[j] and _is_no_name(lower[j]) for j in self.valued):
            notes.append(note("no-header.possible", row=", ".join(lower[:4])))
        if header + 1 < len(self.rows) and _is_units(self.rows[header + 1]):
            return names, header + 2, [*notes, note("lines-skipped.units")]
        return names, header + 1, notes

    def _skipped(self, rows: int) -> list[Doubt]:
        above = sum(map(any, self.rows[:rows]))
        return [note("lines-skipped.above", lines=above)] if above else []

    def _values(self, i: int) -> list[str]:
        """The cells that a row has in the columns of numbers, if it is a whole one."""
        row = self.rows[i] if i < len(self.rows) else []
        return [row[j] for j in self.valued if row[j]] if len(row) == self.width and not COMMENT.match(row[0]) else []

    def _first_of_data(self) -> int | None:
        """The first row with no name in the columns of numbers, unless it holds years over groups of columns."""
        for i, row in enumerate(self.rows):
            unnamed = len(row) > 1 and row == ["", *map(str, range(len(row) - 1))]  # how pandas heads such columns
            heading = "" in row and len(self._values(i + 1)) > 1 and not any(map(_is_no_name, self._values(i + 1)))
            if self._values(i) and all(map(_is_no_name, self._values(i))) and not (unnamed or heading):
                only_failures = not i and all(map(FAILURE.fullmatch, self._values(i)))  # which may be what is counted
                if not only_failures:
                    return i
        return None

    def _header(self, first: int | None, options: ReadOptions) -> int | None:
        """Of the rows just above the `first` of data, the last that names the most columns of numbers."""
        rows = self.rows
        valued = set(self.valued)
        fitting = [i for i, row in enumerate(rows) if self._as_names(row)]
        if first is None or options.header:
            return next(iter(fitting), None)
        above = [i for i in fitting if i < first and not set(rows[i]) <= set(MISSING_NUMBER)]
        if not above and first and len(rows[first - 1]) not in (0, 1, self.width) and "#" not in self.lines[first - 1]:
            raise InputError(
                f"its header has {len(rows[first - 1])} names but its rows have {plural(self.width, 'cell')}; a "
                "decimal comma or a space may be splitting cells: quote them, or pass `delimiter` or `header=False`"
            )
        if not above or options.skip_rows is not None:
            return next(iter(above), None)
        last_blank = max((i for i in range(above[-1]) if not any(rows[i])), default=-1)

        def merit(i: int) -> tuple[bool, bool, int]:
            named = sum(not _is_no_name(cell) for j, cell in enumerate(rows[i]) if j in valued)
            return not rows[i][0].startswith("#"), not _is_units(rows[i]), named

        return max((i for i in reversed(above) if i > last_blank), key=merit)

    def _as_names(self, row: Row) -> Row:
        """A name for each column, or none. R's row names have none, and nor need last cells that are always blank."""
        if not any(row) or row[0].startswith(("```", "sep=")) or (len(row) > self.width and any(map(is_value, row))):
            return []
        if len(row) >= self.width:
            first, *others = row[1:] if row[0] == "#" and len(row) > self.width else row  # as numpy's savetxt starts it
            names = [first.removeprefix("# "), *others]
            return names if any(names[self.width :]) else names[: self.width]
        if row[0].startswith("#"):
            return []
        if not any(any(other[len(row) :]) for other in self.full):
            return row + [""] * (self.width - len(row))
        firsts = {other[0] for other in self.full if other[0].isdigit() or not is_value(other[0])}
        return ["", *row] if len(row) == self.width - 1 and len(firsts) == len(self.full) else []

    def _numbers_are_names(self, first: int, header: int | None) -> bool:
        """Whether the first row of numbers, with at most a title above, is unlike the next, as `country,2020,2021`."""
        cells, *below = (self._values(i) for i in range(first, first + 20))
        if not below[0] or (header is not None and len(set(self.rows[header]) - {""}) >= len(self.valued)):
            return False
        quoted = [all(f'"{cell}"' in self.lines[i] for cell in self._values(i)) for i in (first, first + 1)]
        counts_up = cells == list(map(str, range(len(cells))))  # as pandas names columns
        return (
            (quoted == [True, False] and "," not in "".join(cells))
            or (counts_up and not any(cell.isdecimal() for row in below for cell in row))
            or (_is_run(cells) and not any(map(_is_run, below)))
            or (all(re.match(DATE, cell) for cell in cells) and not any(re.match(DATE, cell) for cell in below[0]))
        )


def _is_run(cells: list[str]) -> bool:
    """Whether cells are years in order, a decade apart at most, or step evenly, as wavelengths do."""
    if len(cells) < 2 or not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return False
    steps = {int(b) - int(a) for a, b in pairwise(cells)}
    if all(map(YEAR.fullmatch, cells)):
        return min(steps) * max(steps) > 0 and min(map(abs, steps)) <= 10
    return len(cells) > 2 and len(steps) == 1 and min(steps) > 0


def _is_units(row: Row) -> bool:
    return any(row) and all(map(UNIT.fullmatch, row))


def _is_no_name(cell: str) -> bool:
    return is_value(cell) or cell in NO_NAMES or bool(FAILURE.fullmatch(cell))


def _with_headings(names: Row, above: Row) -> Row:
    """Names that repeat take the heading over their group of columns, as in "2024 sales"; blank ones, their own."""
    if len(above) != len(names) or sum(map(bool, above)) < 2 or above[0].startswith("#"):
        return names
    headings: list[str] = list(accumulate(above, lambda left, cell: str(cell or left)))
    repeated = len(set(filter(None, names))) < sum(map(bool, names))
    return [
        f"{heading} {name}".strip() if repeated and name and heading != name else name or own
        for name, own, heading in zip(names, above, headings, strict=True)
    ]
