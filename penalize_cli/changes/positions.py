"""Rows ▶ signals: sort by x, and pool the repeats at each position."""

from dataclasses import dataclass

import numpy as np

from penalize_cli.changes.scales import Signal, is_binary, is_counts
from penalize_cli.changes.spikes import difference_variance, median
from penalize_cli.data.arrays import Array, run_starts
from penalize_cli.data.columns import Column, require_ordinary_size
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.data.ties import as_rounded
from penalize_cli.losses import BINOMIAL, POISSON

TRIM = 1 / 3  # from each end of the repeats: of five timings, two may be spikes
ZEROS = 0.05  # whole numbers with this share of zeros count events; timings are never 0
REGULAR = 0.82  # of the gaps in x are equal on a grid with holes; business days, at 0.8, are their own grid


@dataclass(frozen=True)
class Axis:
    """The positions, counted from 0 here."""

    labels: Column  # one for each position
    of_rows: Array  # each row's position, or −1 if it has no x
    ticks: Array  # the time of each position, in whole steps: they skip where x does
    reordered: bool = False

    @classmethod
    def of(cls, data: Data) -> "Axis":
        n, x = data.n, data.labels
        if x is None:
            return cls(Column("row", np.arange(1, n + 1)), np.arange(n), np.arange(n))
        known = np.flatnonzero(np.isfinite(x.values))
        if not len(known):
            raise InputError(f'column "{x.name}" has no values; choose another with `x`')
        values, first, inverse = np.unique(x.values[known], return_index=True, return_inverse=True)
        if x.kind == "text":
            order = np.argsort(first)
            values, inverse = values[order], np.argsort(order)[inverse]
        of_rows = np.full(n, -1)
        of_rows[known] = inverse
        ticks = np.arange(len(values)) if x.kind == "text" else _ticks(values)
        return cls(x.holding(values), of_rows, ticks, x.kind != "text" and bool((np.diff(first) < 0).any()))

    def __len__(self) -> int:
        return len(self.ticks)


def _ticks(x: Array) -> Array:
    """A missing day must not shift the days of the week."""
    if len(x) > 2:
        steps = np.diff(x) / median(np.diff(x))
        whole = np.rint(steps)
        on_grid = np.abs(steps - whole).max() < 0.01 and whole.min() >= 1 and whole.sum() < 2 * len(x)
        if on_grid and np.mean(whole == 1) > REGULAR:
            return np.concatenate([[0], np.cumsum(whole)]).astype(int)
    return np.arange(len(x))


def usable_rows(data: Data, y: Column, axis: Axis) -> Array:
    """A row with no trials or no exposure tells nothing, and counts as missing."""
    usable, sizes = np.isfinite(y.values) & (axis.of_rows >= 0), data.trials or data.exposure
    if sizes is None:
        return usable
    usable &= np.isfinite(sizes.values)
    wrong = usable & ((y.values < 0) | (sizes.values < 0) | ((y.values > 0) & (sizes.values == 0)))
    wrong |= usable & (y.values != np.rint(y.values))
    if data.trials:
        wrong |= usable & (y.values > sizes.values)
    if wrong.any():
        i, role = int(wrong.argmax()), "successes among `trials`" if data.trials else "events over `exposure`"
        raise InputError(
            f'row {i + 1} has {y.values[i]:g} in "{y.name}" and {sizes.values[i]:g} in "{sizes.name}", '
            f"which is no whole count of {role}; check the two columns"
        )
    return usable & (sizes.values > 0)


def signal_of(data: Data, y: Column, axis: Axis, usable: Array, kind: str) -> tuple[Signal, Array]:
    """The signal, and the position of each of its values."""
    rows = np.flatnonzero(usable)
    if data.labels:
        rows = rows[np.argsort(axis.of_rows[rows], kind="stable")]
    values, positions, sizes = y.values[rows].astype(float), axis.of_rows[rows], data.trials or data.exposure
    require_ordinary_size(y.holding(values))
    values = as_rounded(values)
    starts = run_starts(positions)
    repeats, ticks = np.diff(starts, append=len(rows)), axis.ticks[positions[starts]]
    has_events = kind == "auto" and (np.mean(values == 0) > ZEROS or np.isin(values, (0, 1)).all())
    if sizes:
        totals = np.add.reduceat(sizes.values[rows].astype(float), starts)
        signal = Signal(np.add.reduceat(values, starts) / totals, totals, ticks, BINOMIAL if data.trials else POISSON)
    elif len(starts) == len(rows):
        signal = Signal(values, np.ones(len(rows)), ticks)
    elif is_counts(values) and (kind in ("counts", "binary") or has_events):
        # Trimming would cut the events out of rare counts, and the failures out of passes.
        likelihood = BINOMIAL if values.max() <= 1 and kind != "counts" else POISSON
        signal = Signal(np.add.reduceat(values, starts) / repeats, repeats.astype(float), ticks, likelihood)
    else:
        trim = 0 if has_events or is_binary(values) else TRIM
        signal = Signal(*_pooled(values, starts, repeats, trim), ticks)
    return signal, positions[starts]


def _pooled(values: Array, starts: Array, repeats: Array, trim: float) -> tuple[Array, Array]:
    """Trimmed means, and their precisions 1/(τ² + σ²/r), where τ² is the variance between positions."""
    group = np.repeat(np.arange(len(starts)), repeats)
    ordered, rank = values[np.lexsort((values, group))], np.arange(len(values)) - starts[group]
    cut = np.minimum(np.rint(trim * repeats).astype(int), (repeats - 1) // 2)
    middles = ordered[starts + repeats // 2]
    # About the middle value, so that equal repeats give back exactly that value.
    inner = (rank >= cut[group]) & (rank < (repeats - cut)[group])
    means = middles + np.add.reduceat(inner * (ordered - middles[group]), starts) / (repeats - 2 * cut)
    if len(means) < 2 or repeats.min() == repeats.max():
        return means, np.ones(len(means))
    within = np.mean(np.diff(values)[group[1:] == group[:-1]] ** 2) / 2
    between = max(difference_variance(means) / 2 - within * np.mean(1 / repeats), within / repeats.max())
    precisions = 1 / (between + within / repeats) if between else np.ones(len(means))
    return means, precisions / precisions.mean()
