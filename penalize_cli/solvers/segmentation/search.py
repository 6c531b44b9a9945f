"""Choose the engine. Both are exact, so the choice changes the time and never the answer."""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.errors import InputError, is_installed
from penalize_cli.solvers.segmentation import dynamic

QUICK_WORK = 10**9  # n² × segments that numpy does in the time that numba takes to load
DYNAMIC_WORK = 10**11
PRUNED_WORK = 10**9  # n × segments
PER_COLUMN = 10  # a column's costs take as long as this many segments


def _can_prune(model: str, columns: int) -> bool:
    return model == "mean" and columns == 1


def most_segments(model: str, columns: int, n: int) -> int:
    """The longest list that the engines' limits allow."""
    if _can_prune(model, columns) and is_installed("numba"):
        return PRUNED_WORK // n
    return DYNAMIC_WORK // n**2 - PER_COLUMN * columns


def require_feasible(model: str, columns: int, n: int, segments: int) -> None:
    most = most_segments(model, columns, n)
    if segments <= most:
        return
    remedies = ["split the series", "average it in blocks"] + [f"pass `max_dim` {most}"] * (most >= 10)
    if not _can_prune(model, columns):
        remedies.append("take one column with `segment_model=mean`")
    elif not is_installed("numba"):
        remedies.insert(0, 'install numba (the "fast" extra: pip install numba)')
    raise InputError(
        f"{n:,} rows with up to {segments:,} segments are past the limit of the exact search; {', or '.join(remedies)}"
    )


def segmentations(
    model: str, y: Array, positions: Array, floors: Array, most: int, min_size: int
) -> tuple[Array, list[Array]]:
    """The least cost with 1, …, `most` segments, and their ends. `y` has a row for each column."""
    columns, n = y.shape
    if _can_prune(model, columns) and n * n * most > QUICK_WORK and is_installed("numba"):
        from penalize_cli.solvers.segmentation import pruned

        return pruned.best_segmentations(np.ascontiguousarray(y[0]), most, min_size)
    return dynamic.best_segmentations(dynamic.segment_costs(model, y, positions, floors), n, most, min_size)
