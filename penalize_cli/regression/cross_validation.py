"""K-fold cross-validation of a family's list, as a baseline beside the slope heuristics."""

from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.data.progress import track
from penalize_cli.losses.response import Response
from penalize_cli.models.path import ModelPath
from penalize_cli.selection.family import Family, FamilyOptions


def cross_validated(
    path: ModelPath, family: Family, data: Data, folds: int | None, options: FamilyOptions
) -> ModelPath:
    """The list with the criterion `cv`: the mean held-out deviance. Every step of the fit is redone in each fold."""
    if not folds:
        return path
    if data.n - -(-data.n // folds) < family.least_rows or folds > data.n:
        raise InputError(f"{data.n} rows are too few for {folds} folds; change `cv`")
    response, fold = Response.of(data), np.random.default_rng(options.seed).permutation(data.n) % folds
    size, total = options.max_dim or max(family.start, int(path.complexity.max())), np.zeros(len(path.labels))
    for k in track(range(folds), folds, "folds"):
        seen, held = data.take(np.flatnonzero(fold != k)), np.flatnonzero(fold == k)
        refitted = family.build(seen, min(size, seen.size // family.rows_each), options)
        total += _matched(path, refitted, _deviances(refitted, data, response, held))
    return replace(path, criteria={**path.criteria, "cv": total / data.size})


def _deviances(path: ModelPath, data: Data, response: Response, held: Array) -> Array:
    total, law = np.zeros(len(path.labels)), response.likelihood
    for part in blocks(len(held), len(total), 1 << 23):
        rows = held[part]
        with np.errstate(all="ignore"):  # a high degree may overflow between rows, and then rightly loses
            total += (
                law.deviance(response.y[rows], law.mean(path.values(data.take(rows).matrix))) @ response.weights[rows]
            )
    return np.nan_to_num(total, nan=1e300, posinf=1e300)


def _matched(path: ModelPath, refitted: ModelPath, deviances: Array) -> Array:
    """For each candidate, the deviance of its namesake in a fold's list, or else of one as complex."""
    named = dict(zip(refitted.labels, deviances, strict=True))
    beyond = deviances[-1] if refitted.ending == "complete" else np.inf
    nearest = np.interp(path.complexity, refitted.complexity, deviances, right=beyond)
    return np.array([named.get(label, value) for label, value in zip(path.labels, nearest, strict=True)])
