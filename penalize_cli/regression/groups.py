"""A regression on related rows: the groups' effects are taken out before the selection, and fitted again after it.

The pilot that finds them is an additive model with a random intercept.
"""

from dataclasses import replace
from functools import cache
from itertools import combinations, islice
from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array, Indices, evenly
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError
from penalize_cli.data.folds import is_constant_within, numbered
from penalize_cli.data.levels import UNSEEN
from penalize_cli.losses.mixing import mixed_mean
from penalize_cli.losses.response import Response
from penalize_cli.models.function import at_rows
from penalize_cli.models.group_effects import GroupEffects
from penalize_cli.models.model import Model
from penalize_cli.models.predictors import Quadratic
from penalize_cli.models.schema import Variable
from penalize_cli.selection.regression import Evidence, Regression
from penalize_cli.solvers.matrix import Matrix
from penalize_cli.solvers.mixed import MixedFit, MixedModel
from penalize_cli.terms.coding import NUMERIC, Coding, ModelMatrix
from penalize_cli.terms.splines import ADAPTIVITY, Curvature

FEWEST_GROUPS = 3
MOST_COLUMNS = 100  # of each kind: lines, curves and products
KNOTS = (10, 30)  # for each predictor of a table, and for a curve
SAMPLE = 20_000  # rows, on which the columns are chosen


