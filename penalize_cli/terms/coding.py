"""The model matrix: predictors standardised, with text as indicators."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from penalize_cli.data.arrays import Array, Indices, blocks
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import note
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import listing

MAX_LEVELS = 500
MAX_COLUMNS = 50_000
NUMERIC = -1


@dataclass(frozen=True)
class Coding:
    """Column k is variable `owners[k]`, or whether that is at `levels[k]`; less `means[k]`, over `scales[k]`."""

    owners: Indices
    levels: Indices
    means: Array
    scales: Array

    def __len__(self) -> int:
        return len(self.owners)

    def __call__(self, x: Array) -> Array:
        """An unseen level gets the mean of each indicator."""
        raw, text = x[:, self.owners].astype(float, copy=False), self.levels != NUMERIC
        raw[:, text] = np.where(raw[:, text] < 0, self.means[text], raw[:, text] == self.levels[text])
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
        return Coding(self.owners[columns], self.levels[columns], self.means[columns], self.scales[columns])

    def is_sound(self, width: int) -> bool:
        alike = {array.shape for array in (self.owners, self.levels, self.means, self.scales)} == {(self.owners.size,)}
        return alike and bool(np.all((self.owners >= 0) & (self.owners < width) & (self.scales > 0)))


class ModelMatrix:
    """The coding of some data's predictors.

    Text gives an indicator for each level but the first in sorted order. A penalty would make that level special, so
    with `levels="all"` each of three or more has one. With `"alike"` they also share one scale, that of a fair coin:
    standardising a rare level would magnify it, and so spare it the shrinkage that it needs most.
    """

    def __init__(self, data: Data, levels: Literal["contrasts", "all", "alike"] = "contrasts") -> None:
        mass, names, terms, constant = data.mass, [], [], []
        for j, column in enumerate(data.x):
            values = column.values
            if values.min() == values.max():
                constant.append(column.name)
            elif column.kind != "text":
                mean = np.average(values, weights=mass)
                names.append(column.name)
                terms.append((j, NUMERIC, mean, np.sqrt(np.average((values - mean) ** 2, weights=mass))))
            else:
                shares = np.bincount(values.astype(int), mass) / data.size
                present = sorted(np.flatnonzero(shares).tolist(), key=lambda code: column.levels[code])
                if len(present) > min(MAX_LEVELS, data.size // 2):
                    raise InputError(
                        f'column "{column.name}" has {len(present):,} different texts in {data.size:,} rows, '
                        f"like an identifier (the limit is {MAX_LEVELS}, and half the rows); leave it out of `x`"
                    )
                coded = present[levels == "contrasts" or len(present) == 2 :]
                scales = np.full(len(shares), 0.5) if levels == "alike" else np.sqrt(shares * (1 - shares))
                names += [f"{column.name}={column.levels[code]}" for code in coded]
                terms += [(j, code, shares[code], scales[code]) for code in coded]
        if not names:
            raise InputError(f"every predictor is constant: {listing(constant)}; choose others with `x`")
        if len(names) > MAX_COLUMNS:
            raise InputError(f"{len(names):,} predictors are over the limit of {MAX_COLUMNS:,}; name fewer in `x`")
        self.data, self.names, self.coding = data, names, Coding(*map(np.array, zip(*terms, strict=True)))
        self.centre = float(np.average(data.y[0].values, weights=mass))  # of the response
        self.doubts = [note("columns-ignored.constant", columns=constant)] if constant else []

    def __len__(self) -> int:
        return len(self.names)

    def rows(self, rows: slice = slice(None)) -> Array:
        return self.coding(self.data.block(rows))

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
