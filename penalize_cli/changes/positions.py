"""Rows ▶ signals: pool the repeats at each position."""

import numpy as np

from penalize_cli.changes.laws import Counts, Successes
from penalize_cli.changes.options import quantile
from penalize_cli.changes.order import Axis
from penalize_cli.changes.scales import Signal, is_binary, is_counts
from penalize_cli.data.arrays import Array, run_starts
from penalize_cli.data.columns import Column, require_numeric, require_ordinary_size
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, warning
from penalize_cli.data.errors import InputError
from penalize_cli.data.ties import as_rounded, least_gap
from penalize_cli.noise.neighbours import SPIKE, differences, median, usual_variance

TRIM = 1 / 3  # from each end of the repeats: of five timings, two may be spikes
ZEROS = 0.05  # whole numbers with this share of zeros count events; timings are never 0


def success_of(column: Column) -> str | None:
    """For text with two levels, such as fail and pass, the later in sorted order."""
    return max(column.levels) if column.kind == "text" and 1 <= len(column.levels) <= 2 else None


def as_numbers(column: Column) -> Column:
    success = success_of(column)
    if success is None:
        require_numeric(column)
        return column
    ones = column.values == column.levels.index(success)
    return Column(column.name, np.where(np.isnan(column.values), np.nan, ones))


def usable_rows(data: Data, y: Column, axis: Axis) -> Array:
    """In the order of the positions. A row with no trials or no exposure tells nothing, and counts as missing."""
    usable = np.isfinite(y.values) & (axis.of_rows >= 0)
    sizes = data.trials or data.exposure
    if sizes:
        usable &= np.isfinite(sizes.values)
        most = sizes.values if data.trials else np.where(sizes.values > 0, np.inf, sizes.values)
        wrong = usable & ((y.values < 0) | (y.values > most) | (y.values != np.rint(y.values)))
        if wrong.any():
            i = int(wrong.argmax())
            role = "successes among `trials`" if data.trials else "events over `exposure`"
            raise InputError(
                f'row {i + 1} has {y.values[i]:g} in "{y.name}" and {sizes.values[i]:g} in "{sizes.name}", '
                f"which is no whole count of {role}; check the two columns"
            )
        usable &= sizes.values > 0
    rows = np.flatnonzero(usable)
    if len(rows):
        require_ordinary_size(y.take(rows))
    return rows[np.argsort(axis.of_rows[rows], kind="stable")] if data.labels else rows


def unmeasured(y: Column, usable: Array, axis: Axis, start: int, may_be_zero: bool) -> list[Doubt]:
    """What a gate cannot pass in silence: values from `start` on that stand for a failure to measure.

    A timeout is written as inf. A broken benchmark reports 0 or −1, which its own noise could never have reached,
    or never have hit exactly, since its values lie many steps of their rounding above.
    """
    if not len(usable):
        return [warning("stopped.never", column=y.name)]
    values = y.values[usable]
    positions = axis.of_rows[usable]
    is_void = np.isinf(y.values) & (positions[-1] == len(axis) - 1)  # else it has stopped, which has its own warning
    if not may_be_zero and values.min() <= 0 < values.max() and not np.isin(values, (0, 1)).all():
        past = values[: min(np.searchsorted(positions, start) or len(values), np.flatnonzero(values > 0)[-1] + 1)]
        noise = np.sqrt(usual_variance(past)) if len(past) > 1 else 0
        is_void |= (y.values <= 0) & (np.mean(past <= 0) < ZEROS and median(past) > SPIKE * noise)
        is_void |= np.isin(y.values, (0, -1)) & (np.quantile(past, ZEROS) > SPIKE * least_gap(past))
    void = y.values[is_void & (axis.of_rows >= start)]
    return [warning("stopped.void", column=y.name, count=len(void), value=void[0])] if len(void) else []


def signal_of(data: Data, values: Array, rows: Array, axis: Axis, kind: str, statistic: str | None) -> Signal:
    """From the `values` of those `rows`."""
    values = as_rounded(values)
    starts = run_starts(axis.of_rows[rows])
    clock = axis.clock if len(starts) == len(axis) else axis.clock.take(axis.of_rows[rows[starts]])
    sizes = data.trials or data.exposure
    if sizes:
        totals = np.add.reduceat(sizes.values[rows].astype(float), starts)
        return Signal(np.add.reduceat(values, starts) / totals, totals, clock, Successes if data.trials else Counts)
    if len(starts) == len(rows):
        return Signal(values, np.ones(len(rows)), clock)
    repeats = np.diff(starts, append=len(rows))
    # Trimming would cut the events out of rare counts, and the failures out of passes.
    has_events = kind == "auto" and (np.mean(values == 0) > ZEROS or np.isin(values, (0, 1)).all())
    if not statistic and is_counts(values) and (kind in ("counts", "binary") or has_events):
        law = Successes if values.max() <= 1 and kind != "counts" else Counts
        return Signal(np.add.reduceat(values, starts) / repeats, repeats.astype(float), clock, law)
    summaries = _summaries(values, starts, repeats, statistic or ("mean" if has_events or is_binary(values) else ""))
    return Signal(summaries, _precisions(values, summaries, starts, repeats), clock)


def _summaries(values: Array, starts: Array, repeats: Array, statistic: str) -> Array:
    """A quantile, the mean, or by default the mean of the middle third."""
    group = np.repeat(np.arange(len(starts)), repeats)
    ordered = values[np.lexsort((values, group))]
    share = quantile(statistic)
    if share is not None:
        return np.interp(starts + share * (repeats - 1), np.arange(len(values)), ordered)
    rank = np.arange(len(values)) - starts[group]
    cut = np.minimum(np.rint((0 if statistic else TRIM) * repeats).astype(int), (repeats - 1) // 2)
    inner = (rank >= cut[group]) & (rank < (repeats - cut)[group])
    middles = ordered[starts + repeats // 2]  # about these, so that equal repeats give back exactly their value
    return middles + np.add.reduceat(inner * (ordered - middles[group]), starts) / (repeats - 2 * cut)


def _precisions(values: Array, summaries: Array, starts: Array, repeats: Array) -> Array:
    """1/(τ² + σ²/r), where τ² is the variance between positions, scaled to the mean 1."""
    if len(starts) < 2 or repeats.min() == repeats.max():
        return np.ones(len(starts))
    within = np.mean(np.delete(differences(values), starts[1:] - 1) ** 2)
    between = max(usual_variance(summaries) - within * np.mean(1 / repeats), within / repeats.max())
    precisions = 1 / (between + within / repeats) if between else np.ones(len(starts))
    return precisions / precisions.mean()
