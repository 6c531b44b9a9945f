"""`penalize oracle-check`."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

from penalize_cli.commands.flags import Without
from penalize_cli.commands.runner import Loaded, Runner
from penalize_cli.commands.shared import Shared
from penalize_cli.data.errors import InputError
from penalize_cli.data.options import Options, option
from penalize_cli.io import choose
from penalize_cli.io.table import Table
from penalize_cli.oracle.check import check_oracle
from penalize_cli.oracle.given import select_given
from penalize_cli.oracle.options import OracleOptions
from penalize_cli.report.outcome import Outcome

EXAMPLE = "penalize oracle-check --scenario sine --n 1000 --rule slope --max-ratio 3"
RISK_NAMES = ("risk", "true_risk", "test_risk", "test_loss", "holdout", "held_out")


@dataclass(frozen=True)
class Bounds(Options):
    epsilon: str | None = option(None, "FILE lists nested models, with this ε.", "COL", panel=choose.TABLES)
    risk_column: str | None = option(None, "True or held-out risks.", "COL", panel=choose.TABLES)


def command(
    options: OracleOptions,
    bounds: Bounds,
    named: choose.ModelColumns,
    shared: Annotated[Shared, Without("weights", "counts", "trials", "exposure", "save")],
) -> None:
    """Select by Bartlett's rule, check his oracle inequalities exactly, and audit any rule against the oracle."""
    runner, roles = Runner("oracle-check", shared), shared.roles
    if not shared.is_batch:  # in a batch, the runs are what is shared out
        options = replace(options, map=shared.workers.map)

    def load(table: Table) -> Loaded:
        if bounds.epsilon is not None:
            risks = [bounds.risk_column] if bounds.risk_column else [n for n in RISK_NAMES if table.matches(n)][:1]
            chosen = choose.choose_models(table, named, [bounds.epsilon, *risks], roles.by, needs_complexity=False)
            return partial(select_given, options=options), *chosen
        if bounds.risk_column or choose.means_models(table, options.family, roles, named):
            raise InputError(
                f"{table.name} lists fitted models, so name its column of ε with `epsilon`; or give `x` and `y`"
            )
        return partial(check_oracle, options=options), *choose.choose_variables(table, roles)

    if options.scenario is None and not shared.files:
        raise InputError("give a FILE or a `scenario`, such as `scenario=sine`")
    if options.scenario is None:
        runner.run(load)
    elif shared.files or roles.by or roles.x or roles.y or bounds.epsilon:
        raise InputError("`scenario` makes its own data, so it takes no FILE and no column")
    else:
        runner.deliver([Outcome.of(check_oracle(None, options), runner.request, {})])
