"""A statistic of a table's rows, from its parts: here, on several cores, or on Dask workers that read them."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, TypeVar

from penalize_cli.batch.workers import Workers
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import Doubt
from penalize_cli.data.errors import InputError
from penalize_cli.data.progress import track
from penalize_cli.io.spans import cuts_of, span_of
from penalize_cli.io.stream import Stream
from penalize_cli.noise.survey import Statistic

Gathered = TypeVar("Gathered", bound=Statistic)


@datatype
class Parts:
    stream: Stream
    workers: Workers

    def scan(self, empty: Gathered) -> Gathered:
        """Parts are merged in their order, so the result is the same wherever each was read."""
        if len(self._parts) < (1 if self.workers.scheduler else 2):
            return _folded(empty, self.stream)[0]
        total = copy.deepcopy(empty)
        notes = self.stream.table.notes
        for statistic, more in self._read(partial(_folded, empty), self._parts, "parts read"):
            total.merge(statistic)
            notes += [doubt for doubt in more if _subject(doubt) not in map(_subject, notes)]
        return total

    @cached_property
    def _parts(self) -> list[Stream]:
        """The rows of a text file's spans are counted first, so that each knows its rows' numbers."""
        stream = self.stream
        cuts = cuts_of(stream.table) if stream.parts() else []
        if len(cuts) < 3:
            return stream.parts()
        spans = [replace(stream, table=span_of(stream.table, *ends, 0)) for ends in pairwise(cuts)]
        counts = list(self._read(_count, spans, "parts counted"))
        # The last part starts a span before the first that failed, in case those that follow hold no row at all.
        sound = max([*counts, 0].index(0) - 1, 0)
        bounds = enumerate(pairwise([*cuts[: sound + 1], cuts[-1]]))
        return [replace(stream, table=span_of(stream.table, *ends, sum(counts[:k]))) for k, ends in bounds]

    def _read(self, function: Callable[[Stream], Any], parts: list[Stream], label: str) -> Iterator[Any]:
        tasks = [(part, part.table.sizes()) for part in parts]
        results = self.workers.map(partial(_of_part, function), tasks, share=lambda _: 1)
        for part, result in zip(parts, track(results, len(parts), label), strict=True):
            yield function(part) if result is None else result


def _of_part(function: Callable[[Stream], Any], task: tuple[Stream, list[int | None]]) -> Any:
    """None if this process does not see the files that the command saw."""
    part, sizes = task
    return function(part) if part.table.sizes() == sizes else None


def _folded(empty: Gathered, part: Stream) -> tuple[Gathered, list[Doubt]]:
    statistic = copy.deepcopy(empty)
    for block in part.blocks():
        statistic.update(block)
    return statistic, part.table.notes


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
