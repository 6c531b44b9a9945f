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
from penalize_cli.models.schema import Variable
from penalize_cli.models.scores import Scores


class Trial:
    """Of one model, on the rows that have both a response and a prediction."""

    def __init__(self, model: Model, interval: float) -> None:
        if model.response is None:
            raise InputError(f"score is for a regression, and this model is of {model.family}; see predict")
        self.model = model
        divisor = f"/{model.units.name}" if model.units else ""  # as in "claims/years"
        self.response = replace(model.response, name=model.response.name.removesuffix(divisor))
        self.scores = Scores(model.loss)
        is_outcome = self.scores.are_classes and not model.units
        self.interval = interval if model.uncertainty and not is_outcome else None
        self.bounded = 0.0
        self.covered = 0.0

    def add(self, columns: Mapping[str, Column], rows: NewRows) -> None:
        prediction = self.model.predict(columns, self.interval)
        rows.count(prediction)
        weights = self._factor(self.model.weights, columns)
        counts = self._factor(self.model.counts, columns)
        units = self._factor(self.model.units, columns)
        mass = weights * counts * units
        y = self._observed(columns[self.response.name], units)
        known = np.isfinite(y) & np.isfinite(mass) & ~prediction.marks["missing"]
        if not known.any():
            return
        y = y[known]
        found = {name: values[known] for name, values in prediction.columns.items()}
        chances = [values for name, values in found.items() if name.startswith("probability_")]
        self.scores.add(y, np.column_stack(chances) if chances else found["fitted"], mass[known])
        if "new_lower" in found:
            self.bounded += counts[known] @ np.isfinite(found["new_lower"])
            self.covered += counts[known] @ ((found["new_lower"] <= y) & (y <= found["new_upper"]))

    def _factor(self, variable: Variable | None, columns: Mapping[str, Column]) -> Array:
        """1 if the table lacks it, and NaN in a row that it gives no weight."""
        if variable is None or variable.name not in columns:
            return np.ones(len(columns[self.response.name].values))
        values = variable.values_of(columns[variable.name])
        if np.any(values < 0):
            raise InputError(f'column "{variable.name}" weighs the rows, but has {np.nanmin(values):g}; mend that cell')
        return np.where(values > 0, values, np.nan)

    def _observed(self, column: Column, units: Array) -> Array:
        """The response for each unit."""
        y = self.response.values_of(column)
        is_new = (y == UNSEEN) & (column.kind == "text")
        y = y / units
        if (impossible := is_new | (np.isfinite(y) & ~self.model.loss.allows(y))).any():
            cell = column.take(impossible).as_text()[0]
            raise InputError(f'column "{column.name}" has "{cell}", which this model cannot predict; blank it by `na`')
        return y

    def fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = {"n": self.scores.rows, **self.scores.fields(), "by": "rows"}
        if self.bounded:
            fields |= {"interval": self.interval, "cover": self.covered / self.bounded}
        if self.scores.are_classes:
            counts = self.scores.confusion if np.any(self.scores.confusion % 1) else self.scores.confusion.astype(int)
            fields["confusion"] = {"classes": self.response.levels or ["0", "1"], "counts": counts}
        return fields


def tried(models: Models, table: Table, interval: float) -> tuple[dict[tuple[str, ...], Trial], list[Doubt]]:
    """The trial of each group that the table has, and what was met in it."""
    trials = {key: Trial(model, interval) for key, model in models.members.items()}
    observed = [variable for trial in trials.values() for variable in (trial.response, trial.model.units) if variable]
    weighing = [variable for model in models.members.values() for variable in (model.weights, model.counts) if variable]
    present = [variable for variable in weighing if table.matches(variable.name)]
    rows = NewRows(models, table, {variable.name: variable for variable in observed + present})
    for columns in rows.blocks():
        for key, chosen in models.split(columns):
            if key is not None:
                trials[key].add({name: column.take(chosen) for name, column in columns.items()}, rows)
    scored = sum(trial.scores.rows for trial in trials.values())
    if not scored:
        raise InputError(f"no row of {table.name} has both a response and a prediction; see what predict says of it")
    del rows.counts["missing"]
    doubts = rows.doubts()
    if absent := {variable.name for variable in weighing} - rows.positions.keys():
        doubts.append(note("new-rows.unweighted", columns=sorted(absent)))
    if scored < rows.rows:
        doubts.append(note("new-rows.unscored", count=rows.rows - scored, rows=rows.rows))
    return {key: trial for key, trial in trials.items() if trial.scores.rows}, doubts
