"""The rows of a density problem as the user gave them, checked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from penalize_cli.arrays import Array
from penalize_cli.bandwidth.options import BandwidthOptions
from penalize_cli.errors import InputError, listing, plural
from penalize_cli.sample import Column, Sample, require_numeric, require_varying

LEAST_ROWS = 5
MAX_DIMENSION = 10


@dataclass(frozen=True)
class Observed:
    sample: Sample
    counts: Array | None  # how many rows each stands for
    weights: Array | None
    lower: Array  # of each variable; infinite where there is no bound
    upper: Array

    @classmethod
    def of(cls, sample: Sample, options: BandwidthOptions) -> "Observed":
        d, multipliers = len(sample.x), [column for column in (sample.counts, sample.weights) if column]
        if d > MAX_DIMENSION:
            raise InputError(f"{d} columns are over the limit of {MAX_DIMENSION} for a density; choose some with --x")
        if d > 1 and options.kernel != "gaussian":
            raise InputError(f"--kernel {options.kernel} takes one column; several need the Gaussian kernel")
        if d > 1 and len(options.grid):
            raise InputError("--grid takes one column; choose it with --x")
        require_numeric(*sample.columns)
        sample = sample.complete(2 if sample.counts else LEAST_ROWS)
        if multipliers:
            sample = _with_mass(sample)
        require_varying(*sample.x)
        lower, upper = (_bounds("--lower", options.lower, sample, -1), _bounds("--upper", options.upper, sample, 1))
        if d > 2 and np.isfinite([lower, upper]).any():
            raise InputError("--lower and --upper work in one and two dimensions; transform the bounded columns")
        weights = sample.weights.values / sample.weights.values.max() if sample.weights else None
        found = cls(sample, sample.counts.values if sample.counts else None, weights, lower, upper)
        if found.n < LEAST_ROWS:
            raise InputError(f"too few rows: {found.n}, and this method needs at least {LEAST_ROWS}")
        return found

    @property
    def n(self) -> int:
        return self.sample.n if self.counts is None else int(self.counts.sum())

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.sample.x]

    @property
    def mass(self) -> Array | None:
        """The weight of each row in the estimate, or None if all weigh the same."""
        if self.counts is None or self.weights is None:
            return self.weights if self.counts is None else self.counts
        return self.counts * self.weights


def _with_mass(sample: Sample) -> Sample:
    """The rows whose count and weight are positive."""
    positive = np.ones(sample.n, bool)
    for option, column in (("--counts", sample.counts), ("--weights", sample.weights)):
        if column is not None:
            whole = (column.values % 1 == 0) & (column.values < 1e15) if option == "--counts" else True
            _require(column, sample, (column.values >= 0) & whole, option)
            positive &= column.values > 0
    if positive.sum() < 2:
        raise InputError(f"too few rows: {plural(int(positive.sum()), 'row')} with a weight or count above zero")
    return sample if positive.all() else sample.take(np.flatnonzero(positive))


def _require(column: Column, sample: Sample, sound: Array, option: str) -> None:
    if not sound.all():
        rule = "whole and not negative; for other numbers use --weights" if option == "--counts" else "zero or more"
        row = sound.argmin()
        raise InputError(
            f'row {sample.rows[row]} has {column.values[row]:g} in "{column.name}", but {option} are {rule}'
        )


def _bounds(option: str, given: Sequence[float], sample: Sample, side: int) -> Array:
    if len(given) not in (0, 1, len(sample.x)) or np.isnan(given).any():
        names = listing(column.name for column in sample.x)
        raise InputError(f"{option} takes one number, or one for each of {names} ({side * np.inf} for no bound)")
    bounds = np.broadcast_to(np.array(given if len(given) else [side * np.inf], float), len(sample.x))
    for column, bound in zip(sample.x, bounds, strict=True):
        if np.isfinite(side * bound) or side * bound < 0:
            outside = np.flatnonzero(side * column.values > side * bound)
            if len(outside):
                raise InputError(
                    f"row {sample.rows[outside[0]]} has {column.name} = {column.values[outside[0]]:g}, beyond "
                    f"{option} {bound:g} ({plural(len(outside), 'row')} in all); move the bound or remove them"
                )
    return bounds
