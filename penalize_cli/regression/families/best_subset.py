"""`best-subset`: of each size, the subset of predictors with the least residual sum of squares."""

import numpy as np

from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import note
from penalize_cli.data.errors import InputError
from penalize_cli.models.path import ModelPath
from penalize_cli.regression.families.least_squares import LeastSquaresFits
from penalize_cli.regression.families.variables import searched_path
from penalize_cli.regression.solvers.subsets import SearchTooLongError, best_subsets
from penalize_cli.selection.family import WHOLE_LIST, Family, FamilyOptions
from penalize_cli.solvers.least_squares import GrowingFit
from penalize_cli.terms.coding import ModelMatrix

MOST_COLUMNS = 40  # the search about doubles with every two
MOST_NODES = 3_000_000  # about a minute; 30 columns that all matter equally, the hardest case, take a tenth of it


def best_subset(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    matrix = ModelMatrix(data)
    instead = "use `family=stepwise`, or name fewer in `x`"
    if len(matrix) > MOST_COLUMNS:
        raise InputError(
            f"best-subset searches up to {MOST_COLUMNS} columns, a text predictor's levels included, "
            f"and there are {len(matrix):,}; {instead}"
        )
    if len(matrix) > data.size - 2:
        raise InputError(f"best-subset needs two more rows than its {len(matrix)} columns, not {data.size}; {instead}")
    fits = LeastSquaresFits(matrix)
    independent = GrowingFit(fits.triangle, len(matrix))
    redundant = [name for column, name in enumerate(matrix.names) if not independent.add(column)]
    columns = np.array(independent.columns)
    most = fits.searched_size(size)
    try:
        subsets = best_subsets(fits.triangle.x[:, columns], fits.triangle.y, most, MOST_NODES)
    except SearchTooLongError:
        raise InputError(
            f"too many subsets fit almost equally well to rule them out; lower `max_dim`, {instead}"
        ) from None
    path = searched_path(fits, fits.refits(columns[subset] for subset in subsets), most)
    return path.noting(note("collinear.predictors", columns=redundant)) if redundant else path


FAMILIES = {"best-subset": Family(best_subset, "predictors", form="linear", **WHOLE_LIST)}
