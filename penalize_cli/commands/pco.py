"""`penalize pco`."""

from functools import partial
from typing import Annotated

from penalize_cli.bandwidth.options import PcoOptions
from penalize_cli.commands.flags import Without
from penalize_cli.commands.runner import Runner
from penalize_cli.commands.shared import Shared
from penalize_cli.io.choose import choose_variables
from penalize_cli.methods.pco import select_pco

EXAMPLE = "penalize pco sample_data/faithful.csv --x eruptions"


def command(options: PcoOptions, shared: Annotated[Shared, Without("trials", "exposure")]) -> None:
    """Select a bandwidth by Penalized Comparison to Overfitting: for a density, or with --y a regression."""
    method = partial(select_pco, options=options)
    Runner("pco", shared).run(lambda table: (method, *choose_variables(table, shared.roles)))
