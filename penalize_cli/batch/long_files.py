"""The runs on a file that is too long to hold: one that is streamed, or one for each of its groups."""

from collections.abc import Iterator
from dataclasses import replace

from penalize_cli.batch.parts import Parts
from penalize_cli.batch.runs import InBlocks, Task, is_long, tasks_of
from penalize_cli.batch.workers import Workers
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import note
from penalize_cli.data.errors import InputError
from penalize_cli.io.choose import Roles
from penalize_cli.io.groups import Bunch, bunches_of
from penalize_cli.io.levels import CellError
from penalize_cli.io.stream import Stream
from penalize_cli.io.table import Table
from penalize_cli.noise.survey import NeedsAllRowsError
from penalize_cli.report.outcome import Outcome, Request, keyed


@datatype
class LongFile:
    offer: InBlocks
    request: Request
    workers: Workers  # that read its parts

    def tasks(self, table: Table, roles: Roles, rows: int, keys: dict[str, str]) -> tuple[Iterator[Task], int] | None:
        """And how many they are. None if the file must be held after all."""
        try:
            stream = Stream.of(table, roles)
            if not stream.positions.by:
                return iter([self._streamed(stream, rows, keys)]), 1
            bunches = bunches_of(stream)
        except NeedsAllRowsError as why:
            table.remark(note("held", why=str(why)))
            return None
        except CellError:
            if roles.x:
                raise
            table.remark(note("held", why="what a column holds changes far down, so every row must tell its use"))
            return None
        tasks = (task for bunch in bunches for task in self._of_bunch(bunch, keys))
        return tasks, sum(len(bunch.names) for bunch in bunches)

    def _of_bunch(self, bunch: Bunch, keys: dict[str, str]) -> Iterator[Task]:
        own = keys | {"group": bunch.names[0]}
        doubts = []
        try:
            if len(bunch.names) == 1 and is_long(bunch.rows, len(bunch.like.columns)):
                try:
                    return iter([self._streamed(bunch, bunch.rows, own)])
                except NeedsAllRowsError as why:
                    doubts = [note("held", why=str(why))]
            data, by = bunch.held()
        except InputError as error:
            if len(bunch.names) > 1:
                raise
            return iter([Task(own, outcome=Outcome.failed(str(error), self.request, own))])
        return tasks_of(keys, self.offer.method, data.noting(*doubts), by)

    def _streamed(self, stream: Stream, rows: int, keys: dict[str, str]) -> Task:
        report, estimate = self.offer.streamed(Parts(stream, self.workers), rows)
        if not (estimate and self.request.columns):
            return Task(keys, outcome=Outcome.of(report, self.request, keys))
        outcome = Outcome.of(report, replace(self.request, columns=False), keys)
        return Task(keys, outcome=replace(outcome, blocks=(keyed(keys, columns) for columns in estimate())))
