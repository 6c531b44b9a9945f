"""A term: some functions of a row, whose coefficients are shrunken alike."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype


class Term(ABC):
    """Its columns are scaled so that its penalty is one strength times the sum of the squared coefficients.

    So the coefficients are independent random effects of one variance, and a sum of terms has a variance for each.
    """

    @property
    def variables(self) -> tuple[int, ...]:
        """The columns of x that it reads: its `variable`, unless it is made of other terms."""
        return (vars(self)["variable"],)

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __call__(self, x: Array) -> Array:
        """A row for each function, and a column for each row of x. An unseen level gets zeros."""

    def times(self, coefficients: Array, x: Array) -> Array:
        """The term's effect at each row of x."""
        return coefficients @ self(x)

    def is_sound(self, width: int) -> bool:
        """Whether fields that came from a file agree with each other, and with `width` variables."""
        return all(0 <= variable < width for variable in self.variables)


@datatype
class Effect:
    """A term with its coefficients."""

    term: Term
    coefficients: Array

    def __call__(self, x: Array) -> Array:
        return self.term.times(self.coefficients, x)

    def is_sound(self, width: int) -> bool:
        return self.coefficients.shape == (len(self.term),)


def model_matrix(terms: Sequence[Term], x: Array) -> Array:
    """Xᵀ: a row of ones, then the functions of each term."""
    return np.vstack([np.ones(len(x)), *(term(x) for term in terms)])


def blocks_of(terms: Sequence[Term]) -> Array:
    """For each row of `model_matrix`, the number of its term, from 1; the intercept has 0."""
    return np.repeat(np.arange(1 + len(terms)), [1, *map(len, terms)])
