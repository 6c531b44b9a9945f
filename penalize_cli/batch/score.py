"""Saved models tried on a table that holds the response, a block of rows at a time."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from penalize_cli.batch.predict import NewRows
from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.data.errors import InputError
from penalize_cli.data.levels import UNSEEN
from penalize_cli.io.table import Table
from penalize_cli.models.groups import Models
from penalize_cli.models.model import Model
from penalize_cli.models.scores import Scores


class Trial:
    """Of one model, on the rows that have both a response and a prediction."""

    def __init__(self, model: Model, interval: float) -> None:
        if model.response is None:
            raise InputError(f"score is for a regression, and this model is of {model.family}; see predict")
        self.model = model
        rate = model.response.name  # as "claims/years", if the response was fitted per trial or per exposure
        self.units = next((variable for variable in model.optional if rate.endswith(f"/{variable.name}")), None)
        self.response = replace(model.response, name=rate.removesuffix(f"/{self.units.name}" if self.units else ""))
        self.scores = Scores(model.loss)
        is_outcome = self.scores.are_classes and not self.units
        self.interval = interval if model.uncertainty and not is_outcome else None
        self.bounded = 0
        self.covered = 0

    def add(self, columns: Mapping[str, Column], rows: NewRows) -> None:
        prediction = self.model.predict(columns, self.interval)
        rows.count(prediction)
        y, units = self._observed(columns)
        known = np.isfinite(y) & ~prediction.marks["missing"]
        if not known.any():
            return
        y = y[known]
        found = {name: values[known] for name, values in prediction.columns.items()}
        chances = [values for name, values in found.items() if name.startswith("probability_")]
        self.scores.add(y, np.column_stack(chances) if chances else found["fitted"], units[known])
        if "new_lower" in found:
            self.bounded += int(np.isfinite(found["new_lower"]).sum())
            self.covered += int(np.sum((found["new_lower"] <= y) & (y <= found["new_upper"])))

    def _observed(self, columns: Mapping[str, Column]) -> tuple[Array, Array]:
        """The response for each unit, and the units."""
        column = columns[self.response.name]
        y = self.response.values_of(column)
        units = columns[self.units.name].values if self.units else np.ones(len(y))
        is_new = (y == UNSEEN) & (column.kind == "text")
        y = y / np.where(units > 0, units, np.nan)
        if (impossible := is_new | (np.isfinite(y) & ~self.model.loss.allows(y))).any():
            cell = column.take(impossible).as_text()[0]
            raise InputError(f'column "{column.name}" has "{cell}", which this model cannot predict; blank it by `na`')
        return y, units

    def fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"n": self.scores.rows, **self.scores.fields(), "by": "rows"}
        if self.bounded:
            fields |= {"interval": self.interval, "cover": self.covered / self.bounded}
        if self.scores.are_classes:
            counts = self.scores.confusion.round().astype(int)
            fields["confusion"] = {"classes": self.response.levels or ["0", "1"], "counts": counts}
        return fields


def tried(models: Models, table: Table, interval: float) -> tuple[dict[tuple[str, ...], Trial], list[Doubt]]:
    """The trial of each group that the table has, and what was met in it."""
    trials = {key: Trial(model, interval) for key, model in models.members.items()}
    observed = (variable for trial in trials.values() for variable in (trial.response, trial.units) if variable)
    rows = NewRows(models, table, {variable.name: variable for variable in observed})
    for _, columns in rows.blocks(every_column=False):
        for key, chosen in models.split(columns):
            if key is not None:
                trials[key].add({name: column.take(chosen) for name, column in columns.items()}, rows)
    scored = sum(trial.scores.rows for trial in trials.values())
    if not scored:
        raise InputError(f"no row of {table.name} has both a response and a prediction; see what predict says of it")
    del rows.counts["missing"]
    doubts = rows.doubts()
    if scored < rows.rows:
        doubts.append(note("new-rows.unscored", count=rows.rows - scored, rows=rows.rows))
    return {key: trial for key, trial in trials.items() if trial.scores.rows}, doubts
