"""`auto` on a table: each family selects its own model on every fold, and the weights fit the out-of-fold loss."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.data.errors import InputError
from penalize_cli.data.progress import track
from penalize_cli.losses.response import Response
from penalize_cli.models.function import Function, at_rows
from penalize_cli.models.held_out import HeldOut
from penalize_cli.models.sums import Clipped, Exponential, Sum, constant, stacked
from penalize_cli.noise.model import Noise
from penalize_cli.regression.auto.failures import FAILURES, failure, none_fitted
from penalize_cli.regression.auto.process import quick_process
from penalize_cli.regression.held_out import folds_of, splits_of
from penalize_cli.selection.catalogue import FAMILIES
from penalize_cli.selection.ensemble import Ensemble, Part
from penalize_cli.selection.family import Select
from penalize_cli.selection.regression import Choice, Fit
from penalize_cli.selection.slope_options import SlopeOptions
from penalize_cli.selection.weights import STEPS, greedy_weights
from penalize_cli.terms.coding import MAX_LEVELS

LOG_SHIFT = 0.05  # of the mean, added to a response that has zeros before its logarithm is taken
SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class Member:
    """A family as `auto` runs it."""

    family: str
    suits: Callable[[int, int], bool] = lambda rows, columns: True  # a fit takes no longer than the booster's
    options: Mapping[str, Any] = field(default_factory=dict)
    on_logs: bool = False

    @property
    def name(self) -> str:
        return f"{self.family} on logs" if self.on_logs else self.family


MEMBERS = (
    Member("ridge", lambda rows, columns: rows * columns * min(rows, columns) < 1e10),
    Member("lasso", lambda rows, columns: rows * columns < 2e6, {"refit": False}),
    Member("additive", lambda rows, columns: columns < np.clip(rows / 3, 40, 300) and rows * columns < 2e6),
    Member("gaussian-process", lambda rows, columns: 16 <= rows < 20_000 and columns < 2000),
    Member("boosting"),
)


class Trial(NamedTuple):
    """A member's model of some rows, in a form that a worker can send back."""

    function: Function
    label: str
    complexity: float
    parameters: Mapping[str, Any] = {}
    doubts: Sequence[Doubt] = ()
    held_out: HeldOut | None = None


def fit_table(select: Select, options: SlopeOptions, rows: Data, noise: Noise) -> Fit[Ensemble]:
    folds = folds_of(rows, noise, options.seed, options.cv)
    splits = splits_of(folds)
    held = [positions for _, positions in splits]
    members, notes = _members(rows)
    attempt = partial(_attempt, select, replace(options, map_folds=map), noise)
    fitted = [rows.take(seen) for seen, _ in splits]

    # A family that holds rows out itself does so on these same folds, and its model is the mean of theirs.
    on_folds = [member for member in members if not FAMILIES[member.family].takes_folds]
    tasks = [(member, some) for member in on_folds for some in fitted]
    results = list(track(options.map_folds(attempt, tasks), len(tasks), "families on folds"))
    trials = {member.name: results[k * len(splits) : (k + 1) * len(splits)] for k, member in enumerate(on_folds)}
    trials |= {m.name: [_attempt(select, options, noise, (m, rows))] for m in members if m not in on_folds}
    failures = [found[0] for tried in trials.values() if (found := [t for t in tried if isinstance(t, Doubt)])]
    sound = {name: [t for t in tried if isinstance(t, Trial)] for name, tried in trials.items()}
    sound = {name: tried for name, tried in sound.items() if len(tried) == len(trials[name])}
    if not sound:
        raise none_fitted(failures)
    sound = {"constant": [_constant(some) for some in fitted], **sound}
    unseen = [t[0].held_out or HeldOut.of(folds.by, rows, held, [one.function for one in t]) for t in sound.values()]
    steps = STEPS if options.average else 1
    weights = _weights(unseen, np.arange(unseen[0].rows.n), steps)

    whole = {name: tried[0] for name, tried in sound.items() if tried[0].held_out} | {"constant": _constant(rows)}
    wanted = [m for m in on_folds if m.name in sound and weights[list(sound).index(m.name)]]
    refits = track(options.map_folds(attempt, [(member, rows) for member in wanted]), len(wanted), "families")
    for member, refit in zip(wanted, refits, strict=True):
        whole[member.name] = refit if isinstance(refit, Trial) else _mean_of(sound[member.name])
    sample = rows.take(evenly(rows.n, SAMPLE_ROWS))
    parts = [
        _part(name, whole.get(name, sound[name][0]), sample if name in whole else fitted[0], held_out, weight)
        for name, held_out, weight in zip(sound, unseen, weights, strict=True)
    ]
    parts.sort(key=lambda part: part.criterion)
    held_out = _cross_weighted(unseen, weights, steps)
    dispersion = Response.of(held_out.rows).dispersion(held_out.mean, 0)
    ensemble = Ensemble(parts, 0.0, held_out.contrast, dispersion, "v-fold", notes=notes + failures)
    ensemble = replace(ensemble, contrast=_contrast(ensemble.function, sample))
    return Fit(
        ensemble,
        rows,
        ensemble.label,
        Choice(min(ensemble.complexity, rows.size / 2), None),
        held_out.freedom(ensemble.contrast, rows.size),
        ensemble.contrast,
        lambda: ensemble.function,
        lambda: None,
        lambda: (ensemble.function, None),
        held_out=held_out,
    )


