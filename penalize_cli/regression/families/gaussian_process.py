"""`gaussian-process`: a smooth function of all predictors together, so that they may interact."""

from dataclasses import replace
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, snap
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.losses.response import Response
from penalize_cli.models.calibrations import Mallows
from penalize_cli.models.curves import Pieces
from penalize_cli.models.path import ModelPath, Shapes
from penalize_cli.models.process import MaternSum, warped
from penalize_cli.models.sums import constant
from penalize_cli.regression.solvers.gaussian_process import (
    KernelFit,
    common_scale,
    landmarks_of,
    relevances,
    sweep,
    working_response,
)
from penalize_cli.selection.family import WHOLE_LIST, Family, FamilyOptions
from penalize_cli.terms.coding import NUMERIC, Coding, ModelMatrix

MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 100_000, 2000, 2e7  # the last bounds rows × landmarks, and rows × columns
LANDMARKS = 800  # for least squares, which decomposes them once
REWEIGHTED_LANDMARKS = 300  # otherwise: a yes or no, or a count, tells too little to support more
PILOT_LANDMARKS = 100
WARP_PIECES = 16


def gaussian_process(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    matrix, response, n = ModelMatrix(data), Response.of(data), data.size
    if data.n > MOST_ROWS or len(matrix) > min(MOST_COLUMNS, MOST_CELLS / data.n):
        raise InputError(
            f"gaussian-process takes up to {MOST_ROWS:,} rows, {MOST_COLUMNS:,} columns and {MOST_CELLS:,.0f} cells, "
            f"not {data.n:,} × {len(matrix):,}; try `family=additive`"
        )
    variables, law = np.unique(matrix.coding.owners), response.likelihood
    warps, coding = _coded(data, variables)
    x, owners = snap(coding(warped(warps, data.matrix))), np.searchsorted(variables, coding.owners)
    z, w = response.y, response.weights
    if law.is_bounded:
        even = x * common_scale(len(variables))
        z, w = working_response(response, _best(sweep(even, response, landmarks_of(even, PILOT_LANDMARKS))).predictor)
    relevance, spent = relevances(x, owners, z, w, least=float(law.is_bounded))
    x, coding = x * relevance[owners], replace(coding, scales=coding.scales / relevance[owners])
    landmarks = landmarks_of(x, int(min(REWEIGHTED_LANDMARKS if law.is_bounded else LANDMARKS, MOST_CELLS / data.n)))
    swept = sweep(x, response, landmarks)
    fits = [fit for fit in swept if fit.df <= size] or swept[:1]
    df, deviance, left_out = np.array([(fit.df, fit.deviance, fit.left_out) for fit in fits]).T

    best = _best(fits)
    dispersion = response.pearson(law.mean(best.predictor)) / max(n - best.df, 1)
    dispersion = max(dispersion, 1.0 if law.is_bounded else 1e-14 * deviance[0] / n)
    # Tr A would flatter a fit that nearly interpolates. This is the shape under which the criterion is leave-one-out's,
    # with the length scales paid for in proportion to the error that is left.
    final = (left_out - deviance + 2 * spent * max(best.left_out / n, dispersion)) / (2 * dispersion)

    def parameters(i: int) -> dict[str, Any]:
        order = np.argsort(-relevance, kind="stable")
        scales = [{"variable": data.x[variables[j]].name, "length_scale": 1 / relevance[j]} for j in order]
        return {"alpha": fits[i].ridge, "length_scales": scales}

    information = response.weights @ law.variance(law.mean(best.predictor))
    return ModelPath(
        [f"alpha = {fit.ridge:.4g}" for fit in fits],
        df,
        deviance / n,
        Shapes("leave-one-out", df, final, is_trace=not law.is_bounded),
        n,
        parameters,
        lambda i: MaternSum(warps, coding, landmarks, fits[i].duals, fits[i].intercept),
        lambda i: constant((df[i] + spent) / information),
        calibration=Mallows(dispersion / n),
        ending="complete" if len(fits) == len(swept) else "open",
        doubts=matrix.doubts,
    )


def _best(fits: list[KernelFit]) -> KernelFit:
    return min(fits, key=lambda fit: fit.left_out)


def _coded(data: Data, variables: Array) -> tuple[tuple[Pieces, ...], Coding]:
    """Numbers are warped and standardised. Text has an indicator for every level, so that all are equally far apart."""
    warps, terms = [], list[tuple[int, int, float, float]]()
    for j in variables.tolist():
        values = data.x[j].values
        if data.x[j].kind == "text":
            shares = np.bincount(values.astype(int)) / len(values)
            terms += [(j, level, shares[level], 1.0) for level in np.flatnonzero(shares).tolist()]
        else:
            warps.append(_warp(values, j))
            values = replace(warps[-1], variable=0)(values[:, None])
            terms.append((j, NUMERIC, values.mean(), values.std()))
    return tuple(warps), Coding(*map(np.array, zip(*terms, strict=True)))


def _warp(values: Array, variable: int) -> Pieces:
    """The sum of a value and its rank, each with an sd of 1: a skewed column's bulk is spread, and its tail kept."""
    ordered = np.sort(values)
    knots = np.unique(np.quantile(ordered, np.linspace(0, 1, WARP_PIECES + 1), method="nearest"))
    ranks = (np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, side="right")) / (2 * len(values))
    origin, span = knots[0], knots[-1] - knots[0]
    heights = np.sqrt(12) * ranks + (knots - origin) / values.std()
    return replace(Pieces.through(origin, span, (knots - origin) / span, heights), variable=variable)


FAMILIES = {
    "gaussian-process": Family(gaussian_process, "predictors", **WHOLE_LIST, least_rows=20, any_likelihood=True)
}
