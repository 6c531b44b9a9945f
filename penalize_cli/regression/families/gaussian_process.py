"""`gaussian-process`: a smooth function of all predictors together, so that they may interact."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from penalize_cli.data.arrays import Array, Indices, snap
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import Doubt
from penalize_cli.data.errors import InputError
from penalize_cli.losses import ExponentialFamily
from penalize_cli.losses.response import Response
from penalize_cli.models.curves import Pieces
from penalize_cli.models.path import Mallows, ModelPath, Shapes
from penalize_cli.models.process import MaternSum
from penalize_cli.models.sums import constant
from penalize_cli.regression.solvers.gaussian_process import (
    KernelFit,
    common_scale,
    landmarks_of,
    relevances,
    sweep,
)
from penalize_cli.selection.family import WHOLE_LIST, Family, FamilyOptions
from penalize_cli.terms.coding import DERIVED, NUMERIC, Coding, ModelMatrix

MOST_ROWS = 100_000
MOST_COLUMNS = 2000
MOST_CELLS = 2e7  # bounds rows × landmarks, and rows × columns
LANDMARKS = 800  # for least squares, which decomposes them once
REWEIGHTED_LANDMARKS = 300  # otherwise: a yes or no, or a count, tells too little to support more
PILOT_LANDMARKS = 100
SCALE_ROWS = 500  # that set the length scales, at a cost that is cubic in them
WARP_PIECES = 16


@datatype
class Coordinates:
    """The rows as the kernel sees them. Columns in one group, such as a text's indicators, share a length scale."""

    warps: tuple[Pieces, ...]
    coding: Coding
    x: Array
    groups: Indices
    names: list[str]  # of the groups
    doubts: list[Doubt]

    @classmethod
    def of(cls, data: Data) -> Self:
        """Numbers are warped and standardised. Any two levels of a text are as far apart as two typical numbers."""
        matrix = ModelMatrix(data, "alike")
        if data.n > MOST_ROWS or len(matrix) > min(MOST_COLUMNS, MOST_CELLS / data.n):
            raise InputError(
                f"gaussian-process takes up to {MOST_ROWS:,} rows, {MOST_COLUMNS:,} columns and {MOST_CELLS:,.0f} "
                f"cells, not {data.n:,} × {len(matrix):,}; try `family=additive`"
            )
        owners = matrix.coding.owners
        levels = matrix.coding.levels
        means = matrix.coding.means.copy()
        scales = matrix.coding.scales.copy()
        x = matrix.rows()
        warps = []
        for k in np.flatnonzero(levels == NUMERIC):
            warps.append(_warp(data.x[owners[k]].values, int(owners[k])))
            values = replace(warps[-1], variable=0)(data.x[owners[k]].values[:, None])
            means[k] = values.mean()
            scales[k] = values.std()
            x[:, k] = (values - means[k]) / scales[k]
        terms = [effect.term for effect in matrix.coding.effects]  # such as the harmonics of the year
        keys = [
            (j, terms.index(terms[DERIVED - level]) if level <= DERIVED else -1)
            for j, level in zip(owners, levels, strict=True)
        ]
        _, firsts, groups = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        names = [data.x[owners[k]].name if levels[k] > DERIVED else matrix.names[k] for k in firsts]
        coding = replace(matrix.coding, means=means, scales=scales)
        found = cls(tuple(warps), coding, snap(x), groups, names, matrix.doubts)
        return found.times(np.where(levels[firsts] >= 0, 0.5, 1 / np.sqrt(np.bincount(groups))))

    def times(self, relevance: Array) -> Self:
        """With each group stretched by so much."""
        coding = replace(self.coding, scales=self.coding.scales / relevance[self.groups])
        return replace(self, coding=coding, x=self.x * relevance[self.groups])

    def length_scales(self, relevance: Array) -> list[dict[str, Any]]:
        order = np.argsort(-relevance, kind="stable")
        return [{"variable": self.names[j], "length_scale": 1 / relevance[j]} for j in order]


def gaussian_process(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    coordinates = Coordinates.of(data)
    response = Response.of(data)
    loss = data.loss
    n = data.size
    z = response.y
    w = response.weights
    if loss.has_link:
        even = coordinates.x * common_scale(len(coordinates.names))
        z, w = response.working(_best(sweep(even, response, landmarks_of(even, PILOT_LANDMARKS))).predictor)
    least = loss.dispersion_range[0] * response.event
    scales = relevances(coordinates.x, coordinates.groups, z[:, None], w, least, SCALE_ROWS)
    coordinates = coordinates.times(scales.relevance)
    most = min(REWEIGHTED_LANDMARKS if loss.has_link else LANDMARKS, MOST_CELLS / data.n)
    landmarks = landmarks_of(coordinates.x, int(most))
    swept = sweep(coordinates.x, response, landmarks)
    fits = [fit for fit in swept if fit.df <= size] or swept[:1]
    df, deviance, left_out = np.array([(fit.df, fit.deviance, fit.left_out) for fit in fits]).T

    best = _best(fits)
    mean = loss.mean(best.predictor + response.offset)
    dispersion = max(response.dispersion(mean, best.df), least, 1e-14 * deviance[0] / n)
    # Tr A would flatter a fit that nearly interpolates. This is the shape under which the criterion is leave-one-out's,
    # with the length scales paid for in proportion to the error that is left.
    final = (left_out - deviance + 2 * scales.spent * max(best.left_out / n, dispersion)) / (2 * dispersion)
    information = response.information(mean).sum()
    return ModelPath(
        [f"alpha = {fit.ridge:.4g}" for fit in fits],
        df,
        deviance / n,
        Shapes("leave-one-out", df, final, is_trace=not loss.has_link),
        n,
        lambda i: {"alpha": fits[i].ridge, "length_scales": coordinates.length_scales(scales.relevance)},
        lambda i: MaternSum(coordinates.warps, coordinates.coding, landmarks, fits[i].duals, fits[i].intercept),
        lambda i: constant((df[i] + scales.spent) / information),
        calibration=Mallows(dispersion / n),
        ending="complete" if len(fits) == len(swept) else "open",
        doubts=coordinates.doubts,
    )


def _best(fits: list[KernelFit]) -> KernelFit:
    return min(fits, key=lambda fit: fit.left_out)


def _warp(values: Array, variable: int) -> Pieces:
    """The sum of a value and its rank, each with an sd of 1: a skewed column's bulk is spread, and its tail kept."""
    ordered = np.sort(values)
    knots = np.unique(np.quantile(ordered, np.linspace(0, 1, WARP_PIECES + 1), method="nearest"))
    ranks = (np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, side="right")) / (2 * len(values))
    origin = knots[0]
    span = knots[-1] - origin
    heights = np.sqrt(12) * ranks + (knots - origin) / values.std()
    return replace(Pieces.through(origin, span, (knots - origin) / span, heights), variable=variable)


FAMILIES = {
    "gaussian-process": Family(gaussian_process, "predictors", **WHOLE_LIST, least_rows=20, losses=ExponentialFamily)
}
