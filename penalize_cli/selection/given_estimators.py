"""Goldenshluger-Lepski selection among estimators that the user has computed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column, require_numeric
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, warning
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import plural
from penalize_cli.selection.bandwidth_options import MAX_GRID, LepskiOptions
from penalize_cli.selection.bandwidths import Criterion
from penalize_cli.selection.lepski import LepskiRule, distances

FEWEST = 3
ENOUGH = 6  # estimators
RANGE = 8  # the ratio of their complexities: λ̂ needs a fall to a quarter, and room past it


class EstimatorSelection(NamedTuple):
    estimators: Sequence[Column]
    points: Column
    loss: str
    criterion: Criterion
    doubts: Sequence[Doubt]


def select_given(data: Data, options: LepskiOptions) -> EstimatorSelection:
    """The estimators are the data's y, from smooth to rough; x, if there is one, holds their points."""
    data = _checked(data, options)
    names = [column.name for column in data.y]
    values = np.array([column.values for column in data.y])
    complexity = np.array(options.complexity or options.variance)
    _require_order(names, values, complexity, "`complexity`" if options.complexity else "`variance`")
    variance = np.array(options.variance) if options.variance else complexity ** (1 if options.loss == "l2" else 0.5)
    if not (variance[0] > 0 and np.all(np.diff(variance) >= 0)):
        raise InputError("`variance` must be positive and rise from the smoothest estimator to the roughest")
    points = data.x[0] if data.x else Column("row", data.rows)
    if options.loss == "pointwise":
        if len(options.at) != 1 or not points.values[0] <= options.at[0] <= points.values[-1]:
            raise InputError(f"with `estimates`, `loss=pointwise` needs one `at` within the range of {points.name}")
        here = np.array([[np.interp(options.at[0], points.values, line)] for line in values])
        rule = LepskiRule.at_points(values[:, :: 1 + data.n // 200], variance, complexity)
        constant = rule.calibrated(options.multiple(), options.constant)
        criterion = constant.pointwise(here, variance[:, None], complexity)[1]
    else:
        widths = np.gradient(points.values) if data.x else 1 / data.n
        rule = LepskiRule(distances(options.loss, values, widths), variance, complexity)
        constant = rule.calibrated(options.multiple(), options.constant)
        criterion = constant.criterion(rule, complexity)

    doubts = [*data.doubts, *constant.doubts]
    if complexity[-1] < RANGE * complexity[0] or len(names) < ENOUGH:
        doubts.append(warning("short-list.estimators"))
    if criterion.index in (0, len(names) - 1):
        doubts.append(warning("at-edge.estimators", end="roughest" if criterion.index else "smoothest"))
    return EstimatorSelection(data.y, points, options.loss_name, criterion, doubts)


def _checked(data: Data, options: LepskiOptions) -> Data:
    count = len(data.y)
    if options.grid or options.lower or options.upper or options.period or data.weights or data.counts:
        raise InputError("`grid`, bounds, `period`, `weights` and `counts` shape our own estimates, not `estimates`")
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
    # Total variation is a noisy measure of roughness, so only clear differences count, and a few may disagree.
    later = np.triu(wiggle[:, None] > 1.5 * wiggle)
    if later.sum() > np.triu(wiggle > 1.5 * wiggle[:, None]).sum() / 3:
        first, second = np.argwhere(later)[0]
        raise InputError(
            f'"{names[first]}" is rougher than "{names[second]}", which follows it: the columns are in the wrong '
            "order; put them from smooth to rough, or list them so in `y`"
        )
