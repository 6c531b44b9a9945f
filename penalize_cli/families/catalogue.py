"""The families of `slope`, by name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from penalize_cli.data.dataset import Data
from penalize_cli.families import (
    changepoints,
    curves,
    densities,
    fitted,
    mixture,
    neighbours,
    partitions,
    shrinkage,
    tree,
    variables,
)
from penalize_cli.families.options import SlopeOptions
from penalize_cli.models.path import ModelPath

Kind = Literal["table", "curve", "density", "predictors", "series", "clusters"]


@dataclass(frozen=True)
class Family:
    """Sizes are in the family's own unit: coefficients, bins, segments, components, variables, leaves."""

    build: Callable[[Data, int, SlopeOptions], ModelPath]
    kind: Kind
    start: int = 150  # the first list's size
    cap: int = 600  # the size up to which the list grows by itself
    limit: int = 2000  # the largest `max_dim`
    rows_each: int = 2  # unless told otherwise, the list stops at this many rows for each unit
    least_rows: int = 8
    room: float = 3  # the list should reach this many times the selected complexity


WHOLE_LIST = {"start": 20_000, "cap": 20_000, "limit": 20_000, "rows_each": 1}  # nothing is left to grow

FAMILIES = {
    "table": Family(fitted.table, "table", limit=1_000_000),
    "polynomial": Family(partial(curves.series, "polynomial"), "curve"),
    "cosine": Family(partial(curves.series, "cosine"), "curve"),
    "fourier": Family(partial(curves.series, "fourier"), "curve"),
    "spline": Family(curves.spline, "curve", start=100, limit=1000),
    "regressogram": Family(partitions.regressogram, "curve", cap=5000, limit=100_000),
    "haar": Family(partitions.haar, "curve", start=256, cap=4096, limit=100_000),
    "piecewise-polynomial": Family(partitions.piecewise_polynomial, "curve", cap=1200, limit=5000),
    "histogram": Family(densities.histogram, "density", cap=5000, limit=100_000, rows_each=3),
    "cosine-density": Family(densities.cosine_density, "density", cap=2400, limit=5000),
    "nested": Family(variables.nested, "predictors", **WHOLE_LIST),
    "stepwise": Family(variables.stepwise, "predictors", start=200, cap=1000, rows_each=1),
    "lasso": Family(variables.lasso, "predictors", start=200, cap=1000, rows_each=1),
    "tree": Family(tree.tree, "predictors", start=100, cap=800, least_rows=20),
    "ridge": Family(shrinkage.ridge, "predictors", **WHOLE_LIST),
    "knn": Family(neighbours.knn, "predictors", **WHOLE_LIST),
    "kernel-ridge": Family(shrinkage.kernel_ridge, "predictors", **WHOLE_LIST),
    "nadaraya-watson": Family(partial(neighbours.local, 0), "predictors", start=1000, cap=2000, rows_each=1),
    "local-linear": Family(partial(neighbours.local, 1), "predictors", start=1000, cap=2000, rows_each=1),
    "smoothing-spline": Family(shrinkage.smoothing_spline, "curve", start=1000, cap=2000, rows_each=1),
    "changepoints": Family(
        changepoints.changepoints, "series", start=changepoints.FIRST_LIST, cap=3000, limit=5000, rows_each=3, room=2.3
    ),
    "mixture": Family(mixture.mixture, "clusters", start=15, cap=60, limit=200),
}