def _members(rows: Data) -> tuple[list[Member], list[Doubt]]:
    """Those that take the loss, and a note on any for which the table is too large."""
    columns = rows.loss.width * sum(max(len(x.levels) - 1, 1) if len(x.levels) <= MAX_LEVELS else 1 for x in rows.x)
    able = [m for m in MEMBERS if m.family == "gaussian-process" or FAMILIES[m.family].takes(rows.loss)]
    members = [member for member in able if member.suits(rows.n, columns)]
    skipped = [member.name for member in able if member not in members and rows.n >= 20]
    if rows.loss.is_quadratic and rows.response.values.min() >= 0:
        members += [replace(member, on_logs=True) for member in members]
    return members, [note("family-skipped", families=skipped, rows=rows.n, columns=columns)] if skipped else []


def _attempt(select: Select, options: SlopeOptions, noise: Noise, task: tuple[Member, Data]) -> Trial | Doubt:
    member, rows = task

    def fit(rows: Data) -> Trial:
        if member.family == "gaussian-process":
            return Trial(*quick_process(rows))
        found = select(member.family, replace(options, **member.options), rows, noise)
        path, calibration = found.evidence
        doubts = [doubt for doubt in path.doubts if not doubt.is_warning]  # the folds judge it better than warnings do
        parameters = path.parameters(calibration.index)
        return Trial(found.function, found.label, found.freedom, parameters, doubts, found.held_out)

    try:
        return _on_logs(fit, rows) if member.on_logs else fit(rows)
    except FAILURES as error:
        return failure(member.name, error)


def _on_logs(fit: Callable[[Data], Trial], rows: Data) -> Trial:
    """Least squares on log y. Its exponential is scaled to the mean of y, and capped at twice the greatest."""
    y = rows.response.values
    shift = LOG_SHIFT * y.mean() if y.min() == 0 else 0.0
    if not y.any():
        raise InputError("the response is zero in every row")
    trial = fit(replace(rows, y=(rows.response.holding(np.log(y + shift)),)))

    def back(function: Function) -> Function:
        return Exponential(Clipped(function, high=float(np.log(2 * y.max() + shift))))

    sample = rows.take(evenly(rows.n, SAMPLE_ROWS))
    held = trial.held_out
    found = np.average(at_rows(back(trial.function), sample), weights=sample.mass)
    factor = np.array([np.average(sample.response.values + shift, weights=sample.mass) / found])
    if held:
        functions = [Sum((back(function),), factor, -shift) for function in held.functions]
        positions = np.argsort(rows.rows)[np.searchsorted(np.sort(rows.rows), held.rows.rows)]
        held = HeldOut(held.by, rows.take(positions), factor * np.exp(held.predictor) - shift, held.fold, functions)
    return trial._replace(function=Sum((back(trial.function),), factor, -shift), held_out=held)


def _constant(rows: Data) -> Trial:
    level = rows.loss.link(np.asarray(Response.of(rows).mean))
    return Trial(stacked(lambda row: constant(row[0]), np.array([level])), "intercept only", 1.0)


def _mean_of(trials: Sequence[Trial]) -> Trial:
    function = Sum(tuple(trial.function for trial in trials), np.full(len(trials), 1 / len(trials)))
    return trials[0]._replace(function=function)


def _contrast(function: Function, rows: Data) -> float:
    return HeldOut.of("rows", rows, [np.arange(rows.n)], [function]).contrast


def _part(name: str, trial: Trial, rows: Data, held_out: HeldOut, weight: float) -> Part:
    contrast = _contrast(trial.function, rows)
    return Part(
        name,
        trial.label,
        trial.complexity,
        contrast,
        held_out.contrast,
        weight,
        trial.function,
        lambda: trial.parameters,
        trial.doubts,
    )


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
