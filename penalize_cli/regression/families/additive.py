"""`additive`: a sum of terms, one or a few for each predictor, and a surface for each pair that is asked for.

Each term gets its own shrinkage by REML. The list then multiplies them all by one number, which the penalty selects:
searching every term's own by Cp would overfit.
"""

from collections import Counter
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import plural, suggestion
from penalize_cli.losses import Loss
from penalize_cli.models.additive import Effects, TermsVariance, additive_function
from penalize_cli.models.function import Function
from penalize_cli.models.path import ModelPath
from penalize_cli.models.sums import Sum, constant, stacked
from penalize_cli.regression.families.candidates import mallows_path, resmoothed
from penalize_cli.regression.families.linear import with_headroom
from penalize_cli.regression.solvers.additive.search import Search, is_idle
from penalize_cli.regression.solvers.additive.smooths import Smooths
from penalize_cli.regression.solvers.paths import ridge_path, while_rougher
from penalize_cli.selection.family import WHOLE_LIST, Family, FamilyOptions
from penalize_cli.solvers.matrix import Information, inverse_root
from penalize_cli.solvers.newton import DRIFT
from penalize_cli.solvers.penalties import Ridge
from penalize_cli.terms.coding import left_out
from penalize_cli.terms.factor import Factor
from penalize_cli.terms.line import Line
from penalize_cli.terms.term import Effect, blocks_of

MULTIPLES = 2.0 ** np.array([5, 4, 3, 2, 1.5, 1, 0.5, 0, -0.5, -1, -2, -3])  # of REML's strengths
MATERIAL = 0.1  # of the residual variance: a pattern that holds less is no reason to doubt the fit


