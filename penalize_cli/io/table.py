"""What every kind of file offers: its column names, and the columns asked for, whole or in blocks of rows."""

import os
import re
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from typing import Self

import numpy as np
import pyarrow as pa

from penalize_cli.data.columns import Column
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.data.errors import InputError
from penalize_cli.data.levels import fold
from penalize_cli.data.progress import track
from penalize_cli.data.text import listing, suggestion
from penalize_cli.io.arrow import Cells
from penalize_cli.io.cells import interpret
from penalize_cli.io.footer import last_row_doubt
from penalize_cli.io.options import ReadOptions
from penalize_cli.io.source import HEAD_BYTES, Source, reading
from penalize_cli.io.spelling import Spelling

ROW_NAMES = re.compile(r"Unnamed: 0(\.\d+)*|__index_level_\d+__|__null_dask_index__|\.\.\.1")  # the last is readr's
DATE_NAME = re.compile(r"(?i)(^|[\W_])(date|datum|day)$")
MAX_VALUES = 500_000_000  # 4 GB of floats
MAX_BYTES = 8 << 30

Columns = dict[int, Column]  # by 0-based position


def _names(headers: Sequence[str]) -> list[str]:
    """A column whose header is blank, or another's too, goes by its position."""
    names = [header or f"column {i + 1}" for i, header in enumerate(headers)]
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name} (column {i + 1})" for i, name in enumerate(names)]


