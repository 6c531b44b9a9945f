"""`penalize lepski`."""

from typing import Annotated

from penalize_cli.commands.shared import Names, Number, Shared, Text, option
from penalize_cli.commands.smoothing import Constant, Counts, Grid, Kernel, Lower, Upper, Weights, numbers
from penalize_cli.errors import InputError

EXAMPLE = "penalize lepski sample_data/faithful.csv --x eruptions --loss l1"
OWN = "Your own estimators"
ESTIMATES_HELP = "In place of FILE: a column for each estimator, from smooth to rough. --x names their points."


def command(
    shared: Shared,
    loss: Annotated[Text, option("--loss", "L", "l2 (the default), l1, sup, hellinger or pointwise.")] = None,
    at: Annotated[Names, option("--at", "X", "Points for the pointwise loss: 1,2.5 or FIRST:LAST:COUNT.")] = None,
    factor: Annotated[Number, option("--factor", "F", "The final constant over the critical one.")] = None,
    constant: Constant = None,
    grid: Grid = None,
    kernel: Kernel = "gaussian",
    weights: Weights = None,
    counts: Counts = None,
    lower: Lower = None,
    upper: Upper = None,
    estimates: Annotated[Text, option("--estimates", "FILE", ESTIMATES_HELP, OWN)] = None,
    complexity: Annotated[Names, option("--complexity", "LIST", "Of each, such as 1/h or D.", OWN)] = None,
    variance: Annotated[Names, option("--variance", "LIST", "The term V of each, if you know it.", OWN)] = None,
) -> None:
    """Select a bandwidth or an estimator under any loss, by Goldenshluger and Lepski's method."""
    from dataclasses import replace
    from functools import partial

    from penalize_cli.bandwidth.given import select_given
    from penalize_cli.bandwidth.lepski import select_lepski
    from penalize_cli.bandwidth.options import LepskiOptions
    from penalize_cli.commands.runner import Runner
    from penalize_cli.tables.choose import choose_estimators, choose_variables

    if estimates is not None and shared.files:
        raise InputError("--estimates takes the place of FILE; give one of the two")
    if estimates is None and (complexity or variance):
        raise InputError("--complexity and --variance describe the columns of --estimates FILE")
    runner = Runner("lepski", shared if estimates is None else replace(shared, files=[estimates]))
    options = LepskiOptions(
        kernel,
        numbers("--lower", lower),
        numbers("--upper", upper),
        numbers("--grid", grid, geometric=True),
        constant,
        shared.seed,
        loss or ("pointwise" if at else "l2"),
        numbers("--at", at),
        factor,
        numbers("--complexity", complexity),
        numbers("--variance", variance),
    )
    select, choose = (select_lepski, choose_variables) if estimates is None else (select_given, choose_estimators)
    roles = replace(runner.roles, weights=weights, counts=counts)
    runner.run(lambda table: (partial(select, options=options), *choose(table, roles)))
