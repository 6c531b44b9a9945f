"""A statistic of a table's rows, from its parts: here, on several cores, or on Dask workers that read them."""

import copy
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from penalize_cli.batch.workers import Workers
from penalize_cli.data.doubts import Doubt
from penalize_cli.data.progress import track
from penalize_cli.io.stream import Stream
from penalize_cli.noise.survey import Statistic

Gathered = TypeVar("Gathered", bound=Statistic)


@dataclass(frozen=True)
class Parts:
    stream: Stream
    workers: Workers

    def scan(self, empty: Gathered) -> Gathered:
        """Parts are merged in their order, so the result is the same wherever each was read."""
        parts = self.stream.parts()
        total = copy.deepcopy(empty)
        if len(parts) < (1 if self.workers.scheduler else 2):
            for block in self.stream.blocks():
                total.update(block)
            return total
        tasks = [(part, part.table.sizes()) for part in parts]
        results = self.workers.map(partial(_of_part, empty), tasks, share=lambda _: 1)
        for part, result in zip(parts, track(results, len(parts), "parts read"), strict=True):
            statistic, notes = result or _folded(empty, part)
            total.merge(statistic)
            for doubt in notes:
                self.stream.table.remark(doubt)
        return total


def _of_part(empty: Statistic, task: tuple[Stream, list[int | None]]) -> tuple[Any, list[Doubt]] | None:
    """None if this process does not see the files that the command saw."""
    part, sizes = task
    return _folded(empty, part) if part.table.sizes() == sizes else None


def _folded(empty: Statistic, part: Stream) -> tuple[Any, list[Doubt]]:
    statistic = copy.deepcopy(empty)
    for block in part.blocks():
        statistic.update(block)
    return statistic, part.table.notes
