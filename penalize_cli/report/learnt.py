"""What a regression learnt: the fields of its record, the sketches and panels of its effects, and their file."""

from collections.abc import Sequence
from typing import Any

from penalize_cli.data.columns import Column
from penalize_cli.regression.explain.bands import banded_effects
from penalize_cli.regression.explain.importance import Explainer
from penalize_cli.report import effects
from penalize_cli.report.content import Chart
from penalize_cli.selection.regression import Regression

METHOD = "accumulated local effects"
MOST_PANELS = 12


class Learnt:
    def __init__(self, regression: Regression[Any]) -> None:
        self.regression = regression
        self.explainer = Explainer.of(regression.fit)
        self.explanation = self.explainer.explain()
        self.rows = f"held-out {self.explainer.held.by}" if regression.fit.held_out else "fitted rows"
        data = self.explainer.held.rows
        self.given = {column.name: column for column in data.x}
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
        return {name: effects.sketch(effect, self.given[name], self.classes, least) for name, effect in found.items()}

    def files(self, panels: bool, columns: bool) -> tuple[list[Chart], Sequence[Column]]:
        """The panels of the effects that matter, then the checks; and the columns of `effects`."""
        from penalize_cli.report.checks import check_charts

        held = self.explainer.held
        names = [name for name, share in self.explanation.importance.items() if share][:MOST_PANELS]
        names = names if panels and not held.rows.is_curve else []  # a curve's own chart shows its effect
        banded = banded_effects(self.regression, self.explainer, self.given if columns else names)
        charts = [
            effects.panel(banded[name], self.given[name], f"effect on {self.unit}", self.classes) for name in names
        ]
        charts += check_charts(held, self.classes, self.rows) if panels else []
        return charts, effects.effect_columns(banded, self.classes)
