"""What to pass to other libraries for the same smoother."""

from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.selection.result import Selection

WEIGHTED = "; w is the column weight of the output"


def smoother_recipes(selection: Selection, parameters: dict[str, Any]) -> dict[str, Any]:
    """Nothing where the library cannot give our fit. These solve plain least squares."""
    regression = selection.regression
    data = selection.data
    if regression is None or not data.loss.is_quadratic or data.group or regression.fit.is_moved:
        return {}
    rows = regression.fit.rows
    weighted = rows.mass is not None or rows.n < data.n
    if selection.family == "smoothing-spline":
        return {"use": {"scipy": _spline(data.x[0].values, f"lam={parameters['lam']:.6g}", weighted)}}
    if any(column.is_date or column.marks or len(column.levels) > 2 for column in data.x):
        return {}
    fitting = ", each step with sample_weight=w" + WEIGHTED if weighted else ""
    has_text = any(column.kind == "text" for column in data.x)
    if selection.family == "ridge":
        coding = " on the numbers, with two levels as -1 and 1" if has_text else ""
        return {"use": {"sklearn": f"Ridge(alpha={parameters['alpha']:.6g}), after StandardScaler{coding}{fitting}"}}
    if selection.family == "kernel-ridge" and "centres" not in parameters:
        call = 'KernelRidge(alpha={alpha:.6g}, kernel="{kernel}", gamma={gamma:g})'.format(**parameters)
        coding = " of all, with two levels as -1 and 1" if has_text else ""
        return {"use": {"sklearn": f"{call}, after StandardScaler{coding}, on y less its mean{fitting}"}}
    return {}


def _spline(x: Array, lam: str, weighted: bool) -> str:
    """scipy takes x in strictly rising order, with positive weights."""
    if np.all(x[1:] > x[:-1]) and not weighted:
        return f"make_smoothing_spline(x, y, {lam})"
    if weighted:
        return f"make_smoothing_spline(x, y, w, {lam}), with the mean y and the total w > 0 at each sorted x{WEIGHTED}"
    if len(np.unique(x)) < len(x):
        return f"make_smoothing_spline(x, y, w, {lam}), with the mean y and the count w at each sorted x"
    return f"make_smoothing_spline(np.sort(x), y[np.argsort(x)], {lam})"
