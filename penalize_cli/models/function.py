"""A fitted function is data: a frozen dataclass of numbers, arrays and other such dataclasses."""

from abc import ABC, abstractmethod

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.data.dataset import Data


class Function(ABC):
    """A model file can hold those that `models/format.py` lists."""

    @abstractmethod
    def __call__(self, x: Array) -> Array:
        """The value at each row of `x`, which has a column for each variable. Text is a level's index, or −1."""

    def is_sound(self, width: int) -> bool:
        """Whether its own fields from a file agree with each other and with `width` variables.

        A model is tried on two rows when it is read, so this need only find what a trial could miss.
        """
        return True

    @property
    def is_additive(self) -> bool:
        """Whether it is known to be a sum of functions of one variable each."""
        return False

    def columns(self, x: Array) -> dict[str, Array] | None:
        """What is predicted, where that is more than the value: a mixture's labels and probabilities."""
        return None


def at_rows(function: Function, rows: Data) -> Array:
    return np.concatenate([function(rows.block(some)) for some in blocks(rows.n, len(rows.x))])


def means_at(function: Function, rows: Data) -> Array:
    predictor = at_rows(function, rows)
    return rows.loss.mean(predictor if rows.offset is None else predictor + rows.offset)
