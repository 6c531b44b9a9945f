"""Delimited text files."""

import codecs
import re
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.csv as pcsv
from charset_normalizer import from_bytes

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.doubts import Message
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import plural
from penalize_cli.io.cells import floats, interpret, verbatim
from penalize_cli.io.layout import DELIMITER_NAMES, SPACES, is_remark, recognise
from penalize_cli.io.source import Source
from penalize_cli.io.spelling import MISSING_NUMBER, Spelling, plain_number
from penalize_cli.io.table import ReadOptions, Table, reading

# In order of preference. A table has too little text to tell other code pages apart.
ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]


class TextTable(Table):
    def __init__(self, source: Source, head: bytes, options: ReadOptions) -> None:
        _check(options)
        readings = (match.encoding for match in from_bytes(head, cp_isolation=ENCODINGS, threshold=1))
        encoding = options.encoding or min(readings, key=ENCODINGS.index, default="")
        text = head.decode(encoding) if encoding else "\0"
        if "\0" in text:
            raise InputError(
                f"{source.name} is a binary file, or text in an unusual encoding; "
                "save it as CSV or Parquet, or pass `encoding`"
            )
        try:
            self.layout = recognise(text.removeprefix("\ufeff"), options)
        except InputError as error:
            raise InputError(f"{source.name}: {error}") from None
        self.source, self.encoding = source, codecs.lookup(encoding).name
        self.spelling = Spelling(self.layout.decimal, options.decimal is not None, options.date_format)
        super().__init__(source.name, self.layout.headers, self.layout.notes)
        if self.layout.delimiter == SPACES:
            self._squeeze_spaces()

    def _squeeze_spaces(self) -> None:
        """Leave one space between cells, since pyarrow takes each space for a delimiter."""
        text = self.source.stream().read().decode(self.encoding).replace("\t", " ")
        text = re.sub(r" (?= |$|\r)", "", text, flags=re.MULTILINE)
        text = text.removeprefix(" ").replace("\n ", "\n").replace("\r ", "\r")
        self.source, self.encoding = Source(self.name, text.encode()), "utf-8"

    def read(self, positions: Sequence[int], as_text: Collection[int] = ()) -> dict[int, Column]:
        with reading(self.name):
            plain = [i for i in positions if i not in as_text and self._starts_with_plain_numbers(i)]
            try:
                cells = self._parse(positions, plain)
            except pa.ArrowInvalid:  # further down, a cell is no plain number: look at each as text
                cells = self._parse(positions, [])
            keep = self._filled_rows(cells)
            columns = {}
            for i in positions:
                column = cells.pop(i) if keep is None else cells.pop(i).filter(pa.array(keep))
                if i in as_text:
                    columns[i] = verbatim(self.names[i], column)
                elif column.type == pa.float64():
                    columns[i] = Column(self.names[i], floats(column))
                else:
                    columns[i] = interpret(self.names[i], column, self.spelling, self.name, self.notes)
                del column
                pa.default_memory_pool().release_unused()
        return self._without_totals(columns)

    def _starts_with_plain_numbers(self, position: int) -> bool:
        cells = [row[position] for row in self.layout.rows[:50] if row[position] not in MISSING_NUMBER]
        if self.spelling.decimal is None and any("." in cell for cell in cells):
            return False  # 1.234 may be a thousand: that is decided on the whole column
        return all(map(re.compile(plain_number(self.spelling.decimal or ".")).match, cells))

    def _parse(self, positions: Sequence[int], numeric: Collection[int]) -> dict[int, pa.ChunkedArray]:
        misfits = []

        def judge(row: pcsv.InvalidRow) -> str:
            if is_remark(row.text):
                return "skip"
            misfits.append(row)
            return "error"

        width, numeric = len(self.names), set(numeric)
        try:
            table = pcsv.read_csv(
                self.source.stream(),
                pcsv.ReadOptions(
                    skip_rows=self.layout.first_line,
                    column_names=[str(i) for i in range(width)],
                    encoding=self.encoding,
                    block_size=max(1 << 20, width << 10),
                ),
                pcsv.ParseOptions(
                    delimiter=self.layout.delimiter,
                    newlines_in_values=len(numeric) < width,
                    ignore_empty_lines=width > 1,  # in a lone column, an empty line is a missing value
                    invalid_row_handler=judge,
                ),
                pcsv.ConvertOptions(
                    include_columns=[str(i) for i in positions],
                    column_types={str(i): pa.float64() if i in numeric else pa.string() for i in positions},
                    null_values=MISSING_NUMBER,
                    decimal_point=self.spelling.decimal or ".",
                ),
            )
        except pa.ArrowInvalid:
            if not misfits:
                raise
            raise InputError(
                f'{self.name}: the row "{misfits[0].text[:60]}" has {plural(misfits[0].actual_columns, "cell")} '
                f"where the others have {width}; mend or delete it, or pass `delimiter` or `skip_rows`"
            ) from None
        return dict(zip(positions, table.columns, strict=True))

    def _filled_rows(self, cells: dict[int, pa.ChunkedArray]) -> Array | None:
        """Which rows hold anything at all, or None if all do."""
        if any(column.type == pa.float64() and not column.null_count for column in cells.values()):
            return None
        empty = np.logical_and.reduce([_is_blank(column) for column in cells.values()])
        if not empty.any():
            return None
        written = self._parse(range(len(self.names)), [])
        filled = ~np.logical_and.reduce([_is_blank(column) for column in written.values()])
        if not filled.any():
            raise InputError(f"{self.name} is empty: it has a header but no rows")
        return filled if len(self.names) > 1 else np.arange(len(filled)) <= np.flatnonzero(filled)[-1]

    def _without_totals(self, columns: dict[int, Column]) -> dict[int, Column]:
        """Drop a last row that is the sum of the others, as spreadsheets append."""
        numbers = [c.values for c in columns.values() if c.kind == "number" and len(c.values) > 5]
        numbers = [values for values in numbers if np.isfinite(values[-1]) and values[-1] != 0]
        with np.errstate(over="ignore", invalid="ignore"):
            totals = numbers and all(
                np.isclose(np.nansum(v[:-1]), v[-1], rtol=1e-6, atol=0) and abs(v[-1]) > 2 * np.nanmax(abs(v[:-1]))
                for v in numbers
            )
        if not totals:
            return columns
        self.notes.append(Message("lines-skipped", "Skipped the last row, which is the total of the others."))
        return {i: column.take(slice(-1)) for i, column in columns.items()}


def _is_blank(cells: pa.ChunkedArray) -> Array:
    import pyarrow.compute as pc

    if cells.type == pa.float64():
        return floats(cells.is_null()) == 1
    length = floats(pc.utf8_length(pc.utf8_trim(cells, " \t\x1a`")))
    return length == 0


def _check(options: ReadOptions) -> None:
    delimiter = DELIMITER_NAMES.get(options.delimiter or "", options.delimiter)
    if delimiter is not None and not re.fullmatch(r"[\t -!#-~]", delimiter):
        raise InputError(f'`delimiter` must be one character, "tab" or "space", not "{options.delimiter}"')
    if options.decimal not in (None, ".", ","):
        raise InputError(f'`decimal` must be "." or ",", not "{options.decimal}"')
    try:
        "a".encode(options.encoding or "utf-8")
    except LookupError:
        raise InputError(f'`encoding` "{options.encoding}" is unknown; try utf-8, utf-16 or cp1252') from None
