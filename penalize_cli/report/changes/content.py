"""The changes of a series ▶ the fields of their record."""

from collections import Counter
from typing import Any

import numpy as np

from penalize_cli.changes.columns import Track
from penalize_cli.changes.fits import Fit
from penalize_cli.changes.joint import Change
from penalize_cli.changes.laws import Counts
from penalize_cli.changes.options import ChangesOptions
from penalize_cli.changes.select import Changes, find_changes, success_of
from penalize_cli.changes.shifts import Shift
from penalize_cli.data.dataset import Data
from penalize_cli.data.text import listing, plural
from penalize_cli.report.changes.charts import series_charts
from penalize_cli.report.changes.phrases import KINDS, described
from penalize_cli.report.content import Estimate, Report
from penalize_cli.report.segments import SegmentTable


def run_changes(data: Data, options: ChangesOptions) -> Report:
    return changes_report(find_changes(data, options))


def changes_report(result: Changes) -> Report:
    used = [track for track in result.tracks if not track.left_out]
    lead = max(used, key=lambda track: len(track.shifts))
    segments, changes = _segments(result), [_change(result, change) for change in result.changes]
    selected = {
        "model": plural(len(changes), "change") if changes else "no change",
        "complexity": len(changes) + 1,
        "kind": Counter(track.choice.fit.kind for track in used).most_common(1)[0][0],
        "season": next(filter(None, (_period(track.choice.fit) for track in used)), None),
        "segments": len(changes) + 1,
        "breaks": segments.rows[segments.ends[:-1] - 1],
        "segment_table": segments.records(),
        "changes": changes,
        "columns": [_column(track) for track in result.tracks],
    }
    fields = dict(zip(map(id, result.changes), changes, strict=True))
    failures = [
        described(fields[id(failure.change)], failure.column, result.axis.labels.name) for failure in result.failures
    ]
    for failure in result.failures:
        change = fields[id(failure.change)]
        change["fails"] = change["by_column"][failure.column]["fails"] = True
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
        extra={
            "x": result.axis.labels.name,
            "positions": len(result.axis),
            "gate": _gate(result),
            "failures": failures,
        },
    )


def _period(fit: Fit) -> int | None:
    return fit.scale.season.period if fit.scale.season else None


def _column(track: Track) -> dict[str, Any]:
    fit, law = track.choice.fit, track.choice.fit.law
    noise = "gaussian" if law and law.parameters == 1 else "mixture"
    if isinstance(law, Counts):
        noise = ("overdispersed " if law.excess else "") + law.likelihood.name
    rivals = [
        {"kind": "curve" if rival.degree else rival.kind, "logarithm": rival.scale.logarithm, "season": _period(rival)}
        | {"segments": rival.breaks + 1, "criterion": rival.score}
        for rival in sorted(track.choice.rivals, key=lambda rival: rival.score)
    ]
    return {
        "name": track.name,
        "kind": fit.kind,
        "logarithm": fit.scale.logarithm,
        "season": _period(fit),
        "noise": noise,
        "rho": fit.memory.rho,
        "outliers": track.positions[track.spikes] + 1,
        "used": not track.left_out,
        "kinds": rivals,
    }


def _sizes(shift: Shift, sloped: bool) -> dict[str, Any]:
    fields = {"aspect": shift.aspect, "before": shift.before, "after": shift.after}
    for name, value, (low, high) in (
        ("size", shift.after - shift.before, shift.size_range),
        ("percent", shift.percent, shift.percent_range),
    ):
        fields |= {name: value, f"{name}_low": low, f"{name}_high": high}
    if shift.others:
        name = "slope" if sloped else "sd"
        fields |= dict(zip((f"{name}_before", f"{name}_after"), shift.others, strict=True))
    return fields


