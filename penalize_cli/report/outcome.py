"""What a run sends back: plain data, which can come from another process, but for the `blocks` of a stream."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from penalize_cli.data.columns import Column
from penalize_cli.data.errors import InputError
from penalize_cli.data.levels import Group
from penalize_cli.models.model import Model
from penalize_cli.report.content import Chart, Estimate, Report
from penalize_cli.report.record import SCHEMA, Record, record_of
from penalize_cli.report.wording import Spelling

if TYPE_CHECKING:
    from penalize_cli.selection.regression import Regression


@dataclass(frozen=True)
class Request:
    """What to make beside the record, and how the front door spells its options."""

    command: str
    spell: Spelling = str
    columns: bool = False
    sketch: bool = False  # the first chart, for a terminal or for the page of a batch
    figure: bool = False
    model: bool = False
    effects: bool = False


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
    panels: Sequence[Chart] = ()  # of the answer, for a figure or a page; `charts` are those of the evidence
    sketches: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # of each predictor's effect
    effects: Sequence[Column] = ()

    @classmethod
    def of(cls, report: Report, request: Request, keys: dict[str, str]) -> "Outcome":
        if request.model and report.model is None:
            raise InputError(f"`save` keeps a model for new rows, and {report.family} has none; see `output`")
        if request.effects and report.regression is None:
            raise InputError(f"`effects` are those of a regression's predictors, and {report.family} has none")
        # The runs of a batch are compared by their estimates. In a figure, a regression's goes before its other panels.
        leads = bool(keys) or (report.shows_estimate and not (request.figure and report.regression))
        estimate = Estimate([])
        if request.columns or request.figure or (request.sketch and leads):
            estimate = report.estimate() if request.columns or not report.glimpse else report.glimpse()
        shown = [estimate.chart] if estimate.chart else []
        evidence = report.charts() if request.sketch or request.figure else []
        record = record_of(replace(report, doubts=[*report.doubts, *estimate.doubts]), request.spell)
        outcome = cls(
            keys,
            {"schema": SCHEMA, "command": report.command, **key_fields(keys)} | record,
            keyed(keys, estimate.columns) if request.columns else (),
            [*shown, *evidence] if leads else evidence,
            report.model() if request.model and report.model else None,
            panels=estimate.panels if leads else [*shown, *estimate.panels],
        )
        return outcome._explained(report.regression, request) if report.regression else outcome

    def _explained(self, regression: "Regression[Any]", request: Request) -> "Outcome":
        from penalize_cli.report.learnt import Learnt

        learnt = Learnt(regression)
        selected = self.record["selected"] | learnt.fields()
        drawn = request.figure and not self.keys
        panels, effects = learnt.files(drawn, request.effects, selected) if drawn or request.effects else ([], [])
        return replace(
            self,
            record=self.record | {"selected": selected},
            sketches=learnt.sketches() if (request.sketch or request.figure) and not self.keys else {},
            panels=[*self.panels, *panels],
            effects=keyed(self.keys, effects) if request.effects else (),
        )

    @classmethod
    def failed(cls, error: str, request: Request, keys: dict[str, str]) -> "Outcome":
        return cls(
            keys, {"schema": SCHEMA, "command": request.command, **key_fields(keys), "error": request.spell(error)}
        )
