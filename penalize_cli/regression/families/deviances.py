"""A list of fits under any loss: its shapes, its dispersion and its classical rules.

The contrast is the mean deviance, which noise lowers by φ/n for each degree of freedom, φ being the dispersion. The
final shape is df / (1 − df/m), for m informative rows. That is df itself while rows are plenty, and otherwise allows
for what Cp and AIC leave out: new rows have new x, and near separation few rows carry all the information.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import note
from penalize_cli.losses.response import Response
from penalize_cli.models.calibrations import Mallows, Slope
from penalize_cli.models.function import Function, at_rows
from penalize_cli.models.path import EXACT, ModelPath, Shapes
from penalize_cli.regression.solvers.paths import Step
from penalize_cli.selection.criteria import gcv, least_squares_rules, likelihood_rules

SPENT = 0.9  # df/m at which a list ends: a degree of freedom then costs a hundred times its usual price
LONG_LIST = 100  # coefficients: the slope over the upper half of so many gives φ to about 20%
SPARE_ROWS = 20  # with this many to spare, and a tenth of all, the full model gives the noise variance
MOST_REFITS = 3  # each can sharpen the smoothing a hundredfold

Parameters = Callable[[int], Mapping[str, Any]]
Functions = Callable[[int], Function]
Builder = Callable[[Data, int, Any], ModelPath]


def resmoothed(build: Builder) -> Builder:
    """For a family priced by Mallows's rule: under a smoothed loss it fits again, until the smoothing suits its fit."""

    def rebuilt(data: Data, size: int, options: Any) -> ModelPath:
        path = build(data, size, options)
        for _ in range(MOST_REFITS if data.loss.is_smoothed else 0):
            assert path.model
            best = int(np.argmin(path.contrast + 2 * (path.residual or 0) * path.shapes.final))
            fitted = at_rows(path.model(best), data) + Response.of(data).offset
            loss = data.loss.smoothed_for(data.response.values, fitted, path.complexity[best])
            if loss == data.loss:
                break
            data = replace(data, loss=loss)
            path = build(data, size, options)
        return path

    return rebuilt


def until_spent(steps: Iterable[Step], most: float, share: float = SPENT) -> list[Step]:
    """The fits up to `most` degrees of freedom, until one uses this share of its informative rows."""
    kept = list[Step]()
    for step in steps:
        if step.freedom > most + 1e-6 and len(kept) > 1:
            break
        kept.append(step)
        if step.freedom > share * step.informative and len(kept) > 1:
            break
    return kept


def while_rougher(steps: Sequence[Step]) -> list[Step]:
    """Those that have more freedom, and a larger minimal shape, than all before them."""
    sizes = np.array([(step.freedom, 2 * step.freedom - step.square) for step in steps])
    rising = np.all(sizes[1:] > np.maximum.accumulate(sizes)[:-1] * (1 + 1e-6), axis=1)
    return [step for step, rises in zip(steps, np.r_[True, rising], strict=True) if rises]


def small_sample_factor(steps: Sequence[Step], multiple: float = 1) -> Array:
    """1 / (1 − multiple × df/m), kept finite."""
    return np.array([1 / (1 - min(multiple * step.freedom / step.informative, 0.99)) for step in steps])


def dispersion_along(data: Data, steps: Sequence[Step], is_full: bool, price: float = 2) -> float:
    """From the last fit, if it has every column and rows to spare; else from the best by a GCV of this price."""
    last = steps[-1]
    spare = max(SPARE_ROWS, data.size / 10) if data.loss.is_quadratic else 0.75 * last.informative
    if is_full and last.informative - last.freedom >= spare and not last.separated:
        return last.dispersion
    factors = small_sample_factor(steps, price / 2)
    scores = np.array([step.deviance for step in steps]) * factors**2
    return steps[int(np.argmin(np.where(factors * (1 - SPENT) <= 1, scores, np.inf)))].dispersion


def classical_rules(data: Data, deviance: Array, freedom: Array, dispersion: float | None) -> dict[str, Array]:
    """AIC and BIC, of the quasi-likelihood where there is a dispersion; for least squares also Cp."""
    if data.loss.is_quadratic:
        return least_squares_rules(deviance / data.size, freedom, data.size, dispersion)
    return likelihood_rules(deviance / (2 * data.size * (dispersion or 1)), freedom, data.size)


def deviance_path(
    data: Data,
    labels: Sequence[str],
    steps: Sequence[Step],
    parameters: Parameters,
    model: Functions,
    variance: Functions | None,
    is_full: bool,
    dispersion: float | None = None,
) -> ModelPath:
    """Priced by Mallows's rule. `is_full` if no larger model exists."""
    n = data.size
    dispersion = dispersion or dispersion_along(data, steps, is_full)
    freedom = np.array([step.freedom for step in steps])
    square = np.array([step.square for step in steps])
    deviance = np.maximum([step.deviance for step in steps], 0)
    criteria = classical_rules(data, deviance, freedom, dispersion)
    is_trace = any(step.strength for step in steps)
    if is_trace and data.loss.is_quadratic:
        criteria["gcv"] = gcv(deviance / n, freedom, n)
    final = freedom * small_sample_factor(steps)
    for i, step in enumerate(steps):
        if step.optimism:
            final[i] = step.optimism / (2 * dispersion)
    name = "D" if np.array_equal(freedom, square) else "2 Tr A − Tr AᵀA"
    return ModelPath(
        labels,
        freedom,
        deviance / n,
        Shapes(name, 2.0 * freedom - square, final, is_trace=is_trace),
        n,
        parameters,
        model,
        variance,
        criteria=criteria,
        calibration=Mallows(dispersion / n),
        ending="complete" if is_full else "exhausted" if freedom[-1] > steps[-1].informative / 2 else "open",
        resolution=EXACT if data.loss.is_quadratic else None,
        doubts_of=lambda i: [note("separation.softened")] if steps[i].separated else [],
    )


def nested_path(
    data: Data,
    labels: Sequence[str],
    steps: Sequence[Step],
    parameters: Parameters,
    model: Functions,
    variance: Functions | None,
    is_full: bool,
) -> ModelPath:
    """Unpenalized fits of rising dimension. φ is read from their slope wherever they fit noise as least squares does.

    For least squares itself that is Massart's rule, with the shape D. Under another loss it takes a long list, of fits
    that leave nearly every row informative.
    """
    n = data.size
    last = steps[-1]
    if data.loss.is_quadratic:
        path = deviance_path(data, labels, steps, parameters, model, variance, is_full, last.dispersion)
        return replace(
            path,
            shapes=Shapes.of("D", path.complexity),
            calibration=Slope(path.residual if last.freedom < n else None),
            ending="complete" if is_full else "open",
        )
    path = deviance_path(data, labels, steps, parameters, model, variance, is_full)
    is_regular = all(step.informative >= 0.9 * n and not step.separated for step in steps)
    is_known = all(step.dispersion == 1 for step in steps)  # as for single trials
    if is_regular and last.freedom >= LONG_LIST and not is_known:
        return replace(path, calibration=Slope(path.residual))
    return path
