"""The rules that choose from a family's list. Each runs the selector that users run."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.families.catalogue import FAMILIES
from penalize_cli.methods.cross_validation import cross_validated
from penalize_cli.methods.slope import select_model
from penalize_cli.methods.slope_options import SlopeOptions
from penalize_cli.models.model import Model
from penalize_cli.oracle.population import Population
from penalize_cli.selection.average import AveragePath
from penalize_cli.selection.result import Selection

FOLDS = 5  # the usual choice, at half the cost of 10
ALONE = "slope-no-average"


def applicable_rules(selection: Selection) -> list[str]:
    if isinstance(selection.path, AveragePath):
        return ["slope", ALONE]
    return ["slope", *selection.path.criteria, *["cv"] * bool(selection.regression)]


def textbook(sample: Data, options: SlopeOptions, rules: Sequence[str], slope: Selection | None = None) -> Selection:
    """The list as it is fitted to the rows as they come, for the classical rules and the oracle.

    `slope` is a selection under the noise model, which serves if that changed nothing.
    """
    selection = slope if slope and _is_plain(slope) else select_model(sample, replace(options, noise="constant"))
    if "cv" not in rules or not selection.regression:
        return selection
    family, rows = FAMILIES[selection.family], selection.regression.fit.rows
    return replace(selection, path=cross_validated(selection.path, family, rows, FOLDS, options))


def _is_plain(selection: Selection) -> bool:
    if selection.regression is None:
        return True
    rows, noise = selection.regression.fit.rows, selection.regression.noise
    return rows.n == selection.data.n and not rows.weights and not noise.rho


def select_by(rule: str, sample: Data, options: SlopeOptions) -> Selection:
    if rule in ("slope", ALONE):
        return select_model(sample, replace(options, average=rule == "slope"))
    selection = textbook(sample, options, [rule])
    path, index = selection.path, selection.baselines[rule]
    calibration = replace(selection.calibration, index=index, penalty=path.criteria[rule] - path.contrast)

    def model() -> Model:
        assert path.model
        return Model.of(selection.family, path.labels[index], selection.data, path.model(index))

    notes = [doubt for doubt in (*selection.data.doubts, *path.doubts) if not doubt.is_warning]
    return replace(selection, calibration=calibration, model=model, doubts=notes, regression=None)


def list_risks(
    population: Population, draw: Data, options: SlopeOptions, rules: Sequence[str]
) -> tuple[dict[str, float], Selection, Array]:
    """Each rule's excess risk; then the textbook selection, and the excess risk of every model that it knows.

    For an average, those are the models of all its families.
    """
    slope = select_model(draw, options) if {"slope", ALONE} & set(rules) else None
    plain, nodes = textbook(draw, options, rules, slope), population.nodes.matrix
    lists = plain.path.lists if isinstance(plain.path, AveragePath) else [plain.path]
    excess = np.concatenate([population.excess(path.values(nodes)) for path in lists])
    risks = {rule: excess[index] for rule, index in plain.baselines.items()}
    if slope and slope.regression:
        assert slope.path.model
        risks["slope"] = population.excess(slope.regression.fit.function(nodes))
        if ALONE in rules and isinstance(slope.path, AveragePath):  # it ends with each family's model, the best first
            risks[ALONE] = population.excess(slope.path.model(len(slope.path.labels) - len(slope.path.lists))(nodes))
    elif slope:
        risks["slope"] = excess[slope.index]
    return risks, plain, excess
