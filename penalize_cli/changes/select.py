"""The recipe: order the rows, choose for each column, join their changes, and apply the gate."""

from dataclasses import dataclass

import numpy as np

from penalize_cli.changes.columns import Track
from penalize_cli.changes.gate import Failure, failures_of
from penalize_cli.changes.joint import Change, shared_changes
from penalize_cli.changes.options import ChangesOptions
from penalize_cli.changes.positions import Axis, signal_of, usable_rows
from penalize_cli.changes.scales import Signal, is_binary, is_counts
from penalize_cli.changes.search import LEAST_POSITIONS, choose
from penalize_cli.data.columns import Column, require_numeric
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.data.progress import track
from penalize_cli.losses import BINOMIAL, POISSON

MOST_POSITIONS, MOST_COLUMNS, MOST_VALUES = 5_000_000, 2000, 10_000_000  # at the limit, ten minutes or so


@dataclass(frozen=True)
class Changes:
    data: Data
    options: ChangesOptions
    axis: Axis
    rows: int  # those used
    tracks: list[Track]
    changes: list[Change]
    failures: list[Failure]
    doubts: list[Doubt]


def find_changes(data: Data, options: ChangesOptions) -> Changes:
    if data.trials and data.exposure:
        raise InputError("counts are either successes among `trials` or events over `exposure`; pass one")
    require_numeric(*filter(None, [data.trials, data.exposure]))
    axis = Axis.of(data)
    _require_size(len(axis), len(data.y))
    tracks, doubts, used = list[Track](), list(data.doubts), np.zeros(data.n, bool)
    if axis.reordered:
        doubts.append(note("sorted", column=axis.labels.name))
    for column in track(data.y, len(data.y), "columns") if len(data.y) > 1 else data.y:
        y = _as_numbers(column)
        usable = usable_rows(data, y, axis)
        if not usable.all():
            doubts.append(note("rows-dropped", rows=np.flatnonzero(~usable) + 1, columns=[y.name]))
        if usable.any():
            signal, positions = signal_of(data, y, axis, usable, options.model)
            _require_fit(y.name, signal, options)
            tracks.append(Track.of(y.name, positions, choose(signal, options.model, options.period, len(data.y))))
            used |= usable
    if not tracks:
        raise InputError(f'column "{data.y[0].name}" has no values; choose another with `y`')

    if not all(each.restless for each in tracks):
        tracks = [each.set_aside() if each.restless else each for each in tracks]
    tracks, changes = shared_changes(tracks)
    if used.sum() > len(np.unique(axis.of_rows[used]) if data.labels else used):
        doubts.append(note("repeats.positions", rows=int(used.sum()), positions=len(axis), column=axis.labels.name))
    for each in tracks:
        short = len(each.positions) < LEAST_POSITIONS
        doubts += [warning("short-series", column=each.name, count=len(each.positions))] if short else each.doubts()
    if any(change.lead.provisional for change in changes):
        doubts.append(note("provisional"))
    return Changes(
        data, options, axis, int(used.sum()), tracks, changes, failures_of(changes, len(axis), options), doubts
    )


def success_of(column: Column) -> str | None:
    """For text with two levels, such as fail and pass, the later in sorted order."""
    return max(column.levels) if column.kind == "text" and 1 <= len(column.levels) <= 2 else None


def _as_numbers(column: Column) -> Column:
    if (success := success_of(column)) is None:
        require_numeric(column)
        return column
    ones = column.values == column.levels.index(success)
    return Column(column.name, np.where(np.isnan(column.values), np.nan, ones))


def _require_size(positions: int, columns: int) -> None:
    if positions > MOST_POSITIONS or columns > MOST_COLUMNS or positions * columns > MOST_VALUES:
        raise InputError(
            f"{positions:,} positions of {columns:,} columns are past the limits ({MOST_POSITIONS:,} positions, "
            f"{MOST_COLUMNS:,} columns, {MOST_VALUES:,} values); use a coarser `x`, fewer columns in `y`, or `by`"
        )


def _require_fit(name: str, signal: Signal, options: ChangesOptions) -> None:
    y, likelihood = signal.values, signal.likelihood
    needs = {
        "log-mean": ("values above 0", y.min() > 0),
        "counts": ("whole numbers from 0, and no `trials`", likelihood is POISSON or (not likelihood and is_counts(y))),
        "binary": ("two values, or `trials`", likelihood is BINOMIAL or (not likelihood and is_binary(y))),
    }
    need, met = needs.get(options.model, ("", True))
    if not met:
        raise InputError(f'`model={options.model}` needs {need}, which does not suit "{name}"; try `model=auto`')
    if options.period and 2 * options.period > len(y):
        raise InputError(f'`season={options.period}` needs two full periods, and "{name}" has {len(y):,} positions')
