"""What a run sends back: plain data, which can come from another process, but for the `blocks` of a stream."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import field

import numpy as np

from penalize_cli.data.columns import Column
from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError
from penalize_cli.data.levels import Group
from penalize_cli.models.model import Model
from penalize_cli.report.content import Chart, Estimate, Record, Report
from penalize_cli.report.wording import Spelling

SCHEMA = 1


@datatype
class Request:
    """What to make beside the record, and how the front door spells its options."""

    command: str
    spell: Spelling = str
    columns: bool = False
    sketch: bool = False  # the first chart, for a terminal or for the page of a batch
    figure: bool = False
    model: bool = False
    effects: bool = False


def head(command: str, keys: dict[str, str]) -> Record:
    """The fields with which every record opens."""
    fields: Record = {"schema": SCHEMA, "command": command, **keys}
    group = keys.get("group")
    return fields | {"group": str(group), "keys": group.keys} if isinstance(group, Group) else fields


def keyed(keys: dict[str, str], columns: Iterable[Column]) -> list[Column]:
    first, *others = columns
    return [*(Column(key, np.zeros(len(first.values)), "text", [value]) for key, value in keys.items()), first, *others]


@datatype
class Outcome:
    keys: dict[str, str]  # `file` and `group`, where there are several
    record: Record
    columns: Sequence[Column] = ()
    charts: Sequence[Chart] = ()
    model: Model | None = None
    blocks: Iterator[Sequence[Column]] | None = None  # in place of `columns`, where they are too long to hold
    panels: Sequence[Chart] = ()  # of the answer, for a figure or a page; `charts` are those of the evidence
    leads: bool = False  # the first panel tells more than the first chart does
    sketches: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # of each predictor's effect
    effects: Sequence[Column] = ()

    @classmethod
    def of(cls, report: Report, request: Request, keys: dict[str, str]) -> "Outcome":
        if request.model and report.model is None:
            raise InputError(f"`save` keeps a model for new rows, and {report.family} has none; see `output`")
        if request.effects and report.regression is None:
            raise InputError(f"`effects` are those of a regression's predictors, and {report.family} has none")
        leads = bool(keys) or report.shows_estimate  # the runs of a batch are compared by their estimates
        wanted = request.columns or request.figure or (request.sketch and leads)
        estimate = report.estimate() if wanted else Estimate([])
        leads &= bool(estimate.charts)
        report.doubts = [*report.doubts, *estimate.doubts]
        panels = list(estimate.charts)
        sketches = {}
        effects: Sequence[Column] = ()
        if report.regression:
            from penalize_cli.report.learnt import Learnt

            learnt = Learnt(report.regression)
            report.selected |= learnt.fields()
            sketches = learnt.sketches() if (request.sketch or request.figure) and not keys else {}
            panels += learnt.panels(report.selected) if request.figure and not keys else []
            effects = keyed(keys, learnt.columns()) if request.effects else ()
        return cls(
            keys,
            head(report.command, keys) | report.record(request.spell),
            keyed(keys, estimate.columns) if request.columns else (),
            report.charts() if request.figure or (request.sketch and not leads) else (),
            report.model() if request.model and report.model else None,
            panels=panels,
            leads=leads,
            sketches=sketches,
            effects=effects,
        )

    @classmethod
    def failed(cls, error: str, request: Request, keys: dict[str, str]) -> "Outcome":
        return cls(keys, head(request.command, keys) | {"error": request.spell(error)})
