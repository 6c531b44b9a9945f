"""The best segmentation for each number of segments. The engines are exact, so the choice only changes the time."""

from collections.abc import Callable
from functools import partial

import numpy as np

from penalize_cli.changes.segmentation.costs import Costs, Mean, SegmentModel
from penalize_cli.changes.segmentation.dual import one_more_segment
from penalize_cli.data.arrays import Array, blocks, run_starts
from penalize_cli.data.errors import InputError, is_installed
from penalize_cli.data.progress import track

QUICK_WORK = 10**9  # n² × segments that the plain recursion does in the time that numba takes to load
PLAIN_WORK = 10**11  # the same, in about a minute
COMPILED_WORK = 10**9  # n × segments, in a few minutes
PRUNED_WORK = 2 * 10**7
PER_COLUMN = 10  # a column's costs take as long as this many segments
MOST_STARTS = 4000  # kept for each row, on average: with more, pruning has failed and the time is quadratic

Path = tuple[Array, list[Array]]  # the least deviance with 1, 2, … segments, and where these end


def segmentations(model: SegmentModel, y: Array, positions: Array, most: int, fewest: int) -> Path:
    """With up to `most` segments, or as many from `fewest` as the limits allow. `y` has a row for each column."""
    columns, n = y.shape
    may_compile = isinstance(model, Mean) and columns == 1
    is_compiled = may_compile and is_installed("numba")
    plain = PLAIN_WORK // n**2 - PER_COLUMN * columns
    pruned = COMPILED_WORK // n if is_compiled else PRUNED_WORK // (n * columns * model.parameters**2)
    most = min(most, max(plain, pruned))
    if most < fewest:
        remedies = ['install numba (the "fast" extra: pip install numba)'] if may_compile and not is_compiled else []
        remedies += ["use penalize changes", "average it in blocks"]
        remedies += [f"pass `max_dim={most}`"] if most >= 10 else []
        limit = "are past the limit of the exact search"
        raise InputError(f"{n:,} rows with up to {fewest:,} segments {limit}; {', or '.join(remedies)}")

    found = None
    if is_compiled and n * n * most > QUICK_WORK:
        from penalize_cli.changes.segmentation.functional import functional_step

        found = by_steps(functional_step(np.ascontiguousarray(y[0]), model.min_size, MOST_STARTS), n, most)
    elif plain < most or n >= 10_000 * columns * model.parameters**2:
        # The plain recursion shares each cost among all the counts, which pruning repays only on long series.
        costs = Costs(model, y[0] if columns == 1 else y, np.ones(n), positions)
        found = by_steps(partial(one_more_segment, costs, budget=MOST_STARTS), n, most)
        found = found and (found[0] + model.remainder(y).sum(), found[1])
    if not found and plain < fewest:
        raise InputError(
            "the series has such long stretches with no change, or is so smooth, that the exact search would take "
            "hours; use penalize changes, average it in blocks, or fit a curve with `family=spline`"
        )
    return found or by_recursion(model, y, positions, min(most, plain))


def by_recursion(model: SegmentModel, y: Array, positions: Array, most: int) -> Path:
    """Dynamic programming, in O(D n²)."""
    n = y.shape[1]
    least = np.full((most, n + 1), np.inf)
    last_start = np.zeros((most, n + 1), np.int32)
    for end in range(model.min_size, n + 1):
        # Sums run backwards from the segment's last value, so that a huge level elsewhere costs no precision.
        back = y[:, end - 1 :: -1] - y[:, end - 1 : end]
        times = positions[end - 1 :: -1] - positions[end - 1]
        sums = (values.cumsum(axis=-1) for values in model.statistics(back, np.ones(end), times))
        deviances = (model.cost(*sums) + model.remainder(back).cumsum(axis=-1)).sum(axis=0)
        cost = np.ascontiguousarray(deviances[model.min_size - 1 :][::-1])  # from each start
        least[0, end] = cost[0]
        for k in blocks(min(most, end // model.min_size) - 1, end, 1 << 16):
            totals = least[k, : len(cost)] + cost
            starts = totals.argmin(axis=1)
            after = slice(k.start + 1, k.stop + 1)
            last_start[after, end] = starts
            least[after, end] = totals[np.arange(len(starts)), starts]
    return least[:, n], _traced_back(lambda k, ends: last_start[k, ends], n, most)


def by_steps(step: Callable[[Array], tuple[Array, Array | None]], n: int, most: int) -> Path | None:
    """Each `step` adds a segment to the best segmentation of each prefix. None if its pruning fails."""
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

    return np.array(least), _traced_back(last_start, n, most)


def _traced_back(last_start: Callable[[int, Array], Array], n: int, most: int) -> list[Array]:
    """`last_start(k, ends)` is where the last of k + 1 segments starts, in the best way to reach each end."""
    ends = np.full((most, most), n)
    for k in range(most - 1, 0, -1):
        ends[k:, k - 1] = last_start(k, ends[k:, k])
    return [ends[k, : k + 1] for k in range(most)]
