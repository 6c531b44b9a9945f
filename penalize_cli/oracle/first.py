"""The first rule's selection, on the whole file or on a scenario's first draw."""

from dataclasses import replace
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Message
from penalize_cli.methods.bandwidths import DensityFit
from penalize_cli.methods.slope import select_model
from penalize_cli.models.model import Model
from penalize_cli.oracle.experiment import Experiment
from penalize_cli.oracle.options import KERNEL
from penalize_cli.oracle.rules import Listed, kernel_selection
from penalize_cli.oracle.theorems import THEOREMS, Theorem
from penalize_cli.report.content import Chart, Report, Series
from penalize_cli.report.densities import density_estimate
from penalize_cli.report.regression import fitted_estimate
from penalize_cli.report.slope import slope_report
from penalize_cli.selection.result import Selection
from penalize_cli.solvers.kde.observations import Observations


def first_selection(experiment: Experiment, sample: Data) -> Report:
    rule = experiment.rules[0]
    if rule in THEOREMS:
        return _by_theorem(rule, experiment, sample)
    if experiment.family == KERNEL:
        found = kernel_selection(rule, sample)
        return _by_formula(rule, found, sample) if rule in found.baselines else found
    selection = select_model(sample, experiment.slope)
    return slope_report(selection) if rule == "slope" else _by_criterion(rule, selection, experiment)


def theorem_table(theorem: Theorem, contrast: Array, epsilon: Array, best: Array | None) -> dict[str, Any]:
    """`best` is the least risk in each class, where it is known."""
    penalty = theorem.in_penalty * epsilon
    table = {"contrast": contrast, "epsilon": epsilon, "penalty": penalty, "criterion": contrast + penalty}
    return table if best is None else table | {"risk": best, "bound": best + theorem.in_bound * epsilon}


def criterion_chart(table: dict[str, Any], index: int) -> Chart:
    series = [Series("line", table["complexity"], table[name], name) for name in ("criterion", "contrast")]
    return Chart("Penalized criterion", "complexity", "", series, {table["model"][index]: table["complexity"][index]})


def _by_theorem(rule: str, experiment: Experiment, sample: Data) -> Report:
    classes, theorem, constant = experiment.classes, THEOREMS[rule], experiment.constants[rule]
    assert classes is not None
    contrast, epsilon = classes.fit(sample).contrast, experiment.epsilon(rule, sample.n)
    index = theorem.select(contrast, epsilon)
    table: dict[str, Any] = {"model": classes.labels, "complexity": classes.dimension}
    table |= theorem_table(theorem, contrast, epsilon, classes.best)
    edge = Message("at-edge", "The largest class was selected. Raise `max_dim` or `n` for a longer list.")
    return Report(
        "oracle-check",
        experiment.family,
        sample.n,
        {"model": classes.labels[index], "complexity": classes.dimension[index], **classes.fields[index]},
        constant,
        theorem.in_penalty * constant,
        table,
        index,
        {"method": f"c of Theorem {theorem.number}"},
        estimate=lambda: fitted_estimate(sample, classes.fitted(sample, index), classes.labels[index]),
        charts=lambda: [criterion_chart(table, index)],
        warnings=[edge] * (index == len(contrast) - 1),
        notes=sample.doubts,
    )


def _uncalibrated(found: Report, rule: str, **changes: Any) -> Report:
    return replace(found, lambda_hat=None, lambda_used=None, calibration={"method": rule}, warnings=[], **changes)


def _by_criterion(rule: str, selection: Selection, experiment: Experiment) -> Report:
    listed, path = Listed(selection.data, experiment.slope, selection.path, selection.calibration), selection.path
    index, penalty = listed.select(rule), listed.criterion(rule) - path.contrast
    model = path.model and (lambda: Model.of(selection.family, path.labels[index], selection.data, path.model(index)))  # type: ignore[misc]
    calibration = replace(selection.calibration, index=index, penalty=penalty)
    notes = [doubt for doubt in selection.doubts if not doubt.is_warning]
    report = slope_report(replace(selection, calibration=calibration, model=model, doubts=notes))
    return _uncalibrated(report, rule, charts=list)


def _by_formula(rule: str, found: Report, sample: Data) -> Report:
    """A rule of thumb has one candidate and no criterion."""
    selected = found.baselines[rule]
    covariance = np.diag(selected["bandwidth"] ** 2)
    complexity = found.selected["complexity"] * found.selected["bandwidth"][0] / selected["bandwidth"][0]
    row = {"model": selected["model"], "complexity": complexity} | dict.fromkeys(("contrast", "penalty", "criterion"))
    return _uncalibrated(
        found,
        rule,
        selected=selected | {"complexity": complexity, "bandwidth_matrix": covariance},
        table={name: [value] for name, value in row.items()},
        index=0,
        estimate=lambda: density_estimate(
            sample, DensityFit.of(Observations.of(sample), "gaussian", covariance, sample.n).density, sample.n
        ),
        charts=list,
    )
