"""Delimited text. pyarrow parses each block of lines that is regular, and the standard library any other."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.csv as pcsv

from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import plural
from penalize_cli.io.arrow import Cells, floats, strings
from penalize_cli.io.footer import Ending, ending_of, inner_total
from penalize_cli.io.layout import HASH, SPACES, Row, is_remark, legible, recognise, split
from penalize_cli.io.options import ReadOptions
from penalize_cli.io.source import BLOCK_BYTES, LONGEST_LINE, Source, arrow_reader
from penalize_cli.io.spelling import MISSING_NUMBER
from penalize_cli.io.table import Table

WIDE = 2000  # pyarrow takes 10 kB for each column of each block, which past this is more than the cells do


class TextTable(Table):
    def __init__(self, source: Source, text: str, options: ReadOptions) -> None:
        try:
            self.layout = recognise(text, options)
        except InputError as error:
            raise InputError(f"{source.name}: {error}") from None
        super().__init__(source.name, self.layout.headers, options, self.layout.decimal)
        self.spelling = replace(self.spelling, may_group=self.layout.delimiter == ";")
        self.sources = [source]
        self.ending: Ending | None = None
        self.block_bytes = max(BLOCK_BYTES, 4 * len(text), len(self.names) << 8)
        self.notes += self.layout.notes
        if note("lines-skipped.headings") in self.notes:
            self.advice = "The names join two rows of header; for the lower one alone, pass `skip_rows`"
        if options.encoding is None and not source.encoding.startswith("utf"):
            self.notes.append(note("encoding-assumed", encoding=source.encoding))
            self.advice = "If names look garbled, pass `encoding`, such as cp850, mac_roman or shift_jis"

    def cells(self, positions: Sequence[int], numeric: Collection[int] = ()) -> Iterator[list[Cells]]:
        numeric = () if self.spelling.may_be_digits else self.layout.plain.intersection(numeric)
        is_labelled = len(self.layout.valued) < len(self.names) and not self.every_row
        count = self.first_row
        carried = b""
        for lines, last in self._body():
            block = carried + lines
            block = self._without_footer(block) if last else block
            if is_labelled and (doubt := inner_total(block)):
                self.remark(doubt)
            carried = b""
            if (cells := self._regular(block, positions, numeric)) is None:
                rows, carried = self._rows(block, count, last or len(block) - len(lines) > LONGEST_LINE)
                cells = self._transposed(rows, positions, numeric)
                del rows
            count += len(cells[0])
            yield cells

    def _body(self) -> Iterator[tuple[bytes, bool]]:
        """The lines below the header, and whether they are the last."""
        above = self.layout.first_line
        for block, last in self.sources[0].blocks(self.block_bytes):
            if above:
                block = b"".join(re.split(rb"\r\n|\r|\n", block, maxsplit=above)[above:])
                above = 0
            if self.layout.delimiter == SPACES:  # pyarrow takes each space for a delimiter
                block = re.sub(rb" (?= |$|\r)", b"", block.replace(b"\t", b" "), flags=re.MULTILINE)
                block = block.removeprefix(b" ").replace(b"\n ", b"\n").replace(b"\r ", b"\r")
            yield block, last

    def _without_footer(self, block: bytes) -> bytes:
        if self.ending is None:
            self.ending = ending_of(block, self.layout, self.every_row)
            self.last_label = self.ending.label
            if skipped := self.ending.skipped:
                self.remark(note("lines-skipped.below", lines=len(skipped), first=skipped[0]))
            if self.last_label and not self.every_row:
                self.remark(warning("last-row-sum.label", label=legible(self.last_label)))
        return block[: len(block) - self.ending.size]

    def _parsed(self, block: bytes, width: int, positions: Sequence[int], numeric: Collection[int]) -> list[Cells]:
        """Nothing if a line has another width, or a `numeric` cell is no finite number: 1234567e8901 may be a name."""
        try:
            table = pcsv.read_csv(
                arrow_reader(block),
                pcsv.ReadOptions(column_names=list(map(str, range(width))), block_size=max(1 << 19, width << 10)),
                pcsv.ParseOptions(delimiter=self.layout.delimiter, ignore_empty_lines=width > 1),
                pcsv.ConvertOptions(
                    include_columns=list(map(str, positions)),
                    column_types={str(i): pa.float64() if i in numeric else pa.binary() for i in positions},
                    null_values=MISSING_NUMBER,
                    decimal_point=self.spelling.decimal or ".",
                ),
            )
        except pa.ArrowInvalid:
            return []
        cells = {i: floats(table[str(i)]) if i in numeric else table[str(i)] for i in positions}
        return [] if any(np.isinf(cells[i]).any() for i in numeric) else list(cells.values())

    def _regular(self, block: bytes, positions: Sequence[int], numeric: Collection[int]) -> list[Cells] | None:
        """The cells, if every line is one row of the table's width: no comment, blank row or part of a quoted cell."""
        width = len(self.names)
        newline = b"\n" if b"\n" in block else b"\r"
        if width > WIDE or (b"#" in block and re.search(HASH.encode() + rb"(?<![^\n\r]#)", block)):
            return None
        cells = self._parsed(block, width, positions, numeric)
        if not cells:
            return self._regular(block, positions, ()) if numeric else None
        if b'"' in block:
            lines = block.rstrip(b"\r\n")
            if len(cells[0]) != 1 + lines.count(newline) or lines[lines.rfind(newline) + 1 :].count(b'"') % 2:
                return None
        if width == 1 or self.every_row or any(type(c) is np.ndarray and not np.isnan(c).any() for c in cells):
            return cells
        return None if re.search(newline + rb'[ \t,;|"`\x1a]+(?:[\n\r]|\Z)', newline + block) else cells

    def _transposed(self, rows: list[Row], positions: Sequence[int], numeric: Collection[int]) -> list[Cells]:
        """The numeric columns are parsed as one, since there may be tens of thousands."""
        columns = list(zip(*rows, strict=True)) or [()] * len(self.names)
        stacked = "".join(["\n".join(columns[i]) + "\n" for i in numeric])
        values = self._parsed(stacked.encode(errors="surrogateescape"), 1, [0], [0]) if rows and numeric else []
        parsed = {}
        if values and len(values[0]) == len(rows) * len(numeric):
            parsed = dict(zip(numeric, values[0].reshape(-1, len(rows)), strict=True))
        return [parsed[i] if i in parsed else strings(columns[i], pa.binary()) for i in positions]

    def _rows(self, block: bytes, above: int, last: bool) -> tuple[list[Row], bytes]:
        """Rows of the table's width, which follow so many `above`; and the start of one that the next block ends."""
        raw = block.splitlines(keepends=True)
        lines = [*(line.decode(errors="surrogateescape") for line in raw), "\n"]
        rows = list[Row]()
        i = 0
        while i < len(raw):
            if self.layout.is_comment(lines[i]):
                self._remark_once(note("lines-skipped.comment", line=legible(lines[i])))
                i += 1
                continue
            number = above + len(rows) + 1
            row, span = self._quoted(lines, i, number, last) if '"' in lines[i] else (self._literal(lines[i]), 1)
            if not span:
                break
            if len(row) != len(self.names):
                row = [] if is_remark(lines[i]) and lines[i][0] != "#" else self._padded(row, number, lines[i])
            if "".join(row).strip(" \t\x1a`") or (row and self.every_row) or len(row) == 1:  # in a lone column, a value
                rows.append(row)
            i += span
        return rows, b"".join(raw[i:])

    def _remark_once(self, doubt: Doubt) -> None:
        if not any(said[:2] == doubt[:2] for said in self.notes):
            self.notes.append(doubt)

    def _literal(self, line: str) -> Row:
        return line.rstrip("\r\n").split(self.layout.delimiter)

    def _quoted(self, lines: list[str], i: int, number: int, last: bool) -> tuple[Row, int]:
        """By RFC 4180, the row that starts at a line, and how many lines it takes: none if it runs past the block."""
        rest = map(lines.__getitem__, range(i, len(lines)))
        reader = csv.reader(rest, delimiter=self.layout.delimiter, skipinitialspace=True, strict=True)
        try:
            row = next(reader)
        except csv.Error:
            if reader.line_num == 1:  # a quote within a cell, as R's write.table escapes it or as it was typed
                return split([lines[i].replace('\\"', '""')], self.layout.delimiter)[1], 1
            if i + reader.line_num == len(lines) and not last:
                return [], 0
            advice = "close or delete the quote"
            raise InputError(f"{self.name}: row {number} opens a quote that is not closed; {advice}") from None
        like_rows = sum(self.layout.is_row(self._literal(line)) for line in lines[i + 1 : i + reader.line_num])
        if like_rows:
            is_ditto = '"' in map(str.strip, self._literal(lines[i]))
            doubt = warning if like_rows > 1 or is_ditto else note
            self._remark_once(doubt("ragged-rows.quote", row=number, lines=reader.line_num))
        return row, reader.line_num

    def _padded(self, row: Row, number: int, line: str) -> Row:
        """Without empty cells past the table's width, or with those that it lacks at its end."""
        width = len(self.names)
        # Between spaces an empty cell leaves no trace, so there is no telling which number is the one that is missing.
        shifted = self.layout.delimiter == SPACES and len(row) <= max(self.layout.valued, default=0)
        if shifted or "".join(row[width:]).strip():
            raise InputError(
                f'{self.name}: row {number}, "{line.strip()[:60]}", has {plural(len(row), "cell")} '
                f"where the others have {width}; mend or delete it, or pass `delimiter` or `skip_rows`"
            )
        if len(row) < width:
            self._remark_once(note("ragged-rows.short", row=number))
        return row[:width] + [""] * (width - len(row))
