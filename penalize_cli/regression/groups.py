"""A regression on related rows: the groups' effects are taken out before the selection, and fitted again after it."""

from dataclasses import replace
from functools import cache

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.data.folds import numbered
from penalize_cli.losses.mixing import mixed_mean
from penalize_cli.losses.response import Response
from penalize_cli.models.function import at_rows
from penalize_cli.models.group_effects import GroupEffects
from penalize_cli.models.model import Model
from penalize_cli.models.schema import Variable
from penalize_cli.noise.groups import GroupPilot
from penalize_cli.selection.regression import Evidence, Regression
from penalize_cli.solvers.matrix import Matrix
from penalize_cli.solvers.mixed import MixedModel

FEWEST_GROUPS = 3


def pilot_of(data: Data, group: Column, set_aside: Array) -> GroupPilot:
    groups = numbered(group.values)
    if groups.max() + 1 < FEWEST_GROUPS:
        raise InputError(f'`group` "{group.name}" has under {FEWEST_GROUPS} groups; make it a predictor instead')
    if groups.max() + 1 == data.size:
        raise InputError(f'no value of `group` "{group.name}" repeats, so no rows are related; leave it out')
    return GroupPilot.of(_muted(data, set_aside), groups)


def with_groups(regression: Regression[Evidence], data: Data, pilot: GroupPilot) -> Regression[Evidence]:
    """From a regression on rows without the pilot's effects, the one on `data`."""
    function = regression.fit.function
    groups = _effects(_muted(data, regression.noise.set_aside), at_rows(function, data), pilot)

    def model() -> Model:
        plain = regression.model()
        response = Model.of("", "", data, function).response
        uncertainty = plain.uncertainty
        if uncertainty and regression.fit.held_out:
            uncertainty = replace(uncertainty, is_never_negative=bool(data.response.values.min() >= 0))
        is_predictor = any(column.name == groups.variable.name for column in data.x)
        optional = plain.optional if is_predictor else (*plain.optional, groups.variable)
        return replace(plain, response=response, uncertainty=uncertainty, optional=optional, groups=groups)

    return replace(regression, data=data, model=cache(model), groups=groups, optimism=pilot.optimism)


def _muted(data: Data, numbers: Array) -> Data:
    """With next to no weight on these rows, so that every group keeps its place."""
    aside = np.isin(data.rows, numbers)
    if not aside.any():
        return data
    y = data.response.holding(np.where(aside, data.response.values[~aside][0], data.response.values))
    weights = np.where(aside, 1e-9, 1) * (data.weights.values if data.weights else 1)
    return replace(data, y=(y,), weights=Column("weight", weights))


def _effects(data: Data, predictor: Array, pilot: GroupPilot) -> GroupEffects:
    """The predictor has taken in a part of them, so their variance is at least the pilot's."""
    assert data.group
    response = replace(Response.of(data), offset=predictor)
    fits = MixedModel(Matrix.of(np.ones((1, data.n))), np.zeros(1, int), pilot.groups, response).fit()
    effects = np.transpose([np.append(fit.effects, 0) + fit.coefficients for fit in fits])
    variances = np.transpose([np.append(fit.uncertainty, fit.variance) for fit in fits])
    variances[-1] = np.maximum(variances[-1], [fit.variance for fit in pilot.fits])
    if data.loss.scale:  # effects are seldom Gaussian, and under a link their tails decide a new group's mean
        for _ in range(3):
            means = mixed_mean(data.loss, predictor + effects[-1], variances[-1])
            effects[-1] += data.loss.link(response.mean) - data.loss.link(np.average(means, 0, response.weights))
    elif not data.loss.is_quadratic:  # a quantile lies further out over all groups than within one
        residuals = response.y - predictor
        effects += data.loss.constant(residuals - effects[pilot.groups, 0], response.weights)
        effects[-1] = data.loss.constant(residuals, response.weights)
    codes = np.unique(data.group.values[~np.isnan(data.group.values)])  # blanks are numbered after these
    labels = Column(data.group.name, np.arange(len(codes)), "text", data.group.holding(codes).as_text())
    kept = np.append(np.arange(len(codes)), -1), slice(None) if data.loss.width > 1 else 0
    return GroupEffects(Variable.of(labels), effects[kept], variances[kept], pilot.error())
