"""The model matrix of the families that take each column alike: numbers standardised, and the rest made numbers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from penalize_cli.data.arrays import Array, Indices, blocks
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import listing
from penalize_cli.terms.calendar import Cycle
from penalize_cli.terms.level_means import level_means
from penalize_cli.terms.periodic import seasonal
from penalize_cli.terms.term import Effect

MAX_LEVELS = 500  # that get an indicator each
MAX_COLUMNS = 50_000
NUMERIC = -1
DERIVED = -2
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
WAVES = ("cos", "sin", "second cos", "second sin")
TURNS = {"hour": "day", "month": "year"}


@datatype
class Coding:
    """Column k is read from variable `owners[k]`; less `means[k]`, over `scales[k]`.

    It is the variable itself where `levels[k]` is NUMERIC, and the indicator of that level where it is 0 or more.
    From DERIVED downwards, `levels` counts the `effects`.
    """

    owners: Indices
    levels: Indices
    means: Array
    scales: Array
    effects: tuple[Effect, ...] = ()

    def __len__(self) -> int:
        return len(self.owners)

    def __call__(self, x: Array) -> Array:
        """An unseen level gets the mean of each indicator."""
        raw = x[:, self.owners].astype(float, copy=False)
        text = self.levels >= 0
        raw[:, text] = np.where(raw[:, text] < 0, self.means[text], raw[:, text] == self.levels[text])
        for k in np.flatnonzero(self.levels <= DERIVED):
            raw[:, k] = self.effects[DERIVED - self.levels[k]](x)
        raw -= self.means
        raw /= self.scales
        return raw

    def apply(self, function: Callable[[Array], Array], x: Array, width: int = 1) -> Array:
        """A function of coded rows, in blocks. It makes `width` numbers for each row on its way."""
        values = np.empty(len(x))
        for rows in blocks(len(x), max(len(self), width), 1 << 17):
            values[rows] = function(self(x[rows]))
        return values

    def only(self, columns: Array) -> "Coding":
        return replace(self, **{name: getattr(self, name)[columns] for name in ("owners", "levels", "means", "scales")})

    def is_sound(self, width: int) -> bool:
        return (
            {array.shape for array in (self.owners, self.levels, self.means, self.scales)} == {(self.owners.size,)}
            and bool(np.all((self.owners >= 0) & (self.owners < width) & (self.scales > 0)))
            and bool(np.all(DERIVED - self.levels < len(self.effects)))
        )


class ModelMatrix:
    """The coding of some data's predictors.

    Text gives an indicator for each level but the first in sorted order. A penalty would make that level special, so
    with `levels="all"` each of three or more has one. With `"alike"` they also share one scale, that of a fair coin:
    standardising a rare level would magnify it, and so spare it the shrinkage that it needs most. Text with too many
    levels for that gives the shrunken mean of y at each. A date among other predictors also gives its calendar.
    """

    def __init__(self, data: Data, levels: Literal["contrasts", "all", "alike"] = "contrasts") -> None:
        self.data = data
        self.centre = float(np.average(data.response.values, weights=data.mass))
        self.names = list[str]()
        self._columns = list[tuple[int, int, float, float]]()  # the fields of the coding
        self._effects = list[Effect]()
        self._held_out = dict[int, Array]()  # the columns that depend on y, as each row gets them from other rows
        for j, column in enumerate(data.x):
            if column.values.min() == column.values.max():
                continue
            if column.kind == "text":
                self._add_text(j, levels)
                continue
            self._add(column.name, j, NUMERIC, column.values)
            for cycle in [] if data.is_curve else Cycle.each_of(column):
                self._add_cycle(j, cycle)
        used = {owner for owner, *_ in self._columns}
        idle = [column for j, column in enumerate(data.x) if j not in used]
        if not used:
            names = listing(column.name for column in idle)
            raise InputError(f"every predictor is constant, or like an identifier: {names}; choose others with `x`")
        if len(self) > MAX_COLUMNS:
            raise InputError(f"{len(self):,} predictors are over the limit of {MAX_COLUMNS:,}; name fewer in `x`")
        owners, codes, means, scales = map(np.array, zip(*self._columns, strict=True))
        if data.moments:  # the rows are only a sample
            places = data.moments.places(owners, codes)
            means = data.moments.means[places]
            is_coin = (codes >= 0) & (levels == "alike")
            scales = np.where(is_coin, scales, np.linalg.norm(data.moments.root[:, places], axis=0))
            self.centre = float(data.moments.means[-1])
        self.coding = Coding(owners, codes, means, scales, tuple(self._effects))
        self.doubts = left_out(idle)

    def _add(self, name: str, owner: int, level: int, values: Array) -> None:
        mean = self._mean(values)
        self.names.append(name)
        self._columns.append((owner, level, mean, np.sqrt(self._mean((values - mean) ** 2))))

    def _mean(self, values: Array) -> float:
        """Called twice for each column, where `np.average` would take longer over its checks than over the sum."""
        return values.sum() / len(values) if self.data.mass is None else np.average(values, weights=self.data.mass)

    def _add_effect(self, name: str, effect: Effect, values: Array) -> None:
        self._add(name, effect.term.variables[0], DERIVED - len(self._effects), values)
        self._effects.append(effect)

    def _add_text(self, j: int, levels: str) -> None:
        column = self.data.x[j]
        size = self.data.size
        shares = np.bincount(column.values.astype(int), self.data.mass) / size
        present = sorted(np.flatnonzero(shares).tolist(), key=column.levels.__getitem__)
        if len(present) > min(MAX_LEVELS, size // 2):
            for name, effect, held_out in level_means(self.data, j):
                self._held_out[len(self)] = held_out
                self._add_effect(f"{column.name} (mean of {name})", effect, held_out)
            return
        for code in present[1:] if levels == "contrasts" or len(present) == 2 else present:
            scale = 0.5 if levels == "alike" else np.sqrt(shares[code] * (1 - shares[code]))
            self.names.append(f"{column.name}={column.levels[code]}")
            self._columns.append((j, code, shares[code], scale))

    def _add_cycle(self, j: int, cycle: Cycle) -> None:
        column = self.data.x[j]
        term = seasonal(j, cycle, len(WAVES) // 2)
        functions = replace(term, variable=0)(column.values[:, None])  # type: ignore[type-var]
        varying = np.flatnonzero(np.ptp(functions, axis=1) > 1e-6)
        for k in varying if cycle.is_smooth else varying[1:]:
            part = f"{WAVES[k]} of the {TURNS[cycle.name]}" if cycle.is_smooth else WEEKDAYS[k]
            self._add_effect(f"{column.name} ({part})", Effect(term, np.eye(len(term))[k]), functions[k])

    def __len__(self) -> int:
        return len(self.names)

    def rows(self, rows: slice = slice(None)) -> Array:
        coded = self.coding(self.data.block(rows))
        for k, values in self._held_out.items():
            coded[:, k] = (values[rows] - self.coding.means[k]) / self.coding.scales[k]
        return coded

    def variables(self, columns: Array) -> list[str]:
        used = {self.data.x[j].marks or self.data.x[j].name for j in self.coding.owners[columns]}
        return [column.name for column in self.data.x if column.name in used]

    def in_original_units(self, columns: Array, coefficients: Array, intercept: float) -> dict[str, Any]:
        slopes = coefficients / self.coding.scales[columns]
        return {
            "variables": self.variables(columns),
            "intercept": intercept - slopes @ self.coding.means[columns],
            "coefficients": {self.names[columns[k]]: slopes[k] for k in np.argsort(columns)},
        }


def left_out(columns: list[Column]) -> list[Doubt]:
    """Notes on predictors that give no column."""
    reasons = {"constant": list[str](), "levels": list[str]()}
    for column in columns:
        reasons["levels" if np.ptp(column.values) else "constant"].append(column.name)
    return [note(f"columns-ignored.{reason}", columns=names) for reason, names in reasons.items() if names]
