"""`penalize oracle-check`."""

from typing import Annotated

from penalize_cli.commands.shared import Count, Names, Number, Shared, Text, option
from penalize_cli.commands.smoothing import numbers
from penalize_cli.errors import InputError

EXAMPLE = "penalize oracle-check --scenario sine --n 1000 --rule slope --max-ratio 3"
SCENARIO_HELP = (
    "In place of FILE: sine, rough, heteroscedastic, heavy-tailed, classification, steps, sparse, "
    "or a Marron-Wand density such as gaussian, claw or smooth-comb."
)
RULE_HELP = (
    "bartlett, uniform, slope, cp, aic, bic, gcv, icl, cv; for densities pco, pco-stabilized, lepski, "
    "silverman, sheather-jones. Repeat it; the default is all that apply."
)
THEOREMS, TABLES = "The theorems", "Tables of fitted models"
RISK_NAMES = ("risk", "true_risk", "test_risk", "test_loss", "holdout", "held_out")


def command(
    shared: Shared,
    scenario: Annotated[Text, option("--scenario", "NAME", SCENARIO_HELP)] = None,
    family: Annotated[Text, option("--family", "F", "A family of slope, or kernel.")] = None,
    rule: Annotated[Names, option("--rule", "R", RULE_HELP)] = None,
    n: Annotated[Names, option("--n", "N", "The size of each draw; several give the rates.")] = None,
    reps: Annotated[int, option("--reps", "R", "The number of draws.")] = 100,
    max_ratio: Annotated[Number, option("--max-ratio", "X", "Exit 3 if a rule's ratio is above this.")] = None,
    max_dim: Annotated[Count, option("--max-dim", "N", "The largest candidate.")] = None,
    sweep: Annotated[bool, option("--sweep", None, "Show the risk along λ, and the excess losses.")] = False,
    loss: Annotated[Text, option("--loss", "L", "squared, or exponential for two classes.", THEOREMS)] = None,
    dyadic: Annotated[bool, option("--dyadic", None, "regressogram: 1, 2, 4, ... bins.", THEOREMS)] = False,
    constant: Annotated[Number, option("--lambda", "C", "Set the constant c outright.", THEOREMS)] = None,
    tail: Annotated[float, option("--tail", "X", "The conditions may fail with chance exp(-X).", THEOREMS)] = 3.0,
    epsilon: Annotated[Text, option("--epsilon", "COL", "FILE lists nested models, with this ε.", TABLES)] = None,
    risk_column: Annotated[Text, option("--risk-column", "COL", "True or held-out risks.", TABLES)] = None,
    contrast_column: Annotated[Text, option("--contrast-column", "COL", "The training loss.", TABLES)] = None,
    complexity_column: Annotated[Text, option("--complexity-column", "COL", "The dimension.", TABLES)] = None,
    model_column: Annotated[Text, option("--model-column", "COL", "The names.", TABLES)] = None,
) -> None:
    """Select by Bartlett's rule, check his oracle inequalities exactly, and audit any rule against the oracle."""
    from functools import partial

    from penalize_cli.batch import outcome_of
    from penalize_cli.commands.runner import Loaded, Runner
    from penalize_cli.oracle.check import check_oracle
    from penalize_cli.oracle.given import select_given
    from penalize_cli.oracle.options import OracleOptions
    from penalize_cli.tables import choose
    from penalize_cli.tables.table import Table
    from penalize_cli.workers import Workers

    runner, sizes = Runner("oracle-check", shared), numbers("--n", n, geometric=True)
    if not all(abs(size) < 1e18 for size in sizes):
        raise InputError("--n takes whole numbers of rows")
    options = OracleOptions(
        scenario,
        family,
        tuple(name.strip() for names in rule or () for name in names.split(",")),
        tuple(map(round, sizes)),
        reps,
        max_ratio,
        max_dim,
        loss,
        dyadic,
        constant,
        tail,
        sweep,
        shared.seed,
        Workers() if shared.is_batch else runner.workers,  # in a batch, the runs are what is shared out
        runner.track,
    )
    named = choose.ModelColumns(contrast_column, complexity_column, model_column)

    def load(table: Table) -> Loaded:
        if epsilon is not None:
            risks = [risk_column] if risk_column else [name for name in RISK_NAMES if table.matches(name)][:1]
            chosen = choose.choose_models(table, named, [epsilon, *risks], shared.by, needs_complexity=False)
            return partial(select_given, options=options), *chosen
        if risk_column or choose.means_models(table, family, runner.roles, named):
            raise InputError(
                f"{table.name} lists fitted models, so name its column of ε with --epsilon; or give --x and --y"
            )
        return partial(check_oracle, options=options), *choose.choose_variables(table, runner.roles)

    if scenario is None and not shared.files:
        raise InputError("give a FILE or a --scenario, such as --scenario sine")
    if scenario is None:
        runner.run(load)
    elif shared.files or shared.by or shared.x or shared.y or epsilon:
        raise InputError("--scenario makes its own data, so it takes no FILE and no column")
    else:
        runner.deliver([outcome_of(check_oracle(None, options), runner.wants, {})])
