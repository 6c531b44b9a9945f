"""`penalize oracle-check`."""

from dataclasses import replace
from functools import partial
from typing import Annotated

from penalize_cli.commands.flags import Without
from penalize_cli.commands.runner import Loaded, Runner
from penalize_cli.commands.shared import Shared
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError
from penalize_cli.data.options import Options, option
from penalize_cli.io import choose
from penalize_cli.io.table import Table
from penalize_cli.oracle.check import check_oracle
from penalize_cli.oracle.options import OracleOptions
from penalize_cli.report.audit import audit_report, given_report
from penalize_cli.report.content import Report
from penalize_cli.report.outcome import Outcome

EXAMPLE = "penalize oracle-check --scenario sine --n 1000 --rule slope --max-ratio 3"
RISK_NAMES = ("risk", "true_risk", "test_risk", "test_loss", "holdout", "held_out")


@datatype
class Bounds(Options):
    epsilon: str | None = option(None, "FILE lists nested models, with this ε.", "COL", panel=choose.TABLES)
    risk_column: str | None = option(None, "True or held-out risks.", "COL", panel=choose.TABLES)
    best_risk_column: str | None = option(None, "The least risk in each class.", "COL", panel=choose.TABLES)


def audit(data: Data | None, options: OracleOptions) -> Report:
    return audit_report(check_oracle(data, options))


def command(
    options: OracleOptions,
    bounds: Bounds,
    named: choose.ModelColumns,
    shared: Annotated[Shared, Without("weights", "counts", "trials", "exposure", "group", "save", "effects")],
) -> None:
    """Select by Bartlett's rule, check his oracle inequalities, and audit any rule against the oracle."""
    runner = Runner("oracle-check", shared)
    roles = shared.roles
    if not shared.is_batch:  # in a batch, the runs are what is shared out
        options = replace(options, map=shared.workers.map)

    def load(table: Table) -> Loaded:
        if bounds.epsilon is not None:
            risks = [bounds.risk_column] if bounds.risk_column else [n for n in RISK_NAMES if table.matches(n)][:1]
            if bounds.best_risk_column and not risks:
                raise InputError("`best_risk_column` gives the bound; name the risk to hold against it, `risk_column`")
            risks += filter(None, [bounds.best_risk_column])
            chosen = choose.choose_models(table, named, [bounds.epsilon, *risks], roles.by, needs_complexity=False)
            return partial(given_report, options=options), *chosen
        if bounds.changed() or choose.means_models(table, options.family, roles, named):
            raise InputError(
                f"{table.name} lists fitted models, so name its column of ε with `epsilon`; or give `x` and `y`"
            )
        return partial(audit, options=options), *choose.choose_variables(table, roles)

    if options.scenario is None and not shared.files:
        raise InputError("give a FILE or a `scenario`, such as `scenario=sine`")
    if options.scenario is None:
        runner.run(load)
    elif shared.files or roles.by or roles.x or roles.y or bounds.epsilon:
        raise InputError("`scenario` makes its own data, so it takes no FILE and no column")
    else:
        runner.deliver([Outcome.of(audit(None, options), runner.request, {})])
