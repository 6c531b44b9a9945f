"""The changes of a series ▶ the fields of their record."""

from collections import Counter
from typing import Any

import numpy as np

from penalize_cli.changes.candidates import Segmentation
from penalize_cli.changes.joint import Change
from penalize_cli.changes.options import ChangesOptions, count
from penalize_cli.changes.order import Window
from penalize_cli.changes.positions import success_of
from penalize_cli.changes.select import Changes, find_changes
from penalize_cli.changes.shifts import Shift
from penalize_cli.changes.tracks import Track
from penalize_cli.data.dataset import Data
from penalize_cli.data.text import listing, plural
from penalize_cli.report.changes.charts import series_charts
from penalize_cli.report.changes.phrases import KINDS, described
from penalize_cli.report.content import Estimate, Report
from penalize_cli.report.segments import SegmentTable

Fields = dict[str, Any]


def run_changes(data: Data, options: ChangesOptions, window: Window | None = None) -> Report:
    result = find_changes(data, options, window)
    used = [track for track in result.tracks if not track.left_out]
    lead = max(used, key=lambda track: len(track.shifts))
    segments = _segments(result)
    changes = [_change(result, change) for change in result.changes]
    incidents = _incidents(result)
    model = plural(len(changes), "change") if changes else "no change"
    selected = {
        "model": f"{model}, {plural(len(incidents), 'incident')}" if incidents else model,
        "complexity": len(segments.ends),
        "kind": Counter(track.fit.kind for track in used).most_common(1)[0][0],
        "season": next(filter(None, (_period(track.fit) for track in used)), None),
        "segments": len(segments.ends),
        "breaks": segments.rows[segments.ends[:-1] - 1],
        "segment_table": segments.records(),
        "changes": changes,
        "incidents": incidents,
        "columns": [_column(track) for track in result.tracks],
    }
    table, index = _table(lead)
    return Report(
        "changes",
        "changepoints",
        result.rows,
        selected,
        None,
        lead.choice.price,
        table,
        index,
        {"method": "penalized likelihood", "column": lead.name},
        estimate=lambda: Estimate(segments.columns()),
        charts=lambda: series_charts(result),
        assumed=_assumed(result),
        doubts=result.doubts,
        extra={"x": result.axis.labels.name, "positions": len(result.axis), **_gate(result)},
    )


def _period(fit: Segmentation) -> int | None:
    return fit.scale.season.length if fit.scale.season else None


def _column(track: Track) -> Fields:
    rivals = [
        {"kind": rival.fit.shape, "logarithm": rival.fit.scale.logarithm}
        | {"season": _period(rival.fit), "segments": rival.fit.breaks + 1, "criterion": rival.score}
        for rival in track.choice.rivals
    ]
    return {
        "name": track.name,
        "kind": track.fit.kind,
        "logarithm": track.fit.scale.logarithm,
        "season": _period(track.fit),
        "noise": track.best.law.name,
        "rho": track.best.memory.rho,
        "outliers": track.positions[track.spikes] + 1,
        "used": not track.left_out,
        "kinds": rivals,
    }


def _place(result: Changes, change: Change) -> Fields:
    positions = np.array([change.position, change.low, change.high])
    rows = dict(zip(("row", "row_low", "row_high"), (positions + 1).tolist(), strict=True))
    labels = dict(zip(("at", "at_low", "at_high"), result.axis.labels.take(positions).as_text(), strict=True))
    return rows | labels | {"provisional": change.lead.provisional}


def _sizes(shift: Shift, track: Track) -> Fields:
    fields = {"aspect": shift.aspect, "before": shift.before.value, "after": shift.after.value}
    fields |= {"size": shift.size, "size_low": shift.size - shift.margin, "size_high": shift.size + shift.margin}
    fields |= zip(("percent", "percent_low", "percent_high"), (shift.percent, *shift.percent_range), strict=True)
    if shift.others:
        name = "slope" if track.fit.model.sloped else "sd"
        fields |= zip((f"{name}_before", f"{name}_after"), shift.others, strict=True)
    return fields


def _change(result: Changes, change: Change) -> Fields:
    tracks = {track.name: track for track in result.tracks}
    failed = {(each.track.name, shift.place) for each in result.judgements for shift in each.failures}
    sizes = {
        name: _sizes(shift, tracks[name]) | {"fails": (name, shift.place) in failed}
        for name, shift in change.shifts.items()
    }
    fields = _place(result, change) | next(iter(sizes.values()))
    return fields | {"columns": list(sizes), "by_column": sizes, "fails": any(each["fails"] for each in sizes.values())}


