"""`penalize lepski`."""

from dataclasses import replace
from functools import partial
from typing import Annotated

from penalize_cli.commands.flags import Without
from penalize_cli.commands.runner import Runner
from penalize_cli.commands.shared import Shared
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError
from penalize_cli.data.options import Options, option
from penalize_cli.io.choose import choose_estimators, choose_variables
from penalize_cli.methods.bandwidths import select_lepski
from penalize_cli.report.bandwidths import bandwidth_report, estimator_report
from penalize_cli.report.content import Report
from penalize_cli.selection.bandwidth_options import OWN, LepskiOptions
from penalize_cli.selection.given_estimators import select_given

EXAMPLE = "penalize lepski sample_data/faithful.csv --x eruptions --loss l1"


@datatype
class Given(Options):
    estimates: str | None = option(
        None, "In place of FILE: a column for each estimator, smooth to rough, at the points `x`.", "FILE", panel=OWN
    )


def run(data: Data, options: LepskiOptions) -> Report:
    return bandwidth_report(select_lepski(data, options))


def run_given(data: Data, options: LepskiOptions) -> Report:
    return estimator_report(select_given(data, options))


def command(options: LepskiOptions, given: Given, shared: Annotated[Shared, Without("trials", "exposure")]) -> None:
    """Select a bandwidth or an estimator under any loss, by Goldenshluger and Lepski's method."""
    options = options if shared.is_batch else replace(options, map=shared.workers.map)
    select = run
    choose = choose_variables
    if given.estimates is not None:
        if shared.files:
            raise InputError("`estimates` takes the place of FILE; give one of the two")
        select = run_given
        choose = choose_estimators
        shared = replace(shared, files=[given.estimates])
    elif options.complexity or options.variance:
        raise InputError("`complexity` and `variance` describe the columns of `estimates` FILE")
    Runner("lepski", shared).run(lambda table: (partial(select, options=options), *choose(table, shared.roles)))
