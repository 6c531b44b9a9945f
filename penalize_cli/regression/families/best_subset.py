"""`best-subset`: of each size, the subset of predictors with the least residual sum of squares."""

import numpy as np

from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import note
from penalize_cli.data.errors import InputError
from penalize_cli.models.path import ModelPath
from penalize_cli.regression.families.variables import full_variance, searched_models
from penalize_cli.regression.solvers.subsets import SearchTooLongError, best_subsets
from penalize_cli.selection.family import WHOLE_LIST, Family, FamilyOptions
from penalize_cli.solvers.least_squares import GrowingFit, Triangle
from penalize_cli.terms.coding import ModelMatrix

MOST_COLUMNS = 40  # the search about doubles with every two columns
MOST_NODES = 3_000_000  # about a minute; 30 columns that all matter equally, the hardest case, take a tenth of it
INSTEAD = "use `family=stepwise`, or name fewer in `x`"


def best_subset(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    matrix = ModelMatrix(data)
    if len(matrix) > MOST_COLUMNS:
        raise InputError(
            f"best-subset searches up to {MOST_COLUMNS} columns, a text predictor's levels included, "
            f"and there are {len(matrix):,}; {INSTEAD}"
        )
    if len(matrix) > data.size - 2:
        raise InputError(f"best-subset needs two more rows than its {len(matrix)} columns, not {data.size}; {INSTEAD}")
    triangle = Triangle.of(matrix)
    full, variance = GrowingFit(triangle, len(matrix)), full_variance(triangle, data.size)
    redundant = [name for column, name in enumerate(matrix.names) if not full.add(column)]
    columns = np.array(full.columns)
    try:
        subsets = best_subsets(
            triangle.x[:, columns], triangle.y, size if variance else min(size, data.size // 2), MOST_NODES
        )
    except SearchTooLongError:
        raise InputError(
            f"too many subsets fit almost equally well to rule them out; lower `max_dim`, {INSTEAD}"
        ) from None
    supports = [columns[subset] for subset in subsets]
    residuals = [triangle.y - q @ (q.T @ triangle.y) for q in (np.linalg.qr(triangle.x[:, s])[0] for s in supports)]
    path = searched_models(matrix, triangle, supports, np.sum(np.square(residuals), axis=1), variance)
    return path.noting(note("collinear.predictors", columns=redundant)) if redundant else path


FAMILIES = {"best-subset": Family(best_subset, "predictors", **WHOLE_LIST)}
