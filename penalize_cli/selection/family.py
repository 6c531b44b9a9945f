"""What the catalogue knows of a family."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from penalize_cli.data.dataset import Data
from penalize_cli.data.folds import Folds
from penalize_cli.data.options import Seeded, option
from penalize_cli.data.progress import Map
from penalize_cli.losses import Loss
from penalize_cli.losses.gaussian import Gaussian
from penalize_cli.models.path import ModelPath
from penalize_cli.noise.model import Form, Noise
from penalize_cli.selection.ensemble import Ensemble
from penalize_cli.selection.regression import Fit

Kind = Literal["table", "curve", "density", "predictors", "series", "clusters"]


@dataclass(frozen=True)
class FamilyOptions(Seeded):
    """What every family takes. One with options of its own declares them in a subclass, in family_options.py."""

    max_dim: int | None = option(None, "The largest candidate.", "N", between=(2, 1_000_000))
    map_folds: Map = map  # runs the fits to folds
    folds: Folds | None = None  # that suit the noise, for a family that takes them
    rho: float = 0.0  # of the noise along x, for a family that whitens


@dataclass(frozen=True, kw_only=True)
class Reach:
    """What a method can take."""

    form: Form = "smooth"
    limit: int = 2000  # the largest `max_dim`
    least_rows: int = 8
    losses: type = Gaussian  # the class of those that it fits

    def takes(self, loss: Loss) -> bool:
        return isinstance(loss, self.losses)

    @property
    def takes_folds(self) -> bool:
        """With no degrees of freedom to price, it is judged on folds, which are its whole allowance for the noise."""
        return self.form == "trees"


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
    whitens: bool = False  # it allows for dependence along x itself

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
