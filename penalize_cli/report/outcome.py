"""What a run sends back: plain data, which can come from another process, but for the `blocks` of a stream."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from penalize_cli.data.columns import Column
from penalize_cli.data.errors import InputError
from penalize_cli.data.levels import Group
from penalize_cli.models.model import Model
from penalize_cli.report.content import Chart, Report
from penalize_cli.report.record import SCHEMA, Record, record_of
from penalize_cli.report.wording import Spelling


@dataclass(frozen=True)
class Request:
    """What to make beside the record, and how the front door spells its options."""

    command: str
    spell: Spelling = str
    columns: bool = False
    sketch: bool = False  # the first chart, for a terminal or for the page of a batch
    figure: bool = False
    model: bool = False


def key_fields(keys: dict[str, str]) -> Record:
    group = keys.get("group")
    return {**keys, "group": str(group), "keys": group.keys} if isinstance(group, Group) else dict(keys)


def keyed(keys: dict[str, str], columns: Sequence[Column]) -> list[Column]:
    zeros = np.zeros(len(columns[0].values))
    return [*(Column(key, zeros, "text", [value]) for key, value in keys.items()), *columns]


@dataclass(frozen=True)
class Outcome:
    keys: dict[str, str]  # `file` and `group`, where there are several
    record: Record
    columns: Sequence[Column] = ()
    charts: Sequence[Chart] = ()
    model: Model | None = None
    blocks: Iterator[Sequence[Column]] | None = None  # in place of `columns`, where they are too long to hold

    @classmethod
    def of(cls, report: Report, request: Request, keys: dict[str, str]) -> "Outcome":
        charts = list(report.charts()) if request.sketch or request.figure else []
        columns: list[Column] = []
        if keys and not request.figure:  # runs are compared by their estimates
            report = replace(report, shows_estimate=True)
        if request.columns or request.figure or (request.sketch and report.shows_estimate):
            estimate = (report.estimate if request.columns or request.figure else report.glimpse or report.estimate)()
            report = replace(report, doubts=[*report.doubts, *estimate.doubts])
            if estimate.chart:
                charts.insert(0 if report.shows_estimate else len(charts), estimate.chart)
            charts += estimate.panels
            columns = keyed(keys, estimate.columns)
        if request.model and report.model is None:
            raise InputError(f"`save` keeps a model for new rows, and {report.family} has none; see `output`")
        record = {"schema": SCHEMA, "command": report.command, **key_fields(keys)} | record_of(report, request.spell)
        return cls(
            keys,
            record,
            columns if request.columns else (),
            charts,
            report.model() if request.model and report.model else None,
        )

    @classmethod
    def failed(cls, error: str, request: Request, keys: dict[str, str]) -> "Outcome":
        return cls(
            keys, {"schema": SCHEMA, "command": request.command, **key_fields(keys), "error": request.spell(error)}
        )
