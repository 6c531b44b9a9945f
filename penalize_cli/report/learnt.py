"""What a regression learnt: the fields of its record; its effects as lines of text, as panels and as rows of a file."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from penalize_cli.data.arrays import evenly
from penalize_cli.data.columns import MISSING_LEVEL, Column
from penalize_cli.regression.explain.curves import Curves
from penalize_cli.regression.explain.effects import Effect
from penalize_cli.regression.explain.importance import Explanation
from penalize_cli.report.console import number, shortened
from penalize_cli.report.content import Chart, Series, dashes
from penalize_cli.selection.regression import Regression

METHOD = "accumulated local effects"
HEIGHTS = "▁▂▃▄▅▆▇"
SKETCHED = 12  # letters
MOST_PANELS = 12
MOST_PAIRS = 8
MOST_LEVELS = 20  # in a panel: the lowest and the highest
MOST_CLASSES = 6
RUG = 100


class Learnt:
    def __init__(self, regression: Regression[Any]) -> None:
        self.regression = regression
        self.explanation = Explanation(regression.fit)
        held = regression.fit.held_out
        self.rows = f"held-out {held.by}" if held else "fitted rows"
        data = regression.fit.rows
        name = self.response = data.response.name
        self.classes = data.response.levels[-data.loss.width :] or [name]
        subject = f"{name} = {self.classes[0]}" if data.response.levels and data.loss.width == 1 else name
        self.unit = f"{data.loss.scale} of {subject}" if data.loss.has_link else subject

    def fields(self) -> dict[str, Any]:
        found = self.explanation
        about = {"effects": METHOD, "response": self.response, "unit": self.unit, "rows": self.rows}
        return {
            "importance": [{"variable": name, "share": share} for name, share in found.importance.items()],
            "interactions": [{"variables": [*names], "share": share} for names, share in found.interactions.items()],
            "explanation": about | {"unexamined": len(found.used) - len(found.examined)},
        }

    def sketches(self) -> dict[str, tuple[str, str]]:
        """A tiny effect is drawn flat, and not blown up to full height."""
        found = self.explanation.effects
        least = max((effect.values.std(axis=0).max() for effect in found.values()), default=0) / 2
        return {name: _sketch(effect, self.classes, least) for name, effect in found.items()}

    @cached_property
    def _curves(self) -> Curves:
        return Curves(self.regression)

    def columns(self) -> list[Column]:
        """A row for each predictor, class and knot."""
        effects = self._curves.banded(self.explanation.places)
        cells = [(name, at, level) for name in effects for level in self.classes for at in _names(effects[name].knots)]
        texts = ("variable", "value", "class") if len(self.classes) > 1 else ("variable", "value")
        columns = [Column.of_text(name, [row[j] for row in cells]) for j, name in enumerate(texts)]
        parts = [np.array([effect.values, *effect.band]).reshape(3, -1, order="F") for effect in effects.values()]
        return [*columns, *map(Column, ("effect", "lower", "upper"), np.hstack([np.empty((3, 0)), *parts]))]

    def panels(self, selected: Mapping[str, Any]) -> Iterator[Chart]:
        """Of the effects and pairs that matter, on the classes that they move most; then the checks."""
        from penalize_cli.report.checks import check_charts

        several = len(self.classes) > 1
        names = [name for name, share in self.explanation.importance.items() if share][:MOST_PANELS]
        is_curve = self.regression.data.is_curve  # whose own chart shows its effect
        for name, effect in self._curves.banded([] if is_curve else names).items():
            shown = np.sort(np.argsort(-np.ptp(effect.values, axis=0))[:MOST_CLASSES])
            is_blank = np.isnan(effect.knots.values[-1]) and not several and len(effect.values) > 3
            title = f"{name} (when blank: {effect.values[-1, 0]:+.3g})" if is_blank else name
            yield self._panel(title, {self.classes[k] if several else "": effect.of_class(k) for k in shown})
        pairs = (frozenset(pair["variables"]) for pair in [*selected["interactions"], *selected.get("pairs", ())])
        for pair in list(dict.fromkeys(pairs))[:MOST_PAIRS]:
            if slices := list(self._curves.sliced(sorted(pair))):
                k = int(np.max([np.ptp(effect.values, axis=0) for _, effect in slices], axis=0).argmax())
                curves = {" to ".join(dict.fromkeys(_short_names(ends))): each.of_class(k) for ends, each in slices}
                ends, effect = slices[0]
                title = f"{effect.knots.name}, by {ends.name}" + (f", on {self.classes[k]}" if several else "")
                yield self._panel(title, curves)
        yield from check_charts(self._curves.probe.held, self.classes, self.rows)

    def _panel(self, title: str, curves: Mapping[str, Effect]) -> Chart:
        """Bands over a rug of the rows, or an interval for each level."""
        unit = f"effect on {self.unit}"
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
                series.append(Series("points", effect.values[shown, 0], places[shown] + shift, label, ends))
            return Chart(title, unit, "", series, categories=levels)
        for label, effect in curves.items():
            known = np.isfinite(effect.knots.values)
            x = np.asarray(effect.knots.take(known).as_axis())
            series.append(Series("line", x, effect.values[known, 0], label, effect.band[:, known, 0]))
        column = self._curves.probe.data.x[self.explanation.places[effect.knots.name]]
        rug = np.asarray(column.holding(np.sort(column.values)[evenly(len(column.values), RUG)]).as_axis())
        heights = np.concatenate([np.append(effect.values, effect.band) for effect in curves.values()])
        low = np.nanmin(heights)
        foot = low - (np.nanmax(heights) - low) * np.outer([0.04, 0.07], np.ones(len(rug)))
        return Chart(title, column.name, unit, [*series, Series("line", *dashes(np.array([rug, rug]), foot), group=-1)])


def _sketch(effect: Effect, classes: Sequence[str], least_range: float) -> tuple[str, str]:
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
