"""K-fold cross-validation of a family's list, as a baseline beside the slope heuristics."""

from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.data.dataset import Data
from penalize_cli.data.folds import Folds
from penalize_cli.data.progress import track
from penalize_cli.losses.response import Response
from penalize_cli.models.path import ModelPath, VFold
from penalize_cli.selection.family import Family, FamilyOptions


def cross_validated(path: ModelPath, family: Family, data: Data, folds: Folds, options: FamilyOptions) -> ModelPath:
    """The list with the criterion `cv`: the mean held-out deviance. Every step of the fit is redone in each fold."""
    if isinstance(path.calibration, VFold):
        return replace(path, criteria={"cv": path.calibration.held_out})
    response = Response.of(data)
    size = options.max_dim or max(family.start, int(path.complexity.max()))
    total = np.zeros(len(path.labels))
    for seen, held in track(folds, len(folds), "folds"):
        rows = data.take(seen)
        refitted = family.build(rows, min(size, rows.size // family.rows_each), options)
        total += _matched(path, refitted, _deviances(refitted, data, response, held))
    return replace(path, criteria={**path.criteria, "cv": total / data.size})


def _deviances(path: ModelPath, data: Data, response: Response, held: Array) -> Array:
    total = np.zeros(len(path.labels))
    for part in blocks(len(held), len(total) * data.loss.width, 1 << 23):
        rows = held[part]
        offset = 0 if data.offset is None else data.offset[rows]
        deviance = data.loss.deviance_of(response.y[rows])
        with np.errstate(all="ignore"):  # a high degree may overflow between rows, and then rightly loses
            means = data.loss.mean(path.values(data.take(rows).matrix) + offset)
            total += [deviance(mean) @ response.weights[rows] for mean in means]
    return np.nan_to_num(total, nan=1e300, posinf=1e300)


def _matched(path: ModelPath, refitted: ModelPath, deviances: Array) -> Array:
    """For each candidate, the deviance of its namesake in a fold's list, or else of one as complex."""
    named = dict(zip(refitted.labels, deviances, strict=True))
    beyond = deviances[-1] if refitted.ending == "complete" else np.inf
    nearest = np.interp(path.complexity, refitted.complexity, deviances, right=beyond)
    return np.array([named.get(label, value) for label, value in zip(path.labels, nearest, strict=True)])
