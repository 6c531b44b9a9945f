"""A statistic of a table's rows, from its parts: here, on several cores, or on Dask workers that read them."""

import copy
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise, zip_longest
from typing import Any, TypeVar

from penalize_cli.batch.workers import Workers
from penalize_cli.data.doubts import Doubt
from penalize_cli.data.errors import InputError
from penalize_cli.data.progress import track
from penalize_cli.io.spans import cuts_of, lines_in, span_of
from penalize_cli.io.stream import Stream
from penalize_cli.noise.survey import Statistic

Gathered = TypeVar("Gathered", bound=Statistic)


@dataclass
class Parts:
    stream: Stream
    workers: Workers
    is_counted: bool = False

    def scan(self, empty: Gathered) -> Gathered:
        """Parts are merged in their order, so the result is the same wherever each was read.

        A span of a text file must know its rows' numbers. It takes each line above it for a row, until a reading shows
        otherwise: only then are the rows counted, by a pass of their own.
        """
        if len(self._parts) < (1 if self.workers.scheduler else 2):
            return _folded(empty, self.stream)[0]
        if self._cuts and not self.is_counted:
            with suppress(InputError):
                return self._merged(empty)
            self._parts = self._spans(list(self._read(_count, self._parts, "parts counted")))
            self.is_counted = True
            return self.scan(empty)
        return self._merged(empty)

    def _merged(self, empty: Gathered) -> Gathered:
        total = copy.deepcopy(empty)
        notes = self.stream.table.notes
        results = self._read(partial(_folded, empty), self._parts, "parts read")
        for (statistic, more, end), following in zip_longest(results, self._parts[1:]):
            if following and following.table.first_row != end:
                raise InputError(f"{self.stream.table.name} changed while it was read; run on a copy")
            total.merge(statistic)
            notes += [doubt for doubt in more if _subject(doubt) not in map(_subject, notes)]
        return total

    @cached_property
    def _cuts(self) -> list[int]:
        return cuts_of(self.stream.table) if self.stream.parts() else []

    @cached_property
    def _parts(self) -> list[Stream]:
        if not self._cuts:
            return self.stream.parts()
        return self._spans([lines_in(self.stream.table, *ends) for ends in pairwise(self._cuts)])

    def _spans(self, counts: list[int]) -> list[Stream]:
        """The last starts a span before the first that has no rows, in case those that follow hold none at all."""
        sound = max([*counts, 0].index(0) - 1, 0)
        bounds = enumerate(pairwise([*self._cuts[: sound + 1], self._cuts[-1]]))
        return [replace(self.stream, table=span_of(self.stream.table, *ends, sum(counts[:k]))) for k, ends in bounds]

    def _read(self, function: Callable[[Stream], Any], parts: list[Stream], label: str) -> Iterator[Any]:
        tasks = [(part, part.table.sizes()) for part in parts]
        results = self.workers.map(partial(_of_part, function), tasks, share=lambda _: 1)
        for part, result in zip(parts, track(results, len(parts), label), strict=True):
            yield function(part) if result is None else result


def _of_part(function: Callable[[Stream], Any], task: tuple[Stream, list[int | None]]) -> Any:
    """None if this process does not see the files that the command saw."""
    part, sizes = task
    return function(part) if part.table.sizes() == sizes else None


def _folded(empty: Gathered, part: Stream) -> tuple[Gathered, list[Doubt], int]:
    """Also the notes on the part, and the number of its last row."""
    statistic = copy.deepcopy(empty)
    end = part.table.first_row
    for block in part.blocks():
        statistic.update(block)
        end += block.n
    return statistic, part.table.notes, end


def _count(span: Stream) -> int:
    """0 if it cannot be read. Its cause is raised when the span is read again, with all that follows it."""
    last = span.positions.used[-1]
    try:
        return sum(len(block[last].values) for block in replace(span, spellings={last: span.spellings[last]}).columns())
    except InputError:
        return 0


def _subject(doubt: Doubt) -> tuple[Any, ...]:
    """A file has one note on its short rows, say, however many of its parts have some."""
    return doubt.name, doubt.is_warning, doubt.values.get("column")
