"""One run for each file and group. A run that fails leaves a record of its error; the others go on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.report.content import Report
from penalize_cli.report.outcome import Outcome, Request

MAX_GROUPS = 1_000_000

Method = Callable[[Data], Report]


@dataclass(frozen=True)
class Task:
    keys: dict[str, str]  # `file` and `group`, where there are several
    method: Method | None = None
    data: Data | None = None
    outcome: Outcome | None = None  # of a file that was streamed, or gave no data


def tasks_of(keys: dict[str, str], method: Method, data: Data, by: Column | None) -> Iterator[Task]:
    if by is None:
        return iter([Task(keys, method, data)])
    if len(by.levels) > MAX_GROUPS:
        raise InputError(f'`by` "{by.name}" makes {len(by.levels):,} groups, over the limit of {MAX_GROUPS:,}')
    return (Task(keys | {"group": group}, method, rows) for group, rows in data.groups(by))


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
