"""A long text file, cut at line breaks into spans that read as tables of their own.

A line break may lie within a quoted cell. A span that starts at a row and ends so cannot be read, since its last quote
is not closed. So the spans are sound as far as the first that fails.
"""

import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from penalize_cli.io.footer import Ending
from penalize_cli.io.source import BLOCK_BYTES, HEAD_BYTES, Source
from penalize_cli.io.table import Table
from penalize_cli.io.text import TextTable

PART_BYTES = 1 << 26


@dataclass
class Span(Source):
    start: int = 0
    end: int = 0

    def raw(self) -> Any:
        return pa.BufferReader(pa.memory_map(str(self.path)).read_buffer()[self.start : self.end])


def cuts_of(table: Table) -> list[int]:
    """Where each span starts, and where the last ends. A compressed file cannot be entered midway, nor UTF-16."""
    if not (isinstance(table, TextTable) and (source := table.sources[0]).path):
        return []
    raw = source.raw()
    if source._expanding(raw) is not raw or b"\n".decode(source.encoding, "ignore") != "\n":
        return []
    cuts = [0]
    for place in range(PART_BYTES, raw.size() - PART_BYTES // 2, PART_BYTES):
        if rest_of_line := raw.read_at(min(HEAD_BYTES, PART_BYTES // 4), place).find(b"\n") + 1:
            cuts.append(place + rest_of_line)
    return [*cuts, raw.size()] if len(cuts) > 1 else []


def lines_in(table: Any, start: int, end: int) -> int:
    """Of a span, below any header: a quick guess at its rows, which is never 0."""
    raw = table.sources[0].raw()
    pieces = (raw.read_at(min(BLOCK_BYTES, end - place), place) for place in range(start, end, BLOCK_BYTES))
    lines = sum(int(np.count_nonzero(np.frombuffer(piece, np.uint8) == ord("\n"))) for piece in pieces)
    return max(lines - (0 if start else table.layout.first_line), 1)


def span_of(table: Any, start: int, end: int, first_row: int) -> Table:
    """Only the first has the header, and only the last may have a footer."""
    source = table.sources[0]
    span = copy.copy(table)
    span.sources = [Span(source.name, source.path, encoding=source.encoding, start=start, end=end)]
    span.first_row = first_row
    span.notes = []
    span.layout = replace(table.layout, first_line=0) if start else table.layout
    span.ending = Ending(0, [], None) if end < source.raw().size() else None
    return span
