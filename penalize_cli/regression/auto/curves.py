"""`auto` on a curve: every family pays its own penalty at one dispersion, and the weights are exponential."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from penalize_cli.data.arrays import Array, evenly, run_starts, snap
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.data.progress import Map, on_threads, track
from penalize_cli.losses.response import Response
from penalize_cli.models.curves import Pieces
from penalize_cli.models.function import Function, at_rows
from penalize_cli.models.held_out import HeldOut
from penalize_cli.models.path import EXACT, ModelPath
from penalize_cli.models.sums import Sum, constant
from penalize_cli.noise.model import Noise, long_run_ratio
from penalize_cli.regression.auto import FAILURES, as_fit, failure, none_fitted
from penalize_cli.regression.families.searched import settled
from penalize_cli.regression.leftover import Leftover
from penalize_cli.regression.solvers.knots.fit import DIMENSION_PRICE
from penalize_cli.selection.catalogue import FAMILIES
from penalize_cli.selection.ensemble import Average, Ensemble, Part, exponential_weights
from penalize_cli.selection.family import FamilyOptions
from penalize_cli.selection.regression import Fit
from penalize_cli.selection.slope_options import SlopeOptions

LEVERAGE_ROWS = 50_000  # past this, no few rows hold enough of the criterion to change the weights
MOST_LEVERAGE = 0.95  # beyond it, rounding error and shrinkage would pass for a huge residual
OVERFLOW = 1e100  # stands for a residual that is not finite, so that its model loses
SPREAD_POINTS = 2000  # at which the band records how far the models disagree


# The most complexity of these smoothers. What needs more, the other members do better. They pay the price that the
# free knots' own shape puts on a dimension.
SMOOTHERS = {"polynomial": 25, "fourier": 41, "smoothing-spline": 500}
MEMBERS = (*SMOOTHERS, "free-knot", "wavelet")


class Candidate:
    """One model of a list, evaluated at the rows. Its residuals are signed root deviances, whitened."""

    def __init__(self, path: ModelPath, rows: Data, response: Response, rho: float, index: int) -> None:
        assert path.model
        self.path = path
        self.index = index
        self.df = float(path.complexity[index])
        self.function = path.model(index)
        self.predictor = at_rows(self.function, rows)
        self.residuals = _root_deviances(response, self.predictor, rho)
        self.deviance = float(self.residuals @ self.residuals) + response.within

    def dispersion(self, response: Response) -> float:
        if not response.loss.has_link:  # without a link, the residuals may have been whitened
            return max(self.deviance / max(response.n - self.df, 1), EXACT * response.null_deviance / response.n)
        estimate = response.dispersion(response.loss.mean(self.predictor + response.offset), self.df)
        return max(estimate, response.loss.dispersion_range[0] * response.event)

    def leverage(self, rows: Data, response: Response) -> Array:
        """Of each row, or the same for all where the family cannot tell."""
        if self.path.variance is None or rows.n > LEVERAGE_ROWS:
            return np.array(self.df / response.n)
        information = response.information(response.loss.mean(self.predictor + response.offset))
        variance = at_rows(self.path.variance(self.index), rows)
        return np.clip(information * variance / response.counts, 0, MOST_LEVERAGE)

    def excess_left_out(self, leverage: Array, response: Response, dispersion: float) -> float:
        """What leaving out each row costs beyond what equal noise would: a fit that rests on a few pays for them."""
        noise = min(dispersion, self.deviance / max(response.n - self.df, 1))
        expected = (1 - leverage) * response.counts * noise
        return max(float((self.residuals**2 - expected) @ ((1 - leverage) ** -2 - 1)), 0.0)


class Contender:
    """A family's list, with its shape under the noise: on its own residuals, and on whitened ones."""

    def __init__(self, name: str, path: ModelPath, rows: Data, response: Response, noise: Noise, rho: float):
        self.name = name
        self.whitens = FAMILIES[name].whitens
        self.path = path
        self.candidate = cache(partial(Candidate, self.path, rows, response, rho))
        shape = (DIMENSION_PRICE if name in SMOOTHERS else 1) * self.path.shapes.final
        df = np.maximum(self.path.complexity, 1e-9)
        inflated = shape * np.maximum(noise.effective(df, rows.size) / df, 1)
        self.shape = shape if rho else inflated
        self.own_shape = shape if rho and self.whitens else inflated
        self.deviances = rows.size * self.path.contrast
        self.pilot = self.candidate(settled(self.deviances, self.path.complexity, self.own_shape, rows.size))

    def best(self, constant: float) -> Candidate:
        return self.candidate(int(np.nanargmin(self.deviances + constant * self.own_shape)))


