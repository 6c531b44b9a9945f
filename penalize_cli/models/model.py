"""A selected model: its columns, its loss and its function. It predicts, and holds nothing but data."""

from collections.abc import Mapping
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array, Indices
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError
from penalize_cli.data.levels import UNSEEN
from penalize_cli.losses import GAUSSIAN, Loss
from penalize_cli.models.function import Function
from penalize_cli.models.group_effects import GroupEffects
from penalize_cli.models.intervals import Uncertainty, require_intervals
from penalize_cli.models.schema import Variable, model_rows

MOST_COMBINATIONS = 1000  # of levels, over which a row with unseen ones is averaged
NEGLIGIBLE = 0.05  # of the response's standard deviation: levels that differ by less do not matter
# Past a sample's extreme, the density falls by a factor e in about this share of its range (Gaussian, n = 200).
# So with a margin of log p times that, a row is outside in one of p columns about as seldom as in a single one.
TAIL = 0.07


class Prediction(NamedTuple):
    columns: dict[str, Array]  # blank in the rows that are marked as missing
    marks: dict[str, Array]  # the rows with a value that is "missing", a level "unseen", or one "outside" the range
    unseen: dict[str, list[str]]  # those levels, by column


@datatype
class Model:
    """A regression, whose function is on the scale of the link; with no `response`, a density."""

    family: str
    label: str
    variables: tuple[Variable, ...]
    function: Function
    response: Variable | None = None
    loss: Loss = GAUSSIAN
    uncertainty: Uncertainty | None = None
    floor: float | None = None  # below which nothing is predicted
    margin: float = 0.0  # the share of its range by which a value may pass it, and not be outside
    negligible: float | None = None  # an unseen level matters if the known ones differ by more; None: it never does
    optional: tuple[Variable, ...] = ()  # further columns, which are read if new rows have them
    groups: GroupEffects | None = None
    weights: Variable | None = None  # these three say how much a row counts when the model is scored
    counts: Variable | None = None
    units: Variable | None = None  # trials or exposure, by which the response was divided

    @classmethod
    def of(cls, family: str, label: str, data: Data, function: Function) -> "Model":
        variables = Variable.each_of(data.x)
        if not data.y:
            return cls(family, label, variables, function)
        sd = np.std(data.response.values)
        units = data.trials or data.exposure
        numbers = sum(variable.kind != "text" for variable in variables)
        return cls(
            family,
            label,
            variables,
            function,
            Variable.of(data.response),
            data.loss,
            margin=TAIL * np.log(max(numbers, 1)),
            negligible=NEGLIGIBLE * sd,
            weights=Variable.of(data.weights) if data.weights else None,
            counts=Variable.of(data.counts) if data.counts else None,
            units=Variable.of(units) if units else None,
        )

    def is_sound(self, width: int) -> bool:
        """By a trial: arrays may not fit together, and numbers that are finite one by one may overflow."""
        ends = self.ends()
        columns = self.predict(ends).columns.values()
        works = all(v.shape == (2,) and (v.dtype.kind != "f" or np.isfinite(v).all()) for v in columns)
        return works and len(ends) == len(self.variables)

    def ends(self) -> dict[str, Column]:
        """Two rows: the least and the greatest value of each variable."""
        return {v.name: Column(v.name, np.array([v.low, v.high]), v.kind, v.levels) for v in self.variables}

    def rows(self, columns: Mapping[str, Column]) -> Array:
        """What the function reads, from columns by name. A row that cannot be predicted holds NaN."""
        return model_rows(self.variables, [variable.values_of(columns[variable.name]) for variable in self.variables])

    def mean(self, x: Array) -> Array:
        return self.loss.mean(self.function(x))

    def predict(self, columns: Mapping[str, Column], interval: float | None = None) -> Prediction:
        """From columns by name. `interval` is a level, such as 0.95."""
        if interval is not None and self.uncertainty is None:
            require_intervals(self.loss)
            raise InputError("this model has no band, as no density, mixture or pointwise fit has; drop `interval`")
        x = self.rows(columns)
        missing = np.asarray(~np.isfinite(x).all(axis=1))
        if missing.any():  # any complete row can stand in for those, whose answers are then blanked
            x[missing] = self.rows(self.ends())[0]
        outside = np.any([v.is_outside(x[:, j], self.margin) for j, v in enumerate(self.variables)], axis=0)
        groups = self.groups.of_rows(columns, len(x)) if self.groups else None
        known, level_sd = self._predicted(x, interval, self._sizes(columns) if interval else None, groups)
        if self.response:
            known["outside"] = (outside | (level_sd > 0)).astype(int)
        if self.response and self.loss.width > 1:
            known["fitted"] = np.array(self.response.levels, object)[known["fitted"].astype(int)]
        marks = {"missing": missing, "unseen": np.zeros(len(x), bool), "outside": outside}
        marks["filled"] = np.any([~np.isfinite(columns[v.name].values) for v in self.variables], axis=0) & ~missing
        unseen = {}
        for j, variable in enumerate(self.variables):
            if variable.kind == "text" and (new := x[:, j] == UNSEEN).any():
                marks["unseen"] |= new
                unseen[variable.name] = list(dict.fromkeys(columns[variable.name].take(new).as_text()))
        if missing.any():
            known = {name: np.where(missing, blank(1, values.dtype), values) for name, values in known.items()}
        return Prediction(known, marks, unseen)

    def columns(self, x: Array, interval: float | None = None, groups: Indices | None = None) -> dict[str, Array]:
        """What is predicted for complete rows in the model's own coding. By default they are of new groups."""
        return self._predicted(x, interval, groups=groups)[0]

    def _sizes(self, columns: Mapping[str, Column]) -> Array | None:
        """Each row's weight times its trials or exposure, if the new rows have them."""
        factors = [variable for variable in self.optional if variable.kind != "text"]
        if not factors or any(variable.name not in columns for variable in factors):
            return None
        return np.prod([variable.values_of(columns[variable.name]) for variable in factors], axis=0)

    def _predicted(
        self, x: Array, interval: float | None, sizes: Array | None = None, groups: Indices | None = None
    ) -> tuple[dict[str, Array], Array]:
        """Also the standard deviation of the fitted value over what each row's unseen levels may be, if it matters."""
        if self.response is None:
            return self.function.columns(x) or {"density": self.function(x)}, np.zeros(len(x))
        plain, variance = self.over_levels(x)
        sd = np.sqrt(variance if variance.ndim == 1 else variance.max(axis=1))
        sd[sd <= (np.inf if self.negligible is None else self.negligible)] = 0
        groups = np.full(len(x), UNSEEN) if groups is None else groups
        mean = floored(self.groups.mean(self.loss, plain, groups) if self.groups else plain, self.floor)
        columns = self.loss.columns(mean)
        if interval is not None and self.uncertainty:
            bounds = self.uncertainty.intervals(x, mean, self.loss, interval, sizes)
            bounds = self.groups.widened(bounds, x, plain, self.loss, groups, interval) if self.groups else bounds
            reach = NormalDist().inv_cdf((1 + interval) / 2) * sd
            bounds = self._widened(bounds, mean, reach) if reach.any() else bounds
            columns |= {name: floored(bound, self.floor) for name, bound in bounds.items()}
        return columns, sd

    def _widened(self, bounds: dict[str, Array], mean: Array, reach: Array) -> dict[str, Array]:
        wider = {}
        for name, bound in bounds.items():
            side = -1 if name.endswith("lower") else 1
            moved = np.clip(mean + side * np.hypot(bound - mean, reach), *self.loss.support)
            wider[name] = np.where(reach > 0, moved, bound)
        return wider

    def over_levels(self, x: Array, budget: int = MOST_COMBINATIONS) -> tuple[Array, Array]:
        """The fitted value, and where a level is unseen, its mean and its variance over the known levels.

        Past the budget, further unseen levels enter by their mean indicators, which a linear model cannot tell apart.
        """
        for j, variable in enumerate(self.variables):
            if 0 < len(variable.levels) <= budget and (new := x[:, j] == UNSEEN).any():
                rows = x[new]
                total = 0.0
                average = squares = np.zeros(1)
                for level in np.flatnonzero(variable.shares):  # West's running moments
                    rows[:, j] = level
                    share = variable.shares[level]
                    value, within = self.over_levels(rows, budget // len(variable.levels))
                    total += share
                    step = value - average
                    average = average + step * (share / total)
                    squares = squares + share * (within + step * (value - average))
                mean, variance = np.empty((2, len(x), *average.shape[1:]))
                mean[new] = average
                variance[new] = np.maximum(squares / total, 0)
                mean[~new], variance[~new] = self.over_levels(x[~new], budget)
                return mean, variance
        mean = self.mean(x)
        return mean, np.zeros(mean.shape)


def floored(values: Array, floor: float | None) -> Array:
    return values if floor is None else values.clip(floor)


def blank(count: int, kind: np.dtype) -> Array:
    """A column of missing numbers, or of missing text."""
    return np.full(count, None) if kind.kind in "OU" else np.full(count, np.nan)
