"""What a regression learnt: the fields of its record, the sketches and panels of its effects, and their file."""

from collections.abc import Sequence
from typing import Any

from penalize_cli.data.columns import Column
from penalize_cli.regression.explain.importance import explain
from penalize_cli.regression.explain.probe import Probe
from penalize_cli.report import effects
from penalize_cli.report.content import Chart
from penalize_cli.selection.regression import Regression

METHOD = "accumulated local effects"
MOST_PANELS = 12


class Learnt:
    def __init__(self, regression: Regression[Any]) -> None:
        self.regression = regression
        self.explanation = explain(regression.fit)
        held = regression.fit.held_out
        self.rows = f"held-out {held.by}" if held else "fitted rows"
        data = regression.fit.rows
        name = self.response = data.response.name
        self.classes = data.response.levels[-data.loss.width :] or [name]
        subject = f"{name} = {self.classes[0]}" if data.response.levels and data.loss.width == 1 else name
        self.unit = f"{data.loss.scale} of {subject}" if data.loss.scale else subject

    def fields(self) -> dict[str, Any]:
        importance, interactions, _ = self.explanation
        return {
            "importance": [{"variable": name, "share": share} for name, share in importance.items()],
            "interactions": [{"variables": names, "share": share} for names, share in interactions.items()],
            "explanation": {"effects": METHOD, "response": self.response, "unit": self.unit, "rows": self.rows},
        }

    def sketches(self) -> dict[str, tuple[str, str]]:
        """A tiny effect is drawn flat, and not blown up to full height."""
        found = self.explanation.effects
        least = max((effect.values.std(axis=0).max() for effect in found.values()), default=0) / 2
        return {name: effects.sketch(effect, self.classes, least) for name, effect in found.items()}

    def files(self, panels: bool, columns: bool) -> tuple[list[Chart], Sequence[Column]]:
        """The panels of the effects that matter, then the checks; and the columns of `effects`."""
        from penalize_cli.regression.explain.bands import banded_effects
        from penalize_cli.report.checks import check_charts

        probe = Probe(self.regression.fit)
        given = {column.name: column for column in probe.data.x}
        names = [name for name, share in self.explanation.importance.items() if share][:MOST_PANELS]
        names = names if panels and not probe.data.is_curve else []  # a curve's own chart shows its effect
        banded = banded_effects(self.regression, probe, given if columns else names)
        charts = [effects.panel(banded[name], given[name], f"effect on {self.unit}", self.classes) for name in names]
        charts += check_charts(probe.held, self.classes, self.rows) if panels else []
        return charts, effects.effect_columns(banded, self.classes)
