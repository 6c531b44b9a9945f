"""What a regression learnt: the fields of its record, the sketches and panels of its effects, and their file."""

from collections.abc import Mapping, Sequence
from typing import Any

from penalize_cli.data.columns import Column
from penalize_cli.regression.explain.importance import Explanation
from penalize_cli.report.content import Chart
from penalize_cli.selection.regression import Regression

METHOD = "accumulated local effects"
MOST_PANELS = 12
MOST_PAIRS = 8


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
        self.unit = f"{data.loss.scale} of {subject}" if data.loss.scale else subject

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
        from penalize_cli.report.effects import sketch

        found = self.explanation.effects
        least = max((effect.values.std(axis=0).max() for effect in found.values()), default=0) / 2
        return {name: sketch(effect, self.classes, least) for name, effect in found.items()}

    def files(self, panels: bool, columns: bool, selected: Mapping[str, Any]) -> tuple[list[Chart], Sequence[Column]]:
        """The panels of the effects and pairs that matter, then the checks; and the columns of `effects`."""
        from penalize_cli.regression.explain.curves import banded_effects, sliced_effects
        from penalize_cli.regression.explain.probe import Probe
        from penalize_cli.report import effects
        from penalize_cli.report.checks import check_charts

        probe = Probe(self.regression.fit)
        places = self.explanation.places
        given = {column.name: column for column in probe.data.x}
        names = [name for name, share in self.explanation.importance.items() if share][:MOST_PANELS]
        names = names if panels and not probe.data.is_curve else []  # a curve's own chart shows its effect
        banded = banded_effects(self.regression, probe, given if columns else names)
        unit = f"effect on {self.unit}"
        charts = [effects.panel(banded[name], given[name], unit, self.classes) for name in names if name in banded]
        if panels:
            pairs = (pair["variables"] for pair in [*selected["interactions"], *selected.get("pairs", ())])
            for pair in list(dict.fromkeys(map(frozenset, pairs)))[:MOST_PAIRS]:
                if slices := list(sliced_effects(probe, [j for name, j in places.items() if name in pair])):
                    charts.append(effects.pair_panel(slices, given, unit, self.classes))
            charts += check_charts(probe.held, self.classes, self.rows)
        return charts, effects.effect_columns(banded, self.classes)