class Table(ABC):
    sources: Sequence[Source] = ()

    def __init__(self, name: str, headers: Sequence[str], options: ReadOptions, decimal: str | None = ".") -> None:
        self.name = name
        self.headers = list(headers)
        self.names = _names(headers)
        self.options = options
        self.spelling = Spelling(
            missing=tuple(options.na),
            decimal=options.decimal or decimal,
            decimal_fixed=options.decimal is not None,
            date_format=options.date_format,
        )
        self.notes: list[Doubt] = []
        # R and pandas write row names under an empty header; pandas puts them last in Parquet.
        unnamed = [i for i, header in enumerate(headers) if ROW_NAMES.fullmatch(header) or not (i or header)]
        self.row_names = unnamed if len(headers) > 1 else []
        self.variables = [i for i in range(len(headers)) if i not in self.row_names]
        # pandas names the levels of an index by their positions, so level_1 and level_2 alone are the user's own.
        levels = [*takewhile(lambda i: headers[i] in ("", f"level_{i}", f"Unnamed: {i}"), range(len(headers)))]
        self.index = levels if 1 < len(levels) < len(headers) else []  # the columns that are keys of the rows
        self.opaque: list[int] = []  # lists, records and bytes, which can be labels at most
        self.advice = ""  # why a column may not be found, as a sentence to end a message
        self.first_row = 0  # of a part, within its table
        self.every_row = False  # whether a row of empty cells keeps its place
        self.last_label: str | None = None  # one that may mark the last row as a summary; empty if it lacks its own
        self.has_total: bool | None = None  # whether it is one, once that is settled
        self.units: dict[int, str] = {}  # those that the file keeps apart from its cells
        self.unread: dict[int, InputError] = {}  # why an optional column was kept as text

    @abstractmethod
    def cells(self, positions: Sequence[int], numeric: Collection[int] = ()) -> Iterator[list[Cells]]:
        """Blocks of rows as they are stored. The `numeric` columns may come parsed, where that is quicker."""

    def parts(self) -> list[Self]:
        """Tables that pickle small, and hold these rows between them, in order. A pipe has none."""
        return [self] if self.sources and all(source.path for source in self.sources) else []

    def sizes(self) -> list[int | None]:
        """Of a part's files as this process sees them, or None for one that it does not."""
        paths = [source.path for source in self.sources if source.path]
        return [path.stat().st_size if os.access(path, os.R_OK) else None for path in paths]

    def extent(self) -> tuple[float, float]:
        """The share of the file that the present reading has passed (0 if unknown), and the bytes that it gave."""
        return (self.sources[0].done, self.sources[0].expanded) if self.sources else (0, 0)

    def length(self) -> int:
        """About how many rows there are, found without parsing them."""
        lines = size = 0
        source = self.sources[0]
        with reading(self.name):
            for block, last in source.blocks(HEAD_BYTES):
                lines += block.count(b"\n") or block.count(b"\r")
                size += len(block)
                self.require_within_limits(0)
                if source.done and not last and source.done * source.raw().size() > HEAD_BYTES:
                    return int(lines / size * source.expanded / source.done)
        return lines

    def holds_text(self, position: int) -> bool:
        """Whether a column's cells are stored as text."""
        return True

    def spelling_of(self, position: int) -> Spelling:
        """What is known of a column before its cells are seen."""
        return replace(self.spelling, kind="text") if position in self._declared_text else self.spelling

    @cached_property
    def _declared_text(self) -> set[int]:
        return set(self.find_all(self.options.text))

    def last_pass(self) -> None:
        """Promise that the next reading is the last, so that a pipe need not be copied."""
        for source in self.sources:
            source.copying = False

    def read(self, positions: Sequence[int], as_text: Collection[int] = (), optional: Collection[int] = ()) -> Columns:
        """Whole columns, with those in `as_text` as they are written, and the `optional` ones that can be read."""
        positions = list(dict.fromkeys([*positions, *optional, *as_text]))
        as_text = set(as_text)
        optional = set(optional)
        chunks = self._gathered(positions, {*positions} - as_text - self._declared_text)
        if mixed := [i for i in positions if len(set(map(type, chunks[i]))) > 1]:
            chunks |= self._gathered(mixed, ())  # some cell is no plain number, so the column is judged as text
        columns = {}
        for i in positions:
            spelling = replace(self.spelling, kind="label") if i in as_text else self.spelling_of(i)
            cells = (np.concatenate if type(chunks[i][0]) is np.ndarray else pa.chunked_array)(chunks.pop(i))
            try:
                columns[i] = self.column(i, cells, spelling)[0]
            except InputError as error:
                columns[i] = self.set_aside(i, error, optional, len(cells))
            if len(cells) > 100_000:
                del cells
                pa.default_memory_pool().release_unused()
        if self.has_total is None:
            keys = {*self.row_names, *self.index}
            numbers = (column.values for i, column in columns.items() if column.kind == "number" and i not in keys)
            if doubt := last_row_doubt(numbers, self.last_label):
                self.notes[:] = [*(other for other in self.notes if other.code != "last-row-sum"), doubt]
            self.has_total = bool(doubt and not doubt.is_warning)
        return {i: column.take(slice(-1)) for i, column in columns.items()} if self.has_total else columns

    def _gathered(self, positions: Sequence[int], numeric: Collection[int]) -> dict[int, list[pa.Array]]:
        chunks: dict[int, list[pa.Array]] = {i: [] for i in positions}
        values = 0
        for block in self.tracked(positions, numeric) if positions else ():
            values += len(block[0]) * len(block)
            self.require_within_limits(values)
            for i, cells in zip(positions, block, strict=True):
                chunks[i] += getattr(cells, "chunks", [cells])
        return chunks

    def require_within_limits(self, values: int) -> None:
        """Judged from the start of the present reading, once that is a hundredth of a limit."""
        done, size = self.extent()
        share = done if done and (size > MAX_BYTES / 100 or values > MAX_VALUES / 100) else 1
        if size / share > MAX_BYTES:
            raise InputError(f"{self.name} is over the limit of {MAX_BYTES >> 30} GB once expanded; save it as Parquet")
        if values / share > MAX_VALUES:
            limit = f"{MAX_VALUES:,} values in the columns used, which this run would hold in memory"
            raise InputError(f"{self.name} is over the limit of {limit}; sample its rows, or name fewer in `x`")

    def tracked(self, positions: Sequence[int], numeric: Collection[int] = ()) -> Iterator[list[Cells]]:
        """`cells`, with progress shown, damage reported and empty blocks left out."""
        rows = 0
        with reading(self.name):
            for block in track(self.cells(positions, numeric), 0, "blocks read"):
                if len(block[0]):
                    rows += len(block[0])
                    yield block
        if not rows:
            raise InputError(f"{self.name} is empty: it has column names but no rows")

    def column(self, position: int, cells: Cells, spelling: Spelling, first_row: int = 0) -> tuple[Column, Spelling]:
        try:
            with reading("its cells"):
                column, spelling = interpret(self.names[position], cells, spelling, first_row)
        except InputError as error:
            error.args = (f'{self.name}, column "{self.names[position]}": {error}',)
            raise
        if spelling.unit:
            self.remark(note("unit-removed", column=column.name, unit=spelling.unit))
        if column.kind == "number" and DATE_NAME.search(column.name) and 20_000 < column.values[0] < 60_000:
            self.remark(note("serial-dates", column=column.name))
        if position in self.units and column.notation:
            column = replace(column, notation=replace(column.notation, unit=self.units[position]))
        return column, spelling

    def set_aside(self, position: int, error: InputError, optional: Collection[int], rows: int) -> Column:
        """A stand-in for a column that cannot be read, if the run may do without it."""
        if position not in optional:
            raise error
        self.unread[position] = error
        return Column(self.names[position], np.zeros(rows), "text", [""])

    def remark(self, doubt: Doubt) -> None:
        if doubt not in self.notes:
            self.notes.append(doubt)

    @cached_property
    def _by_folded_name(self) -> Mapping[str, list[int]]:
        found = defaultdict(list)
        for i, (header, name) in enumerate(zip(self.headers, self.names, strict=True)):
            for spelt in {header or name, name}:
                found[fold(spelt)].append(i)
        return dict(found)

    def matches(self, name: str) -> list[int]:
        alike = self._by_folded_name.get(fold(name), [])
        return [i for i in alike if name in (self.headers[i], self.names[i])] or alike

    def find(self, name: str) -> int:
        """The position of a column given by name in any letter case or, failing that, counted from 1."""
        found = self.matches(name)
        if len(found) > 1:
            positions = listing(i + 1 for i in found)
            raise InputError(f'{self.name} has several columns named "{name}"; give a position instead: {positions}')
        if found:
            return found[0]
        if name.isascii() and name.isdigit() and len(name) < 10 and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        raise self.lacks(f'no column "{name}" in {self.name}; {suggestion(name, self.names)}')

    def lacks(self, message: str) -> InputError:
        """The error for a column that is not there."""
        return InputError(f"{message}{'' if message.endswith('?') else '.'} {self.advice}" if self.advice else message)

    def find_all(self, names: Sequence[str]) -> list[int]:
        """As `find`, where an item may list several columns with commas."""
        parts = [part for name in names for part in ([name] if self.matches(name) else name.split(","))]
        return [self.find(part.strip()) for part in parts]
