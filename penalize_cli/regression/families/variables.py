"""Choosing among predictors: `nested` takes them in order; `stepwise`, `lasso` and `best-subset` search."""

from collections.abc import Iterable, Sequence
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
from penalize_cli.regression.families.candidates import (
    SPARE_ROWS,
    has_rows_to_spare,
    mallows_path,
    resmoothed,
    slope_path,
    small_sample_factor,
)
from penalize_cli.regression.families.linear import linear_fields
from penalize_cli.regression.solvers.linear import LinearSolver, solver_of
from penalize_cli.regression.solvers.paths import SPENT, Step, lasso_path, lasso_supports, until_spent
from penalize_cli.regression.solvers.subsets import best_subsets
from penalize_cli.selection.family import WHOLE_LIST, Family, FamilyOptions
from penalize_cli.solvers.least_squares import GrowingFit
from penalize_cli.terms.coding import ModelMatrix
from penalize_cli.terms.shapes import Shape

MOST_COLUMNS = 40  # for best-subset, whose search about doubles with every two
CHOSEN = "They take the last predictor as given, though it was chosen on these rows."
SEARCHED = "They do not allow for the search: a variable that only just got in seems stronger and surer than it is."
SHRUNKEN = "They do not allow for the search, nor for the shrinkage, which pulls each estimate towards 0."


def nested(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """The first 0, 1, 2, … predictors. A text predictor enters as one block."""
    matrix = ModelMatrix(data)
    solver = solver_of(matrix)
    most = len(matrix) if len(matrix) <= data.size - 3 else data.size // 2
    independent = GrowingFit(solver.triangle)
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
    steps = solver.nested(independent, list(counts.values()))
    is_full = len(steps) - 1 + len(redundant) == len(owners)
    only_noise = is_full and data.size - len(independent) >= SPARE_ROWS
    labels = list(counts)[: len(steps)]
    path = slope_path(data, steps, is_full, only_noise, labels=labels, **linear_fields(solver, steps, CHOSEN))
    return path.noting(note("collinear.predictors", columns=redundant)) if redundant else path


def _best_of_each_size(solver: LinearSolver, path: Iterable[Step], most: int) -> tuple[list[Step], bool]:
    """Along a search of up to `most` columns, and whether no larger model exists."""
    rank = solver.data.loss.rank
    searched = until_spent(track(path, most + 1, "fits"), (most + 1) * rank)
    best = {step.freedom: step for step in sorted(searched, key=lambda step: -step.deviance)}
    largest = max(best) / rank - 1
    ran_out = largest < most and searched[-1].freedom <= SPENT * searched[-1].informative
    return [best[freedom] for freedom in sorted(best)], ran_out or largest >= len(solver.matrix)


def _searched(solver: LinearSolver, path: Iterable[Step], size: int) -> ModelPath:
    """Unpenalized fits from a search. The shape pays for their coefficients, and for choosing D columns of p."""
    data = solver.data
    p = len(solver.matrix)
    rank = data.loss.rank
    most = min(size, p if data.size - p - 1 >= min(SPARE_ROWS, p) else min(p, data.size // 2))
    steps, is_full = _best_of_each_size(solver, path, most)
    sizes = np.array([step.freedom // rank - 1 for step in steps], int)
    name = f"D*({1 + rank}+log(p/D))"
    shape = Shape.parse(name).evaluate({"D": sizes, "p": p})
    # The price of the search is cautious enough, unless a fit can separate the response.
    final = shape * small_sample_factor(steps) if data.loss.ends else shape
    return mallows_path(
        data,
        steps,
        is_full,
        _dispersion(steps, data.size, p, rank, is_full),
        labels=[plural(count, "variable") for count in sizes],
        complexity=sizes,
        shapes=Shapes(name, shape, final),
        **linear_fields(solver, steps, SEARCHED),
    )


def _dispersion(steps: Sequence[Step], n: int, p: int, rank: int, is_full: bool) -> float:
    """Without a full model, from the one at which the search stops finding more than noise would offer.

    Among p idle columns, the best lowers n log(deviance) by about 2 log p. Further on a search eats the noise itself.
    """
    last = steps[-1]
    if is_full and has_rows_to_spare(last, n):
        return last.dispersion
    sizes = np.array([step.freedom / rank - 1 for step in steps])
    shares = np.array([step.deviance for step in steps]).clip(1e-300) / max(steps[0].deviance, 1e-300)
    stop = steps[int(np.argmin((n - sizes) * np.log(shares.clip(1e-300)) + 2 * np.log(max(p, 3)) * sizes))]
    if not has_rows_to_spare(last._replace(freedom=(p + 1) * rank), n):
        return stop.dispersion
    return min(stop.dispersion, last.dispersion * (n - last.freedom) / (n - (p + 1) * rank))  # bounds the full model's


def stepwise(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """Forward selection: each step adds the column that lowers the deviance the most."""
    solver = solver_of(ModelMatrix(data))
    return _searched(solver, solver.forward(), size)


def lasso(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """The supports along the lasso's path, each refitted unless told otherwise; the best of each size."""
    if np.ptp(data.response.values) == 0:  # no events at all, so no column ever enters
        return stepwise(data, size, options)
    solver = solver_of(ModelMatrix(data, "contrasts" if options.refit else "all"))
    if options.refit:
        return _searched(solver, solver.refits(lasso_supports(solver.newton)), size)
    # Shrinkage exactly pays for the search (Zou, Hastie and Tibshirani, 2007).
    steps, is_full = _best_of_each_size(solver, lasso_path(solver.newton), size)
    sizes = np.array([step.freedom - data.loss.rank for step in steps], int)
    labels = [plural(count, "variable" if data.loss.width == 1 else "coefficient") for count in sizes]
    fields = linear_fields(solver, steps, SHRUNKEN, [step.strength / data.size for step in steps])
    return mallows_path(data, steps, is_full, labels=labels, complexity=sizes, **fields)


def best_subset(data: Data, size: int, options: FamilyOptions) -> ModelPath:
    """Of each size, the subset of columns with the least residual sum of squares."""
    matrix = ModelMatrix(data)
    if len(matrix) > min(MOST_COLUMNS, data.size - 2):
        raise InputError(
            f"best-subset searches up to {MOST_COLUMNS} columns, a text predictor's levels included, and needs two "
            f"more rows than columns; there are {len(matrix):,} columns and {data.size:,} rows; "
            "use `family=stepwise`, or name fewer in `x`"
        )
    solver = solver_of(matrix)
    independent = GrowingFit(solver.triangle)
    redundant = [name for column, name in enumerate(matrix.names) if not independent.add(column)]
    columns = np.array(independent.columns)
    subsets = best_subsets(solver.triangle.x[:, columns], solver.triangle.y, size)
    path = _searched(solver, solver.refits(columns[subset] for subset in subsets), size)
    return path.noting(note("collinear.predictors", columns=redundant)) if redundant else path


_linear = partial(Family, kind="predictors", form="linear", losses=Loss)

FAMILIES = {
    "nested": _linear(resmoothed(nested), **WHOLE_LIST),
    "stepwise": _linear(resmoothed(stepwise), start=200, cap=1000, rows_each=1),
    "lasso": _linear(resmoothed(lasso), start=200, cap=1000, rows_each=1),
    "best-subset": Family(best_subset, "predictors", form="linear", **WHOLE_LIST),
}
