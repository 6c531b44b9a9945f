"""`slope`: build a family's list until its tail is linear, calibrate it, and judge the answer."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt
from penalize_cli.methods.prepare import arranged, usable
from penalize_cli.models.function import Function
from penalize_cli.models.intervals import require_intervals
from penalize_cli.models.model import Model
from penalize_cli.models.path import ModelPath, Slope
from penalize_cli.noise.model import INDEPENDENT, Noise
from penalize_cli.regression.bands import ROUGHER
from penalize_cli.regression.cross_validation import cross_validated
from penalize_cli.regression.held_out import cross_fitted, folds_of, scored
from penalize_cli.regression.leak import leaks
from penalize_cli.regression.leftover import Leftover
from penalize_cli.regression.leverage import priced_for_leverage
from penalize_cli.regression.recipe import Recipe, regress
from penalize_cli.regression.solvers.design import Design
from penalize_cli.regression.untold import with_untold_groups
from penalize_cli.selection.calibrate import Calibrated, calibrate
from penalize_cli.selection.catalogue import FAMILIES, METHODS
from penalize_cli.selection.family import Averaging, Family, Method
from penalize_cli.selection.regression import Choice, Fit
from penalize_cli.selection.reshape import reshaped, under_dependence
from penalize_cli.selection.result import Averaged, Selection
from penalize_cli.selection.slope_options import SlopeOptions
from penalize_cli.selection.table import table_doubts


def select_model(data: Data, options: SlopeOptions) -> Selection | Averaged:
    name, data = arranged(data, options.family, options.asks_for_one_list)
    family = METHODS[name]
    options.require_suited_to(name)
    if not family.is_regression:
        data = usable(data, family, options)
        return select_without_response(name, data, data, options)
    return select_regression(name, regression_rows(data, family, options), options)


def regression_rows(data: Data, family: Method, options: SlopeOptions) -> Data:
    """The usable ones, with any groups that were not named, and the doubts about leaks."""
    data = usable(data, family, options)
    if options.noise == "auto":
        data = with_untold_groups(data)
    return data.noting(*leaks(data))


def select_without_response(name: str, data: Data, rows: Data, options: SlopeOptions) -> Selection:
    """A density, a segmentation, or one of a table of fits. `rows` are fitted; `data` may be a sample of them."""
    family = FAMILIES[name]
    path, calibration = calibrated(family, rows, options)
    index = calibration.index
    doubts = _doubts(data, path, calibration, table_doubts(calibration, options) if family.kind == "table" else [])
    function = path.model if family.kind != "series" else None
    model = cache(lambda: Model.of(name, path.labels[index], data, function(index))) if function else None
    return Selection(name, family.kind, data, path, calibration, doubts, model)


def select_regression(name: str, data: Data, options: SlopeOptions, recipe: Recipe = regress) -> Selection | Averaged:
    family = METHODS[name]
    if options.interval:
        require_intervals(data.loss)
    here = replace(options, map=map, map_folds=map if options.stability else options.map_folds)
    regression = recipe(name, data, partial(fit_family, name, here), options, family.form)
    fit = regression.fit
    held = fit.held_out
    if options.cv and not (held and held.functions):
        select = partial(fit_family, name, replace(here, map_folds=map), noise=regression.noise)
        held = cross_fitted(select, fit.rows, regression.noise, options)
    regression = scored(regression, held) if held else regression
    fit = regression.fit
    if isinstance(family, Averaging):
        return Averaged(name, regression, [*regression.data.doubts, *fit.evidence.doubts, *regression.doubts])
    path, calibration = fit.evidence
    if options.cv:
        folds = folds_of(fit.rows, regression.noise, options.seed, options.cv)
        path = cross_validated(path, family, fit.rows, folds, options)
    doubts = _doubts(data, path, calibration, regression.doubts)
    return Selection(name, family.kind, data, path, calibration, doubts, regression.model, regression)


def _doubts(data: Data, path: ModelPath, calibration: Calibrated, further: Sequence[Doubt]) -> list[Doubt]:
    doubts = [*data.doubts, *path.doubts, *path.doubts_of(calibration.index), *calibration.doubts, *further]
    # Larger models are advised only where the rows allow some, and the list has not already reached them.
    grow = 2 * path.complexity[-1] < (path.n or np.inf) and path.can_grow
    return [doubt._replace(values={**doubt.values, "grow": grow}) if doubt.is_warning else doubt for doubt in doubts]


def fit_family(name: str, options: SlopeOptions, rows: Data, noise: Noise) -> Fit[Any]:
    method = METHODS[name]
    if isinstance(method, Averaging):
        return method.fit(fit_family, options, rows, noise)
    path, calibration = calibrated(FAMILIES[name], rows, options, noise)
    if options.noise == "auto" and rows.is_curve and rows.loss.is_quadratic:
        calibration = priced_for_leverage(path, calibration, rows)
    i = calibration.index
    model = path.model
    variance: Callable[[int], Function | None] = path.variance or (lambda i: None)
    assert model
    rougher = min(int(np.searchsorted(path.complexity, ROUGHER * path.complexity[i] + 1)), len(path.labels) - 1)
    variables = path.parameters(i).get("variables", ()) if len(rows.x) > 1 else ()
    is_continuous = path.shapes.is_trace or path.complexity[i] % 1 > 0
    held_out = path.held_out(i) if path.held_out else None
    return Fit(
        (path, calibration),
        rows,
        path.labels[i],
        Choice(float(path.complexity[i]), None if is_continuous else path.labels[i], variables),
        held_out.freedom(path.contrast[i], rows.size) if held_out else float(path.complexity[i]),
        float(path.contrast[i]),
        partial(model, i),
        partial(variance, i),
        lambda: (model(rougher), variance(rougher)),
        refit=lambda some: fit_family(name, options, some, noise).function,
        held_out=held_out,
    )


def calibrated(
    family: Family, data: Data, options: SlopeOptions, noise: Noise = INDEPENDENT
) -> tuple[ModelPath, Calibrated]:
    """The list and its calibration. Unless `max_dim` fixes it, a list that is too short grows."""
    largest = min(options.max_dim, data.size) if options.max_dim else min(family.cap, data.size // family.rows_each)
    size = largest if options.max_dim else min(family.start, largest)
    whitens = family.whitens and noise.along_x and noise.rho and not data.loss.has_link  # which a link would undo
    if whitens:
        options = replace(options, rho=noise.rho)
    if family.takes_folds:
        options = replace(options, folds=folds_of(data, noise, options.seed, options.cv))
        noise = INDEPENDENT
    local = cache(lambda: Design.of(data).neighbour_variance())
    while True:
        path = family.build(data, max(size, 2), options)
        if family.kind == "curve" and path.residual and not noise.rho:
            if path.resolution:
                path = Leftover(path.residual * data.size, local(), data.size).marked(path)
            elif data.loss.has_link:
                path = Leftover.under_link(path, data).marked(path)
        path = under_dependence(reshaped(path, options.shape), INDEPENDENT if whitens else noise)
        calibration = calibrate(path, options.calibration or "consensus", options.factor)
        room = family.room if isinstance(path.calibration, Slope) else 0
        wanted = room * path.complexity[calibration.index] / calibration.frontier.complexity.max()
        is_short = path.ending == "short" or calibration.is_short or wanted > 1
        can_grow = path.can_grow and size < largest and family.kind != "table"
        if not (is_short and can_grow and calibration.constant):
            return path, calibration
        size = min(max(2 * size, int(wanted * size) + 1), largest)
