"""One run for each file and group. A run that fails leaves a record of its error; the others go on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from penalize_cli.errors import InputError
from penalize_cli.report.record import SCHEMA, Record, record_of
from penalize_cli.sample import Column, Sample
from penalize_cli.selection import Chart, Selection

MAX_GROUPS = 1_000_000

Method = Callable[[Sample], Selection]


@dataclass(frozen=True)
class Task:
    keys: dict[str, str]  # `file` and `group`, where there are several
    method: Method | None = None
    sample: Sample | None = None
    error: str = ""  # why a file gave no sample


@dataclass(frozen=True)
class Outcome:
    """What a run sends back: plain data, which can come from another process."""

    keys: dict[str, str]
    record: Record
    columns: Sequence[Column] = ()
    charts: Sequence[Chart] = ()


@dataclass(frozen=True)
class Wants:
    """What to compute beside the record."""

    command: str
    columns: bool = False
    evidence: bool = False  # the chart for a terminal
    figure: bool = False


def tasks_of(keys: dict[str, str], method: Method, sample: Sample, by: Column | None) -> Iterator[Task]:
    if by is None:
        return iter([Task(keys, method, sample)])
    if len(by.levels) > MAX_GROUPS:
        raise InputError(f'--by "{by.name}" makes {len(by.levels):,} groups, over the limit of {MAX_GROUPS:,}')
    return (Task(keys | {"group": group}, method, rows) for group, rows in sample.groups(by))


def perform(wants: Wants, task: Task) -> Outcome:
    try:
        if task.method is None or task.sample is None:
            raise InputError(task.error)
        return outcome_of(task.method(task.sample), wants, task.keys)
    except InputError as error:
        if not task.keys:
            raise
        return Outcome(task.keys, {"schema": SCHEMA, "command": wants.command, **task.keys, "error": str(error)})


def outcome_of(selection: Selection, wants: Wants, keys: dict[str, str]) -> Outcome:
    charts, columns = list(selection.charts()) if wants.evidence or wants.figure else [], list[Column]()
    if wants.columns or wants.figure or (wants.evidence and selection.shows_estimate):
        estimate = selection.estimate()
        selection = replace(selection, notes=[*selection.notes, *estimate.notes])
        if estimate.chart:
            charts.insert(0 if selection.shows_estimate else len(charts), estimate.chart)
        count = len(estimate.columns[0].values)
        columns = [*(Column.of_text(key, [value] * count) for key, value in keys.items()), *estimate.columns]
    record = record_of(selection)
    record = {"schema": SCHEMA, "command": selection.command, **keys} | record
    return Outcome(keys, record, columns if wants.columns else (), charts)
