"""`penalize pco`."""

from typing import Annotated

from penalize_cli.commands.shared import Shared, option
from penalize_cli.commands.smoothing import DENSITIES, Constant, Counts, Grid, Kernel, Lower, Upper, Weights, numbers

EXAMPLE = "penalize pco sample_data/faithful.csv --x eruptions"


def command(
    shared: Shared,
    constant: Constant = None,
    grid: Grid = None,
    kernel: Kernel = "gaussian",
    matrix: Annotated[str, option("--matrix", "M", "diagonal, full or scalar.", DENSITIES)] = "diagonal",
    stabilize: Annotated[bool, option("--stabilize", None, "A less variable choice.", DENSITIES)] = False,
    weights: Weights = None,
    counts: Counts = None,
    lower: Lower = None,
    upper: Upper = None,
) -> None:
    """Select a bandwidth by Penalized Comparison to Overfitting: for a density, or with --y a regression."""
    from dataclasses import replace
    from functools import partial

    from penalize_cli.bandwidth.options import PcoOptions
    from penalize_cli.bandwidth.pco import select_pco
    from penalize_cli.commands.runner import Runner
    from penalize_cli.tables.choose import choose_variables

    runner = Runner("pco", shared)
    lists = numbers("--lower", lower), numbers("--upper", upper), numbers("--grid", grid, geometric=True)
    method = partial(select_pco, options=PcoOptions(kernel, *lists, constant, shared.seed, matrix, stabilize))
    roles = replace(runner.roles, weights=weights, counts=counts)
    runner.run(lambda table: (method, *choose_variables(table, roles)))
