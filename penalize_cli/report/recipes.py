"""What to pass to other libraries for the same smoother."""

from typing import Any

import numpy as np

from penalize_cli.selection.result import Selection

RECIPES = {
    "ridge": ("sklearn", "Ridge(alpha={alpha:.6g}), after StandardScaler"),
    "kernel-ridge": (
        "sklearn",
        'KernelRidge(alpha={alpha:.6g}, kernel="{kernel}", gamma={gamma:g}), after StandardScaler, on y less its mean',
    ),
    "smoothing-spline": ("scipy", "make_smoothing_spline(x, y, lam={lam:.6g})"),
}


def recipes(selection: Selection, parameters: dict[str, Any]) -> dict[str, Any]:
    data = selection.data
    if selection.family not in RECIPES or data.likelihood != "gaussian":
        return {}
    library, call = RECIPES[selection.family]
    steps, x = [call.format(**parameters)], data.x[0].values
    if library == "scipy" and len(np.unique(x)) < len(x):
        steps.append("with the mean y and the count w at each x")
    elif library == "scipy" and np.any(x[1:] < x[:-1]):
        steps.append("with the rows sorted by x")
    return {"use": {library: ", ".join(steps)}}