def fit_curve(options: SlopeOptions, rows: Data, noise: Noise) -> Fit[Ensemble]:
    """On sorted rows. Under dependence along x the families are compared on whitened residuals."""
    response = Response.of(rows)
    n = rows.size
    rho = noise.rho if noise.along_x and not rows.loss.has_link else 0.0
    contenders, notes = _contenders(options, rows, response, noise, rho)
    dispersion = _shared_dispersion(contenders, response) if response.has_dispersion else 1.0
    best = [contender.best(options.factor * dispersion) for contender in contenders]
    leverages = [model.leverage(rows, response) for model in best]
    criteria = np.array([model.deviance for model in best])
    for k, (contender, model, leverage) in enumerate(zip(contenders, best, leverages, strict=True)):
        criteria[k] += options.factor * dispersion * contender.shape[model.index]
        if response.has_dispersion and leverage.ndim and not contender.whitens:
            criteria[k] += options.factor * model.excess_left_out(leverage, response, dispersion) / 2
    criteria /= dispersion
    order = np.argsort(criteria.round(6), kind="stable")  # several families may offer the same constant or line
    first = best[order[0]]
    average = Average(np.eye(len(best))[order[0]], 0.0, criteria[order[0]])
    if dispersion <= EXACT * response.null_deviance / n and 2 * first.df <= n:
        notes.append(note("exact-fit", model=first.path.labels[first.index]))
    elif options.average:
        shared = np.sqrt(response.within)
        average = exponential_weights(criteria, np.array([np.r_[model.residuals, shared] for model in best]))
    weights = average.weights
    used = np.flatnonzero(weights)
    predictor = weights[used] @ [best[k].predictor for k in used]
    deviance = np.sum(_root_deviances(response, predictor, rho) ** 2) + response.within
    parts = [_part(contenders[k].name, best[k], criteria[k] * dispersion / n, weights[k]) for k in order]
    criterion = average.criterion * dispersion / n
    temperature = {"temperature": average.temperature}
    ensemble = Ensemble(parts, deviance / n, criterion, dispersion, "residual", temperature, notes, options.factor)

    # An average A of nested projections takes 2 Tr A − Tr A² from its residuals.
    df = np.array([model.df for model in best])
    freedom = float(weights @ np.maximum.outer(df, df) @ weights)
    leverage = weights[used] @ np.broadcast_arrays(*(leverages[k] for k in used))
    leverage = leverage * noise.effective(weights @ df, n) / (weights @ df)
    unit = float(dispersion * long_run_ratio(rho))
    variance = cache(partial(_variance, [best[k] for k in used], weights[used], rows, unit))
    return as_fit(ensemble, rows, freedom, _left_out(rows, response, predictor, leverage), variance)


def _contenders(
    options: SlopeOptions, rows: Data, response: Response, noise: Noise, rho: float
) -> tuple[list[Contender], list[Doubt]]:
    names = [name for name in MEMBERS if FAMILIES[name].takes(rows.loss) and rows.size >= FAMILIES[name].least_rows]

    def attempt(name: str, size: int = 0) -> Contender | Doubt:
        try:
            path = _built(name, rows, options, rho, size or SMOOTHERS.get(name, FAMILIES[name].start))
            return Contender(name, path, rows, response, noise, rho)
        except FAILURES as error:
            return failure(name, error)

    # Threads pay on many rows. On a cluster too they stay here, as a list takes longer to send than to fit.
    here: Map = on_threads if rows.n > LEVERAGE_ROWS and options.map_folds is not map else map
    results = list(track(here(attempt, names), len(names), "families"))
    paths = [result.path for result in results if isinstance(result, Contender)]
    if rows.loss.has_link and not noise.rho and all(Leftover.under_link(path, rows).has_signal for path in paths):
        # Under a link the spline starts with few modes, and no wavelet stands behind it.
        longest = {"smoothing-spline": attempt("smoothing-spline", FAMILIES["smoothing-spline"].cap)}
        results = [longest.get(name, result) for name, result in zip(names, results, strict=True)]
    contenders = [result for result in results if isinstance(result, Contender)]
    failures = [result for result in results if isinstance(result, Doubt)]
    if not contenders:
        raise none_fitted(failures)
    return contenders, failures


