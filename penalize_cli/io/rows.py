"""The rows that pyarrow refuses or would misread: short or long ones, and those with stray quotes."""

import csv
from collections.abc import Callable
from dataclasses import dataclass, field

from penalize_cli.data.doubts import Doubt, note
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import plural
from penalize_cli.io.layout import HASH, SPACES, Layout, Row, is_remark, legible, split

LINES_TRIED = 30  # of those that a quote would swallow


@dataclass
class Rows:
    """Cuts the lines of one file into rows, block after block."""

    name: str
    layout: Layout
    remark: Callable[[Doubt], None]
    every_row: bool  # whether a row of empty cells keeps its place
    count: int = 0  # the rows so far
    padded: bool = False
    unquoted: bool = False
    dittoed: set[int] = field(default_factory=set)  # the columns in which ditto marks were met
    hashes: set[bool] = field(default_factory=set)  # whether a line with a # was noted as a comment, and as a row

    def cut(self, block: bytes, last: bool) -> tuple[list[Row], bytes]:
        """Rows of the table's width, and the start of one that the next block must end."""
        raw, rows, i = block.splitlines(keepends=True), list[Row](), 0
        lines = [*(line.decode(errors="surrogateescape") for line in raw), "\n"]
        while i < len(raw):
            if self._is_comment(lines[i]):
                i += 1
                continue
            row, span = self._quoted(lines, i, last) if '"' in lines[i] else (self._literal(lines[i]), 1)
            if not span:
                break
            if len(row) != len(self.layout.headers):
                row = [] if is_remark(lines[i]) and lines[i][0] != "#" else self._fitted(row, lines[i])
            if "".join(row).strip(" \t\x1a`") or (row and self.every_row) or len(row) == 1:  # in a lone column, a value
                rows.append(row)
                self.count += 1
            i += span
        return rows, b"".join(raw[i:])

    def _is_comment(self, line: str) -> bool:
        """The first line with a # is noted, whichever way it is taken."""
        comment = self.layout.is_comment(line)
        if comment not in self.hashes and (comment or (HASH.match(line) and not self.layout.hashed)):
            self.hashes.add(comment)
            self.remark(note("lines-skipped.comment" if comment else "lines-skipped.hash", line=legible(line)))
        return comment

    def _literal(self, line: str) -> Row:
        return line.rstrip("\r\n").split(self.layout.delimiter)

    def _alone(self, line: str) -> Row | None:
        """The line as a whole row, with its quotes escaped as R does, closed at its end, or taken for ditto marks."""
        readings = [split([text], self.layout.delimiter)[1] for text in (line.replace('\\"', '""'), line)]
        return next(filter(self.layout.is_row, [*readings, self._literal(line)]), None)

    def _has_ditto(self, line: str, closing: str) -> bool:
        """Whether a quote stands alone in a cell, where the one that would close it, or an earlier one, does too."""
        marks, below = (
            {j for j, cell in enumerate(row) if cell.strip() == '"' and len(row) > 1}
            for row in map(self._literal, (line, closing))
        )
        self.dittoed |= marks & below
        return bool(marks & self.dittoed)

    def _quoted(self, lines: list[str], i: int, last: bool) -> tuple[Row, int]:
        """The row that starts at a line, and how many lines it takes: none if it runs past the block."""
        rest = map(lines.__getitem__, range(i, len(lines)))
        reader = csv.reader(rest, delimiter=self.layout.delimiter, skipinitialspace=True)
        row, span = next(reader), reader.line_num
        if span == 1 and len(row) == len(self.layout.headers):
            return row, 1
        unclosed = i + span == len(lines)
        swallowed = sum(self._alone(line) is not None for line in lines[i + 1 : i + span][:LINES_TRIED])
        alone = self._alone(lines[i]) if swallowed or span == 1 or (unclosed and last) else None
        if span > 1 and self._has_ditto(lines[i], lines[i + span - 1]):
            alone = self._literal(lines[i])
        if alone:
            if not self.unquoted:
                self.remark(note("ragged-rows.quote", row=self.count + 1))
            self.unquoted = True
            return alone, 1
        if is_remark(lines[i]) and span > 1:
            return [], 1
        if swallowed > 1 or (unclosed and last):  # the last line of a true cell may look like a row
            raise InputError(
                f"{self.name}: row {self.count + 1} opens a quote that is not closed, and would swallow the rows "
                "below it; close or delete the quote"
            )
        return row, 0 if unclosed else span

    def _fitted(self, row: Row, line: str) -> Row:
        """Without empty cells past the table's width, or with those that it lacks at its end."""
        width = len(self.layout.headers)
        # Between spaces an empty cell leaves no trace, so there is no telling which number is the one that is missing.
        shifted = self.layout.delimiter == SPACES and len(row) <= max(self.layout.valued, default=0)
        if shifted or "".join(row[width:]).strip():
            raise InputError(
                f'{self.name}: row {self.count + 1}, "{line.strip()[:60]}", has {plural(len(row), "cell")} '
                f"where the others have {width}; mend or delete it, or pass `delimiter` or `skip_rows`"
            )
        if len(row) < width and not self.padded:
            self.remark(note("ragged-rows.short", row=self.count + 1))
            self.padded = True
        return row[:width] + [""] * (width - len(row))
