"""`auto` on a table: each family selects its own model on every fold, and the weights fit the out-of-fold loss."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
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
from penalize_cli.regression.auto.failures import FAILURES, failure, none_fitted
from penalize_cli.regression.auto.process import quick_process
from penalize_cli.regression.held_out import folds_of, splits_of
from penalize_cli.selection.catalogue import FAMILIES
from penalize_cli.selection.ensemble import Ensemble, Part, average_of
from penalize_cli.selection.family import Select
from penalize_cli.selection.regression import Choice, Fit
from penalize_cli.selection.slope_options import SlopeOptions
from penalize_cli.selection.weights import STEPS, greedy_weights
from penalize_cli.terms.coding import MAX_LEVELS

MEMBERS = ("ridge", "lasso", "additive", "gaussian-process", "boosting")
LOG_SHIFT = 0.05  # of the mean, added to a response that has zeros before its logarithm is taken
SAMPLE_ROWS = 5000  # on which a fit's own contrast is measured
MOST_CELLS = 2e6  # past which a path of many fits takes longer than the booster


class Member(NamedTuple):
    family: str
    on_logs: bool = False

    @property
    def name(self) -> str:
        return f"{self.family} on logs" if self.on_logs else self.family


class Trial(NamedTuple):
    """A member's model of some rows, in a form that a worker can send back."""

    function: Function
    label: str
    complexity: float
    parameters: Mapping[str, Any] = {}
    doubts: Sequence[Doubt] = ()
    held_out: HeldOut | None = None  # where the family holds rows out itself


class Task(NamedTuple):
    member: Member
    rows: Data
    earlier: Sequence[Trial]  # on the folds, where this is the fit to all the rows


def fit_table(select: Select, options: SlopeOptions, rows: Data, noise: Noise) -> Fit[Ensemble]:
    folds = folds_of(rows, noise, options.seed, options.cv)
    splits = splits_of(folds)
    fitted = [rows.take(seen) for seen, _ in splits]
    members = _members(rows)
    tried = dict[str, list[Any]]()
    attempt = partial(_attempt, select, replace(options, map_folds=map), noise)

    def attempts(names: list[str], samples: list[Data]) -> dict[str, list[Any]]:
        tasks = [Task(members[name], sample, tried.get(name, [])) for name in names for sample in samples]
        results = list(track(options.map_folds(attempt, tasks), len(tasks), "families"))
        return {name: results[k * len(samples) : (k + 1) * len(samples)] for k, name in enumerate(names)}

    # A family that holds rows out itself does so on these same folds, and its model is the mean of theirs.
    own_folds = [name for name, member in members.items() if FAMILIES[member.family].takes_folds]
    tried |= attempts([name for name in members if name not in own_folds], fitted)
    tried |= {name: [_attempt(select, options, noise, Task(members[name], rows, []))] for name in own_folds}
    failures = {name: result for name, results in tried.items() for result in results if isinstance(result, Doubt)}
    if len(failures) == len(tried):
        raise none_fitted(list(failures.values()))
    trials = {"constant": [_constant(sample) for sample in fitted]}
    trials |= {name: results for name, results in tried.items() if name not in failures}
    held = [positions for _, positions in splits]
    unseen = [t[0].held_out or HeldOut.of(folds.by, rows, held, [one.function for one in t]) for t in trials.values()]
    steps = STEPS if options.average else 1
    weights = dict(zip(trials, _weights(unseen, np.arange(unseen[0].rows.n), steps), strict=True))

    # The models that have weight are fitted again to all the rows. Any other is shown by its first fold's.
    refits = attempts([name for name in tried if weights.get(name) and name not in own_folds], [rows])
    refits["constant"] = [_constant(rows)]
    parts = []
    for (name, weight), held_out in zip(weights.items(), unseen, strict=True):
        trial = next(t for t in (*refits.get(name, ()), *trials[name]) if isinstance(t, Trial))
        contrast = _contrast(trial.function, rows if weight else fitted[0])
        criterion = held_out.contrast
        parts.append(
            Part(
                name,
                trial.label,
                trial.complexity,
                contrast,
                criterion,
                weight,
                trial.function,
                partial(dict[str, Any], trial.parameters),
                trial.doubts,
            )
        )
    parts.sort(key=lambda part: part.criterion)
    held_out = _cross_weighted(unseen, np.array([*weights.values()]), steps)
    dispersion = Response.of(held_out.rows).dispersion(held_out.mean, 0)
    function = average_of(parts)
    contrast = _contrast(function, rows)
    ensemble = Ensemble(parts, contrast, held_out.contrast, dispersion, "v-fold", notes=[*failures.values()])
    choice = Choice(ensemble.complexity, None)
    freedom = held_out.freedom(contrast, rows.size)
    return Fit(
        ensemble,
        rows,
        ensemble.label,
        choice,
        freedom,
        contrast,
        lambda: function,
        lambda: None,
        lambda: (function, None),
        held_out=held_out,
    )


