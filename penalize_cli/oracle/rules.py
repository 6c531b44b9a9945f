"""The rules that choose from a family's list. Each runs the selector that users run."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.folds import FOLDS, Folds
from penalize_cli.methods.slope import select_model
from penalize_cli.models.model import Model
from penalize_cli.models.path import ModelPath
from penalize_cli.oracle.population import Population
from penalize_cli.oracle.sweep import Sweep
from penalize_cli.regression.cross_validation import cross_validated
from penalize_cli.selection.catalogue import FAMILIES
from penalize_cli.selection.frontier import frontier_of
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
    return select_model(replace(sample, group=None), replace(options, noise="constant"))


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
    nodes = population.nodes.matrix
    if isinstance(slope, Averaged):
        parts = slope.ensemble.parts
        lists = [part.path.values(nodes) if part.path else part.function(nodes)[None] for part in parts]
        models = {"slope": slope.regression.fit.function, ALONE: parts[0].function}
        risks = {rule: population.excess(function(nodes)) for rule, function in models.items()}
        return risks | {"oracle": population.excess(np.concatenate(lists)).min()}
    family = FAMILIES[slope.family]
    rows = replace(slope.data.sorted() if slope.data.is_curve else slope.data, group=None)
    path = _textbook_list(slope, rows, options)
    if "cv" in rules:
        path = cross_validated(path, family, rows, Folds.of(rows, seed=options.seed), options)
    excess = population.excess(path.values(nodes))
    listed = frontier_of(path).eligible if path.criteria else np.empty(0, int)
    risks = {rule: excess[listed[np.argmin(criterion[listed])]] for rule, criterion in path.criteria.items()}
    risks["slope"] = (
        population.excess(slope.regression.fit.function(nodes)) if slope.regression else excess[slope.index]
    )
    if sweep:
        risks["sweep"] = sweep.along(path, excess)
    return risks | {"oracle": excess.min()}


def _textbook_list(slope: Selection, rows: Data, options: SlopeOptions) -> ModelPath:
    """That of `slope`, unless it allowed for the noise."""
    family = FAMILIES[slope.family]
    regression = slope.regression
    fitted = regression.fit.rows if regression else rows
    if not regression or not (fitted.n < rows.n or fitted.weights or fitted.group or regression.noise.rho):
        return slope.path
    if (size := rows.n // family.rows_each) <= family.start and not options.max_dim:
        return family.build(rows, size, options)  # it cannot grow, so it needs no calibration
    plain = textbook(rows, options)
    assert isinstance(plain, Selection)
    return plain.path
