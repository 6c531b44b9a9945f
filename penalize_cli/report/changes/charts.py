"""A chart for each column of `changes`: the series, its segments, its season and its spikes."""

import numpy as np

from penalize_cli.changes.select import Changes
from penalize_cli.changes.tracks import Track
from penalize_cli.data.arrays import evenly
from penalize_cli.report.changes.phrases import KINDS
from penalize_cli.report.content import Chart, Series

MOST_COLUMNS = 8
MOST_NAMES = 12
LINE_POINTS = 5000


def series_charts(result: Changes) -> list[Chart]:
    """The columns that changed come first."""
    moved = {name for change in result.changes for name in change.shifts}
    tracks = sorted(result.tracks, key=lambda track: track.name not in moved)
    return [_chart(result, track) for track in tracks[:MOST_COLUMNS]]


def _chart(result: Changes, track: Track) -> Chart:
    labels = result.axis.labels
    fit = track.fit
    named = labels.kind in ("text", "clock")
    at = track.positions + 1 if named else labels.take(track.positions).as_axis()
    assert at is not None
    values = fit.scale.signal.values
    marks = np.zeros(fit.n, int)
    for incident in track.incidents:
        marks[incident.first : incident.last + 1] = 2
    marks[track.spikes] = 1
    layers = {name: marks == k for k, name in enumerate(("data", "spikes", "incidents"))}
    series = [Series("points", at[rows], values[rows], name) for name, rows in layers.items() if rows.any()]
    if not track.left_out:
        if fit.scale.season and fit.n <= LINE_POINTS:
            seasonal = fit.scale.restored(fit.scale.in_season(track.levels.mean))
            series.append(Series("line", at, seasonal, f"with the season of {fit.scale.season.length}"))
        drawn = np.union1d(evenly(fit.n, LINE_POINTS), [*(fit.ends - 1), *fit.ends[:-1]])
        series.append(Series("line", at[drawn], fit.scale.restored(track.levels.mean[drawn]), "segments"))
    title = "left out, since it drifts" if track.left_out else KINDS[fit.shape]
    ticks = _ticks(result) if named else {}
    return Chart(f"{track.name}: {title}", labels.name, track.name, series, ticks=ticks, wide=True)


def _ticks(result: Changes) -> dict[float, str]:
    """The names of the latest changes, of both ends, then of evenly spread positions, wherever there is room."""
    n = len(result.axis)
    chosen: list[int] = []
    for position in [*(change.position for change in reversed(result.changes)), 0, n - 1, *evenly(n, MOST_NAMES)]:
        if all(abs(position - other) >= n / (2 * MOST_NAMES) for other in chosen):
            chosen.append(position)
    positions = np.sort(chosen)
    return dict(zip((positions + 1.0).tolist(), result.axis.labels.take(positions).as_text(), strict=True))