def additive(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    named = [_named_pair(text, data) for text in options.pairs if text != "auto"]
    search = Search(data, named, finds_pairs="auto" in options.pairs)
    fits = _Fits(search.smooths, size)
    return mallows_path(
        data,
        fits.steps,
        is_full=True,
        dispersion=search.smooths.dispersion,
        labels=fits.labels,
        parameters=fits.parameters,
        model=fits.model,
        variance=fits.variance if data.loss.width == 1 else None,
        doubts=_doubts(search),
        doubts_of=fits.doubts_of,
    )


def _named_pair(text: str, data: Data) -> tuple[int, int]:
    """From A:B, in any letter case. A name may itself hold a colon, and a date may be paired with itself."""
    names = {column.name: j for j, column in enumerate(data.x) if not column.marks}
    places = {name.casefold(): j for name, j in names.items()} | names
    splits = [(text[:at], text[at + 1 :]) for at, letter in enumerate(text) if letter == ":"]
    if not splits:
        raise InputError(f'`pairs` takes auto, or two predictors as A:B, not "{text}"')
    for split in splits:
        first, second = (places.get(name, places.get(name.strip().casefold(), -1)) for name in split)
        if first == second >= 0 and not data.x[first].is_date:
            raise InputError(f'`pairs` "{text}" names one predictor twice; it has a curve of its own already')
        if min(first, second) >= 0:
            return first, second
    unknown = split[0] if first < 0 else split[1]
    raise InputError(f'`pairs` names "{unknown}", which is not a predictor; {suggestion(unknown, names)}')


class _Fits:
    """The intercept alone, and then the REML fit under each multiple of its strengths."""

    def __init__(self, smooths: Smooths, size: int) -> None:
        self.smooths = smooths
        self.newton = smooths.newton
        self.ridge = smooths.ridge
        self.terms = smooths.kept
        multiples = MULTIPLES
        if not self.terms and not smooths.levels:  # show what the terms would have gained
            self.terms = list(smooths.terms)
            self.ridge = Ridge(np.arange(len(smooths.blocks)), 1.0 * (smooths.blocks > 0))
            multiples = np.ones(1)
        shrinkage = np.concatenate([[], *(levels.shrinkage.ravel() for levels in smooths.levels)])
        steps = [
            step._replace(freedom=step.freedom + shrinkage.sum(), square=step.square + shrinkage @ shrinkage)
            for step in ridge_path(self.newton, self.ridge, multiples, smooths.fit, DRIFT)
        ]
        intercept = np.zeros(len(smooths.blocks))
        intercept[smooths.blocks == 0] = smooths.null.coefficients[: self.newton.loss.width]
        steps = while_rougher([smooths.null._replace(coefficients=intercept), *steps])
        self.steps = [step for i, step in enumerate(steps) if step.freedom <= size or i < 2]
        terms = plural(len({term.variables for term in self.terms}) + len(smooths.levels), "term")
        self.labels = ["intercept only", *(f"{terms}, shrinkage × {step.strength:.2g}" for step in self.steps[1:])]

    def _expansion(self, i: int) -> tuple[Ridge, Information]:
        penalty = Ridge(self.ridge.columns, self.steps[i].strength * self.ridge.strengths)
        return penalty, self.newton.information(self.newton.at(self.steps[i].coefficients).mean)

    def parameters(self, i: int) -> dict[str, Any]:
        smooths = self.smooths
        names = [column.marks or column.name for column in smooths.data.x]
        freedom = Counter[tuple[str, ...]]()
        if i:
            penalty, information = self._expansion(i)
            shares = np.bincount(smooths.blocks[penalty.columns], penalty.shrinkage(information).diagonal())
            for term, share in zip(smooths.terms, shares[1:], strict=False):
                freedom[tuple(names[j] for j in sorted(term.variables))] += share
            for levels in smooths.levels:
                freedom[(names[levels.factor.variable],)] += levels.shrinkage.sum()
        used = {name for key in +freedom for name in key}
        pairs = [{"variables": list(key), "df": share} for key, share in (+freedom).most_common() if len(key) == 2]
        return {
            "variables": [name for name in dict.fromkeys(names) if name in used],
            "smooths": [{"variable": name, "df": float(freedom[(name,)])} for name in dict.fromkeys(names)],
            "pairs": pairs,
        }

    def model(self, i: int) -> Function:
        smooths = self.smooths
        coefficients = self.steps[i].coefficients
        large = smooths.levels if i else []
        terms = [*self.terms, *(levels.factor for levels in large)]
        blocks = blocks_of(terms)

        def function(beta: Array) -> Function:
            effects = [Effect(term, beta[blocks == block]) for block, term in enumerate(terms, 1) if i]
            return additive_function(float(smooths.origin + beta[0]), effects, smooths.data.is_curve)

        dense = self.newton.by_column(coefficients[self.ridge.columns])
        whole = stacked(function, np.concatenate([dense, *(levels.effects for levels in large)]))
        return with_headroom(whole, self.newton, coefficients, sum(levels.offset for levels in large))

    def variance(self, i: int) -> Function:
        """The posterior variance, which allows for the bias on average over x (Wahba; Nychka).

        A large factor's is added as if it were alone. An unseen level has its prior variance.
        """
        penalty, information = self._expansion(i)
        if not i:
            return constant(1 / information.diagonal()[0])
        root = inverse_root(information.among(penalty.columns), penalty.strengths)
        large = self.smooths.levels
        learnt = [Effect(levels.factor, -levels.shrinkage / levels.strength) for levels in large]
        parts = TermsVariance(tuple(self.terms), root), Effects(tuple(learnt))
        return Sum(parts, np.ones(2), sum(1 / levels.strength for levels in large))

    def doubts_of(self, i: int) -> list[Doubt]:
        """Lines and levels that separate the rows, where that is most of the fit. A rare level is just shrunken."""
        if self.steps[i].deviance > self.steps[0].deviance / 2:
            return []
        is_straight = np.array([True, *(isinstance(term, Line | Factor) for term in self.smooths.terms)])
        columns = np.flatnonzero(is_straight[blocks_of(self.smooths.terms)])
        return [note("separation.shrunken")] if self.newton.separates(columns, self.steps[i].coefficients) else []


def _doubts(search: Search) -> list[Doubt]:
    data = search.data
    smooths = search.smooths
    doubts = left_out([column for column in data.x if is_idle(column)])
    misfits = [j for j, share in search.misfits.items() if share > MATERIAL]
    if misfits:
        doubts.append(warning("no-linear-tail.knots", columns=[data.x[j].name for j in misfits]))
    tuned = len(smooths.terms)  # each shrinkage was fitted to these rows, and counts in no trace
    if smooths.response.has_dispersion and tuned + smooths.freedom.sum() > data.size / 2 > smooths.freedom.sum():
        doubts.append(warning("interpolates.tuned", tuned=tuned, rows=data.size))
    return doubts


FAMILIES = {"additive": Family(resmoothed(additive), "predictors", **WHOLE_LIST, losses=Loss)}
