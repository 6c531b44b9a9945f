"""The joint effect of two variables: a surface, a curve for each level, or a table."""

import numpy as np

from penalize_cli.data.arrays import Array, Indices
from penalize_cli.data.datatype import datatype
from penalize_cli.terms.term import Term


@datatype
class Surface(Term):
    """Function k is the product of function `left[k]` of one term and function `right[k]` of another.

    A product is as small as both its factors make it, so the surface is as smooth along each as that term is.
    """

    first: Term
    second: Term
    left: Indices
    right: Indices

    @property
    def variables(self) -> tuple[int, ...]:
        return (*self.first.variables, *self.second.variables)

    def __len__(self) -> int:
        return len(self.left)

    def __call__(self, x: Array) -> Array:
        return self.first(x)[self.left] * self.second(x)[self.right]

    def is_sound(self, width: int) -> bool:
        sides = (self.first, self.left), (self.second, self.right)
        return self.left.shape == self.right.shape == (self.left.size,) and all(
            term.is_sound(width) and np.all((chosen >= 0) & (chosen < len(term))) for term, chosen in sides
        )