def _incidents(result: Changes) -> list[Fields]:
    found = [(incident, track) for track in result.tracks for incident in track.incidents]
    incidents = []
    for incident, track in sorted(found, key=lambda pair: -pair[0].severity):
        positions = track.positions[[incident.first, incident.last, incident.peak]]
        at, until, peak_at = result.axis.labels.take(positions).as_text()
        peak = track.fit.scale.signal.values[incident.peak]
        place = {"row": positions[0] + 1, "at": at, "until": until, "peak_at": peak_at}
        incidents.append(place | {"peak": peak, "size": peak - incident.expected, "column": track.name})
    return incidents


def _gate(result: Changes) -> Fields:
    if result.gate is None:
        return {"gate": None, "failures": [], "detectable": None}
    options = result.options
    findings = [
        {"column": track.name} | _place(result, Change.of(track, shift)) | _sizes(shift, track)
        for track, failures, _ in result.judgements
        for shift in failures
    ]
    limits = [each.resolution for each in result.judgements if each.resolution]
    resolution = max((abs(each.percent) for each in limits), default=np.nan)
    bases = [100 if options.is_relative else abs(each.before.value) for each in limits]
    gate = {
        "fail_on": options.fail_on,
        "min_change": options.min_change,
        "within": count(options.within) or options.within,
        "direction": result.gate.direction,
        "resolution": resolution,
        "findings": findings,
    }
    failures = [described(finding, result.axis.labels.name) for finding in findings]
    detectable = max([resolution, *(100 * options.least_change / base for base in bases if base)])
    return {"gate": gate, "failures": failures, "detectable": detectable}


def _segments(result: Changes) -> SegmentTable:
    """Over the positions that have a value; a column's level is the mean of its fit there."""
    present = np.zeros(len(result.axis), bool)
    for track in result.tracks:
        present[track.positions] = True
    positions = np.flatnonzero(present)
    cuts = np.array(sorted({0, *(change.position for change in result.breaks), len(present)}))
    names = ["level", *sorted({_other(track) for track in result.tracks} - {""}, reverse=True), "jump"]
    measures = {name: np.full((len(result.tracks), len(cuts) - 1), np.nan) for name in names}
    for j, track in enumerate(result.tracks):
        bounds = np.searchsorted(track.positions, cuts)
        sizes = bounds[1:] - bounds[:-1]
        filled = np.flatnonzero(sizes)
        starts = bounds[filled]
        fitted = track.fit.scale.restored(track.levels.mean)
        measures["level"][j, filled] = np.add.reduceat(fitted, starts) / sizes[filled]
        measures["jump"][j, filled[1:]] = fitted[starts[1:]] - fitted[starts[1:] - 1]
        if _other(track):
            measures[_other(track)][j, filled] = track.levels.others[np.searchsorted(track.fit.ends, starts, "right")]
    columns = [track.name for track in result.tracks]
    labels = result.axis.labels.take(positions)
    return SegmentTable(labels, positions + 1, positions.searchsorted(cuts[1:]), columns, measures)


def _other(track: Track) -> str:
    return "slope" if track.fit.model.sloped else "sd" if track.fit.model.own_variance else ""


def _table(track: Track) -> tuple[Fields, int]:
    """For each count of segments, the best segmentation that was tried."""
    choice = track.choice
    best = {breaks: contrast for contrast, breaks in sorted(choice.path, reverse=True)}
    counts = np.array(sorted(best))
    contrasts = np.array([best[breaks] for breaks in counts.tolist()])
    penalties = (0 if choice.wanders else choice.price) * counts
    table = {"model": [plural(breaks + 1, "segment") for breaks in counts.tolist()], "complexity": counts + 1}
    table |= {"contrast": contrasts, "penalty": penalties, "criterion": contrasts + penalties}
    return table, int(np.searchsorted(counts, choice.best.fit.breaks))


def _assumed(result: Changes) -> list[str]:
    data = result.data
    options = result.options
    successes = {y.name: success_of(y) for y in data.y}
    kinds: dict[str, list[str]] = {}
    for track in result.tracks:
        scale = track.fit.scale
        kind = "amounts" if scale.is_amounts and not track.fit.degree else track.fit.shape
        words = KINDS[kind] + (" (in logarithms)" if scale.logarithm and kind != "log-mean" else "")
        name = f'{track.name} = "{successes[track.name]}"' if successes[track.name] else track.name
        kinds.setdefault("drift" if track.left_out else words, []).append(name)
    sizes = data.trials or data.exposure
    units = [f" in {column.take(slice(1)).as_text()[0]}" for column in data.x if column.name == options.unit]
    per = f" per {sizes.name}" if sizes else "".join(units)
    assumed = [f"{listing(columns, 4)}{per}: {kind}" for kind, columns in kinds.items()]
    assumed += [f"the {options.statistic} of the repeats"] if options.statistic else []
    assumed += [f"a level for each {options.adjust}"] if options.adjust else []
    return [*assumed, f"in the order of {data.labels.name if data.labels else 'the rows'}"]
