"""`penalize score`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from penalize_cli.batch.score import tried
from penalize_cli.commands.flags import Without, as_flags
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import warning
from penalize_cli.data.errors import CHECK_FAILED, InputError
from penalize_cli.data.levels import Group
from penalize_cli.data.options import Options, option
from penalize_cli.io.options import ReadOptions
from penalize_cli.io.read import open_table
from penalize_cli.models.file import read_models
from penalize_cli.report.content import plain, verdict_fields
from penalize_cli.report.formats import FORMATS, printer
from penalize_cli.report.outcome import Outcome, head
from penalize_cli.report.score import FIGURES, layout

EXAMPLE = "penalize score model.json test.csv --min-explained 0.7"


@datatype
class ScoreOptions(Options):
    files: Sequence[str] = option((), "What --save wrote, and rows that hold the response.", "MODEL FILE")
    min_explained: float | None = option(None, "Exit 3 if less is explained, as in 0.8.", "X", between=(-100, 1))
    interval: float = option(0.9, "The level of the intervals whose cover is counted.", "P", between=(0.5, 0.9999))
    format: str = option("table", "The form of standard output.", "F", choices=FORMATS)
    strict: bool = option(False, "Exit 3 when the verdict is doubtful.")


def command(options: ScoreOptions, reading: Annotated[ReadOptions, Without("text")]) -> None:
    """Measure how well a saved model predicts a file that holds the response."""
    if len(options.files) != 2:
        raise InputError("score takes a MODEL, which `save` wrote, and then one FILE, or - for standard input")
    models = read_models(Path(options.files[0]))
    trials, doubts = tried(models, open_table(options.files[1], reading), options.interval)
    outcomes = []
    for values, trial in trials.items():
        keys: dict[str, str] = {"group": Group.of(dict(zip(models.by, values, strict=True)))} if models.by else {}
        record = head("score", keys)
        record["family"] = trial.model.family
        fields = trial.fields()
        worse = [warning("no-gain.worse", ratio=1 - fields["explained"])] if fields["explained"] < 0 else []
        record |= {"response": trial.response.name, **plain(fields), **verdict_fields(doubts + worse, as_flags)}
        record["failures"] = _failures(record["explained"], options.min_explained)
        if options.format == "csv":
            record["table"] = [{name: record.get(name) for name in FIGURES}]
        outcomes.append(Outcome(keys, record))
    printer(options.format, bool(models.by), False, layout, "penalize score")(outcomes)
    if any(outcome.record["failures"] or (options.strict and outcome.record["warnings"]) for outcome in outcomes):
        raise typer.Exit(CHECK_FAILED)


def _failures(explained: float | None, least: float | None) -> list[str]:
    if least is None or (explained is not None and explained >= least):
        return []
    return [f"it explains {'nothing' if explained is None else format(explained, '.1%')}, less than {least:.1%}"]
