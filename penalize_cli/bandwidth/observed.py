"""The rows of a density problem as the user gave them, checked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from penalize_cli.bandwidth.options import BandwidthOptions
from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column, require_numeric, require_varying
from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import listing, plural

LEAST_ROWS = 5
MAX_DIMENSION = 10


@dataclass(frozen=True)
class Observed:
    data: Data
    counts: Array | None  # how many rows each stands for
    weights: Array | None
    lower: Array  # of each variable; infinite where there is no bound
    upper: Array

    @classmethod
    def of(cls, data: Data, options: BandwidthOptions) -> "Observed":
        d, multipliers = len(data.x), [column for column in (data.counts, data.weights) if column]
        if d > MAX_DIMENSION:
            raise InputError(f"{d} columns are over the limit of {MAX_DIMENSION} for a density; choose some with `x`")
        if d > 1 and options.kernel != "gaussian":
            raise InputError(f"`kernel` {options.kernel} takes one column; several need the Gaussian kernel")
        if d > 1 and len(options.grid):
            raise InputError("`grid` takes one column; choose it with `x`")
        require_numeric(*data.columns)
        data = data.complete(2 if data.counts else LEAST_ROWS)
        if multipliers:
            data = _with_mass(data)
        require_varying(*data.x)
        lower, upper = (_bounds("`lower`", options.lower, data, -1), _bounds("`upper`", options.upper, data, 1))
        if d > 2 and np.isfinite([lower, upper]).any():
            raise InputError("`lower` and `upper` work in one and two dimensions; transform the bounded columns")
        weights = data.weights.values / data.weights.values.max() if data.weights else None
        found = cls(data, data.counts.values if data.counts else None, weights, lower, upper)
        if found.n < LEAST_ROWS:
            raise InputError(f"too few rows: {found.n}, and this method needs at least {LEAST_ROWS}")
        return found

    @property
    def n(self) -> int:
        return self.data.n if self.counts is None else int(self.counts.sum())

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.data.x]

    @property
    def mass(self) -> Array | None:
        """The weight of each row in the estimate, or None if all weigh the same."""
        if self.counts is None or self.weights is None:
            return self.weights if self.counts is None else self.counts
        return self.counts * self.weights


def _with_mass(data: Data) -> Data:
    """The rows whose count and weight are positive."""
    positive = np.ones(data.n, bool)
    for option, column in (("`counts`", data.counts), ("`weights`", data.weights)):
        if column is not None:
            whole = (column.values % 1 == 0) & (column.values < 1e15) if option == "`counts`" else True
            _require(column, data, (column.values >= 0) & whole, option)
            positive &= column.values > 0
    if positive.sum() < 2:
        raise InputError(f"too few rows: {plural(int(positive.sum()), 'row')} with a weight or count above zero")
    return data if positive.all() else data.take(np.flatnonzero(positive))


def _require(column: Column, data: Data, sound: Array, option: str) -> None:
    if not sound.all():
        rule = "whole and not negative; for other numbers use `weights`" if option == "`counts`" else "zero or more"
        row = sound.argmin()
        raise InputError(f'row {data.rows[row]} has {column.values[row]:g} in "{column.name}", but {option} are {rule}')


def _bounds(option: str, given: Sequence[float], data: Data, side: int) -> Array:
    if len(given) not in (0, 1, len(data.x)) or np.isnan(given).any():
        names = listing(column.name for column in data.x)
        raise InputError(f"{option} takes one number, or one for each of {names} ({side * np.inf} for no bound)")
    bounds = np.broadcast_to(np.array(given if len(given) else [side * np.inf], float), len(data.x))
    for column, bound in zip(data.x, bounds, strict=True):
        if np.isfinite(side * bound) or side * bound < 0:
            outside = np.flatnonzero(side * column.values > side * bound)
            if len(outside):
                raise InputError(
                    f"row {data.rows[outside[0]]} has {column.name} = {column.values[outside[0]]:g}, beyond "
                    f"{option} {bound:g} ({plural(len(outside), 'row')} in all); move the bound or remove them"
                )
    return bounds
