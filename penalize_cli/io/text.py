"""Delimited text. pyarrow parses each block of lines, and `Rows` those that are not regular."""

import codecs
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.csv as pcsv

from penalize_cli.data.doubts import note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.io.arrow import Cells, binary, floats, strings
from penalize_cli.io.footer import Ending, ending_of, inner_total
from penalize_cli.io.layout import HASH, SPACES, Row, legible, recognise
from penalize_cli.io.options import ReadOptions
from penalize_cli.io.rows import Rows
from penalize_cli.io.source import BLOCK_BYTES, LONGEST_LINE, Source, arrow_reader, as_text, reading
from penalize_cli.io.spelling import MISSING_NUMBER
from penalize_cli.io.table import Table

WIDE = 2000  # pyarrow takes 10 kB for each column of each block, which past this is more than the cells do
CONTROL = re.compile(r"[\0-\x08\x0e-\x19]")
HASHED_LINE = re.compile(HASH.pattern.encode() + rb"(?<![^\n\r]#)")
BLANK_ROW = re.compile(rb'[\n\r][ \t,;|"`\x1a]+(?:[\n\r]|\Z)')


class LineTable(Table):
    """A file of lines, which is read from its start and so is one part."""

    encoding: str

    def length(self) -> int:
        lines = size = 0
        source = self.sources[0]
        with reading(self.name):
            for block, last in source.blocks(self.encoding):
                lines += block.count(b"\n") or block.count(b"\r")
                size += len(block)
                self.require_within_limits(0)
                if source.done and not last and source.done * source.raw().size() > BLOCK_BYTES / 2:
                    return int(lines / size * source.expanded / source.done)
        return lines


def decoded(source: Source, head: bytes, given: str | None) -> tuple[str, str]:
    """The first lines as text, and their encoding."""
    text, encoding = (codecs.getincrementaldecoder(given)().decode(head), given) if given else as_text(head)
    if len(CONTROL.findall(text[:10_000])) > len(text[:10_000]) / 20:  # fixed-width exports leave a few
        raise InputError(f"{source.name} is a binary file, or needs an `encoding` such as utf-16-le; save it as CSV")
    return text.removeprefix("\ufeff"), encoding


class TextTable(LineTable):
    def __init__(self, source: Source, text: str, encoding: str, options: ReadOptions) -> None:
        try:
            self.layout = recognise(text, options)
        except InputError as error:
            raise InputError(f"{source.name}: {error}") from None
        super().__init__(source.name, self.layout.headers, options, self.layout.decimal)
        self.spelling = replace(self.spelling, may_group=self.layout.delimiter == ";")
        self.sources = [source]
        self.encoding = encoding
        self.ending: Ending | None = None
        self.block_bytes = max(BLOCK_BYTES, 4 * len(text), len(self.names) << 8)
        self.notes += self.layout.notes
        if note("lines-skipped.headings") in self.notes:
            self.advice = "The names join two rows of header; for the lower one alone, pass `skip_rows`"
        if options.encoding is None and not encoding.startswith("utf"):
            self.notes.append(note("encoding-assumed", encoding=encoding))
            self.advice = "If names look garbled, pass `encoding`, such as cp850, mac_roman or shift_jis"

    def _blocks(self) -> Iterator[tuple[bytes, bool]]:
        """The lines below the header, and whether they are the last."""
        above = self.layout.first_line
        for block, last in self.sources[0].blocks(self.encoding, self.block_bytes):
            if above:
                block = b"".join(re.split(rb"\r\n|\r|\n", block, maxsplit=above)[above:])
                above = 0
            if self.layout.delimiter == SPACES:  # pyarrow takes each space for a delimiter
                block = re.sub(rb" (?= |$|\r)", b"", block.replace(b"\t", b" "), flags=re.MULTILINE)
                block = block.removeprefix(b" ").replace(b"\n ", b"\n").replace(b"\r ", b"\r")
            yield block, last

    def cells(self, positions: Sequence[int], numeric: Collection[int] = ()) -> Iterator[list[Cells]]:
        rows = Rows(self.name, self.layout, self.remark, self.every_row)
        carried = b""
        numeric = () if self.spelling.may_be_digits else self.layout.plain.intersection(numeric)
        for block, last in self._blocks():
            block = carried + block
            if last:
                block = block[: len(block) - self._ending(block).size]
            labelled = len(self.layout.valued) < len(self.names) and not self.every_row
            if labelled and (doubt := inner_total(block)):
                self.remark(doubt)
            if (cells := self._regular(block, positions, numeric)) is not None:
                rows.count += len(cells[0])
                carried = b""
            else:
                cut, carried = rows.cut(block, last or len(carried) > LONGEST_LINE)
                cells = self._transposed(cut, positions, numeric)
                del cut
            yield cells

    def _ending(self, block: bytes) -> Ending:
        if self.ending is None:
            self.ending = ending_of(block, self.layout, self.every_row)
            self.last_label = self.ending.label
            if skipped := self.ending.skipped:
                self.remark(note("lines-skipped.below", lines=len(skipped), first=skipped[0]))
            if self.last_label and not self.every_row:
                self.remark(warning("last-row-sum.label", label=legible(self.last_label)))
        return self.ending

    def _transposed(self, rows: list[Row], positions: Sequence[int], numeric: Collection[int]) -> list[Cells]:
        """The numeric columns are cast as one array, since there may be tens of thousands."""
        import pyarrow.compute as pc

        columns = list(zip(*rows, strict=True)) or [()] * len(self.names)
        parsed = {}
        n = len(rows)
        if numeric and self.spelling.decimal != ",":
            with suppress(pa.ArrowInvalid):
                text = "\n".join(["\n".join(columns[i]) for i in numeric])
                cells = pc.split_pattern(strings([text]), "\n").flatten()
                cells = pc.if_else(pc.is_in(cells, strings(MISSING_NUMBER)), strings(["nan"])[0], cells)
                values = pc.utf8_trim(cells, " \t").cast(pa.float64())
                if len(values) == n * len(numeric) and not np.isinf(floats(values)).any():
                    parsed = {i: values[k * n : (k + 1) * n] for k, i in enumerate(numeric)}
        return [parsed[i] if i in parsed else binary(columns[i]) for i in positions]

    def _regular(self, block: bytes, positions: Sequence[int], numeric: Collection[int]) -> list[Cells] | None:
        """The cells, if every line is one row of the table's width."""
        width = len(self.names)
        if width > WIDE or (b"#" in block and HASHED_LINE.search(block)):
            return None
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
            return self._regular(block, positions, ()) if numeric else None
        numbers = [cells for cells in table.columns if cells.type == pa.float64()]
        if any(np.isinf(floats(cells)).any() for cells in numbers):  # perhaps a name, such as 1234567e8901
            return self._regular(block, positions, ())
        if b'"' in block:
            lines = block.rstrip(b"\r\n")
            final = lines[max(lines.rfind(b"\n"), lines.rfind(b"\r")) :]
            if len(table) != 1 + (lines.count(b"\n") or lines.count(b"\r")) or final.count(b'"') % 2:
                return None
        keeps_all = width == 1 or self.every_row or any(not cells.null_count for cells in numbers)
        return table.columns if keeps_all or not BLANK_ROW.search(b"\n" + block) else None
