"""Which row of a table names its columns, and which is the first of its data."""

import re
from itertools import accumulate, pairwise

from penalize_cli.data.doubts import Doubt, note
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import plural
from penalize_cli.io.options import ReadOptions
from penalize_cli.io.spelling import DATE, MISSING_NUMBER, is_value

Row = list[str]

NO_NAMES = set(MISSING_NUMBER) - {"Na", "missing"}  # sodium and a count head columns
FAILURE = re.compile(r"(?i)time[d -]*out|fail(ed)?|crash(ed)?|killed|skipped|unknown|oom|n\.?d\.?|[<>][\d.]+")
UNIT = re.compile(r"\(\D*\)|\[.*\]|[-%$€£¥]?|[-=:+]{3,}")
YEAR = re.compile(r"(1[89]|20)\d\d")
COMMENT = re.compile(r"#+(\s|$)")


class Top:
    """The first rows of a file, each with the line on which it starts. `width` is their usual number of cells."""

    def __init__(self, rows: list[Row], lines: list[str], width: int) -> None:
        self.rows = rows
        self.lines = lines
        self.width = width
        self.full = [row for row in rows if len(row) == width]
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
        lower = self._fitted(self.rows[header])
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
        fitting = [i for i, row in enumerate(rows) if any(row) and self._can_name(row)]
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

    def _can_name(self, row: Row) -> bool:
        """Whether it has a cell for each column, but for R's row names, or last cells that most rows leave out."""
        if row[0].startswith(("```", "sep=")):
            return False
        if len(row) >= self.width:
            return len(row) == self.width or not any(map(is_value, row))
        firsts = [other[0] for other in self.full]
        named = len(set(firsts)) == len(firsts) and all(cell.isdigit() or not is_value(cell) for cell in firsts)
        return not row[0].startswith("#") and (self._ends_blank(len(row)) or (named and len(row) == self.width - 1))

    def _ends_blank(self, start: int) -> bool:
        return not any(any(row[start:]) for row in self.full)

    def _fitted(self, row: Row) -> Row:
        row = row[1:] if row[0] == "#" and len(row) > self.width else row  # as numpy's savetxt starts it
        names = [row[0].removeprefix("# "), *row[1:]]
        if lacking := [""] * (self.width - len(row)):
            return names + lacking if self._ends_blank(len(row)) else lacking + names
        return names if any(names[self.width :]) else names[: self.width]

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
