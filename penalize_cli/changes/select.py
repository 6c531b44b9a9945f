"""The recipe: order the rows, choose for each column, join their changes, and apply the gate."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from penalize_cli.changes import joint
from penalize_cli.changes.adjust import adjusted, explains
from penalize_cli.changes.gate import Gate, Judgement, worse_in
from penalize_cli.changes.incidents import is_habit, over_blocks
from penalize_cli.changes.options import ChangesOptions, count, duration
from penalize_cli.changes.order import Axis, Window
from penalize_cli.changes.positions import as_numbers, signal_of, unmeasured, usable_rows
from penalize_cli.changes.scales import Signal, is_binary, is_counts
from penalize_cli.changes.search import choose
from penalize_cli.changes.season import Period
from penalize_cli.changes.shifts import Levels
from penalize_cli.changes.tracks import Track
from penalize_cli.data.arrays import Array, run_starts
from penalize_cli.data.columns import Column, require_numeric
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.errors import InputError
from penalize_cli.data.progress import track
from penalize_cli.data.text import listing

MOST_POSITIONS = 5_000_000  # at these limits, ten minutes or so
MOST_COLUMNS = 2000
MOST_VALUES = 10_000_000
TAILS = (10, 5, 2.5, 1)  # percentages of the repeats that a gate also watches, where they hold two values


class Rows(NamedTuple):
    """The usable rows of one column, in order, and their values once adjusted."""

    name: str
    rows: Array
    values: Array


@dataclass
class Changes:
    """`data.y` are the signals, and `data.x` other columns: units, machines, dates that do not order the rows."""

    data: Data
    options: ChangesOptions
    axis: Axis
    doubts: list[Doubt]
    gate: Gate | None = None
    rows: int = 0  # those used
    tracks: list[Track] = field(default_factory=list)
    judgements: list[Judgement] = field(default_factory=list)  # of the tracks, and of their tails
    breaks: list[joint.Change] = field(default_factory=list)
    changes: list[joint.Change] = field(default_factory=list)  # the breaks that last


def find_changes(data: Data, options: ChangesOptions, window: Window | None = None) -> Changes:
    """`window` is that of a whole file, of which these rows are one group."""
    if data.trials and data.exposure:
        raise InputError("counts are either successes among `trials` or events over `exposure`; pass one")
    require_numeric(*filter(None, [data.trials, data.exposure]))
    if (data.trials or data.exposure) and (options.statistic or options.adjust):
        raise InputError("counts with `trials` or `exposure` are added up; `statistic` and `adjust` do not apply")
    axis = Axis.of(data.labels, data.n)
    _require_size(len(axis), len(data.y))
    result = Changes(data, options, axis, [*data.doubts, *axis.doubts])
    if not axis.labels.is_date:
        result.doubts += [doubt for column in data.x if column.is_date for doubt in axis.against(column)]
    if options.fail_on:
        window = window.for_group(axis.labels, options.within) if window else Window.of(axis.labels, options.within)
        result.gate = Gate(options, _direction(result), window.start(axis), _accepted(axis, options))

    columns = [each for each in (_rows_of(result, y) for y in data.y) if len(each.rows)]
    if not columns:
        raise InputError(f'column "{data.y[0].name}" has no values; choose another with `y`')
    shown = track(columns, len(columns), "columns") if len(columns) > 1 else columns
    result.tracks = joint.sharing([_track(result, each, options.statistic) for each in shown])
    if result.gate and window:
        _judge(result, result.gate, columns, window)
    result.breaks = joint.breaks_of(result.tracks)
    lasting = ((each, shift) for each in result.tracks for _, shift in each.changes.values())
    result.changes = joint.merged(result.tracks, lasting)

    used = np.zeros(data.n, bool)
    for each in columns:
        used[each.rows] = True
    result.rows = int(used.sum())
    if len(columns[0].rows) > len(result.tracks[0].positions):
        result.doubts.append(note("repeats.positions", rows=result.rows, positions=len(axis), column=axis.labels.name))
    result.doubts += [doubt for each in result.tracks for doubt in each.doubts(axis.labels)]
    if any(change.lead.provisional for change in result.changes):
        result.doubts.append(note("provisional"))
    return result


def _rows_of(result: Changes, column: Column) -> Rows:
    data = result.data
    y = as_numbers(column)
    rows = usable_rows(data, y, result.axis)
    if len(rows) < data.n:
        result.doubts.append(note("rows-dropped", rows=np.delete(np.arange(data.n), rows) + 1, columns=[y.name]))
    if result.gate:
        may_be_zero = bool(data.trials or data.exposure) or -1 in result.gate.ways  # or a fall to it fails anyway
        result.doubts += unmeasured(y, rows, result.axis, result.gate.start, may_be_zero)
    values = y.values[rows].astype(float)
    if not len(rows) or data.trials or data.exposure or (is_binary(values) and not result.options.adjust):
        return Rows(y.name, rows, values)
    positions = result.axis.of_rows[rows]
    for other in data.x:
        levels = other.take(rows)
        if other.name == result.options.adjust:
            values = adjusted(values, levels)
            start = np.searchsorted(positions, result.gate.start) if result.gate else 0
            if start and not np.isin(levels.values[-1], levels.values[:start]):
                result.doubts.append(warning("other-column.new", column=other.name, level=levels.as_text()[-1]))
        elif other.name != result.options.unit and explains(values, levels):
            is_pool = np.isin(run_starts(levels.values), run_starts(positions)).all()  # one level at each position
            values = adjusted(values, levels) if is_pool else values
            result.doubts.append(
                warning("other-column." + ("pool" if is_pool else "mixed"), column=other.name, y=y.name)
            )
    return Rows(y.name, rows, values)


def _track(result: Changes, column: Rows, statistic: str | None) -> Track:
    options = result.options
    signal = signal_of(result.data, column.values, column.rows, result.axis, options.model, statistic)
    positions = result.axis.of_rows[column.rows]
    positions = positions[run_starts(positions)]
    if result.gate and options.within:
        signal = replace(signal, on_trial=min(int(np.sum(positions >= result.gate.start)), len(positions) // 4))
    _require_kind(column.name, signal, options.model)
    periods = _periods(column.name, signal, options.season)
    columns = len(result.data.y)
    choice = choose(signal, options.model, periods, columns)
    if is_habit(Levels(choice.best)):
        return Track.of(column.name, positions, over_blocks(choice, columns), choice.best.fit.breaks)
    return Track.of(column.name, positions, choice)


def _judge(result: Changes, gate: Gate, columns: list[Rows], window: Window) -> None:
    judgements = [gate.judged(each) for each in result.tracks]
    result.tracks = [judgement.track for judgement in judgements]
    for column, (each, failures, resolution) in zip(columns, judgements, strict=True):
        labels = result.axis.labels
        if labels.values[each.positions[-1]] != window.recent.values[-1]:
            (last,) = labels.take(each.positions[-1:]).as_text()
            (due,) = window.recent.take(slice(-1, None)).as_text()
            result.doubts.append(warning("stopped", column=each.name, x=labels.name, last=last, due=due))
        if not failures and resolution and gate.options.least_change and gate.is_large(resolution):
            size = f"{abs(resolution.percent):.3g}%" if gate.options.is_relative else f"{abs(resolution.size):.3g}"
            result.doubts.append(warning("too-noisy", column=each.name, size=size))
        if not (failures or gate.options.statistic or each.fit.scale.signal.law):
            result.judgements += _tails(result, gate, column, len(column.rows) / len(each.positions))
    result.judgements[:0] = judgements


def _tails(result: Changes, gate: Gate, column: Rows, repeats: float) -> list[Judgement]:
    """The first quantile that fails, since each is blind to a tail thinner than its own.

    A few pauses can move a far quantile, so those fail only once the change is no longer provisional.
    """
    for tail in (percent for percent in TAILS if repeats * percent / 100 >= 2):
        statistic = f"p{100 - tail if gate.ways[0] > 0 else tail:g}"
        named = column._replace(name=f"the {statistic} of {column.name}")
        judgement = gate.judged(_track(result, named, statistic))
        if any(tail == TAILS[0] or not shift.provisional for shift in judgement.failures):
            return [judgement._replace(resolution=None)]
    return []


def _direction(result: Changes) -> str:
    options = result.options
    if options.fail_on != "worse":
        return str(options.fail_on)
    column = next((each for each in result.data.x if each.name == options.unit), None)
    if column is None:
        raise InputError("`fail_on=worse` goes by the unit; name its column in `unit`, or pass rise or fall")
    units = column.holding(np.unique(column.values[np.isfinite(column.values)])).as_text() or [""]
    if len(units) > 1:
        raise InputError(
            f'one series is in several units ({listing(units)}); convert them, or add "{column.name}" to `by`'
        )
    if worse_in(units[0]) == "any":
        result.doubts.append(note("unknown-unit", unit=units[0]))
    return worse_in(units[0])


def _accepted(axis: Axis, options: ChangesOptions) -> Array:
    """A date stands for all its times, and a commit may be cut short, here or in the file."""

    def names(given: str, label: str) -> bool:
        short, long = sorted([given.replace(" ", "T"), label.replace(" ", "T")], key=len)
        return short == long or (len(short) >= 7 and axis.labels.kind != "number" and long.startswith(short))

    labels = axis.labels.as_text() if options.accept else []
    return np.flatnonzero([any(names(given, label) for given in options.accept) for label in labels])


def _periods(name: str, signal: Signal, season: str) -> list[Period] | None:
    """None if they are to be found."""
    seconds = duration(season)
    if seconds and signal.clock.local is None:
        raise InputError(f"`season={season}` needs dates in `x`; give the period in positions")
    if not (seconds or count(season)):
        return None if season == "auto" else []
    clock = signal.clock
    period = (
        Period.of_duration(f"every {season}", clock, seconds)
        if seconds
        else Period.of_ticks(clock.ticks, count(season) or 0)
    )
    if 2 * period.length > len(signal.values):
        raise InputError(f'`season={season}` needs two full periods, and "{name}" has {len(signal.values):,} positions')
    return [period]


def _require_size(positions: int, columns: int) -> None:
    if positions > MOST_POSITIONS or columns > MOST_COLUMNS or positions * columns > MOST_VALUES:
        raise InputError(
            f"{positions:,} positions of {columns:,} columns are past the limits ({MOST_POSITIONS:,} positions, "
            f"{MOST_COLUMNS:,} columns, {MOST_VALUES:,} values); use a coarser `x`, fewer columns in `y`, or `by`"
        )


def _require_kind(name: str, signal: Signal, kind: str) -> None:
    y = signal.values
    if kind == "log-mean" and y.min() <= 0:
        need = "values above 0"
    elif kind == "counts" and not (kind in signal.law.kinds if signal.law else is_counts(y)):
        need = "whole numbers from 0, and no `trials`"
    elif kind == "binary" and not (kind in signal.law.kinds if signal.law else is_binary(y)):
        need = "two values, or `trials`"
    else:
        return
    raise InputError(f'`model={kind}` needs {need}, which does not suit "{name}"; try `model=auto`')
