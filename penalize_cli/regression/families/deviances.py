"""A list of fits under any loss: its shapes, its dispersion and its classical rules.

The contrast is the mean deviance, which noise lowers by φ/n for each degree of freedom, φ being the dispersion. The
final shape is df / (1 − df/m), for m informative rows. That is df itself while rows are plenty, and otherwise allows
for what Cp and AIC leave out: new rows have new x, and near separation few rows carry all the information.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.losses.response import Response
from penalize_cli.models.function import Function, at_rows
from penalize_cli.models.path import EXACT, Calibration, Ending, Estimates, Mallows, ModelPath, Shapes, Slope
from penalize_cli.regression.solvers.paths import Step
from penalize_cli.selection.criteria import gcv, least_squares_rules, likelihood_rules

SPENT = 0.9  # df/m at which a list ends: a degree of freedom then costs a hundred times its usual price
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


@dataclass(frozen=True)
class Candidates:
    """What a family has fitted. Its functions take a candidate's place, and are those of `ModelPath`."""

    data: Data
    labels: Sequence[str]
    steps: Sequence[Step]
    parameters: Parameters
    model: Functions
    variance: Functions | None
    is_full: bool  # no larger model exists
    doubts: Sequence[Doubt] = ()
    doubts_of: Callable[[int], Sequence[Doubt]] = field(default=lambda i: ())
    estimates: Callable[[int], Estimates | None] = field(default=lambda i: None)
    sweep: Callable[[Array], Array] | None = None
    variables: Mapping[str, float] = field(default_factory=dict)  # for a user's shape
    resolution: float = EXACT  # under least squares

    @property
    def freedom(self) -> Array:
        return np.array([step.freedom for step in self.steps])

    def path(
        self,
        dispersion: float | None = None,
        complexity: Array | None = None,
        shapes: Shapes | None = None,
        calibration: Calibration | None = None,
        ending: Ending | None = None,
    ) -> ModelPath:
        """Unless told otherwise, by their degrees of freedom and Mallows's rule."""
        data = self.data
        steps = self.steps
        freedom = self.freedom
        dispersion = dispersion or dispersion_along(data, steps, self.is_full)
        shapes = shapes or self._shapes(dispersion)
        deviance = np.maximum([step.deviance for step in steps], 0)
        criteria = classical_rules(data, deviance, freedom, dispersion)
        if shapes.is_trace and data.loss.is_quadratic:
            criteria["gcv"] = gcv(deviance / data.size, freedom, data.size)
        is_exhausted = freedom[-1] > steps[-1].informative / 2

        def doubts_of(i: int) -> list[Doubt]:
            softened = [note("separation.softened")] if steps[i].separated else []
            return [*softened, *self.doubts_of(i)]

        return ModelPath(
            self.labels,
            freedom if complexity is None else complexity,
            deviance / data.size,
            shapes,
            data.size,
            self.parameters,
            self.model,
            self.variance,
            self.sweep,
            criteria,
            calibration or Mallows(dispersion / data.size),
            ending="complete" if self.is_full else ending or ("exhausted" if is_exhausted else "open"),
            resolution=self.resolution if data.loss.is_quadratic else None,
            doubts=self.doubts,
            doubts_of=doubts_of,
            estimates=self.estimates,
        )

    def _shapes(self, dispersion: float) -> Shapes:
        freedom = self.freedom
        square = np.array([step.square for step in self.steps])
        final = freedom * small_sample_factor(self.steps)
        for i, step in enumerate(self.steps):
            if step.optimism:
                final[i] = step.optimism / (2 * dispersion)
        name = "D" if np.array_equal(freedom, square) else "2 Tr A − Tr AᵀA"
        is_trace = any(step.strength for step in self.steps)
        return Shapes(name, 2.0 * freedom - square, final, variables=self.variables, is_trace=is_trace)

    def nested_path(self, leaves_only_noise: bool = False) -> ModelPath:
        """Of unpenalized fits of rising dimension. Least squares takes Massart's rule, with the shape D.

        Under another loss the largest fits gain unevenly, and Pearson's statistic tells φ better than their slope. So
        do the residuals of a last fit that `leaves_only_noise`.
        """
        if not self.data.loss.is_quadratic:
            return self.path()
        last = self.steps[-1]
        residual = last.dispersion / self.data.size if last.freedom < self.data.size else None
        calibration = None if leaves_only_noise else Slope(residual)
        shapes = Shapes.of("D", self.freedom, **self.variables)
        return self.path(last.dispersion, shapes=shapes, calibration=calibration, ending="open")