def _change(result: Changes, change: Change) -> dict[str, Any]:
    sloped = {track.name: track.choice.fit.model.sloped for track in result.tracks}
    at, low, high = result.axis.labels.take(np.array([change.position, change.low, change.high])).as_text()
    sizes = {name: _sizes(shift, sloped[name]) | {"fails": False} for name, shift in change.shifts.items()}
    return {
        "row": change.position + 1,
        "row_low": change.low + 1,
        "row_high": change.high + 1,
        "at": at,
        "at_low": low,
        "at_high": high,
        **next(iter(sizes.values())),
        "columns": list(change.shifts),
        "by_column": sizes,
        "provisional": change.lead.provisional,
    }


def _segments(result: Changes) -> SegmentTable:
    """Over the positions that have a value; a column's level is the mean of its fit there."""
    present = np.zeros(len(result.axis), bool)
    for track in result.tracks:
        present[track.positions] = True
    positions = np.flatnonzero(present)
    cuts = np.array([0, *(change.position for change in result.changes), len(present)])
    measures = {name: np.full((len(result.tracks), len(cuts) - 1), np.nan) for name in ("level", "slope", "sd", "jump")}
    for j, track in enumerate(result.tracks):
        bounds, fitted = np.searchsorted(track.positions, cuts), track.levels.fitted()
        filled = np.flatnonzero(np.diff(bounds))
        starts, sizes = bounds[filled], np.diff(bounds)[filled]
        measures["level"][j, filled] = np.add.reduceat(fitted, starts) / sizes
        if track.choice.fit.model.parameters > 1:
            name = "slope" if track.choice.fit.model.sloped else "sd"
            measures[name][j, filled] = track.levels.others[np.searchsorted(track.levels.fit.ends, starts, "right")]
        measures["jump"][j, filled[1:]] = fitted[starts[1:]] - fitted[starts[1:] - 1]
    measures = {name: values for name, values in measures.items() if name == "jump" or not np.isnan(values).all()}
    names = [track.name for track in result.tracks]
    return SegmentTable(
        result.axis.labels.take(positions), positions + 1, np.searchsorted(positions, cuts[1:]), names, measures
    )


def _table(track: Track) -> tuple[dict[str, Any], int]:
    """For each count of segments, the best segmentation that was tried."""
    choice = track.choice
    price = 0 if choice.wanders else choice.price
    best = {fit.breaks: fit for fit in sorted(choice.path, key=lambda fit: -fit.deviance)}
    counts = np.array(sorted(best))
    deviances = np.array([best[count].deviance for count in counts.tolist()])
    table = {
        "model": [plural(count + 1, "segment") for count in counts.tolist()],
        "complexity": counts + 1,
        "contrast": deviances,
        "penalty": price * counts,
        "criterion": deviances + price * counts,
    }
    return table, int(np.searchsorted(counts, choice.fit.breaks))


def _assumed(result: Changes) -> list[str]:
    data, labels, kinds = result.data, result.axis.labels, dict[str, list[str]]()
    names = {y.name: f'{y.name} = "{success}"' if (success := success_of(y)) else y.name for y in data.y}
    for track in result.tracks:
        fit = track.choice.fit
        kind = "curve" if fit.curve is not None else "amounts" if fit.scale.coarse else fit.kind
        logarithms = " (in logarithms)" if fit.scale.logarithm and kind != "log-mean" else ""
        kinds.setdefault("drift" if track.left_out else KINDS[kind] + logarithms, []).append(names[track.name])
    sizes = data.trials or data.exposure
    per = f" per {sizes.name}" if sizes else ""
    order = "the rows" if data.labels is None else labels.name + (", as first met" if labels.kind == "text" else "")
    return [*(f"{listing(columns, 4)}{per}: {kind}" for kind, columns in kinds.items()), f"in the order of {order}"]


def _gate(result: Changes) -> dict[str, Any] | None:
    options = result.options
    return None if options.fail_on is None else {k: getattr(options, k) for k in ("fail_on", "min_change", "within")}
