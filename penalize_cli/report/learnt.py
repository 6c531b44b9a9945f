"""What a regression learnt: the fields of its record, the sketches and panels of its effects, and their file."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from penalize_cli.data.arrays import Array, evenly
from penalize_cli.data.columns import Column
from penalize_cli.data.folds import Folds
from penalize_cli.data.progress import track
from penalize_cli.models.function import Function, at_rows
from penalize_cli.regression.explain.effects import Effect
from penalize_cli.regression.explain.importance import Explainer
from penalize_cli.report import effects
from penalize_cli.report.content import Chart
from penalize_cli.selection.regression import Regression

MOST_ROWS = 20_000
MOST_PANELS = 12


class Learnt:
    def __init__(self, regression: Regression[Any]) -> None:
        self.regression = regression
        fit = regression.fit
        rows = fit.rows.take(evenly(fit.rows.n, MOST_ROWS))
        link = at_rows(fit.function, rows).reshape(rows.n, -1)
        self.explainer = Explainer(rows, [fit.function], np.zeros(rows.n, int), link, fit.choice.variables)
        self.rows = "fitted rows"
        self.explanation = self.explainer.explain()
        self.given = {column.name: column for column in rows.x}
        response = rows.response
        self.classes = response.levels[-rows.loss.width :] or [response.name]
        self.subject = (
            response.name if rows.loss.width > 1 or not response.levels else f"{response.name} = {response.levels[-1]}"
        )
        self.unit = f"{rows.loss.scale} of {self.subject}" if rows.loss.scale else self.subject

    def fields(self) -> dict[str, Any]:
        importance, interactions, _ = self.explanation
        return {
            "importance": [{"variable": name, "share": share} for name, share in importance.items()],
            "interactions": [{"variables": names, "share": share} for names, share in interactions.items()],
            "explanation": {"effects": "accumulated local effects", "unit": self.unit, "rows": self.rows},
        }

    def sketches(self) -> dict[str, tuple[str, str]]:
        """A tiny effect is drawn flat, and not blown up to full height."""
        found = self.explanation.effects
        least = max((effect.values.std(axis=0).max() for effect in found.values()), default=0) / 2
        return {name: effects.sketch(effect, self.given[name], self.classes, least) for name, effect in found.items()}

    def columns(self) -> list[Column]:
        return effects.effect_columns(self._banded(), self.classes)

    def panels(self) -> list[Chart]:
        """The effects that matter, the largest first, then the checks. A curve is its own effect."""
        from penalize_cli.report.checks import check_charts

        data = self.explainer.data
        checks = check_charts(data, self.explainer.link, self.classes, self.rows)
        names = [name for name, share in self.explanation.importance.items() if share][:MOST_PANELS]
        if data.is_curve or not names:
            return checks
        banded = self._banded(names)
        unit = f"effect on {self.unit}"
        return [effects.panel(banded[name], self.given[name], unit, self.classes) for name in names] + checks

    def _banded(self, names: Sequence[str] = ()) -> dict[str, Effect]:
        explainer = self.explainer
        predictors = explainer.predictors()
        moved = explainer.moves(predictors)
        whole, *folds = (partial(explainer.probe, function=f) for f in (self.regression.fit.function, *self._refits))
        banded = {}
        for predictor in predictors:
            if not names or predictor.column.name in names:
                values, variance = predictor.accumulated(whole, moved)
                if folds:
                    margins = predictor.jackknife(folds, moved)
                else:
                    margins = self._own_margins(explainer.data.take(predictor.knots).matrix)
                margins = np.hypot(margins, 1.96 * np.sqrt(variance))
                banded[predictor.column.name] = Effect(predictor.column.take(predictor.knots), values, margins)
        return banded

    def _own_margins(self, x: Array) -> Array:
        band = self.regression.model().columns(x, 0.95)
        link = self.regression.data.loss.link
        return (link(band["upper"]) - link(band["lower"]))[:, None] / 2

    @cached_property
    def _refits(self) -> Sequence[Function]:
        """None where the rows were streamed, or for a curve, which has a band of its own."""
        fit = self.regression.fit
        noise = self.regression.noise
        if fit.refit is None or (fit.rows.is_curve and fit.rows.loss.width == 1):
            return []
        folds = Folds.of(fit.rows, rho=noise.rho, along_x=noise.along_x)
        return [fit.refit(fit.rows.take(fitted)) for fitted, _ in track(folds, len(folds), "bands")]
