"""What a user can ask of `pco` and `lepski`."""

from collections.abc import Callable, Sequence

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError, require_range
from penalize_cli.data.options import option
from penalize_cli.noise.options import NoiseOptions
from penalize_cli.terms.kernels import KERNELS

Loss = Callable[[Array, Array], float]

# The final constant over λ̂, from simulations on Marron and Wand's densities.
FACTORS = {"l2": 1.6, "l1": 1.25, "sup": 1.35, "hellinger": 1.25, "pointwise": 2.5, "custom": 1.4}
MATRICES = ("diagonal", "full", "scalar")
LOSSES = ("l2", "l1", "sup", "hellinger", "pointwise")
DENSITIES = "Densities"
OWN = "Your own estimators"
MAX_GRID = 500
MAX_POINTS = 5000


@datatype
class BandwidthOptions(NoiseOptions):
    constant: float | None = option(None, "The constant of the final penalty.", "A", between=(-1e6, 1e12))
    grid: Sequence[float] = option((), "Your own bandwidths: 0.1,0.2,0.5 or FIRST:LAST:COUNT.", "H", geometric=True)
    kernel: str = option("gaussian", "The kernel.", "K", choices=KERNELS, panel=DENSITIES)
    lower: Sequence[float] = option((), "No value can be below this; one for each `x`.", "A", panel=DENSITIES)
    upper: Sequence[float] = option((), "No value can be above this.", "B", panel=DENSITIES)
    period: Sequence[float] = option(
        (), "Wrap `x` around, as 360 for degrees; 0 for a column that does not.", "P", between=(0, 1e100)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.grid) and not (2 <= len(set(self.grid)) <= MAX_GRID and all(0 < h < np.inf for h in self.grid)):
            raise InputError(f"`grid` takes between 2 and {MAX_GRID} different positive bandwidths")


@datatype
class PcoOptions(BandwidthOptions):
    matrix: str = option("diagonal", "The form of the bandwidth.", "M", choices=MATRICES, panel=DENSITIES)
    stabilize: bool = option(False, "A less variable choice.", panel=DENSITIES)
    adaptive: bool = option(False, "Let the smoothing vary from place to place.", panel=DENSITIES)
    loss: str = option("l2", "The error to minimise.", "L", choices=("l2", "l1", "hellinger"), panel=DENSITIES)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.adaptive and (self.kernel, self.loss) != ("gaussian", "l2"):
            raise InputError("`adaptive` takes no other `kernel` or `loss` than the default; drop one of them")

    @property
    def used_constant(self) -> float:
        return 1.0 if self.constant is None else self.constant


@datatype
class LepskiOptions(BandwidthOptions):
    loss: str | Loss = option(None, "The default is l2, or pointwise with `at`.", "L", choices=LOSSES)
    at: Sequence[float] = option((), "Points for the pointwise loss: 1,2.5 or FIRST:LAST:COUNT.", "X")
    factor: float | None = option(None, "The final constant over the critical one.", "F", between=(0.001, 1000))
    complexity: Sequence[float] = option((), "Of each, such as 1/h or D.", "LIST", panel=OWN)
    variance: Sequence[float] = option((), "The term V of each, if you know it.", "LIST", panel=OWN)

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "loss", self.loss or ("pointwise" if self.at else "l2"))
        require_range("constant", self.constant, 0, 1e12)
        if self.factor is not None and self.constant is not None:
            raise InputError("`factor` and `constant` both set the constant; give one of them")
        if len(self.at) and self.loss != "pointwise":
            raise InputError("`at` names the points of `loss=pointwise`; drop one of the two options")
        if len(self.at) > MAX_POINTS or not np.isfinite(self.at).all():
            raise InputError(f"`at` takes at most {MAX_POINTS:,} finite points")

    @property
    def loss_name(self) -> str:
        return self.loss if isinstance(self.loss, str) else "custom"

    def multiple(self, adjustment: float = 1.0) -> float:
        """The final constant over λ̂: the user's, or else the loss's own, adjusted to the problem."""
        return self.factor or adjustment * FACTORS[self.loss_name]
