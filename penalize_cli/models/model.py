"""A selected model: its columns, its likelihood and its function. It predicts, and holds nothing but data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.losses import LOSSES, Loss
from penalize_cli.models.function import Function
from penalize_cli.models.intervals import Uncertainty
from penalize_cli.models.schema import UNSEEN, Variable, model_rows, width_of

MOST_COMBINATIONS = 1000  # of levels, over which a row with unseen ones is averaged


class Prediction(NamedTuple):
    columns: dict[str, Array]  # NaN in the rows that are `missing`
    missing: Array  # for each row: a value is missing,
    unseen: Array  # a level is new,
    outside: Array  # or a value lies past the range that was fitted


@dataclass(frozen=True)
class Model:
    """A regression, whose function is on the scale of the link; with no `response`, a density."""

    family: str
    label: str
    variables: tuple[Variable, ...]
    function: Function
    response: Variable | None = None
    likelihood: str = "gaussian"
    uncertainty: Uncertainty | None = None

    @classmethod
    def of(cls, family: str, label: str, data: Data, function: Function) -> "Model":
        response = Variable.of(data.y[0]) if data.y else None
        return cls(family, label, Variable.each_of(data.x), function, response, data.likelihood)

    @property
    def loss(self) -> Loss:
        return LOSSES[self.likelihood]()

    def is_sound(self) -> bool:
        width = width_of(self.variables)
        return (
            self.likelihood in LOSSES
            and 0 < len(self.variables) == len({variable.name for variable in self.variables})
            and all(variable.is_sound() for variable in self.variables)
            and all(part.is_sound(width) for part in (self.function, self.uncertainty) if part)
        )

    def mean(self, x: Array) -> Array:
        return self.loss.mean(self.function(x))

    def predict(self, columns: Sequence[Column], interval: float | None = None) -> Prediction:
        """From a column for each variable, in their order. `interval` is a level, such as 0.95."""
        if interval is not None and self.uncertainty is None:
            raise InputError("this model has no band: `interval` is for regressions, but for pointwise ones")
        values = [variable.values_of(column) for variable, column in zip(self.variables, columns, strict=True)]
        x = model_rows(self.variables, values)
        missing = np.asarray(~np.isfinite(x).all(axis=1))
        outside = np.any([v.is_outside(row) for v, row in zip(self.variables, values, strict=True)], axis=0) & ~missing
        text = [j for j, variable in enumerate(self.variables) if variable.kind == "text"]
        unseen = (x[:, text] == UNSEEN).any(axis=1) & ~missing
        known = self.columns(x[~missing] if missing.any() else x, interval)
        if self.response:
            known["outside"] = outside[~missing].astype(int)
        return Prediction({name: _spread(column, missing) for name, column in known.items()}, missing, unseen, outside)

    def columns(self, x: Array, interval: float | None = None) -> dict[str, Array]:
        """What is predicted for complete rows in the model's own coding."""
        if self.response is None:
            return self.function.columns(x) or {"density": self.function(x)}
        columns = {"fitted": self._over_levels(self.mean, x, MOST_COMBINATIONS)}
        if interval is not None and self.uncertainty:
            columns |= self.uncertainty.intervals(x, columns["fitted"], self.loss, interval)
        return columns

    def _over_levels(self, function: Callable[[Array], Array], x: Array, budget: int) -> Array:
        """The function, averaged over the known levels wherever a level is unseen.

        Past the budget, further unseen levels enter by their mean indicators, which a linear model cannot tell apart.
        """
        for j, variable in enumerate(self.variables):
            if 0 < len(variable.levels) <= budget and (new := x[:, j] == UNSEEN).any():
                values, rows = np.zeros(len(x)), x[new]
                values[~new] = self._over_levels(function, x[~new], budget)
                for level, share in enumerate(variable.shares):
                    rows[:, j] = level
                    values[new] += share * self._over_levels(function, rows, budget // len(variable.levels))
                return values
        return function(x)


def _spread(values: Array, missing: Array) -> Array:
    if not missing.any():
        return values
    column = np.full(len(missing), np.nan)
    column[~missing] = values
    return column
