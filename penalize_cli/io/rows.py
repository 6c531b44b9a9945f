"""The rows that pyarrow refuses or would misread: short or long ones, comments, and cells of several lines."""

import csv
from collections.abc import Callable
from dataclasses import dataclass, field

from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import plural
from penalize_cli.io.layout import SPACES, Layout, Row, is_remark, legible, split


@dataclass
class Rows:
    """Cuts the lines of one file into rows, block after block. Quotes are those of RFC 4180."""

    name: str
    layout: Layout
    remark: Callable[[Doubt], None]
    every_row: bool  # whether a row of empty cells keeps its place
    count: int = 0  # the rows so far
    said: set[tuple[str, bool]] = field(default_factory=set)

    def cut(self, block: bytes, last: bool) -> tuple[list[Row], bytes]:
        """Rows of the table's width, and the start of one that the next block must end."""
        raw = block.splitlines(keepends=True)
        lines = [*(line.decode(errors="surrogateescape") for line in raw), "\n"]
        rows = []
        i = 0
        while i < len(raw):
            if self.layout.is_comment(lines[i]):
                self._say_once(note("lines-skipped.comment", line=legible(lines[i])))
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

    def _say_once(self, doubt: Doubt) -> None:
        if (doubt.name, doubt.is_warning) not in self.said:
            self.said.add((doubt.name, doubt.is_warning))
            self.remark(doubt)

    def _literal(self, line: str) -> Row:
        return line.rstrip("\r\n").split(self.layout.delimiter)

    def _quoted(self, lines: list[str], i: int, last: bool) -> tuple[Row, int]:
        """The row that starts at a line, and how many lines it takes: none if it runs past the block."""
        rest = map(lines.__getitem__, range(i, len(lines)))
        reader = csv.reader(rest, delimiter=self.layout.delimiter, skipinitialspace=True, strict=True)
        try:
            row = next(reader)
        except csv.Error:
            if reader.line_num == 1:  # a quote within a cell, as R's write.table escapes it or as it was typed
                return split([lines[i].replace('\\"', '""')], self.layout.delimiter)[1], 1
            if i + reader.line_num == len(lines) and not last:
                return [], 0
            raise InputError(
                f"{self.name}: row {self.count + 1} opens a quote that is not closed; close or delete the quote"
            ) from None
        like_rows = sum(self.layout.is_row(self._literal(line)) for line in lines[i + 1 : i + reader.line_num])
        if like_rows:
            is_ditto = '"' in map(str.strip, self._literal(lines[i]))
            doubt = warning if like_rows > 1 or is_ditto else note
            self._say_once(doubt("ragged-rows.quote", row=self.count + 1, lines=reader.line_num))
        return row, reader.line_num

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
        if len(row) < width:
            self._say_once(note("ragged-rows.short", row=self.count + 1))
        return row[:width] + [""] * (width - len(row))
