"""A chart for each column of `changes`: the series, its segments, its season and its spikes."""

import numpy as np

from penalize_cli.changes.columns import Track
from penalize_cli.changes.select import Changes
from penalize_cli.data.arrays import evenly
from penalize_cli.report.changes.phrases import KINDS
from penalize_cli.report.content import Chart, Series

MOST_COLUMNS, MOST_NAMES, LINE_POINTS = 8, 12, 5000


def series_charts(result: Changes) -> list[Chart]:
    """The columns that changed come first."""
    moved = {name for change in result.changes for name in change.shifts}
    tracks = sorted(result.tracks, key=lambda track: track.name not in moved)
    return [_chart(result, track) for track in tracks[:MOST_COLUMNS]]


def _chart(result: Changes, track: Track) -> Chart:
    labels, fit, levels = result.axis.labels, track.levels.fit, track.levels
    named = labels.kind in ("text", "clock")
    at = track.positions + 1 if named else labels.take(track.positions).as_axis()
    assert at is not None
    values, n = fit.scale.signal.values, len(track.positions)
    usual = np.delete(np.arange(n), track.spikes)
    series = [Series("points", at[usual], values[usual], "data")]
    if len(track.spikes):
        series.append(Series("points", at[track.spikes], values[track.spikes], "spikes"))
    if not track.left_out:
        drawn = np.union1d(evenly(n, LINE_POINTS), [*(fit.ends - 1), *fit.ends[:-1]])
        if fit.scale.season and n <= LINE_POINTS:
            series.append(Series("line", at, levels.seasonal(), f"with the season of {fit.scale.season.period}"))
        series.append(Series("line", at[drawn], levels.fitted()[drawn], "segments"))
    title = "left out, since it drifts" if track.left_out else KINDS["curve" if fit.curve is not None else fit.kind]
    ticks = _ticks(result) if named else {}
    return Chart(f"{track.name}: {title}", labels.name, track.name, series, ticks=ticks, wide=True)


def _ticks(result: Changes) -> dict[float, str]:
    """The names of the latest changes, of both ends, then of evenly spread positions, wherever there is room."""
    n, chosen = len(result.axis), list[int]()
    changes = [change.position for change in reversed(result.changes)]
    for position in [*changes, 0, n - 1, *evenly(n, MOST_NAMES).tolist()]:
        if all(abs(position - other) >= n / (2 * MOST_NAMES) for other in chosen):
            chosen.append(position)
    chosen.sort()
    return dict(
        zip((position + 1.0 for position in chosen), result.axis.labels.take(np.array(chosen)).as_text(), strict=True)
    )
