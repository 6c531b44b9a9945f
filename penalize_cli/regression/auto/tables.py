"""`auto` on a table: each family selects its own model on every fold, and the weights fit the out-of-fold loss."""

from collections.abc import Callable, Sequence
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
from penalize_cli.regression.held_out import BY_CHANCE, folds_of, splits_of
from penalize_cli.selection.catalogue import FAMILIES
from penalize_cli.selection.ensemble import STEPS, Ensemble, Part, average_of, greedy_weights
from penalize_cli.selection.family import Select
from penalize_cli.selection.regression import Choice, Fit
from penalize_cli.selection.slope_options import SlopeOptions
from penalize_cli.terms.coding import MAX_LEVELS

MEMBERS = ("ridge", "lasso", "additive", "gaussian-process", "boosting")
PASSED_ON = ("seed", "max_dim", "factor", "noise", "cv", "average", "map_folds")
CONSTANT = "constant"
BEATEN = 1.1  # times the least typical error: a model past it seldom gets any weight
LOG_SHIFT = 0.05  # of the mean, added to a response that has zeros before its logarithm is taken
SAMPLE_ROWS = 20_000  # on which a fit's own contrast is measured
MOST_CELLS = 2e6  # past which a path of many fits takes longer than the booster


class Member(NamedTuple):
    family: str
    on_logs: bool = False

    @property
    def name(self) -> str:
        return f"{self.family} on logs" if self.on_logs else self.family

    @property
    def takes_folds(self) -> bool:
        return self.family in FAMILIES and FAMILIES[self.family].takes_folds


class Trial(NamedTuple):
    """A member's model of some rows, in a form that a worker can send back."""

    function: Function
    label: str
    complexity: float
    parameters: dict[str, Any]
    doubts: Sequence[Doubt] = ()
    held_out: HeldOut | None = None  # where the family holds rows out itself

    def as_part(self, family: str, rows: Data, criterion: float, weight: float) -> Part:
        contrast = _contrast(self.function, rows)
        return Part(
            family,
            self.label,
            self.complexity,
            contrast,
            criterion,
            weight,
            self.function,
            self.parameters.copy,
            self.doubts,
        )


class Task(NamedTuple):
    member: Member
    rows: Data
    earlier: Sequence[Trial]  # on the folds, where this is the fit to all the rows


class Race:
    """The families' models of each fold. One that is far behind after the first fold is not fitted to the others."""

    def __init__(self, select: Select, options: SlopeOptions, rows: Data, noise: Noise) -> None:
        self.rows = rows
        self.members = _members(rows)
        self.folds = folds_of(rows, noise, options.seed, options.cv)
        self.splits = splits_of(self.folds)
        self.map = options.map_folds
        options = SlopeOptions(**{name: getattr(options, name) for name in PASSED_ON}, refit=False)
        self.attempt = partial(_attempt, select, replace(options, map_folds=map), noise)
        self.failures = dict[str, Doubt]()
        self.trials = {name: list[Trial]() for name in self.members}

        # A family that holds rows out itself does so on these same folds, and its model is the mean of theirs.
        self.whole = [name for name, member in self.members.items() if member.takes_folds]
        for name in self.whole:
            self._record(name, _attempt(select, options, noise, Task(self.members[name], rows, [])))
        first, *others = (rows.take(seen) for seen, _ in self.splits)
        self._run([first])
        if not self.trials.keys() - {CONSTANT}:
            raise none_fitted(list(self.failures.values()))
        self._drop_the_beaten()
        self._run(others)

    def _run(self, samples: list[Data]) -> None:
        tasks = [
            Task(self.members[name], rows, []) for name in self.trials if name not in self.whole for rows in samples
        ]
        for task, result in zip(tasks, track(self.map(self.attempt, tasks), len(tasks), "folds"), strict=True):
            self._record(task.member.name, result)

    def _record(self, name: str, result: Trial | Doubt) -> None:
        if isinstance(result, Doubt):
            self.failures[name] = result
            self.trials.pop(name, None)
        elif name in self.trials:
            self.trials[name].append(result)

    def _drop_the_beaten(self) -> None:
        """By the roots of the errors, which no few rows decide."""
        roots = {}
        for name in self.trials:
            held = self.held_out(name)
            roots[name] = np.sqrt(held.take(np.flatnonzero(held.fold == 0)).errors()[0].clip(0))
        best = min(roots.values(), key=np.sum)
        for name in roots.keys() - {CONSTANT, *self.whole}:
            excess = roots[name] - BEATEN * best
            if excess.sum() > BY_CHANCE * np.linalg.norm(excess - excess.mean()):
                del self.trials[name]

    def held_out(self, name: str) -> HeldOut:
        trials = self.trials[name]
        held = [positions for _, positions in self.splits[: len(trials)]]
        return trials[0].held_out or HeldOut.of(self.folds.by, self.rows, held, [trial.function for trial in trials])

    def final(self, wanted: list[str]) -> dict[str, Trial]:
        """The wanted models of all the rows. Any other family is shown by its first fold's."""
        tasks = [Task(self.members[name], self.rows, self.trials[name]) for name in wanted if name not in self.whole]
        results = zip(tasks, self.map(self.attempt, tasks), strict=True)
        refits = {task.member.name: result for task, result in results if isinstance(result, Trial)}
        return {name: refits.get(name, trials[0]) for name, trials in self.trials.items()}


def fit_table(select: Select, options: SlopeOptions, rows: Data, noise: Noise) -> Fit[Ensemble]:
    race = Race(select, options, rows, noise)
    unseen = [race.held_out(name) for name in race.trials]
    steps = STEPS if options.average else 1
    weights = _weights(unseen, np.arange(unseen[0].rows.n), steps)
    trials = race.final([name for name, weight in zip(race.trials, weights, strict=True) if weight])
    first_fold = rows.take(race.splits[0][0])
    parts = [
        trial.as_part(name, rows if weight else first_fold, held_out.contrast, weight)
        for (name, trial), held_out, weight in zip(trials.items(), unseen, weights, strict=True)
    ]
    parts.sort(key=lambda part: part.criterion)
    function = average_of(parts)
    contrast = _contrast(function, rows)
    held_out = _cross_weighted(unseen, weights, steps)
    dispersion = Response.of(held_out.rows).dispersion(held_out.mean, 0)
    ensemble = Ensemble(parts, contrast, held_out.contrast, dispersion, "v-fold", notes=[*race.failures.values()])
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
    members = [Member(CONSTANT), *(Member(family) for family in MEMBERS if suits[family])]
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
        if member.family == CONSTANT:
            return Trial(constants(rows.loss.link(np.asarray(Response.of(rows).mean))), "intercept only", 1.0, {})
        if member.family == "gaussian-process":
            return Trial(*quick_process(rows, [trial.parameters for trial in earlier]))
        found = select(member.family, options, rows, noise)
        path, calibration = found.evidence
        notes = [doubt for doubt in path.doubts if not doubt.is_warning]  # the folds judge it better than warnings do
        parameters = dict(path.parameters(calibration.index)) if not options.average else {}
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
