"""`penalize pco`."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from penalize_cli.batch.runs import InBlocks
from penalize_cli.commands.flags import Without
from penalize_cli.commands.runner import Runner
from penalize_cli.commands.shared import Shared
from penalize_cli.data.dataset import Data
from penalize_cli.io.choose import choose_variables
from penalize_cli.methods.bandwidths import select_pco
from penalize_cli.report.bandwidths import bandwidth_report
from penalize_cli.report.content import Report
from penalize_cli.selection.bandwidth_options import PcoOptions

EXAMPLE = "penalize pco sample_data/faithful.csv --x eruptions"


def run(data: Data, options: PcoOptions) -> Report:
    return bandwidth_report(select_pco(data, options))


def command(options: PcoOptions, shared: Annotated[Shared, Without("trials", "exposure")]) -> None:
    """Select a bandwidth by Penalized Comparison to Overfitting: for a density, or with --y a regression."""
    options = options if shared.is_batch else replace(options, map=shared.workers.map)
    method = partial(run, options=options)

    def stream(parts: Any, rows: int) -> Any:
        from penalize_cli.batch.streaming import streamed_pco

        return streamed_pco(parts, rows, options)

    Runner("pco", shared).run(lambda table: (method, *choose_variables(table, shared.roles)), InBlocks(method, stream))
