"""Functions made of terms: an additive model, and the variance of its fit."""

from collections.abc import Sequence

import numpy as np

from penalize_cli.data.arrays import Array, Indices, blocks
from penalize_cli.data.datatype import datatype
from penalize_cli.models.curves import Pieces
from penalize_cli.models.function import Function
from penalize_cli.models.sums import Sum
from penalize_cli.terms.coding import Coding
from penalize_cli.terms.line import Line, reach
from penalize_cli.terms.splines import Curvature, Spline
from penalize_cli.terms.term import Effect, Term, model_matrix


@datatype
class Effects(Function):
    """Their sum."""

    effects: tuple[Effect, ...]

    def __call__(self, x: Array) -> Array:
        values = np.zeros(len(x))
        for rows in blocks(len(x), cells=1 << 12):
            values[rows] = sum(effect(x[rows]) for effect in self.effects)
        return values


@datatype
class TermsVariance(Function):
    """`‖b root‖²`, where b is a row of the terms' model matrix."""

    terms: tuple[Term, ...]
    root: Array

    def __call__(self, x: Array) -> Array:
        values = np.empty(len(x))
        for rows in blocks(len(x), len(self.root), 1 << 17):
            values[rows] = np.sum((self.root.T @ model_matrix(self.terms, x[rows])) ** 2, axis=0)
        return values


@datatype
class CodedCurves:
    coding: Coding
    curved: Indices  # the coded column of each of the `curves`
    curves: tuple[Curvature, ...]


@datatype
class CodedVariance(Function):
    """`TermsVariance` as files of version 1 have it: b is some of an intercept, the coded columns, and their curves."""

    basis: CodedCurves
    used: Indices
    root: Array

    def __call__(self, x: Array) -> Array:
        return self.basis.coding.apply(self._of_coded, x, len(self.root))

    def _of_coded(self, z: Array) -> Array:
        curves = []
        for k, curve in zip(self.basis.curved, self.basis.curves, strict=True):
            curves.append(curve.at(z[:, k].clip(*curve.knots[[0, -1]])))
            z[:, k] = z[:, k].clip(*reach(*curve.knots[[0, -1]]))
        return np.sum((self.root.T @ np.vstack([np.ones(len(z)), z.T, *curves])[self.used]) ** 2, axis=0)


def additive_function(intercept: float, effects: Sequence[Effect], is_curve: bool) -> Sum:
    """A spline and its line become cubic pieces, with a trend past their ends. A lone curve keeps its end values."""
    curved = {effect.term.variables for effect in effects if isinstance(effect.term, Spline)}
    slopes = dict.fromkeys(curved, 0.0)
    others = []
    for effect in effects:
        if isinstance(effect.term, Line) and effect.term.variables in curved:
            slopes[effect.term.variables] = effect.coefficients[0]
        elif not isinstance(effect.term, Spline):
            others.append(effect)
    parts: list[Function] = [Effects(tuple(others))]
    for effect in effects:
        if isinstance(effect.term, Spline):
            line = effect.term.line
            curvature = effect.term.curvature
            pieces = curvature.pieces(0, slopes[line.variables], effect.coefficients)
            breaks, pieces = (curvature.knots, pieces) if is_curve else _with_trend(curvature.knots, pieces)
            parts.append(Pieces(line.mean, line.scale, breaks, pieces, line.variable))
    return Sum(tuple(parts), np.ones(len(parts)), intercept)


def _with_trend(knots: Array, pieces: Array) -> tuple[Array, Array]:
    """A term's breaks and cubic pieces, with a straight piece added at each end.

    Its slope is the gentler of the tangent there and the chord across the whole term, and 0 where they differ in sign.
    So a line goes on, a curve that has levelled off stays level, and a last wiggle is not followed.
    """
    low, high = reach(knots[0], knots[-1])
    widths = np.diff(knots)
    first = pieces[0, 0]
    last = pieces[-1].sum()
    chord = (last - first) / (knots[-1] - knots[0])
    tangents = np.array([pieces[0, 1] / widths[0], pieces[-1] @ np.arange(4) / widths[-1]])
    before, after = tangents.clip(min(chord, 0), max(chord, 0)) * (high - knots[-1])
    return np.r_[low, knots, high], np.vstack([[first - before, before, 0, 0], pieces, [last, after, 0, 0]])
