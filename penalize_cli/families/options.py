"""What a user can ask of `slope`."""

from collections.abc import Sequence
from dataclasses import dataclass

from penalize_cli.arrays import MAX_SEED
from penalize_cli.calibration.estimates import METHODS
from penalize_cli.calibration.shapes import Shape
from penalize_cli.errors import InputError, require_choice, require_range
from penalize_cli.progress import Tracker, untracked
from penalize_cli.sample import Sample

FITS = ("likelihood", "least-squares")
SEGMENT_MODELS = ("mean", "linear", "meanvar")
COVARIANCES = ("full", "tied", "diag", "spherical")
RIDGE_KERNELS = ("laplacian", "rbf")


@dataclass(frozen=True)
class SlopeOptions:
    family: str | None = None
    shape: Sequence[str] = ()
    calibration: str = "consensus"
    factor: float = 2.0
    max_dim: int | None = None
    seed: int = 0
    n: int | None = None  # the sample size behind a table
    validation: Sample | None = None
    fit: str = "likelihood"
    degree: int = 1
    dyadic: bool = False
    segment_model: str = "mean"
    min_size: int | None = None
    keep_outliers: bool = False
    covariance: str = "full"
    restarts: int = 1
    kernel: str = "laplacian"
    track: Tracker = untracked

    def __post_init__(self) -> None:
        require_choice("--calibration", self.calibration, METHODS)
        require_choice("--fit", self.fit, FITS)
        require_choice("--segment-model", self.segment_model, SEGMENT_MODELS)
        require_choice("--covariance", self.covariance, COVARIANCES)
        require_choice("--kernel", self.kernel, RIDGE_KERNELS)
        require_range("--factor", self.factor, 0.001, 1000)
        require_range("--max-dim", self.max_dim, 2, 1_000_000)
        require_range("--seed", self.seed, 0, MAX_SEED)
        require_range("--n", self.n, 2, 10**15)
        require_range("--degree", self.degree, 0, 5)
        require_range("--min-size", self.min_size, 1, 10**9)
        require_range("--restarts", self.restarts, 0, 1000)
        if len(self.shape) > 2:
            raise InputError(f"--shape is given {len(self.shape)} times; at most two constants can be fitted")
        for text in self.shape:
            Shape.parse(text)