@datatype
class GroupPilot:
    groups: Indices
    fits: list[MixedFit]  # one for each entry of the predictor
    coding: Coding  # of the lines, whose coefficients follow the intercept
    predictor: Array  # of each row, without its group's effect

    @classmethod
    def of(cls, data: Data, groups: Indices) -> Self:
        """The groups' own predictors may interact: a group's effect would hide that from any later fit."""
        sample = data.take(evenly(data.n, SAMPLE))
        coding = _lines(data, sample)
        lines = coding(sample.matrix).T
        numeric = [k for k in np.flatnonzero(coding.levels == NUMERIC) if len(np.unique(lines[k])) > 2]
        knots = min(KNOTS[data.is_curve], 2 + max(min(MOST_COLUMNS, data.n // 3) // max(len(numeric), 1), 1))
        curves = {k: Curvature.of(np.sort(lines[k]), knots, ADAPTIVITY) for k in numeric}
        shared = [k for k, j in enumerate(coding.owners) if is_constant_within(groups, data.x[j].values)]
        pairs = ((a, b) for a, b in combinations(shared, 2) if coding.owners[a] != coding.owners[b])
        products = list(islice((pair for pair in pairs if np.ptp(lines[pair, :].prod(axis=0))), MOST_COLUMNS))

        def build(rows: slice) -> Array:
            z = coding(data.block(rows)).T
            bends = (curve.at(z[k].clip(curve.knots[0], curve.knots[-1])) for k, curve in curves.items())
            return np.vstack([np.ones(z.shape[1]), z, *bends, *(z[a] * z[b] for a, b in products)])

        sizes = [1, *np.unique(coding.owners, return_counts=True)[1], *map(len, curves.values()), len(products)]
        blocks = np.repeat(np.arange(np.count_nonzero(sizes)), [size for size in sizes if size])
        model = MixedModel(Matrix(build, data.n, len(blocks)), blocks, groups, Response.of(data))
        fits = model.fit()
        return cls(groups, fits, coding, np.squeeze([model.matrix.times(fit.coefficients) for fit in fits]).T)

    def taken_from(self, data: Data) -> Data:
        """Rows in which each group's mean residual is as noisy as independent rows would make it.

        With the whole effect gone it would be less so, and the penalty would be read too low. Single trials have no
        dispersion to read, so they take the offset at which they have the pilot's fitted values.
        """
        effects = self.at_rows([fit.effects for fit in self.fits])
        taken = effects / self.at_rows([1 + np.sqrt(1 - fit.shrinkage) for fit in self.fits])
        if not Response.of(data).has_dispersion:
            variances = self.at_rows([fit.uncertainty for fit in self.fits])
            taken = data.loss.link(mixed_mean(data.loss, self.predictor + effects, variances)) - self.predictor
        return replace(
            data.with_offset(taken), taken=taken, group_ratio=self.fits[0].variance / self.fits[0].dispersion
        )

    @property
    def optimism(self) -> Array:
        """How far each group has pulled the pilot's prediction for its own rows."""
        pulls = [fit.effects / fit.shrinkage * fit.leverage / (1 - fit.leverage).clip(0.1) for fit in self.fits]
        return self.at_rows(pulls)

    def at_rows(self, values: list[Array]) -> Array:
        return values[0][self.groups] if len(values) == 1 else np.transpose(values)[self.groups]

    def error(self) -> Quadratic:
        """The variance of the pilot: that of its lines at x, and the mean of what the other columns add."""
        fit = self.fits[0]
        lines = slice(1, 1 + len(self.coding))
        values, vectors = np.linalg.eigh(fit.dispersion * fit.covariance[lines, lines])
        root = vectors * np.sqrt(values.clip(0))
        parts = fit.dispersion * fit.covariance * fit.moments
        rest = parts.sum() - parts[lines, lines].sum()
        return Quadratic(self.coding, root, max(float(rest), 0))


def _lines(data: Data, sample: Data) -> Coding:
    """Of too many columns, those that go best with y."""
    coding = ModelMatrix(replace(data, group=None), "alike").coding
    sample = sample.take(evenly(sample.n, SAMPLE * MOST_COLUMNS // len(coding)))
    z = coding(sample.matrix)
    varying = np.flatnonzero(np.ptp(z, axis=0))
    scores = np.abs((sample.response.values - sample.response.values.mean()) @ z)
    return coding.only(np.sort(varying[np.argsort(-scores[varying])[: min(MOST_COLUMNS, data.n // 2)]]))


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
        response = Variable.of(data.response)
        is_predictor = any(column.name == groups.variable.name for column in data.x)
        optional = plain.optional if is_predictor else (*plain.optional, groups.variable)
        return replace(plain, response=response, floor=data.floor, optional=optional, groups=groups)

    return replace(regression, data=data, model=cache(model), floor=data.floor, groups=groups, optimism=pilot.optimism)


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
    effects, variances = effects_of(response, pilot.groups, np.squeeze([fit.variance for fit in pilot.fits]))
    effects = at_level_of_loss(effects, response, effects[pilot.groups])
    codes = np.unique(data.group.values[~np.isnan(data.group.values)])  # blanks are numbered after these
    labels = Column(data.group.name, np.arange(len(codes)), "text", data.group.holding(codes).as_text())
    kept = np.append(np.arange(len(codes)), UNSEEN)
    return GroupEffects(Variable.of(labels), effects[kept], variances[kept], pilot.error())


def effects_of(response: Response, groups: Indices, least: Array) -> tuple[Array, Array]:
    """Beside the offset: those of each group, then of a new one; and their variances, the last at least `least`."""
    loss = response.loss
    fits = MixedModel(Matrix.of(np.ones((1, len(groups)))), np.zeros(1, int), groups, response).fit()
    effects = np.squeeze([np.append(fit.effects, 0) + fit.coefficients for fit in fits]).T
    variances = np.squeeze([np.append(fit.uncertainty, fit.variance) for fit in fits]).T
    variances[UNSEEN] = np.maximum(variances[UNSEEN], least)
    if loss.has_link:  # effects are seldom Gaussian, and under a link their tails decide a new group's mean
        for _ in range(3):
            means = mixed_mean(loss, response.offset + effects[UNSEEN], variances[UNSEEN])
            effects[UNSEEN] += loss.link(response.mean) - loss.link(np.average(means, 0, response.weights))
    return effects, variances


def at_level_of_loss(effects: Array, response: Response, own: Array) -> Array:
    """Without a link they are means, from which a quantile lies further over all groups than about a row's `own`."""
    if response.loss.has_link:
        return effects

    def gap(residuals: Array) -> Array:
        return response.loss.constant(residuals, response.weights) - np.average(residuals, weights=response.weights)

    residuals = response.y - response.offset
    return np.append(effects[:UNSEEN] + gap(residuals - own), effects[UNSEEN] + gap(residuals))
