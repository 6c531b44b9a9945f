"""What a list of classes offers to Bartlett's theorems."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data


@dataclass(frozen=True)
class Fits:
    """For each class k on one sample: f̂ minimises the empirical risk R̂ in it, and f* the true risk R."""

    contrast: Array  # R̂(f̂)
    risk: Array  # R(f̂), less the least risk of any function
    gain: Array  # R̂(f*) − R̂(f̂)
    first: Array  # sup of R(f) − R(f*) − 2 (R̂(f) − R̂(f*))
    second: Array  # sup of R̂(f) − R̂(f*) − 2 (R(f) − R(f*))
    uniform: Array  # sup of |R(f) − R̂(f)|


class Classes(Protocol):
    labels: Sequence[str]
    fields: Sequence[dict[str, Any]]  # each class's fields in the record
    dimension: Array
    best: Array  # R(f*), less the least risk of any function
    radius: float
    bounded: bool  # the functions are, at every point

    def fit(self, sample: Data) -> Fits: ...

    def fitted(self, sample: Data, k: int) -> Array: ...
