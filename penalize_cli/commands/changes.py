"""`penalize changes`."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from penalize_cli.changes.options import ChangesOptions
from penalize_cli.commands.flags import Help, Without
from penalize_cli.commands.runner import Runner
from penalize_cli.commands.shared import OUTPUT, Shared
from penalize_cli.data.options import option
from penalize_cli.io.series import choose_signals
from penalize_cli.report.changes.content import run_changes
from penalize_cli.report.changes.markdown import print_markdown
from penalize_cli.report.formats import FORMATS, Printer

EXAMPLE = "penalize changes sample_data/timings.csv --x commit --y ms --by benchmark"


@dataclass(frozen=True)
class WithMarkdown(Shared):
    format: str = option("table", "The form of standard output.", "F", choices=(*FORMATS, "markdown"), panel=OUTPUT)


def command(
    options: ChangesOptions,
    shared: Annotated[
        WithMarkdown,
        Without("weights", "counts", "group", "all_columns", "save", "effects"),
        Help(x="Dates, commits or the like, which order the rows.", y="The signals; repeat, or use commas."),
    ],
) -> None:
    """Find the changes in a series, whatever its kind, and fail a build on a recent one."""
    printers: dict[str, Printer] = {"markdown": partial(print_markdown, all_rows=shared.all_rows)}
    if shared.format == "table":
        from penalize_cli.report.changes import screen

        printers["table"] = partial(
            screen.print_batch if shared.is_batch else screen.print_run, all_rows=shared.all_rows
        )
    method = partial(run_changes, options=options)
    Runner("changes", shared, printers=printers).run(lambda table: (method, *choose_signals(table, shared.roles)))
