"""What the catalogue knows of a family."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from penalize_cli.data.dataset import Data
from penalize_cli.data.options import Seeded, option
from penalize_cli.data.progress import Map
from penalize_cli.losses import ExponentialFamily, Loss
from penalize_cli.models.path import ModelPath
from penalize_cli.noise.model import Form, Noise
from penalize_cli.selection.ensemble import Ensemble
from penalize_cli.selection.regression import Fit

Kind = Literal["table", "curve", "density", "predictors", "series", "clusters"]


@dataclass(frozen=True)
class FamilyOptions(Seeded):
    """What every family takes. One with options of its own declares them in a subclass, in options.py."""

    max_dim: int | None = option(None, "The largest candidate.", "N", between=(2, 1_000_000))
    map_folds: Map = map  # runs the fits to folds


@dataclass(frozen=True, kw_only=True)
class Reach:
    """What a method can take."""

    form: Form = "smooth"
    limit: int = 2000  # the largest `max_dim`
    least_rows: int = 8
    any_likelihood: bool = False  # otherwise it is for least squares alone
    any_loss: bool = False  # it also takes those that fit no single mean: several classes, and a quantile
    takes_folds: bool = False  # it is given folds that suit the noise, and then needs no other allowance for it

    def takes(self, loss: Loss) -> bool:
        return self.any_loss or loss.is_quadratic or (self.any_likelihood and isinstance(loss, ExponentialFamily))


@dataclass(frozen=True)
class Family(Reach):
    """Sizes are in the family's own unit: coefficients, bins, segments, components, variables, leaves."""

    build: Callable[[Data, int, Any], ModelPath]  # from the rows, the list's size and the options
    kind: Kind
    options: type[FamilyOptions] = FamilyOptions
    start: int = 150  # the first list's size
    cap: int = 600  # the size up to which the list grows by itself
    rows_each: int = 2  # unless told otherwise, the list stops at this many rows for each unit
    room: float = 3  # the list should reach this many times the selected complexity
    whitens: bool = False  # its build takes rho, and then allows for dependence along x itself

    @property
    def is_regression(self) -> bool:
        return self.kind in ("curve", "predictors")


Select = Callable[[str, Any, Data, Noise], Fit[Any]]  # runs the family of this name, with these options


@dataclass(frozen=True)
class Averaging(Reach):
    """A method over families. It has no list of its own."""

    fit: Callable[[Select, Any, Data, Noise], Fit[Ensemble]]
    options: type[FamilyOptions]
    kind: Kind = "predictors"
    is_regression = True


Method = Family | Averaging

WHOLE_LIST: dict[str, Any] = {"start": 20_000, "cap": 20_000, "limit": 20_000, "rows_each": 1}  # none is left to grow
