"""`auto` on a table: each family selects its own model on every fold, and the weights fit the out-of-fold loss."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt
from penalize_cli.data.progress import track
from penalize_cli.losses.response import Response
from penalize_cli.models.function import Function, at_rows
from penalize_cli.models.held_out import HeldOut
from penalize_cli.models.sums import Clipped, Exponential, Sum, constants
from penalize_cli.noise.model import Noise
from penalize_cli.regression.auto import FAILURES, as_fit, failure, none_fitted
from penalize_cli.regression.auto.process import quick_process
from penalize_cli.regression.held_out import BY_CHANCE, folds_of, splits_of
from penalize_cli.selection.ensemble import STEPS, Ensemble, Part, average_of, greedy_weights
from penalize_cli.selection.family import Select
from penalize_cli.selection.regression import Fit
from penalize_cli.selection.slope_options import SlopeOptions
from penalize_cli.terms.coding import MAX_LEVELS

PASSED_ON = ("seed", "max_dim", "factor", "noise", "cv", "average")
CONSTANT = "constant"
PROCESS = "gaussian-process"
BOOSTING = "boosting"
ON_LOGS = " on logs"
BEATEN = 1.1  # times the least typical error: a model past it seldom gets any weight
LOG_SHIFT = 0.05  # of the mean, added to a response that has zeros before its logarithm is taken
SAMPLE_ROWS = 20_000  # on which a fit's own contrast is measured
MOST_CELLS = 2e6  # past which a path of many fits takes longer than the booster


class Trial(NamedTuple):
    """A member's model of some rows, in a form that a worker can send back."""

    function: Function
    label: str
    complexity: float
    parameters: dict[str, Any]
    doubts: Sequence[Doubt] = ()
    held_out: HeldOut | None = None  # where the member holds rows out itself, on the same folds
    rows: int = 0  # that it saw


Task = tuple[str, Data, Sequence[Trial]]  # a member, its rows and, if those are all, its trials on the folds
OfEveryRow = Callable[[Noise, Data, str, list[Array]], dict[str, Trial]]  # members that see the rest of a long file


def fit_table(
    select: Select, options: SlopeOptions, rows: Data, noise: Noise, of_every_row: OfEveryRow = lambda *_: {}
) -> Fit[Ensemble]:
    """A member that is far behind after the first fold is not fitted to the others."""
    folds = folds_of(rows, noise, options.seed, options.cv)
    seen, held = map(list, zip(*splits_of(folds), strict=True))
    given = of_every_row(noise, rows, folds.by, held)
    trials = {name: list[Trial]() for name in _members(rows)} | {name: [trial] for name, trial in given.items()}
    own = SlopeOptions(**{name: getattr(options, name) for name in PASSED_ON}, refit=False)
    failures = dict[str, Doubt]()

    def record(name: str, result: Trial | Doubt) -> None:
        if isinstance(result, Doubt):
            failures[name] = result
            trials.pop(name, None)
        elif name in trials:
            trials[name].append(result)

    def attempts(tasks: list[Task]) -> Iterator[tuple[str, Trial | Doubt]]:
        results = options.map_folds(partial(_attempt, select, own, noise), tasks)
        return zip((name for name, *_ in tasks), track(results, len(tasks), "folds"), strict=True)

    def held_out(name: str) -> HeldOut:
        functions = [trial.function for trial in trials[name]]
        return trials[name][0].held_out or HeldOut.of(folds.by, rows, held[: len(functions)], functions)

    if BOOSTING in trials:  # it shares out its own folds
        record(BOOSTING, _attempt(select, replace(own, map_folds=options.map_folds), noise, (BOOSTING, rows, ())))
    racing = [name for name in trials if not trials[name]]
    first = rows.take(seen[0])
    for name, result in attempts([(name, first, ()) for name in racing]):
        record(name, result)
    if trials.keys() == {CONSTANT}:
        raise none_fitted(list(failures.values()))
    for name in _beaten({name: held_out(name) for name in trials}) & set(racing) - {CONSTANT}:
        del trials[name]
    others = [rows.take(some) for some in seen[1:]]
    for name, result in attempts([(name, some, ()) for name in racing if name in trials for some in others]):
        record(name, result)

    unseen = [held_out(name) for name in trials]
    steps = STEPS if options.average else 1
    weights = _weights(unseen, np.arange(unseen[0].rows.n), steps)
    used = [name for name, weight in zip(trials, weights, strict=True) if weight and name in racing]
    results = attempts([(name, rows, trials[name]) for name in used])
    refits = {name: result for name, result in results if isinstance(result, Trial)}
    parts = []
    for name, judged, weight in zip(trials, unseen, weights, strict=True):
        function, label, complexity, parameters, doubts, _, size = refits.get(name, trials[name][0])
        criteria = _contrast(function, judged.rows), judged.contrast
        parts.append(Part(name, label, complexity, *criteria, weight, function, parameters.copy, doubts, rows=size))
    parts.sort(key=lambda part: part.criterion)
    crossed = _cross_weighted(unseen, weights, steps)
    # On the criterion's own rows, so that the luck of which were held out does not pass for a penalty.
    contrast = _contrast(average_of(parts), crossed.rows)
    is_long = crossed.rows.n < rows.n
    fitted = _contrast(average_of(parts), rows.take(evenly(rows.n, SAMPLE_ROWS))) if is_long else contrast
    dispersion = Response.of(crossed.rows).dispersion(crossed.mean, 0)
    ensemble = Ensemble(parts, contrast, crossed.contrast, dispersion, "v-fold", notes=list(failures.values()))
    return replace(as_fit(ensemble, rows, crossed.freedom(fitted, rows.size), crossed, lambda: None), contrast=fitted)


