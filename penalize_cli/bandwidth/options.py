"""What a user can ask of `pco` and `lepski`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from penalize_cli.arrays import MAX_SEED, Array
from penalize_cli.bandwidth.kernels import KERNELS
from penalize_cli.errors import InputError, require_choice, require_range

MATRICES = ("diagonal", "full", "scalar")
LOSSES = ("l2", "l1", "sup", "hellinger", "pointwise")
MAX_GRID = 500
MAX_POINTS = 5000

Loss = Callable[[Array, Array], float]


@dataclass(frozen=True)
class BandwidthOptions:
    kernel: str = "gaussian"
    lower: Sequence[float] = ()  # for each variable, or one for all
    upper: Sequence[float] = ()
    grid: Sequence[float] = ()  # the user's own candidates, in the data's units
    constant: float | None = None  # --lambda
    seed: int = 0

    def __post_init__(self) -> None:
        require_choice("--kernel", self.kernel, KERNELS)
        require_range("--lambda", self.constant, -1e6, 1e12)
        require_range("--seed", self.seed, 0, MAX_SEED)
        if len(self.grid) and not (2 <= len(set(self.grid)) <= MAX_GRID and all(0 < h < np.inf for h in self.grid)):
            raise InputError(f"--grid takes between 2 and {MAX_GRID} different positive bandwidths")


@dataclass(frozen=True)
class PcoOptions(BandwidthOptions):
    matrix: str = "diagonal"
    stabilize: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("--matrix", self.matrix, MATRICES)

    @property
    def used_constant(self) -> float:
        return 1.0 if self.constant is None else self.constant


@dataclass(frozen=True)
class LepskiOptions(BandwidthOptions):
    loss: str | Loss = "l2"
    at: Sequence[float] = ()
    factor: float | None = None
    complexity: Sequence[float] = ()  # of estimators that the user computed
    variance: Sequence[float] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.loss, str):
            require_choice("--loss", self.loss, LOSSES)
        require_range("--factor", self.factor, 0.001, 1000)
        require_range("--lambda", self.constant, 0, 1e12)
        if self.factor is not None and self.constant is not None:
            raise InputError("--factor and --lambda both set the constant; give one of them")
        if len(self.at) and self.loss != "pointwise":
            raise InputError("--at names the points of --loss pointwise; drop one of the two options")
        if len(self.at) > MAX_POINTS or not np.isfinite(self.at).all():
            raise InputError(f"--at takes at most {MAX_POINTS:,} finite points")

    @property
    def loss_name(self) -> str:
        return self.loss if isinstance(self.loss, str) else "custom"
