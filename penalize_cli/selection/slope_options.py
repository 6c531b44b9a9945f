"""What a user can ask of `slope`: its own options, and those of every family."""

from collections.abc import Sequence

from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError
from penalize_cli.data.options import Options, option
from penalize_cli.losses import LOSSES
from penalize_cli.noise.options import NoiseOptions
from penalize_cli.selection import estimates
from penalize_cli.selection.catalogue import METHODS
from penalize_cli.selection.family import Averaging, FamilyOptions, foreign_options
from penalize_cli.terms.shapes import Shape

PANEL = "Responses and predictors"  # a heading of the help


@datatype
class ResponseOptions(Options):
    likelihood: str | None = option(
        None, "Of y. Two values are binomial, other text multinomial.", "L", choices=LOSSES, panel=PANEL
    )
    quantile: float | None = option(None, "Fit this quantile of y.", "Q", between=(0.001, 0.999), panel=PANEL)
    power: float | None = option(
        None, "tweedie: of the mean in the variance; 1.5.", "P", between=(1.01, 1.99), panel=PANEL
    )
    missing: str = option("fill", "Rows with a missing predictor.", "M", choices=("fill", "drop"), panel=PANEL)
    cv: int | None = option(None, "Score on K folds, and show what they select.", "K", between=(2, 100), panel=PANEL)


@datatype
class SlopeOptions(FamilyOptions, ResponseOptions, NoiseOptions):
    family: str | None = option(None, "With a response, auto unless a shape is given.", "F", choices=METHODS)
    shape: Sequence[str] = option((), "The penalty's shape, in D and n; twice for two.", "EXPR")
    calibration: str | None = option(None, "How λ is read; by default, consensus.", "M", choices=estimates.METHODS)
    factor: float = option(2.0, "The final penalty over the minimal one.", "F", between=(0.001, 1000))
    validation: Data | None = None  # larger models, for a table

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.shape) > 2:
            raise InputError(f"`shape` is given {len(self.shape)} times; at most two constants can be fitted")
        for text in self.shape:
            Shape.parse(text)

    @property
    def asks_for_one_list(self) -> bool:
        return bool(self.shape or self.calibration)

    def require_suited_to(self, name: str) -> None:
        """Refuse an option that could not act on this family."""
        family = METHODS[name]
        suited = {*self.changed()} - {*foreign_options(name)}
        if not family.is_regression:
            suited -= {"noise", "interval", "stability", "cv"}
        if isinstance(family, Averaging):
            suited -= {"shape", "calibration"}
        self.require_only(suited, f"{name}; drop it, or choose another `family`")
        if self.max_dim and self.max_dim > family.limit:
            raise InputError(f"`max_dim` {self.max_dim:,} is over the limit of {family.limit:,} for {name}")
