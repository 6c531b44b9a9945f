"""What a list of classes offers to Bartlett's theorems.

In each class, f̂ minimises the empirical risk R̂, and f* the true risk R. R* is the least risk of any function.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data

Size = Mapping[str, int | Sequence[str]]  # a class's degree, bins, terms or variables


class Minimisers(NamedTuple):
    contrast: Array  # R̂(f̂), for each class
    fitted: Callable[[int], Array]  # the mean of y at the rows, as one class's f̂ has it


class Risks(NamedTuple):
    """Of each class, on one draw."""

    contrast: Array  # R̂(f̂)
    excess: Array  # R(f̂) − R*
    empirical_excess: Array  # R̂(f*) − R̂(f̂)
    condition_1: Array  # sup of R(f) − R(f*) − 2 (R̂(f) − R̂(f*))
    condition_2: Array  # sup of R̂(f) − R̂(f*) − 2 (R(f) − R(f*))
    deviation: Array  # sup of |R(f) − R̂(f)|


class Classes(Protocol):
    sizes: Mapping[str, Size]  # by label
    dimension: Array
    approximation: Array  # R(f*) − R*
    radius: float
    bounded: bool  # the functions are, at every point
    exact: bool  # otherwise the conditions' suprema are bounded from above, and the deviation is unknown

    def minimisers(self, sample: Data) -> Minimisers: ...

    def risks(self, draw: Data) -> Risks: ...
