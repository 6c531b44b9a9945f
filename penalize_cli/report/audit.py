"""What is said of `oracle-check`: of an audit, at its largest size of draw, and of a user's table of nested models."""

from dataclasses import replace

import numpy as np

from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import warning
from penalize_cli.data.text import listing, plural
from penalize_cli.density.bandwidths import DensityFit
from penalize_cli.oracle.check import Audit
from penalize_cli.oracle.experiment import Experiment
from penalize_cli.oracle.options import OracleOptions
from penalize_cli.oracle.ranking import select_given
from penalize_cli.oracle.rules import KERNEL, select_bandwidth, select_by
from penalize_cli.oracle.theorems import THEOREMS, Classes
from penalize_cli.report import phenomena
from penalize_cli.report.bandwidths import bandwidth_report, label
from penalize_cli.report.content import Report, Table, criterion_chart
from penalize_cli.report.densities import density_estimate
from penalize_cli.report.regression import fitted_estimate
from penalize_cli.report.slope import row_estimate, slope_report
from penalize_cli.selection.bandwidths import BandwidthSelection


def audit_report(audit: Audit) -> Report:
    """That of the first rule's selection, with the audit's fields and charts."""
    experiment = audit.runs[-1]
    loss = experiment.population.loss
    rule = experiment.rules[0]
    reps = len(experiment.scores[rule])
    report = _selection_report(experiment, rule, audit.data)
    report.extra |= {"rule": rule, "likelihood": loss.law.name if audit.data.y else None, "loss": loss.name}
    report.extra |= {"draws": {"n": experiment.n, "reps": reps}}
    report.extra |= {"theorem": experiment.theorem, "failures": audit.failures}
    charts = []
    for fields, chart in phenomena.sections(audit.runs):
        report.extra |= fields
        charts.append(chart)
    x, y = (listing((column.name for column in columns), 5) for columns in (audit.data.x, audit.data.y))
    subject = f"regression of {y} on {x}" if x and y else f"estimates of {x or y}"
    draws = f"{plural(reps, 'draw')} of {experiment.n:,} from {experiment.population.name}"
    return replace(
        report,
        command="oracle-check",
        family=experiment.family,
        assumed=[f"{experiment.family} {subject}", f"{loss.name} loss", f"selected by {rule}", draws],
        baselines={},
        charts=lambda: charts if len(charts) > 1 else [*charts, *report.charts()[:1]],
        doubts=[*report.doubts, *audit.doubts],
        shows_estimate=False,
        regression=None,
    )


def _selection_report(experiment: Experiment, rule: str, data: Data) -> Report:
    if experiment.classes and rule in experiment.constants:
        return _among_classes(rule, experiment, experiment.classes, data)
    bandwidth = select_bandwidth(rule, data) if experiment.family == KERNEL else None
    report = bandwidth_report(bandwidth) if bandwidth else slope_report(select_by(rule, data, experiment.slope))
    if rule not in report.baselines:
        return report
    notes = [doubt for doubt in report.doubts if not doubt.is_warning]
    report = replace(report, lambda_hat=None, lambda_used=None, calibration={"method": rule}, charts=list, doubts=notes)
    return _by_formula(report, bandwidth, rule) if bandwidth else report


def _by_formula(report: Report, selection: BandwidthSelection, rule: str) -> Report:
    """A rule of thumb has one candidate and no criterion."""
    h = selection.baselines[rule]
    fit = selection.fit
    assert isinstance(fit, DensityFit)
    density = DensityFit.of(fit.observations, "gaussian", np.diag(h**2), fit.effective_n).density
    complexity = report.selected["complexity"] * selection.bandwidth[0] / h[0]
    row = {"model": label(h), "complexity": complexity} | dict.fromkeys(("contrast", "penalty", "criterion"))
    report.selected = report.baselines[rule] | {"complexity": complexity, "bandwidth_matrix": np.diag(h**2)}
    report.table = {name: [value] for name, value in row.items()}
    report.index = 0
    report.estimate = lambda: density_estimate(selection.data, density, fit.observations.n)
    return report


def _among_classes(rule: str, experiment: Experiment, classes: Classes, data: Data) -> Report:
    theorem = THEOREMS[rule]
    constant = experiment.constants[rule]
    contrast, fitted = classes.minimisers(data)
    epsilon = constant * theorem.shape(classes.dimension, data.n, experiment.tail)
    labels = list(classes.sizes)
    table = theorem.table(contrast, epsilon, classes.approximation)
    report = _ranked({"model": labels, "complexity": classes.dimension} | table)
    k = report.index
    report.n = data.n
    report.selected |= classes.sizes[labels[k]]
    report.lambda_hat = constant
    report.lambda_used = theorem.in_penalty * constant
    report.calibration = {"method": f"c of Theorem {theorem.number}"}
    report.estimate = lambda: fitted_estimate(data, fitted(k), labels[k])
    report.doubts = [*data.doubts, warning("at-edge")] if k == len(contrast) - 1 else data.doubts
    return report


def given_report(given: Data, options: OracleOptions) -> Report:
    rule, table, doubts = select_given(given, options)
    report = _ranked(table)
    report.n = next(iter(options.n), None)
    report.lambda_used = THEOREMS[rule].in_penalty
    theorem = f"Theorem {THEOREMS[rule].number}, with ε from {given.x[1].name}"
    report.assumed = [f"a table of {len(table['model']):,} models", theorem]
    report.doubts = doubts
    report.extra = {"rule": rule, "rules": {}, "theorem": None, "inequality": None, "failures": []}
    if "risk" in table:
        risk = table["risk"][report.index]
        bound = table["bound"].min()
        exact = len(given.x) == 4  # with the least risk in each class
        inequality = {"risk": risk, "bound": bound, "slack": bound - risk, "holds": risk <= bound, "exact": exact}
        failure = f"The selected model's risk, {risk:.4g}, is above the bound, {bound:.4g}: ε is too small."
        report.extra |= {"inequality": inequality, "failures": [failure] if risk > bound else []}
    return report


def _ranked(table: Table) -> Report:
    k = int(table["criterion"].argmin())
    selected = {name: table[name][k] for name in ("model", "complexity")}
    report = Report("oracle-check", "table", None, selected, None, None, table, k, {"method": "given"})
    report.estimate = lambda: row_estimate(selected["model"], selected["complexity"], table["contrast"][k])
    chart = criterion_chart("complexity", table["complexity"], table["criterion"], k, selected["model"])
    report.charts = lambda: [chart]
    return report
