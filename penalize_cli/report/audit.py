"""An audit ▶ what is said of it. With several sizes of draw, it describes the largest."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from penalize_cli.data.text import listing, plural
from penalize_cli.density.bandwidths import DensityFit
from penalize_cli.oracle.check import Audit, ClassSelection
from penalize_cli.oracle.runs import Run
from penalize_cli.report import phenomena
from penalize_cli.report.bandwidths import bandwidth_report
from penalize_cli.report.content import Report
from penalize_cli.report.densities import density_estimate
from penalize_cli.report.record import Record
from penalize_cli.report.slope import slope_report
from penalize_cli.report.theorems import class_report
from penalize_cli.selection.bandwidths import BandwidthSelection


def audit_report(audit: Audit) -> Report:
    run, data = audit.runs[-1], audit.data
    experiment, rule = run.experiment, run.experiment.rules[0]
    report, theorems = _selection_report(audit, rule), _theorems(run)
    extra = {
        **report.extra,
        "rule": rule,
        "likelihood": experiment.population.loss.likelihood if data.y else None,
        "loss": experiment.population.loss.name,
        "draws": {"n": experiment.n, "reps": run.count},
        "theorem": next((theorems[name] for name in (*experiment.rules, *theorems) if name in theorems), None),
        "theorems": theorems,
        "failures": list(_failures(audit)),
    }
    sections = list(phenomena.sections(audit.runs))
    charts = [chart for _, some in sections for chart in some]
    x, y = (listing((column.name for column in columns), 5) for columns in (data.x, data.y))
    subject = f"{experiment.family} {f'regression of {y} on {x}' if x and y else f'estimates of {x or y}'}"
    draws = f"{plural(run.count, 'draw')} of {experiment.n:,} from {experiment.population.name}"
    return replace(
        report,
        command="oracle-check",
        family=experiment.family,
        assumed=[subject, f"{experiment.population.loss.name} loss", f"selected by {rule}", draws],
        baselines={},
        charts=lambda: [*charts, *report.charts()[: len(charts) == 1]],
        doubts=[*report.doubts, *audit.doubts],
        extra=extra | {name: value for fields, _ in sections for name, value in fields.items()},
        shows_estimate=False,
    )


def _theorems(run: Run) -> dict[str, Record]:
    if (classes := run.experiment.classes) is None:
        return {}
    shared = {
        "x": run.experiment.tail,
        "radius": classes.radius,
        "max_dim": classes.dimension[-1],
        "exact": classes.exact,
    }
    return {rule: {**run.theorems[rule]._asdict(), "c": c, **shared} for rule, c in run.experiment.constants.items()}


def _failures(audit: Audit) -> Iterator[str]:
    for run in audit.runs:
        n = run.experiment.n
        for counts in run.theorems.values():
            if counts.violations:
                yield f"Theorem {counts.number} was violated on {plural(counts.violations, 'draw')} of {n:,}."
        for rule, risk in run.rules.items():
            if audit.max_ratio and risk.ratio > audit.max_ratio:
                yield f"{rule} has the ratio {risk.ratio:.3g} at n = {n:,}, above {audit.max_ratio:g}."


def _selection_report(audit: Audit, rule: str) -> Report:
    selection = audit.selection
    if isinstance(selection, ClassSelection):
        return class_report(selection, audit.data)
    report = bandwidth_report(selection) if isinstance(selection, BandwidthSelection) else slope_report(selection)
    if rule not in report.baselines:
        return report
    notes = [doubt for doubt in report.doubts if not doubt.is_warning]
    report = replace(report, lambda_hat=None, lambda_used=None, calibration={"method": rule}, charts=list, doubts=notes)
    return _by_formula(report, selection, rule) if isinstance(selection, BandwidthSelection) else report


def _by_formula(report: Report, selection: BandwidthSelection, rule: str) -> Report:
    """A rule of thumb has one candidate and no criterion."""
    h, selected, fit = selection.baselines[rule], report.baselines[rule], selection.fit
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
