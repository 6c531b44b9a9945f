"""The effect of a predictor as a line of text, as a panel and as rows of a file."""

from collections.abc import Mapping, Sequence

import numpy as np

from penalize_cli.data.arrays import evenly
from penalize_cli.data.columns import MISSING_LEVEL, Column
from penalize_cli.regression.explain.effects import Effect
from penalize_cli.report.console import number, shortened
from penalize_cli.report.content import Chart, Series

HEIGHTS = "▁▂▃▄▅▆▇"
SKETCHED = 12  # letters
MOST_LEVELS = 20  # in a panel: the lowest and the highest
MOST_CLASSES = 6
RUG = 300


def sketch(effect: Effect, classes: Sequence[str], least_range: float) -> tuple[str, str]:
    """The shape and the range of an effect; among several classes, on the one that it moves most."""
    knots, values, ends, _ = effect
    k = np.ptp(values, axis=0).argmax()
    heights = values[:, k]
    known = np.isfinite(knots.values)
    if effect.has_levels:
        levels = [shortened(level, 13) for level in _names(knots.take(np.argsort(heights)))]
        if len(levels) > 2 and len(" < ".join(levels)) > 2 * SKETCHED:
            levels[1:-1] = ["…"]
        shape = " < ".join(levels)
    else:
        heights = np.interp(np.linspace(ends[0], ends[1], 10 * SKETCHED), knots.values[known], heights[known])
        line = heights.reshape(SKETCHED, -1).mean(axis=1)
        shares = (line - (line.max() + line.min()) / 2) / max(np.ptp(line), least_range, 1e-300) + 0.5
        low, high = _short_names(knots.holding(ends))
        shape = f"{low:>6} {''.join(HEIGHTS[round(6 * share)] for share in shares)} {high}"
    return shape, number(np.ptp(heights), 3) + (f" {shortened(classes[k], 10)}" if values.shape[1] > 1 else "")


def panel(effect: Effect, column: Column, unit: str, classes: Sequence[str]) -> Chart:
    """With a curve for each of the classes that it moves most."""
    shown = np.sort(np.argsort(-np.ptp(effect.values, axis=0))[:MOST_CLASSES])
    curves = {classes[k] if len(classes) > 1 else "": effect.of_class(k) for k in shown}
    is_blank = np.isnan(effect.knots.values[-1]) and len(shown) == 1 and len(effect.values) > 3
    title = column.name + (f" (when blank: {effect.values[-1, 0]:+.3g})" if is_blank else "")
    return _panel(title, curves, column, unit)


def pair_panel(
    slices: Sequence[tuple[Column, Effect]], given: Mapping[str, Column], unit: str, classes: Sequence[str]
) -> Chart:
    """With a curve for each slice, on the class that is moved most."""
    k = int(np.max([np.ptp(effect.values, axis=0) for _, effect in slices], axis=0).argmax())
    curves = {" to ".join(dict.fromkeys(_short_names(ends))): effect.of_class(k) for ends, effect in slices}
    ends, effect = slices[0]
    title = f"{effect.knots.name}, by {ends.name}" + (f", on {classes[k]}" if len(classes) > 1 else "")
    return _panel(title, curves, given[effect.knots.name], unit)


def _panel(title: str, curves: Mapping[str, Effect], column: Column, unit: str) -> Chart:
    """Bands over a rug of `column`, or an interval for each level."""
    series = []
    if all(effect.has_levels for effect in curves.values()):
        ranked = (effect.knots.take(np.argsort(-effect.values[:, 0])) for effect in curves.values())
        levels = list(dict.fromkeys(name for knots in ranked for name in _names(knots)))
        del levels[MOST_LEVELS // 2 : -MOST_LEVELS // 2]
        shifts = np.linspace(-0.4, 0.4, len(curves) + 2)[1:-1]
        for (label, effect), shift in zip(curves.items(), shifts, strict=True):
            places = np.array([levels.index(name) if name in levels else -1 for name in _names(effect.knots)])
            shown = places >= 0
            ends = effect.band[:, shown, 0]
            series.append(Series("intervals", effect.values[shown, 0], places[shown] + shift, label, ends))
        return Chart(title, unit, "", series, categories=levels)
    for label, effect in curves.items():
        known = np.isfinite(effect.knots.values)
        x = np.asarray(effect.knots.take(known).as_axis())
        series.append(Series("band", x, effect.values[known, 0], label, effect.band[:, known, 0]))
    rug = np.asarray(column.holding(np.sort(column.values)[evenly(len(column.values), RUG)]).as_axis())
    return Chart(title, column.name, unit, [*series, Series("rug", rug, np.zeros(len(rug)))])


def _short_names(values: Column) -> list[str]:
    if values.kind == "number":
        return [MISSING_LEVEL if np.isnan(value) else number(value, 3) for value in values.values.tolist()]
    return [name[:10] if values.is_date else name for name in _names(values)]


def _names(knots: Column) -> list[str]:
    """With no exponent, since a cell such as -1e-05 is taken for a formula."""
    texts = knots.as_text()
    if knots.kind == "number":
        texts = [text and np.format_float_positional(float(text), trim="-") for text in texts]
    return [text or MISSING_LEVEL for text in texts]


def effect_columns(effects: Mapping[str, Effect], classes: Sequence[str]) -> list[Column]:
    """A row for each knot and class."""
    cells = [(name, at, level) for name in effects for level in classes for at in _names(effects[name].knots)]
    texts = ("variable", "value", "class") if len(classes) > 1 else ("variable", "value")
    columns = [Column.of_text(name, [row[j] for row in cells]) for j, name in enumerate(texts)]
    parts = [np.array([effect.values, *effect.band]).reshape(3, -1, order="F") for effect in effects.values()]
    numbers = np.hstack([np.empty((3, 0)), *parts])
    return [*columns, *map(Column, ("effect", "lower", "upper"), numbers)]
