"""One run for each file and group. A run that fails leaves a record of its error; the others go on."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from typing import Any

from penalize_cli.batch.workers import Workers
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data, require_few_groups
from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError
from penalize_cli.io.table import Table
from penalize_cli.report.content import Report
from penalize_cli.report.outcome import Outcome, Request

MOST_HELD_ROWS = 4_000_000  # of up to 8 columns. Up to here memory is no concern, and reading once is quicker
MESSAGE_VALUES = 1 << 19  # 4 MB, of which a few for each of a cluster's threads are held here

Method = Callable[[Data], Report]


@datatype
class InBlocks:
    """What a command offers for a long file."""

    method: Method  # for a group that is short enough to hold
    streamed: Callable[[Any, int], Any]  # see streaming.py, which is loaded only for a long file
    suits: Callable[[Table], bool] = lambda table: True


def is_long(rows: int, columns: int) -> bool:
    return rows > MOST_HELD_ROWS or (rows * columns > 8 * MOST_HELD_ROWS and rows > MOST_HELD_ROWS // 16)


@datatype
class Task:
    keys: dict[str, str]  # `file` and `group`, where there are several
    method: Method | None = None
    data: Data | None = None
    outcome: Outcome | None = None  # of a file that was streamed, or gave no data


def tasks_of(keys: dict[str, str], method: Method, data: Data, by: Column | None) -> Iterator[Task]:
    if by is None:
        return iter([Task(keys, method, data)])
    require_few_groups(by.name, len(by.levels))
    return (Task(keys | {"group": group}, method, rows) for group, rows in data.groups(by))


def perform_all(request: Request, tasks: Iterator[Task], workers: Workers) -> Iterator[Outcome]:
    """In order. An outcome whose estimate is yet to be read stays in this process."""
    for stays, run in groupby(tasks, lambda task: bool(task.outcome and task.outcome.blocks)):
        yield from (map if stays else partial(workers.map, share=_share))(partial(perform, request), run)


def _share(task: Task) -> float:
    return task.data.n * len(task.data.columns) / MESSAGE_VALUES if task.data else 0


def perform(request: Request, task: Task) -> Outcome:
    if task.outcome:
        return task.outcome
    assert task.method is not None
    assert task.data is not None
    try:
        return Outcome.of(task.method(task.data), request, task.keys)
    except InputError as error:
        if not task.keys:
            raise
        return Outcome.failed(str(error), request, task.keys)
