"""What to pass to other libraries for the same smoother."""

from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.selection.result import Selection

WEIGHTED = "; w is the column weight of the output"


def recipes(selection: Selection, parameters: dict[str, Any]) -> dict[str, Any]:
    """Nothing where the library cannot give our fit."""
    if selection.regression is None or selection.data.likelihood != "gaussian":
        return {}
    data, rows = selection.data, selection.regression.fit.rows
    weighted = rows.mass is not None or rows.n < data.n
    fitting = ", each step with sample_weight=w" + WEIGHTED if weighted else ""
    if selection.family == "ridge" and all(len(column.levels) <= 2 for column in data.x):
        return {"use": {"sklearn": f"Ridge(alpha={parameters['alpha']:.6g}), after StandardScaler{fitting}"}}
    if selection.family == "kernel-ridge" and "centres" not in parameters:
        call = 'KernelRidge(alpha={alpha:.6g}, kernel="{kernel}", gamma={gamma:g})'.format(**parameters)
        return {"use": {"sklearn": f"{call}, after StandardScaler, on y less its mean{fitting}"}}
    if selection.family == "smoothing-spline":
        return {"use": {"scipy": _spline(data.x[0].values, f"lam={parameters['lam']:.6g}", weighted)}}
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
