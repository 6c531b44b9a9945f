"""A list of fits under any loss as a `ModelPath`: its shapes, its dispersion and its classical rules.

The contrast is the mean deviance, which noise lowers by φ/n for each degree of freedom, φ being the dispersion. For a
smoother A those are 2 Tr A − Tr AᵀA, while the penalty that estimates the risk is 2 φ Tr A / n (Arlot and Bach).
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.data.errors import InputError
from penalize_cli.losses.base import gcv
from penalize_cli.losses.response import Response
from penalize_cli.models.function import Function, at_rows
from penalize_cli.models.path import Mallows, ModelPath, Shapes, Slope
from penalize_cli.regression.solvers.paths import SPENT, Step, until_spent, while_rougher

SPARE_ROWS = 20  # degrees of freedom, from which residuals or a slope tell the dispersion
MOST_REFITS = 3  # each can sharpen the smoothing a hundredfold

Builder = Callable[[Data, int, Any], ModelPath]


def mallows_path(
    data: Data,
    steps: Sequence[Step],
    is_full: bool,
    dispersion: float | None = None,
    variables: Mapping[str, float] | None = None,
    **fields: Any,
) -> ModelPath:
    """With the path's other `fields`, and the `variables` of a user's shape. It `is_full` if no larger model exists.

    The final shape is df / (1 − df/m), for m informative rows. That is df itself while rows are plenty, and otherwise
    allows for what Cp and AIC leave out: new rows have new x, and near separation few rows carry all the information.
    """
    n = data.size
    deviance = np.maximum([step.deviance for step in steps], 1e-32 * max(steps[0].deviance, 0))  # rounding error
    freedom = np.array([step.freedom for step in steps])
    dispersion = dispersion or dispersion_along(steps, n, is_full)
    final = freedom * small_sample_factor(steps)
    for i, step in enumerate(steps):
        if step.optimism:
            final[i] = step.optimism / (2 * dispersion)
    shapes = _shapes(steps, final)
    criteria = data.loss.criteria(deviance, freedom, n, dispersion)
    if shapes.is_trace:
        criteria["gcv"] = gcv(deviance / n, freedom, n)
    usual: dict[str, Any] = {
        "complexity": freedom,
        "shapes": shapes,
        "criteria": criteria,
        "calibration": Mallows(dispersion / n),
        "ending": "exhausted" if freedom[-1] > steps[-1].informative / 2 else "open",
        "resolution": steps[-1].resolution,
    }
    path = ModelPath(contrast=deviance / n, n=n, **usual | fields)
    return replace(
        path,
        shapes=replace(path.shapes, variables=variables or {}),
        ending="complete" if is_full else path.ending,
        doubts_of=lambda i: [note("separation.softened")] if steps[i].separated else path.doubts_of(i),
    )


def slope_path(data: Data, steps: Sequence[Step], is_full: bool, only_noise: bool = False, **fields: Any) -> ModelPath:
    """Massart's rule, which is for least squares. The residuals replace it if the last fit leaves `only_noise`.

    Under another loss the largest fits gain unevenly, and Pearson's statistic tells φ better than their slope.
    """
    if not data.loss.is_quadratic:
        return mallows_path(data, steps, is_full, **fields)
    shapes = _shapes(steps, np.array([step.freedom for step in steps], float))
    dispersion = steps[-1].dispersion
    residual = dispersion / data.size if data.size - shapes.minimal[-1] >= (5 if shapes.is_trace else 1) else None
    calibration = Mallows(residual) if residual and only_noise else Slope(residual)
    usual: dict[str, Any] = {"shapes": shapes, "calibration": calibration, "ending": "open"}
    return mallows_path(data, steps, is_full, dispersion, **usual | fields)


def smoothers_path(
    data: Data,
    steps: Iterable[Step],
    max_dim: int | None,
    label: Callable[[Step], str],
    parameters: Callable[[Step], Mapping[str, Any]],
    model: Callable[[Step], Function],
    variance: Callable[[Step], Function] | None = None,
    sweep: Callable[[list[Step], Array], Array] | None = None,
    reaches_rows: bool = True,
    doubts: Sequence[Doubt] = (),
) -> ModelPath:
    """Of linear smoothers, the smoothest first. The list `reaches_rows` if its last can follow every distinct x."""
    every = while_rougher(list(steps))
    kept = until_spent(every, max_dim or np.inf, np.inf)
    if len(kept) < 3:
        cause = "raise `max_dim`" if len(every) >= 3 else "x has too few distinct values; try `family=nested`"
        raise InputError(f"fewer than three smoothers differ: {cause}")
    is_full = reaches_rows and len(kept) == len(every) and kept[-1].freedom < kept[-1].informative / 2 + 1
    path = slope_path(
        data,
        kept,
        is_full,
        only_noise=is_full and kept[-1].freedom < SPARE_ROWS,  # pure error, and a list too short to have a tail
        labels=list(map(label, kept)),
        parameters=lambda i: parameters(kept[i]),
        model=lambda i: model(kept[i]),
        variance=(lambda i: variance(kept[i])) if variance else None,
        sweep=sweep and partial(sweep, kept),
        doubts=doubts,
        resolution=None,
    )
    # Where the last fit's residuals stand for the noise, AIC and its like would choose that fit.
    return path if isinstance(path.calibration, Mallows) else replace(path, criteria={"gcv": path.criteria["gcv"]})


def _shapes(steps: Sequence[Step], final: Array) -> Shapes:
    minimal = np.array([2.0 * step.freedom - step.square for step in steps])
    is_trace = any(step.strength for step in steps)
    is_smoother = any(step.square != step.freedom for step in steps)
    return Shapes("2 Tr A − Tr AᵀA" if is_smoother else "D", minimal, final, is_trace=is_trace)


def small_sample_factor(steps: Sequence[Step]) -> Array:
    """1 / (1 − df/m), kept finite."""
    return np.array([1 / (1 - min(step.freedom / step.informative, 0.99)) for step in steps])


def has_rows_to_spare(step: Step, n: int) -> bool:
    """Whether a fit's residuals tell the dispersion. Pearson's statistic needs far more than a sum of squares."""
    needed = min(max(SPARE_ROWS, n / 10), step.freedom) if step.resolution else 0.75 * step.informative
    return step.informative - step.freedom >= needed and not step.separated


def dispersion_along(steps: Sequence[Step], n: int, is_full: bool) -> float:
    """From the last fit, if it has every column and rows to spare; else from the best by GCV."""
    if is_full and has_rows_to_spare(steps[-1], n):
        return steps[-1].dispersion
    factors = small_sample_factor(steps)
    scores = np.array([step.deviance for step in steps]) * factors**2
    return steps[int(np.argmin(np.where(factors * (1 - SPENT) <= 1, scores, np.inf)))].dispersion


def resmoothed(build: Builder) -> Builder:
    """For a family priced by Mallows's rule: under a smoothed loss it fits again, until the smoothing suits its fit."""

    def rebuilt(data: Data, size: int, options: Any) -> ModelPath:
        path = build(data, size, options)
        for _ in range(MOST_REFITS if data.loss.is_smoothed else 0):
            assert path.model
            best = path.mallows_choice
            fitted = at_rows(path.model(best), data) + Response.of(data).offset
            loss = data.loss.smoothed_for(data.response.values, fitted, path.complexity[best])
            if loss == data.loss:
                break
            data = replace(data, loss=loss)
            path = build(data, size, options)
        return path

    return rebuilt
