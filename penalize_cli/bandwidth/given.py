"""Goldenshluger-Lepski selection among estimators that the user has computed."""

from dataclasses import replace

import numpy as np

from penalize_cli.arrays import Array
from penalize_cli.bandwidth.choice import Choice
from penalize_cli.bandwidth.explosion import Lepski
from penalize_cli.bandwidth.losses import distances
from penalize_cli.bandwidth.options import MAX_GRID, LepskiOptions
from penalize_cli.errors import InputError, plural
from penalize_cli.message import Message
from penalize_cli.sample import Column, Sample, require_numeric
from penalize_cli.selection import Chart, Estimate, Selection, Series

FEWEST = 3


def select_given(sample: Sample, options: LepskiOptions) -> Selection:
    """The estimators are the sample's y, from smooth to rough; x, if there is one, holds their points."""
    sample = _checked(sample, options)
    names, values = [column.name for column in sample.y], np.array([column.values for column in sample.y])
    complexity = np.array(options.complexity if len(options.complexity) else options.variance, float)
    variance = (
        np.array(options.variance, float)
        if len(options.variance)
        else complexity ** (1 if options.loss == "l2" else 0.5)
    )
    _require_order(names, values, complexity, "--complexity" if len(options.complexity) else "--variance")
    if not (variance[0] > 0 and np.all(np.diff(variance) >= 0)):
        raise InputError("--variance must be positive and rise from the smoothest estimator to the roughest")
    points = sample.x[0] if sample.x else Column("row", sample.rows)
    if options.loss == "pointwise":
        if len(options.at) != 1 or not points.values[0] <= options.at[0] <= points.values[-1]:
            raise InputError(f"with --estimates, --loss pointwise needs one --at within the range of {points.name}")
        here = np.array([[np.interp(options.at[0], points.values, row)] for row in values])
        spread = values[:, :: 1 + sample.n // 200]
        reference = Lepski(distances("pointwise", spread, 1), variance, complexity)
        choice = Choice.pointwise(reference, here, variance[:, None], options)
    else:
        widths = np.gradient(points.values) if sample.x else 1 / sample.n
        reference = Lepski(distances(options.loss, values, widths), variance, complexity)
        choice = Choice.overall(reference, reference, options)

    index, penalty = choice.index, choice.used * variance
    table = {"model": names, "complexity": complexity, "shape": variance, "contrast": choice.comparison}
    table |= {"penalty": penalty, "criterion": choice.comparison + penalty}
    lines = [Series("line", points.values, values[i], names[i]) for i in (-1, index)]
    chart = Chart("Roughest and selected estimates", points.name, "value", lines)
    series, marks = ([Series("line", complexity, choice.comparison + penalty)], {names[index]: complexity[index]})
    criterion = Chart("Penalized criterion", "complexity", "criterion", series, marks, log_x=True)
    doubts = list(choice.doubts)
    if complexity[-1] < 8 * complexity[0] or len(names) < 6:
        text = (
            "The explosion needs six estimators or more, the roughest at least eight times as complex as the smoothest."
        )
        doubts.append(Message("short-list", text))
    if index in (0, len(names) - 1):
        text = f"The {'roughest' if index else 'smoothest'} estimator was selected; add some beyond it."
        doubts.append(Message("at-edge", text))
    return Selection(
        "lepski",
        "estimates",
        sample.n,
        {"model": names[index], "complexity": complexity[index]},
        choice.found,
        choice.used,
        table,
        index,
        {"method": "explosion", "loss": options.loss_name},
        estimate=lambda: Estimate([points, replace(sample.y[index], name="estimate")], chart),
        charts=lambda: [reference.chart(choice.found, choice.used), criterion],
        assumed=[f"{len(names)} estimators, from {names[0]} to {names[-1]}", f"{options.loss_name} loss"],
        warnings=doubts,
        notes=sample.notes,
    )


def _checked(sample: Sample, options: LepskiOptions) -> Sample:
    count = len(sample.y)
    if len(options.grid) or len(options.lower) or len(options.upper) or sample.weights or sample.counts:
        raise InputError("--grid, --lower, --upper, --weights and --counts shape our own estimates, not --estimates")
    if not FEWEST <= count <= MAX_GRID or len(sample.x) > 1:
        raise InputError(f"--estimates needs {FEWEST} to {MAX_GRID} estimators, not {count}, and at most one --x")
    if not (len(options.complexity) or len(options.variance)):
        raise InputError(f"give the {count} estimators' --complexity or --variance, as numbers between commas")
    for option, given in (("--complexity", options.complexity), ("--variance", options.variance)):
        if len(given) not in (0, count):
            raise InputError(
                f"{option} has {plural(len(given), 'number')} for the {count} columns from {sample.y[0].name} to "
                f"{sample.y[-1].name}; if one of those holds the points, name it with --x"
            )
    require_numeric(*sample.columns)
    filled = np.array([np.isfinite(column.values) for column in sample.columns])
    if (filled.any(axis=0) != filled.all(axis=0)).any():
        short = np.argmin(filled.sum(axis=1))
        raise InputError(
            f'columns of unequal length: "{sample.columns[short].name}" has {filled[short].sum():,} finite values of '
            f"{filled.any(axis=0).sum():,}; evaluate every estimator on the same points"
        )
    sample = sample.complete(2)
    if sample.x and np.ptp(sample.x[0].values) == 0:
        raise InputError(f'the points in "{sample.x[0].name}" are all the same; choose another --x')
    return sample.take(np.argsort(sample.x[0].values, kind="stable")) if sample.x else sample


def _require_order(names: list[str], values: Array, complexity: Array, option: str) -> None:
    falls = np.flatnonzero(~(np.diff(complexity) > 0))
    if len(falls) or not 0 < complexity[0] < complexity[-1] < np.inf:
        where = f" ({names[falls[0] + 1]} does not exceed {names[falls[0]]})" if len(falls) else ""
        raise InputError(f"{option} must be positive and rise{where}; order the estimators from smooth to rough")
    wiggle = np.abs(np.diff(values, axis=1)).sum(axis=1)
    later = np.triu(wiggle[:, None] > 1.5 * wiggle)
    if later.sum() > np.triu(wiggle > 1.5 * wiggle[:, None]).sum() / 3:
        first, second = np.argwhere(later)[0]
        raise InputError(
            f'"{names[first]}" is rougher than "{names[second]}", which follows it: the columns are in the wrong '
            "order; put them from smooth to rough, or list them so in --y"
        )
