"""The best segmentation for each number of segments. The engines are exact, so the choice only changes the time."""

from collections.abc import Callable

import numpy as np

from penalize_cli.changes.segmentation import dynamic
from penalize_cli.changes.segmentation.costs import Costs, Mean, SegmentModel
from penalize_cli.changes.segmentation.partition import one_more_segment
from penalize_cli.data.arrays import Array, run_starts
from penalize_cli.data.errors import InputError, is_installed
from penalize_cli.data.progress import track

QUICK_WORK = 10**9  # n² × segments that the plain recursion does in the time that numba takes to load
PLAIN_WORK = 10**11  # the same, in about a minute
COMPILED_WORK = 10**9  # n × segments, in a few minutes
PRUNED_WORK = 2 * 10**7
PER_COLUMN = 10  # a column's costs take as long as this many segments
MOST_STARTS = 4000  # kept for each row, on average: with more, pruning has failed and the time is quadratic

Step = Callable[[Array], tuple[Array, Array | None]]  # the least cost of each prefix ▶ with one more segment


def _is_compiled(model: SegmentModel, columns: int) -> bool:
    return isinstance(model, Mean) and columns == 1 and is_installed("numba")


def _most_plain(columns: int, n: int) -> int:
    return PLAIN_WORK // n**2 - PER_COLUMN * columns


def most_segments(model: SegmentModel, columns: int, n: int) -> int:
    """The longest list that the engines' limits allow."""
    pruned = COMPILED_WORK // n if _is_compiled(model, columns) else PRUNED_WORK // (n * columns * model.parameters**2)
    return max(pruned, _most_plain(columns, n))


def require_feasible(model: SegmentModel, columns: int, n: int, segments: int) -> None:
    most = most_segments(model, columns, n)
    if segments > most:
        remedies = ["use penalize changes", "average it in blocks"]
        if most >= 10:
            remedies.append(f"pass `max_dim={most}`")
        if isinstance(model, Mean) and columns == 1 and not is_installed("numba"):
            remedies.insert(0, 'install numba (the "fast" extra: pip install numba)')
        limit = "are past the limit of the exact search"
        raise InputError(f"{n:,} rows with up to {segments:,} segments {limit}; {', or '.join(remedies)}")


def segmentations(
    model: SegmentModel, y: Array, positions: Array, most: int, fewest: int | None = None
) -> tuple[Array, list[Array]]:
    """The least deviance with 1, …, `most` segments, and their ends. `y` has a row for each column.

    Where pruning fails, the plain recursion gives as many as it can, if those are at least the `fewest`.
    """
    plain = min(most, _most_plain(*y.shape))
    found = _pruned(model, y, positions, most, plain == most)
    if found:
        return found
    if plain < (fewest or most):
        raise InputError(
            "the series has such long stretches with no change, or is so smooth, that the exact search would take "
            "hours; use penalize changes, average it in blocks, or fit a curve with `family=spline`"
        )
    return dynamic.best_segmentations(model, y, positions, plain)


def _pruned(
    model: SegmentModel, y: Array, positions: Array, most: int, has_rival: bool
) -> tuple[Array, list[Array]] | None:
    """None if pruning fails, or would be slower than the plain recursion where that is a rival."""
    columns, n = y.shape
    if _is_compiled(model, columns) and n * n * most > QUICK_WORK:
        from penalize_cli.changes.segmentation.pruned import functional_step

        return by_steps(functional_step(np.ascontiguousarray(y[0]), model.min_size, MOST_STARTS), n, most)
    # The plain recursion shares each cost among all the counts, which pruning repays only on long series.
    if has_rival and n < 10_000 * columns * model.parameters**2:
        return None
    costs = Costs(model, y[0] if columns == 1 else y, np.ones(n), positions)
    found = by_steps(lambda before: one_more_segment(costs, before, MOST_STARTS), n, most)
    return found and (found[0] + model.remainder(y).sum(), found[1])


def by_steps(step: Step, n: int, most: int) -> tuple[Array, list[Array]] | None:
    before = np.r_[0.0, np.full(n, np.inf)]
    least = []
    runs = []
    for _ in track(range(most), most, "segments"):
        before, starts = step(before)
        if starts is None:
            return None
        least.append(before[n])
        changes = run_starts(starts).astype(np.int32)  # the best start seldom changes from one end to the next
        runs.append((changes, starts[changes]))

    def last_start(k: int, ends: Array) -> Array:
        return runs[k][1][np.searchsorted(runs[k][0], ends, "right") - 1]

    return np.array(least), dynamic.traced_back(last_start, n, most)
