"""What the catalogue knows of a family, and the options that families take."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, field, fields
from typing import Any, Literal

from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.folds import Folds
from penalize_cli.data.options import Declaration, Seeded, option
from penalize_cli.data.progress import Map
from penalize_cli.losses import Loss
from penalize_cli.losses.gaussian import Gaussian
from penalize_cli.models.path import ModelPath
from penalize_cli.noise.model import Form, Noise
from penalize_cli.selection.ensemble import Ensemble
from penalize_cli.selection.regression import Fit
from penalize_cli.terms.neighbourhoods import RIDGE_KERNELS

Kind = Literal["table", "curve", "density", "predictors", "series", "clusters"]
SEGMENT_MODELS = ("mean", "linear", "meanvar")


def _own(families: str, default: Any, text: str, metavar: str | None = None, **more: Any) -> Any:
    """An option that only these families take."""
    declared = Declaration(f"{families}: {text}", metavar, panel="Options of one family", **more)
    return field(default=default, metadata={"option": declared, "families": families.split(", ")})


@datatype
class FamilyOptions(Seeded):
    max_dim: int | None = option(None, "The largest candidate.", "N", between=(2, 1_000_000))
    covariance: str = _own("mixture", "full", "of each component.", "C", choices=("full", "tied", "diag", "spherical"))
    restarts: int = _own("mixture", 1, "fresh starts for each size.", "N", between=(0, 1000))
    segment_model: str = _own("changepoints", "mean", "what a segment holds.", "M", choices=SEGMENT_MODELS)
    min_size: int | None = _own("changepoints", None, "rows in a segment.", "N", between=(1, 10**9))
    keep_outliers: bool = _own("changepoints", False, "keep spikes.")
    kernel: str = _own("kernel-ridge", "laplacian", "its kernel.", "K", choices=RIDGE_KERNELS)
    pairs: Sequence[str] = _own(
        "additive", (), "two predictors that interact, or auto to find them. Repeatable.", "auto|A:B"
    )
    refit: bool = _own("lasso", True, "refit the variables that it picks, or keep their shrinkage.")
    fit: str = _own("histogram", "likelihood", "its contrast.", "F", choices=("likelihood", "least-squares"))
    degree: int | None = _own("spline, piecewise-polynomial", None, "by default 3 and 1.", "N", between=(0, 5))
    dyadic: bool = _own("regressogram, piecewise-polynomial", False, "1, 2, 4, ... bins.")
    average: bool = _own("auto", True, "average the families, or keep the best one alone.")
    n: int | None = _own("table", None, "the sample size behind it.", "N", between=(2, 10**15))
    map_folds: Map = map  # runs the fits to folds
    folds: Folds | None = None  # that suit the noise, for a family that takes them
    rho: float = 0.0  # of the noise along x, for a family that whitens


def foreign_options(*families: str) -> list[str]:
    """The options that only other families take."""
    own = [item for item in fields(FamilyOptions) if "families" in item.metadata]
    return [item.name for item in own if not set(families) & set(item.metadata["families"])]


@datatype
class Reach:
    """What a method can take."""

    _: KW_ONLY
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


@datatype
class Family(Reach):
    """Sizes are in the family's own unit: coefficients, bins, segments, components, variables, leaves."""

    build: Callable[[Data, int, Any], ModelPath]  # from the rows, the list's size and the options
    kind: Kind
    start: int = 150  # the first list's size
    cap: int = 600  # the size up to which the list grows by itself
    rows_each: int = 2  # unless told otherwise, the list stops at this many rows for each unit
    room: float = 3  # the list should reach this many times the selected complexity
    whitens: bool = False  # it allows for dependence along x itself

    @property
    def is_regression(self) -> bool:
        return self.kind in ("curve", "predictors")


Select = Callable[[str, Any, Data, Noise], Fit[Any]]  # runs the family of this name, with these options


@datatype
class Averaging(Reach):
    """A method over families. It has no list of its own."""

    fit: Callable[[Select, Any, Data, Noise], Fit[Ensemble]]
    kind: Kind = "predictors"
    is_regression = True


Method = Family | Averaging

WHOLE_LIST: dict[str, Any] = {"start": 20_000, "cap": 20_000, "limit": 20_000, "rows_each": 1}  # none is left to grow
