"""A selection by one of Bartlett's rules ▶ what is said of it."""

from dataclasses import replace

from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import warning
from penalize_cli.oracle.classes import Classes
from penalize_cli.oracle.options import OracleOptions
from penalize_cli.oracle.ranking import Ranking, select_given
from penalize_cli.oracle.theorems import THEOREMS
from penalize_cli.report.content import Chart, Report, Series
from penalize_cli.report.record import Record
from penalize_cli.report.regression import fitted_estimate
from penalize_cli.report.slope import row_estimate


def class_report(rule: str, constant: float, tail: float, classes: Classes, data: Data) -> Report:
    theorem = THEOREMS[rule]
    contrast, fitted = classes.minimisers(data)
    epsilon = constant * theorem.shape(classes.dimension, data.n, tail)
    labels = list(classes.sizes)
    report = _report(Ranking(rule, labels, classes.dimension, contrast, epsilon, [classes.approximation], ()))
    k = report.index
    return replace(
        report,
        n=data.n,
        selected={**report.selected, **classes.sizes[labels[k]]},
        lambda_hat=constant,
        lambda_used=theorem.in_penalty * constant,
        calibration={"method": f"c of Theorem {theorem.number}"},
        estimate=lambda: fitted_estimate(data, fitted(k), labels[k]),
        doubts=[*data.doubts, warning("at-edge")] if k == len(contrast) - 1 else data.doubts,
    )


def given_report(table: Data, options: OracleOptions) -> Report:
    ranking = select_given(table, options)
    report = _report(ranking)
    extra: Record = {"rule": ranking.rule, "rules": {}, "theorem": None, "inequality": None, "failures": []}
    if ranking.risks:
        risk = ranking.risks[0][ranking.index]
        bound = min(report.table["bound"])
        exact = len(ranking.risks) == 2
        inequality = {"risk": risk, "bound": bound, "slack": bound - risk, "holds": risk <= bound, "exact": exact}
        failure = f"The selected model's risk, {risk:.4g}, is above the bound, {bound:.4g}: ε is too small."
        extra |= {"inequality": inequality, "failures": [failure] if risk > bound else []}
    theorem = f"Theorem {THEOREMS[ranking.rule].number}, with ε from {table.x[1].name}"
    assumed = [f"a table of {len(ranking.labels):,} models", theorem]
    return replace(report, n=next(iter(options.n), None), assumed=assumed, extra=extra)


def _report(ranking: Ranking) -> Report:
    theorem = THEOREMS[ranking.rule]
    k = ranking.index
    penalty = theorem.in_penalty * ranking.epsilon
    columns = {"complexity": ranking.complexity, "contrast": ranking.contrast, "epsilon": ranking.epsilon}
    columns |= {"penalty": penalty, "criterion": ranking.contrast + penalty}
    if ranking.risks:
        columns |= {"risk": ranking.risks[0], "bound": theorem.bounds(ranking.risks[-1], ranking.epsilon)}
    series = [Series("line", ranking.complexity, columns[name], name) for name in ("criterion", "contrast")]
    chart = Chart("Penalized criterion", "complexity", "", series, {ranking.labels[k]: ranking.complexity[k]})
    return Report(
        command="oracle-check",
        family="table",
        n=None,
        selected={"model": ranking.labels[k], "complexity": ranking.complexity[k]},
        lambda_hat=None,
        lambda_used=theorem.in_penalty,
        table={"model": ranking.labels, **columns},
        index=k,
        calibration={"method": "given"},
        estimate=lambda: row_estimate(ranking.labels[k], ranking.complexity[k], ranking.contrast[k]),
        charts=lambda: [chart],
        doubts=ranking.doubts,
    )
