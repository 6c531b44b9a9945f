"""Goldenshluger-Lepski selection among estimators that the user has computed."""

from dataclasses import replace

import numpy as np

from penalize_cli.bandwidth.choice import Choice
from penalize_cli.bandwidth.explosion import Lepski
from penalize_cli.bandwidth.losses import distances
from penalize_cli.bandwidth.options import MAX_GRID, LepskiOptions
from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column, require_numeric
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Message
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import plural
from penalize_cli.report.content import Chart, Estimate, Report, Series

FEWEST = 3


def select_given(data: Data, options: LepskiOptions) -> Report:
    """The estimators are the sample's y, from smooth to rough; x, if there is one, holds their points."""
    data = _checked(data, options)
    names, values = [column.name for column in data.y], np.array([column.values for column in data.y])
    complexity = np.array(options.complexity if len(options.complexity) else options.variance, float)
    variance = (
        np.array(options.variance, float)
        if len(options.variance)
        else complexity ** (1 if options.loss == "l2" else 0.5)
    )
    _require_order(names, values, complexity, "`complexity`" if len(options.complexity) else "`variance`")
    if not (variance[0] > 0 and np.all(np.diff(variance) >= 0)):
        raise InputError("`variance` must be positive and rise from the smoothest estimator to the roughest")
    points = data.x[0] if data.x else Column("row", data.rows)
    if options.loss == "pointwise":
        if len(options.at) != 1 or not points.values[0] <= options.at[0] <= points.values[-1]:
            raise InputError(f"with `estimates`, `loss=pointwise` needs one `at` within the range of {points.name}")
        here = np.array([[np.interp(options.at[0], points.values, row)] for row in values])
        spread = values[:, :: 1 + data.n // 200]
        reference = Lepski(distances("pointwise", spread, 1), variance, complexity)
        choice = Choice.pointwise(reference, here, variance[:, None], options)
    else:
        widths = np.gradient(points.values) if data.x else 1 / data.n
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
    return Report(
        "lepski",
        "estimates",
        data.n,
        {"model": names[index], "complexity": complexity[index]},
        choice.found,
        choice.used,
        table,
        index,
        {"method": "explosion", "loss": options.loss_name},
        estimate=lambda: Estimate([points, replace(data.y[index], name="estimate")], chart),
        charts=lambda: [reference.chart(choice.found, choice.used), criterion],
        assumed=[f"{len(names)} estimators, from {names[0]} to {names[-1]}", f"{options.loss_name} loss"],
        warnings=doubts,
        notes=data.doubts,
    )


def _checked(data: Data, options: LepskiOptions) -> Data:
    count = len(data.y)
    if len(options.grid) or len(options.lower) or len(options.upper) or data.weights or data.counts:
        raise InputError("`grid`, `lower`, `upper`, `weights` and `counts` shape our own estimates, not `estimates`")
    if not FEWEST <= count <= MAX_GRID or len(data.x) > 1:
        raise InputError(f"`estimates` needs {FEWEST} to {MAX_GRID} estimators, not {count}, and at most one `x`")
    if not (len(options.complexity) or len(options.variance)):
        raise InputError(f"give the {count} estimators' `complexity` or `variance`, as numbers between commas")
    for option, given in (("`complexity`", options.complexity), ("`variance`", options.variance)):
        if len(given) not in (0, count):
            raise InputError(
                f"{option} has {plural(len(given), 'number')} for the {count} columns from {data.y[0].name} to "
                f"{data.y[-1].name}; if one of those holds the points, name it with `x`"
            )
    require_numeric(*data.columns)
    filled = np.array([np.isfinite(column.values) for column in data.columns])
    if (filled.any(axis=0) != filled.all(axis=0)).any():
        short = np.argmin(filled.sum(axis=1))
        raise InputError(
            f'columns of unequal length: "{data.columns[short].name}" has {filled[short].sum():,} finite values of '
            f"{filled.any(axis=0).sum():,}; evaluate every estimator on the same points"
        )
    data = data.complete(2)
    if data.x and np.ptp(data.x[0].values) == 0:
        raise InputError(f'the points in "{data.x[0].name}" are all the same; choose another `x`')
    return data.take(np.argsort(data.x[0].values, kind="stable")) if data.x else data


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
            "order; put them from smooth to rough, or list them so in `y`"
        )
