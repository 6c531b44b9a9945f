"""A list of fits under any likelihood: its shapes, its dispersion and its classical rules.

The contrast is the mean deviance, which noise lowers by φ/n for each degree of freedom, φ being the dispersion. The
final shape is df / (1 − df/m), for m informative rows. That is df itself while rows are plenty, and otherwise allows
for what Cp and AIC leave out: new rows have new x, and near separation few rows carry all the information.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.models.calibrations import Mallows, Slope
from penalize_cli.models.path import EXACT, Ending, ModelPath, Shapes
from penalize_cli.regression.families.least_squares import Functions, Parameters
from penalize_cli.regression.solvers.paths import Step
from penalize_cli.selection.criteria import least_squares_rules, likelihood_rules

SPENT = 0.9  # df/m at which a list ends: a degree of freedom then costs a hundred times its usual price
LONG_LIST = 100  # coefficients: the slope over the upper half of so many gives φ to about 20%
SPARE_ROWS = 20  # with this many to spare, and a tenth of all, the full model gives the noise variance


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


def best_of_each_size(steps: Iterable[Step]) -> list[Step]:
    best = {step.freedom: step for step in sorted(steps, key=lambda step: -step.deviance)}
    return [best[size] for size in sorted(best)]


def scarcity(freedom: Array, informative: Array | float) -> Array:
    """1 / (1 − df/m), kept finite."""
    return 1 / (1 - np.minimum(freedom / informative, 0.99))


def scarcity_of(steps: Sequence[Step]) -> Array:
    return scarcity(*np.array([(step.freedom, step.informative) for step in steps]).T)


def likelihood_criteria(deviance: Array, freedom: Array, n: int, dispersion: float) -> dict[str, Array]:
    """AIC and BIC of the quasi-likelihood."""
    return likelihood_rules(deviance / (2 * n * dispersion), freedom, n)


def is_regular(step: Step, n: int) -> bool:
    """Whether a fit leaves nearly every row informative, so that counts behave about as Gaussian noise does."""
    return step.informative >= 0.9 * n and not step.separated


class Dispersion:
    """φ, by Pearson's statistic. Single trials have none to estimate."""

    def __init__(self, data: Data) -> None:
        y, units, law = data.y[0].values, data.trials or data.exposure, data.loss
        single = not units or np.all(units.values == 1)
        self.n, self.is_bounded = data.size, law.is_bounded
        self.is_known = bool(law.is_bounded and single and np.all((y == law.support[0]) | (y == law.support[1])))
        events = y * units.values if units else y
        self.is_counted = law.is_bounded and bool(np.allclose(events, np.rint(events), rtol=1e-9, atol=0))

    def at(self, step: Step) -> float:
        if self.is_known:
            return 1.0
        estimate = step.pearson / max(self.n - 2 * step.freedom + step.square, 1)
        # Where a fit makes many counts certain, the statistic falls short whatever the dispersion.
        sparse = self.is_counted and not is_regular(step, self.n)
        return max(estimate, 1.0 if sparse else 1e-9 if self.is_counted else 1e-300)

    def along(self, steps: Sequence[Step], is_full: bool, price: float) -> float:
        """From the last fit, if it has every column and rows to spare; else from the best by a GCV of this price."""
        last, spare = steps[-1], self.n - steps[-1].freedom
        settled = last.freedom <= last.informative / 4 if self.is_bounded else spare >= max(SPARE_ROWS, self.n / 10)
        if is_full and settled and not last.separated:
            return self.at(last)
        freedom, informative, deviance = np.array([(s.freedom, s.informative, s.deviance) for s in steps]).T
        gcv = deviance * scarcity(freedom * price / 2, informative) ** 2
        return self.at(steps[int(np.argmin(np.where(freedom * price / 2 <= SPENT * informative, gcv, np.inf)))])


def deviance_path(
    data: Data,
    labels: Sequence[str],
    steps: Sequence[Step],
    parameters: Parameters,
    model: Functions,
    variance: Functions,
    is_full: bool,
    price: float = 2,
) -> ModelPath:
    """`is_full` if no larger model exists. `price` is what a degree of freedom gains by chance, twice over."""
    n, dispersion = data.size, Dispersion(data).along(steps, is_full, price)
    freedom, square, deviance = (np.array([getattr(s, k) for s in steps]) for k in ("freedom", "square", "deviance"))
    name = "D" if np.array_equal(freedom, square) else "2 Tr A − Tr AᵀA"
    shapes = Shapes(name, 2.0 * freedom - square, freedom * scarcity_of(steps))
    if is_gaussian := data.likelihood == "gaussian":
        criteria = least_squares_rules(deviance / n, freedom, n, dispersion)
    else:
        criteria = likelihood_criteria(deviance, freedom, n, dispersion)
    is_exhausted = freedom[-1] > steps[-1].informative / 2
    ending: Ending = "complete" if is_full else "exhausted" if is_exhausted else "open"

    def doubts_of(i: int) -> list[Doubt]:
        return [note("separation.softened")] * steps[i].separated

    path = ModelPath(
        labels,
        freedom,
        deviance / n,
        shapes,
        n,
        parameters,
        model,
        variance,
        None,
        criteria,
        Mallows(dispersion / n),
        ending,
    )
    return replace(path, doubts_of=doubts_of, resolution=EXACT if is_gaussian else None)


def curve_path(
    data: Data,
    labels: Sequence[str],
    steps: Sequence[Step],
    parameters: Parameters,
    model: Functions,
    variance: Functions,
    is_full: bool,
) -> ModelPath:
    """As `deviance_path`, with φ read from the slope where the list is long, and sees counts as it would noise."""
    path = deviance_path(data, labels, steps, parameters, model, variance, is_full)
    regular = steps[-1].freedom >= LONG_LIST and all(is_regular(step, data.size) for step in steps)
    return replace(path, calibration=Slope(path.residual)) if regular and not Dispersion(data).is_known else path
