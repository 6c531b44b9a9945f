"""`penalize slope`."""

from dataclasses import replace
from functools import partial
from typing import Any

from penalize_cli.batch.runs import InBlocks
from penalize_cli.commands.runner import Loaded, Runner
from penalize_cli.commands.shared import Shared
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError
from penalize_cli.data.options import Options, option
from penalize_cli.io import choose
from penalize_cli.io.table import Table
from penalize_cli.methods.slope import select_model
from penalize_cli.report.content import Report
from penalize_cli.report.slope import slope_report
from penalize_cli.selection.catalogue import METHODS
from penalize_cli.selection.slope_options import SlopeOptions
from penalize_cli.terms.shapes import Shape

EXAMPLE = 'penalize slope sample_data/mcycle.csv --shape "D"'


@datatype
class Validation(Options):
    validate: str | None = option(None, "Larger models to test the line on.", "FILE", panel=choose.TABLES)


def run(data: Data, options: SlopeOptions) -> Report:
    return slope_report(select_model(data, options))


def command(options: SlopeOptions, named: choose.ModelColumns, larger: Validation, shared: Shared) -> None:
    """Select a model by the slope heuristics, from data or from a table of fitted models."""
    if shared.roles.all_columns is None:
        takes_text = METHODS[options.family or "auto"].kind == "predictors"
        shared = replace(shared, roles=replace(shared.roles, all_columns=takes_text))
    runner = Runner("slope", shared, [larger.validate] if larger.validate else [])
    roles = shared.roles
    if not shared.is_batch:  # else the runs are shared out
        options = replace(options, map=shared.workers.map, map_folds=shared.workers.map_folds)
    in_shapes = [name for text in options.shape for name in Shape.parse(text).names]

    def load(table: Table) -> Loaded:
        if choose.means_models(table, options.family, roles, named):
            data, by = choose.choose_shaped_models(table, named, in_shapes, roles)
            validation = None
            if larger.validate is not None:
                other = runner.open(larger.validate)
                validation = choose.choose_shaped_models(other, named, in_shapes, replace(roles, by=()))[0]
            return partial(run, options=replace(options, family="table", validation=validation)), data, by
        if larger.validate is not None:
            raise InputError("`validate` tests a table of fitted models; a family's own list grows by itself")
        read = choose.choose_series if options.family == "changepoints" else choose.choose_variables
        return partial(run, options=options), *read(table, roles)

    def stream(parts: Any, rows: int) -> Any:
        from penalize_cli.batch.streaming import streamed_slope

        return streamed_slope(parts, rows, options)

    def suits(table: Table) -> bool:
        lists_models = larger.validate or choose.means_models(table, options.family, roles, named)
        return not lists_models and options.family != "changepoints"

    runner.run(load, InBlocks(partial(run, options=options), stream, suits))
