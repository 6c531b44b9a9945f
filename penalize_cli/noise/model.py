"""What is known of a regression's noise, and the rows that are left to fit once it is allowed for."""

from dataclasses import field, replace
from functools import partial
from typing import Literal

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.models.curves import Pieces
from penalize_cli.models.function import Function, at_rows

# What a fit makes of odd rows. A rigid one is linear on a fixed basis, so that one far row has a say everywhere.
# A linear one is so too, and cannot bend. A flexible one finds interactions, which the pilot would take for noise.
# Trees do so too, and give no leaf to rows of little weight.
Form = Literal["linear", "rigid", "smooth", "flexible", "trees"]

_no_rows = partial(np.empty, 0, int)


@datatype
class Noise:
    """By default, independent and of one variance. Rows are given by their numbers, as in `Data.rows`."""

    log_sd: Function | None = None  # of x, up to a constant; None if it does not vary
    varies_with: str | None = None  # the predictor along which it does; None for the fitted mean
    weighted: bool = True  # whether the fit weights its rows by that
    rho: float = 0.0  # the lag-one correlation
    along_x: bool = False  # or along the rows
    inflation: float = 1.0  # of the variance of a fitted coefficient, by that correlation
    outliers: Array = field(default_factory=_no_rows)  # in y, which are set aside
    tail: Array = field(default_factory=_no_rows)  # as far out, but many on one side: they stay
    ambiguous: Array = field(default_factory=_no_rows)  # a few of either kind, which may be of the other
    far: Array = field(default_factory=_no_rows)  # in x, which are set aside
    copies: int = 0  # rows that repeat another

    @property
    def set_aside(self) -> Array:
        return np.r_[self.outliers, self.far]

    def relative_sd(self, data: Data) -> Array:
        """Of each row, up to a constant."""
        line = self.log_sd
        if isinstance(line, Pieces):  # a broken line, which numpy follows several times as fast
            heights = np.r_[line.coefficients[:, 0], line.coefficients[-1].sum()]
            sd = np.exp(np.interp(data.x[line.variable].values, line.origin + line.span * line.breaks, heights))
        else:
            sd = np.exp(at_rows(line, data)) if line and data.n else np.ones(data.n)
        return sd / np.sqrt(data.weights.values) if data.weights else sd

    def precision(self, data: Data) -> Array:
        """The weight of each row in the fit."""
        return 1 / (self if self.weighted else INDEPENDENT).relative_sd(data) ** 2

    def whitened(self, data: Data) -> Data:
        """Weighted by their precision. A row with copies weighs as much as they all do, and is one row of evidence."""
        if self.copies and data.counts:
            return replace(data, weights=Column("weight", self.precision(data) * data.counts.values), counts=None)
        if self.log_sd and self.weighted:
            return replace(data, weights=Column("weight", self.precision(data)))
        return data

    def effective(self, freedom: Array, n: int) -> Array:
        """How many times σ² the noise puts into a fit with so many degrees of freedom.

        Along x, a smooth fit takes in the lowest frequencies, and this is the integral of the AR(1) spectrum over
        them. It starts as `inflation × freedom` and reaches n with the freedom. Along the rows it is a guide.
        """
        if self.inflation == 1:
            return freedom
        return 2 * n / np.pi * np.arctan(self.inflation * np.tan(np.pi / 2 * np.clip(freedom / n, 0, 1)))

    def through_kernel(self, trace: Array, n: int) -> Array:
        """The same for a Gaussian kernel, whose Tr A, Tr AᵀA or Tr AᵀB is `trace` under independent noise."""
        if self.inflation == 1:
            return trace
        rho = (self.inflation - 1) / (self.inflation + 1)
        lags = np.arange(1, min(n, 1000))
        return trace * (1 + 2 * np.exp(-np.pi * np.multiply.outer(trace / n, lags) ** 2) @ rho**lags)


INDEPENDENT = Noise()


def long_run_ratio(rho: Array | float) -> Array:
    """The variance of a long mean of AR(1) noise, over that of independent noise."""
    return np.divide(1 + rho, 1 - rho)
