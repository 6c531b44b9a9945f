"""An effect for each level of some text, or for each step of a cycle of the calendar."""

import numpy as np

from penalize_cli.data.arrays import Array, Indices
from penalize_cli.data.datatype import datatype
from penalize_cli.terms.calendar import Cycle
from penalize_cli.terms.term import Term


@datatype
class Factor(Term):
    """An indicator for each of `count` levels. None is special, and a rare one is shrunken most."""

    variable: int
    count: int
    cycle: Cycle | None = None

    def __len__(self) -> int:
        return self.count

    def __call__(self, x: Array) -> Array:
        return 1.0 * (np.arange(self.count)[:, None] == self.levels(x))

    def times(self, coefficients: Array, x: Array) -> Array:
        return np.append(coefficients, 0)[self.levels(x)]

    def levels(self, x: Array) -> Indices:
        """The level of each row; `count` for an unseen one."""
        codes = self.cycle(x[:, self.variable]) if self.cycle else x[:, self.variable]
        return np.where((codes >= 0) & (codes < self.count), codes, self.count).astype(np.intp)

    def is_sound(self, width: int) -> bool:
        return super().is_sound(width) and self.count > 0