def _beaten(unseen: dict[str, HeldOut]) -> set[str]:
    """On the first fold, by the roots of the errors, which no few rows decide."""
    roots = np.sqrt([held.take(np.flatnonzero(held.fold == 0)).errors()[0].clip(0) for held in unseen.values()])
    excess = roots - BEATEN * min(roots, key=np.sum)
    return set(compress(unseen, excess.sum(axis=1) > BY_CHANCE * excess.std(axis=1) * np.sqrt(excess.shape[1])))


def _members(data: Data) -> list[str]:
    """The families that earn their time on a table of this size.

    With many rows for each column, the additive family holds the linear ones. If y is never negative, the simplest
    is also tried on log y; and so is the process, if y has a long tail.
    """
    rows = data.n
    y = data.response.values
    columns = sum(max(len(x.levels) - 1, 1) if len(x.levels) <= MAX_LEVELS else 1 for x in data.x)
    cells = rows * columns * data.loss.width
    additive = data.loss.width == 1 and columns < np.clip(rows / 3, 40, 400) and cells < MOST_CELLS
    ridge = (rows < 20 * columns or not additive) and cells * min(rows, columns) < 1000 * MOST_CELLS
    process = 16 <= rows < 20_000 and columns < 2000
    has_logs = data.loss.is_quadratic and data.floor is not None
    suits = {
        CONSTANT: True,
        "ridge": ridge,
        "lasso": rows < 5 * columns and cells < MOST_CELLS,
        "additive": additive,
        PROCESS: process,
        BOOSTING: True,
        "ridge" + ON_LOGS: has_logs and ridge and not additive,
        "additive" + ON_LOGS: has_logs and additive,
        PROCESS + ON_LOGS: has_logs and process and y.std() > y.mean(),
    }
    return [name for name in suits if suits[name]]


def _attempt(select: Select, options: SlopeOptions, noise: Noise, task: Task) -> Trial | Doubt:
    name, rows, earlier = task
    family = name.removesuffix(ON_LOGS)

    def fit(rows: Data) -> Trial:
        if family == CONSTANT:
            return Trial(constants(rows.loss.link(np.asarray(Response.of(rows).mean))), "intercept only", 1.0, {})
        if family == PROCESS:
            return Trial(*quick_process(rows, [trial.parameters for trial in earlier]))
        found = select(family, options, rows, noise)
        path, calibration = found.evidence
        notes = [doubt for doubt in path.doubts if not doubt.is_warning]  # the folds judge it better than warnings do
        parameters = dict(path.parameters(calibration.index)) if not options.average else {}
        return Trial(found.function, found.label, found.freedom, parameters, notes, found.held_out)

    try:
        trial = fit(rows) if name == family else _on_logs(fit, rows)
    except FAILURES as error:
        return failure(name, error)
    is_one_fold = trial.held_out and len(trial.held_out.functions) == 1
    return trial._replace(rows=rows.size - (trial.held_out.rows.size if trial.held_out and is_one_fold else 0))


def _on_logs(fit: Callable[[Data], Trial], rows: Data) -> Trial:
    """Least squares on log y. Its exponential is capped at twice the greatest y, and scaled to their mean."""
    y = rows.response.values
    shift = LOG_SHIFT * (y.mean() or 1) if y.min() == 0 else 0.0
    trial = fit(replace(rows, y=(rows.response.holding(np.log(y + shift)),)))
    exponential = Exponential(Clipped(trial.function, high=float(np.log(2 * y.max() + shift))))
    factor = np.average(y + shift, weights=rows.mass) / np.average(at_rows(exponential, rows), weights=rows.mass)
    return trial._replace(function=Sum((exponential,), np.array([factor]), -shift))


def _contrast(function: Function, rows: Data) -> float:
    return HeldOut.of("rows", rows, [np.arange(rows.n)], [function]).contrast


def _weights(unseen: Sequence[HeldOut], positions: Array, steps: int) -> Array:
    response = Response.of(unseen[0].rows.take(positions))
    predictors = np.array([held.predictor[positions] for held in unseen])
    return greedy_weights(predictors, lambda eta: response.deviance(response.loss.mean(eta + response.offset)), steps)


def _cross_weighted(unseen: Sequence[HeldOut], weights: Array, steps: int) -> HeldOut:
    """The ensemble on held-out rows. Each fold has the weights that the others give, so its own do not flatter it."""
    first = unseen[0]
    predictor = np.zeros_like(first.predictor)
    functions = []
    for k in range(len(first.functions)):
        own = first.fold == k
        shares = weights if own.all() else _weights(unseen, np.flatnonzero(~own), steps)
        used = np.flatnonzero(shares).tolist()
        predictor[own] = sum(shares[j] * unseen[j].predictor[own] for j in used)
        functions.append(Sum(tuple(unseen[j].functions[k] for j in used), shares[used]))
    return replace(first, predictor=predictor, functions=functions)
