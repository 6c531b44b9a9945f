"""What the catalogue knows of a family."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from penalize_cli.data.dataset import Data
from penalize_cli.data.options import Seeded, option
from penalize_cli.data.progress import Map
from penalize_cli.losses import ExponentialFamily, Loss
from penalize_cli.models.path import ModelPath
from penalize_cli.noise.model import Form

Kind = Literal["table", "curve", "density", "predictors", "series", "clusters"]


@dataclass(frozen=True)
class FamilyOptions(Seeded):
    """What every family takes. One with options of its own declares them in a subclass, in options.py."""

    max_dim: int | None = option(None, "The largest candidate.", "N", between=(2, 1_000_000))
    map_folds: Map = map  # runs the fits to folds


@dataclass(frozen=True)
class Family:
    """Sizes are in the family's own unit: coefficients, bins, segments, components, variables, leaves."""

    build: Callable[[Data, int, Any], ModelPath]  # from the rows, the list's size and the options
    kind: Kind
    options: type[FamilyOptions] = FamilyOptions
    form: Form = "smooth"
    start: int = 150  # the first list's size
    cap: int = 600  # the size up to which the list grows by itself
    limit: int = 2000  # the largest `max_dim`
    rows_each: int = 2  # unless told otherwise, the list stops at this many rows for each unit
    least_rows: int = 8
    room: float = 3  # the list should reach this many times the selected complexity
    any_likelihood: bool = False  # otherwise it is for least squares alone
    any_loss: bool = False  # it also takes those that fit no single mean: several classes, and a quantile
    whitens: bool = False  # its build takes rho, and then allows for dependence along x itself
    takes_folds: bool = False  # its build takes folds that suit the noise, and then needs no other allowance for it

    def takes(self, loss: Loss) -> bool:
        return self.any_loss or loss.is_quadratic or (self.any_likelihood and isinstance(loss, ExponentialFamily))

    @property
    def is_regression(self) -> bool:
        return self.kind in ("curve", "predictors")


WHOLE_LIST: dict[str, Any] = {"start": 20_000, "cap": 20_000, "limit": 20_000, "rows_each": 1}  # none is left to grow
