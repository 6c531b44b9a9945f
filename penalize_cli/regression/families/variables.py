"""Choosing among predictors: `nested` takes them in order, `stepwise` and `lasso` search."""

from collections.abc import Iterable
from functools import partial
from itertools import islice

import numpy as np

from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import note
from penalize_cli.data.errors import InputError
from penalize_cli.data.progress import track
from penalize_cli.data.text import plural
from penalize_cli.losses import Loss
from penalize_cli.models.path import ModelPath, Shapes
from penalize_cli.regression.families.deviances import (
    SPARE_ROWS,
    SPENT,
    resmoothed,
    small_sample_factor,
    until_spent,
)
from penalize_cli.regression.families.least_squares import linear_fits
from penalize_cli.regression.families.linear import LinearFits
from penalize_cli.regression.solvers.paths import Step, lasso_path
from penalize_cli.selection.family import WHOLE_LIST, Family, FamilyOptions
from penalize_cli.solvers.least_squares import GrowingFit
from penalize_cli.terms.coding import ModelMatrix
from penalize_cli.terms.shapes import Shape

CHOSEN = "They take the last predictor as given, though it was chosen on these rows."
SEARCHED = "They do not allow for the search: a variable that only just got in seems stronger and surer than it is."
SHRUNKEN = "They do not allow for the search, nor for the shrinkage, which pulls each estimate towards 0."


def nested(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """The first 0, 1, 2, … predictors. A text predictor enters as one block."""
    matrix = ModelMatrix(data)
    fits = linear_fits(matrix)
    most = min(len(matrix), data.size - 3 if len(matrix) <= data.size - 3 else data.size // 2)
    independent = GrowingFit(fits.triangle, most)
    added = independent.adding(np.arange(len(matrix)))
    owners, widths = np.unique(matrix.coding.owners, return_counts=True)
    counts = {"intercept only": 0}
    redundant = []
    for owner, width in zip(owners[:size], widths, strict=False):
        if len(independent) + width > most:
            break
        if sum(islice(added, width)):
            counts[f"up to {data.x[owner].name}"] = len(independent)
        else:
            redundant.append(data.x[owner].name)
    if len(counts) == 1:
        raise InputError(f"too few rows: {data.size} cannot fit even the first predictor")
    steps = list(fits.nested(independent, list(counts.values())))
    is_full = len(steps) - 1 + len(redundant) == len(owners)
    candidates = fits.candidates(list(counts)[: len(steps)], steps, is_full, CHOSEN)
    path = candidates.nested_path(leaves_only_noise=is_full and data.size - len(independent) >= SPARE_ROWS)
    return path.noting(note("collinear.predictors", columns=redundant)) if redundant else path


def _best_of_each_size(fits: LinearFits, path: Iterable[Step], most: int) -> tuple[list[Step], bool]:
    """Along a search of up to `most` columns, and whether no larger model exists."""
    rank = fits.data.loss.rank
    searched = until_spent(track(path, most + 1, "fits"), (most + 1) * rank)
    best = {step.freedom: step for step in sorted(searched, key=lambda step: -step.deviance)}
    largest = max(best) / rank - 1
    ran_out = largest < most and searched[-1].freedom <= SPENT * searched[-1].informative
    return [best[freedom] for freedom in sorted(best)], ran_out or largest >= len(fits.matrix)


def searched_path(fits: LinearFits, path: Iterable[Step], most: int) -> ModelPath:
    """Unpenalized fits from a search. The shape pays for their coefficients, and for choosing D columns of p."""
    steps, is_full = _best_of_each_size(fits, path, most)
    rank = fits.data.loss.rank
    sizes = np.array([step.freedom // rank - 1 for step in steps], int)
    name = f"D*({1 + rank}+log(p/D))"
    candidates = fits.candidates([plural(count, "variable") for count in sizes], steps, is_full, SEARCHED)
    shape = Shape.parse(name).evaluate({"D": sizes, **candidates.variables})
    # The price of the search is cautious enough, unless a fit can separate the response.
    final = shape * small_sample_factor(steps) if fits.data.loss.ends else shape
    shapes = Shapes(name, shape, final, variables=candidates.variables)
    return candidates.path(fits.searched_dispersion(steps, is_full), sizes, shapes)


def stepwise(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """Forward selection: each step adds the column that lowers the deviance the most."""
    fits = linear_fits(ModelMatrix(data))
    return searched_path(fits, fits.forward(), fits.searched_size(size))


def lasso(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """The supports along the lasso's path, each refitted unless told otherwise; the best of each size."""
    if np.ptp(data.response.values) == 0:  # no events at all, so no column ever enters
        return stepwise(data, size, options)
    fits = linear_fits(ModelMatrix(data, "contrasts" if options.refit else "all"))
    if options.refit:
        return searched_path(fits, fits.refits(fits.lasso_supports()), fits.searched_size(size))
    # Shrinkage exactly pays for the search (Zou, Hastie and Tibshirani, 2007).
    steps, is_full = _best_of_each_size(fits, lasso_path(fits.newton), size)
    sizes = np.array([step.freedom - data.loss.rank for step in steps], int)
    labels = [plural(count, "variable" if data.loss.width == 1 else "coefficient") for count in sizes]
    alphas = [step.strength / data.size for step in steps]
    return fits.candidates(labels, steps, is_full, SHRUNKEN, alphas).path(complexity=sizes)


_linear = partial(Family, kind="predictors", form="linear", losses=Loss)

FAMILIES = {
    "nested": _linear(resmoothed(nested), **WHOLE_LIST),
    "stepwise": _linear(resmoothed(stepwise), start=200, cap=1000, rows_each=1),
    "lasso": _linear(resmoothed(lasso), start=200, cap=1000, rows_each=1),
}
