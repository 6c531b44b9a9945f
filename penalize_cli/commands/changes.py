"""`penalize changes`."""

from dataclasses import replace
from functools import partial
from typing import Annotated

from penalize_cli.changes.options import ChangesOptions
from penalize_cli.changes.order import Window
from penalize_cli.commands.flags import Help, Without
from penalize_cli.commands.runner import Loaded, Runner
from penalize_cli.commands.shared import OUTPUT, Shared
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError
from penalize_cli.data.options import option
from penalize_cli.io.choose import Roles
from penalize_cli.io.history import read_history, runs_among
from penalize_cli.io.series import choose_signals
from penalize_cli.io.table import Table
from penalize_cli.report.changes import layout
from penalize_cli.report.changes.content import run_changes
from penalize_cli.report.changes.markdown import print_markdown
from penalize_cli.report.formats import FORMATS

EXAMPLE = "penalize changes sample_data/timings.csv --x commit --y ms --by benchmark"


@datatype
class WithMarkdown(Shared):
    format: str = option("table", "The form of standard output.", "F", choices=(*FORMATS, "markdown"), panel=OUTPUT)


def command(
    options: ChangesOptions,
    shared: Annotated[
        WithMarkdown,
        Without("weights", "counts", "group", "all_columns", "save", "effects"),
        Help(
            files="A table, or runs of pytest-benchmark, Google Benchmark, hyperfine, JMH or go test -bench.",
            x="Dates, commits or the like, which order the rows.",
            y="The signals; repeat, or use commas.",
        ),
    ],
) -> None:
    """Find the changes in a series, whatever its kind, and fail a build that is worse than it was."""
    runs = runs_among(shared.files)
    if runs:
        if shared.roles != Roles() or options.unit or options.adjust:
            raise InputError(
                "the runs of a benchmark tool have no columns to name; leave out `x`, `y`, `by` and the like"
            )
        shared = replace(shared, roles=Roles(by=["benchmark"]))
    printers = {"markdown": partial(print_markdown, all_rows=shared.all_rows)}
    runner = Runner("changes", shared, printers=printers, layout=layout.suite if shared.is_batch else layout.one_run)
    if runs:
        runner.run_loaded(_loaded(replace(options, unit="unit"), *read_history(runs, options.statistic)))
    else:
        runner.run(partial(_from_table, options, shared.roles))


def _from_table(options: ChangesOptions, roles: Roles, table: Table) -> Loaded:
    unit, adjust = (None if name is None else table.find(name) for name in (options.unit, options.adjust))
    names = {i: table.names[i] for i in (unit, adjust) if i is not None}
    options = replace(options, unit=options.unit and names[unit or 0], adjust=options.adjust and names[adjust or 0])
    return _loaded(options, *choose_signals(table, roles, list(names)))


def _loaded(options: ChangesOptions, data: Data, by: Column | None) -> Loaded:
    window = Window.of_file(data.labels, by, options.within) if options.fail_on else None
    return partial(run_changes, options=options, window=window), data, by
