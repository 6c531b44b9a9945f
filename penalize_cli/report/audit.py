"""An audit ▶ what is said of it. With several sizes of draw, it describes the largest."""

from dataclasses import replace

import numpy as np

from penalize_cli.data.dataset import Data
from penalize_cli.data.text import listing, plural
from penalize_cli.density.bandwidths import DensityFit
from penalize_cli.oracle.check import Audit
from penalize_cli.oracle.experiment import Experiment
from penalize_cli.oracle.kernels import KERNEL, select_bandwidth
from penalize_cli.oracle.rules import select_by
from penalize_cli.report import phenomena
from penalize_cli.report.bandwidths import bandwidth_report
from penalize_cli.report.content import Report
from penalize_cli.report.densities import density_estimate
from penalize_cli.report.slope import slope_report
from penalize_cli.report.theorems import class_report
from penalize_cli.selection.bandwidths import BandwidthSelection


def audit_report(audit: Audit) -> Report:
    run = audit.runs[-1]
    experiment = run.experiment
    loss = experiment.population.loss
    rule = experiment.rules[0]
    report = _selection_report(experiment, rule, audit.data)
    extra = {
        **report.extra,
        "rule": rule,
        "likelihood": loss.likelihood if audit.data.y else None,
        "loss": loss.name,
        "draws": {"n": experiment.n, "reps": len(run.scores[rule])},
        "theorem": run.theorem,
        "failures": audit.failures,
    }
    charts = []
    for fields, chart in phenomena.sections(audit.runs):
        extra |= fields
        charts.append(chart)
    x, y = (listing((column.name for column in columns), 5) for columns in (audit.data.x, audit.data.y))
    subject = f"regression of {y} on {x}" if x and y else f"estimates of {x or y}"
    draws = f"{plural(len(run.scores[rule]), 'draw')} of {experiment.n:,} from {experiment.population.name}"
    return replace(
        report,
        command="oracle-check",
        family=experiment.family,
        assumed=[f"{experiment.family} {subject}", f"{loss.name} loss", f"selected by {rule}", draws],
        baselines={},
        charts=lambda: charts if len(charts) > 1 else [*charts, *report.charts()[:1]],
        doubts=[*report.doubts, *audit.doubts],
        extra=extra,
        shows_estimate=False,
        regression=None,
    )


def _selection_report(experiment: Experiment, rule: str, data: Data) -> Report:
    if experiment.classes and rule in experiment.constants:
        return class_report(rule, experiment.constants[rule], experiment.tail, experiment.classes, data)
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
    selected = report.baselines[rule]
    fit = selection.fit
    assert isinstance(fit, DensityFit)
    density = DensityFit.of(fit.observations, "gaussian", np.diag(h**2), fit.effective_n).density
    complexity = report.selected["complexity"] * selection.bandwidth[0] / h[0]
    row = {"model": selected["model"], "complexity": complexity} | dict.fromkeys(("contrast", "penalty", "criterion"))
    return replace(
        report,
        selected=selected | {"complexity": complexity, "bandwidth_matrix": np.diag(h**2)},
        table={name: [value] for name, value in row.items()},
        index=0,
        estimate=lambda: density_estimate(selection.data, density, fit.observations.n),
    )