def _built(name: str, rows: Data, options: FamilyOptions, rho: float, size: int) -> ModelPath:
    family = FAMILIES[name]
    size = min(size, rows.size // family.rows_each, options.max_dim or family.limit)
    pinned = _pinned_terms(rows.x[0].values) if name in ("polynomial", "fourier") else size
    path = family.build(rows, max(min(size, pinned), 2), replace(options, rho=rho))
    if not np.isfinite(path.contrast + path.shapes.final).any():
        raise InputError("none of its fits is finite")
    return replace(path, ending="exhausted") if pinned < size and path.can_grow else path


def _pinned_terms(x: Array) -> int:
    """How many terms of a series the sorted x hold in place between them, as a few uneven doses do not.

    By the sampling theorem, those whose half waves are longer than the widest gap. Many x can hold twice as many.
    """
    gaps = np.diff(x)
    sure = (x[-1] - x[0]) / gaps.max()
    terms = np.asarray(np.clip(np.count_nonzero(gaps) / 3, sure, 2 * sure))
    return int(snap(terms).round())


def _shared_dispersion(contenders: list[Contender], response: Response) -> float:
    """That of the best of the families' pilots. The least of them would overfit.

    A signal that only one family can follow passes for noise with the others, and at that price it is never bought.
    So a pilot is also taken if, each paying at its own dispersion, it has less than half the criterion.
    """
    deviance, df, shape = np.array([(c.pilot.deviance, c.pilot.df, c.shape[c.pilot.index]) for c in contenders]).T
    dispersions = np.array([contender.pilot.dispersion(response) for contender in contenders])
    best = settled(deviance, df, shape, response.n)
    criteria = np.where(2 * df <= response.n, deviance + 2 * dispersions * shape, np.inf)
    return float(dispersions[criteria.argmin() if 2 * criteria.min() < criteria[best] < np.inf else best])


def _part(family: str, model: Candidate, criterion: float, weight: float) -> Part:
    path = model.path
    doubts = [*path.doubts, *path.doubts_of(model.index)]
    if model.index == len(path.labels) - 1 and path.can_grow:
        doubts.append(warning("at-edge.family", family=family))
    parameters = partial(path.parameters, model.index)
    label = path.labels[model.index]
    contrast = model.deviance / (path.n or 1)
    return Part(family, label, model.df, contrast, criterion, weight, model.function, parameters, doubts, path)


def _root_deviances(response: Response, predictor: Array, rho: float) -> Array:
    mean = response.loss.mean(predictor + response.offset)
    roots = np.sqrt(response.weights) * response.loss.residuals(response.y, mean)
    roots[~(np.abs(roots) < np.inf)] = OVERFLOW
    return np.r_[roots[0], (roots[1:] - rho * roots[:-1]) / np.sqrt(1 - rho**2)] if rho else roots


def _left_out(rows: Data, response: Response, predictor: Array, leverage: Array) -> HeldOut:
    """Each row's prediction without it, by one Newton step: exact for a linear smoother that is not chosen again."""
    some = evenly(rows.n, 2 * LEVERAGE_ROWS)
    y = response.y[some]
    mean = rows.loss.mean(predictor + response.offset)[some]
    leverage = np.broadcast_to(np.minimum(leverage, MOST_LEVERAGE), rows.n)[some]
    step = rows.loss.score(y, mean) / rows.loss.information(y, mean) * leverage / (1 - leverage)
    return HeldOut("rows", rows.take(some), predictor[some] - step, np.zeros(len(some), int))


def _variance(models: list[Candidate], weights: Array, rows: Data, unit: float) -> Function:
    """The models' mean variance, and their spread about the average (Buckland, Burnham and Augustin), over `unit`."""
    some = evenly(rows.n, SPREAD_POINTS)
    some = some[run_starts(rows.x[0].values[some])]
    x = rows.x[0].values[some]
    predictors = np.array([model.predictor[some] for model in models])
    spread = weights @ (predictors - weights @ predictors) ** 2 / unit
    between = Pieces.through(x[0], np.ptp(x), (x - x[0]) / np.ptp(x), spread)
    response = Response.of(rows)
    information = response.information(rows.loss.mean(models[0].predictor + response.offset)).sum()

    def own(model: Candidate) -> Function:
        if not np.ptp(model.predictor):
            return constant(1 / information)
        return model.path.variance(model.index) if model.path.variance else constant((model.df + 1) / information)

    return Sum((*map(own, models), between), np.r_[weights, 1.0])
