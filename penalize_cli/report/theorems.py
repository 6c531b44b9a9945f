"""A selection by one of Bartlett's rules ▶ what is said of it."""

from collections.abc import Callable
from dataclasses import replace

from penalize_cli.data.dataset import Data
from penalize_cli.oracle.check import ClassSelection
from penalize_cli.oracle.given import GivenSelection
from penalize_cli.oracle.theorems import Ranking
from penalize_cli.report.content import Chart, Estimate, Report, Series
from penalize_cli.report.regression import fitted_estimate
from penalize_cli.report.slope import row_estimate


def class_report(selection: ClassSelection, data: Data) -> Report:
    ranking, constant = selection.ranking, selection.constant
    report = _report(ranking, lambda: fitted_estimate(data, selection.fitted(), ranking.labels[ranking.index]))
    return replace(
        report,
        n=data.n,
        selected={**report.selected, **selection.size},
        lambda_hat=constant,
        lambda_used=ranking.theorem.in_penalty * constant,
        calibration={"method": f"c of Theorem {ranking.theorem.number}"},
        doubts=selection.doubts,
    )


def given_report(selection: GivenSelection) -> Report:
    ranking, k, inequality, failures = selection.ranking, selection.ranking.index, None, []
    report = _report(ranking, lambda: row_estimate(ranking.labels[k], ranking.complexity[k], ranking.contrast[k]))
    if selection.risk is not None:
        risk, bound = selection.risk[k], ranking.bounds.min()
        inequality = {"risk": risk, "bound": bound, "slack": bound - risk, "holds": risk <= bound}
        inequality["exact"] = selection.exact
        report = replace(report, table={**report.table, "risk": selection.risk})
        if risk > bound:
            failures.append(f"The selected model's risk, {risk:.4g}, is above the bound, {bound:.4g}: ε is too small.")
    theorem = f"Theorem {ranking.theorem.number}, with ε from {selection.epsilon_name}"
    return replace(
        report,
        n=selection.n,
        assumed=[f"a table of {len(ranking.labels):,} models", theorem],
        doubts=selection.doubts,
        extra={"rule": selection.rule, "rules": {}, "theorem": None, "inequality": inequality, "failures": failures},
    )


def _report(ranking: Ranking, estimate: Callable[[], Estimate]) -> Report:
    label, complexity, contrast = ranking.labels[ranking.index], ranking.complexity, ranking.contrast
    penalty = ranking.theorem.in_penalty * ranking.epsilon
    series = [
        Series("line", complexity, contrast + penalty, "criterion"),
        Series("line", complexity, contrast, "contrast"),
    ]
    columns = {"complexity": complexity, "contrast": contrast, "epsilon": ranking.epsilon}
    columns |= {"penalty": penalty, "criterion": contrast + penalty}
    if ranking.least_risk is not None:
        columns |= {"risk": ranking.least_risk, "bound": ranking.bounds}
    return Report(
        command="oracle-check",
        family="table",
        n=None,
        selected={"model": label, "complexity": complexity[ranking.index]},
        lambda_hat=None,
        lambda_used=ranking.theorem.in_penalty,
        table={"model": ranking.labels, **columns},
        index=ranking.index,
        calibration={"method": "given"},
        estimate=estimate,
        charts=lambda: [Chart("Penalized criterion", "complexity", "", series, {label: complexity[ranking.index]})],
    )