def _members(data: Data) -> dict[str, Member]:
    """The families that earn their time on a table of this size.

    With many rows for each column, the additive family holds the linear ones. If y is never negative, the simplest
    is also tried on log y; and so is the process, if y has a long tail.
    """
    rows = data.n
    columns = sum(max(len(x.levels) - 1, 1) if len(x.levels) <= MAX_LEVELS else 1 for x in data.x)
    cells = rows * columns * data.loss.width
    additive = data.loss.width == 1 and columns < np.clip(rows / 3, 40, 400) and cells < MOST_CELLS
    suits = {
        "ridge": (rows < 20 * columns or not additive) and cells * min(rows, columns) < 1000 * MOST_CELLS,
        "lasso": rows < 5 * columns and cells < MOST_CELLS,
        "additive": additive,
        "gaussian-process": 16 <= rows < 20_000 and columns < 2000,
        "boosting": True,
    }
    members = [Member(family) for family in MEMBERS if suits[family]]
    y = data.response.values
    if data.loss.is_quadratic and y.min() >= 0:
        on_logs = ["additive" if additive else "ridge"]
        if y.std() > y.mean():
            on_logs.append("gaussian-process")
        members += [Member(member.family, on_logs=True) for member in members if member.family in on_logs]
    return {member.name: member for member in members}


def _attempt(select: Select, options: SlopeOptions, noise: Noise, task: Task) -> Trial | Doubt:
    member, rows, earlier = task

    def fit(rows: Data) -> Trial:
        if member.family == "gaussian-process":
            return Trial(*quick_process(rows, [trial.parameters for trial in earlier]))
        found = select(member.family, replace(options, refit=False), rows, noise)
        path, calibration = found.evidence
        notes = [doubt for doubt in path.doubts if not doubt.is_warning]  # the folds judge it better than warnings do
        parameters = path.parameters(calibration.index) if not options.average else {}
        return Trial(found.function, found.label, found.freedom, parameters, notes, found.held_out)

    try:
        return _on_logs(fit, rows) if member.on_logs else fit(rows)
    except FAILURES as error:
        return failure(member.name, error)


def _on_logs(fit: Callable[[Data], Trial], rows: Data) -> Trial:
    """Least squares on log y. Its exponential is capped at twice the greatest y, and scaled to their mean."""
    y = rows.response.values
    shift = LOG_SHIFT * (y.mean() or 1) if y.min() == 0 else 0.0
    trial = fit(replace(rows, y=(rows.response.holding(np.log(y + shift)),)))
    exponential = Exponential(Clipped(trial.function, high=float(np.log(2 * y.max() + shift))))
    factor = np.average(y + shift, weights=rows.mass) / np.average(at_rows(exponential, rows), weights=rows.mass)
    return trial._replace(function=Sum((exponential,), np.array([factor]), -shift))


def _constant(rows: Data) -> Trial:
    level = rows.loss.link(np.asarray(Response.of(rows).mean))
    return Trial(constants(level), "intercept only", 1.0)


def _contrast(function: Function, rows: Data) -> float:
    return HeldOut.of("rows", rows, [evenly(rows.n, SAMPLE_ROWS)], [function]).contrast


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
