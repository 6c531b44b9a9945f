"""The rules that choose from a family's list. Each runs the selector that users run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.folds import FOLDS, Folds
from penalize_cli.methods.slope import calibrated, select_model
from penalize_cli.models.model import Model
from penalize_cli.oracle.population import Population
from penalize_cli.oracle.sweep import Sweep
from penalize_cli.regression.cross_validation import cross_validated
from penalize_cli.selection.catalogue import FAMILIES
from penalize_cli.selection.frontier import frontier_of
from penalize_cli.selection.regression import Regression
from penalize_cli.selection.result import Averaged, Selection
from penalize_cli.selection.slope_options import SlopeOptions

ALONE = "slope-no-average"


def applicable_rules(selection: Selection | Averaged) -> list[str]:
    if isinstance(selection, Averaged):
        return ["slope", ALONE]
    rules = ["slope", *selection.path.criteria]
    return [*rules, "cv"] if selection.regression else rules


def textbook(sample: Data, options: SlopeOptions) -> Selection | Averaged:
    """On the rows as they come."""
    noise = "constant" if sample.x and sample.y else options.noise  # only a regression takes the option
    return select_model(replace(sample, group=None), replace(options, noise=noise))


def select_by(rule: str, sample: Data, options: SlopeOptions) -> Selection | Averaged:
    if rule in ("slope", ALONE):
        return select_model(sample, replace(options, average=rule == "slope"))
    selection = textbook(sample, replace(options, cv=FOLDS if rule == "cv" else None))
    assert isinstance(selection, Selection)
    path = selection.path
    index = selection.baselines[rule]
    calibration = replace(selection.calibration, index=index, penalty=path.criteria[rule] - path.contrast)

    def model() -> Model:
        assert path.model
        return Model.of(selection.family, path.labels[index], selection.data, path.model(index))

    notes = [doubt for doubt in (*selection.data.doubts, *path.doubts) if not doubt.is_warning]
    return replace(selection, calibration=calibration, model=model, doubts=notes, regression=None)


def list_risks(
    population: Population, draw: Data, options: SlopeOptions, rules: Sequence[str], sweep: Sweep | None
) -> dict[str, Array]:
    """Each rule's excess risk, and as "oracle" the least in the textbook's list, or in all the lists of an average."""
    slope = select_model(draw, options) if {"slope", ALONE} & set(rules) else textbook(draw, options)
    names = {column.name for column in (slope.regression.data if slope.regression else population.nodes).x}
    nodes = population.nodes.matrix[:, [column.name in names for column in population.nodes.x]]  # but for a group
    if isinstance(slope, Averaged):
        parts = slope.ensemble.parts
        lists = [part.path.values(nodes) if part.path else part.function(nodes)[None] for part in parts]
        models = {"slope": slope.regression.fit.function, ALONE: parts[0].function}
        risks = {rule: population.excess(function(nodes)) for rule, function in models.items()}
        return risks | {"oracle": population.excess(np.concatenate(lists)).min()}
    rows = replace(slope.data.sorted() if slope.data.is_curve else slope.data, group=None)
    path = slope.path
    if slope.regression and _allows_for_noise(slope.regression):
        path = calibrated(FAMILIES[slope.family], rows, options)[0]
    if "cv" in rules:
        path = cross_validated(path, FAMILIES[slope.family], rows, Folds.of(rows, seed=options.seed), options)
    excess = population.excess(path.values(nodes))
    listed = frontier_of(path).eligible if path.criteria else np.empty(0, int)
    risks = {rule: excess[listed[np.argmin(criterion[listed])]] for rule, criterion in path.criteria.items()}
    fit = slope.regression.fit if slope.regression else None
    risks |= {"oracle": excess.min(), "slope": population.excess(fit.function(nodes)) if fit else excess[slope.index]}
    return risks | {"sweep": sweep.along(path, excess)} if sweep else risks


def _allows_for_noise(regression: Regression[Any]) -> bool:
    rows = regression.fit.rows
    return bool(rows.n < regression.data.n or rows.weights or rows.group or regression.noise.rho)
