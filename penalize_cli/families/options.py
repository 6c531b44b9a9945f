"""What a user can ask of `slope`."""

from collections.abc import Sequence
from dataclasses import dataclass

from penalize_cli.data.dataset import Data
from penalize_cli.data.errors import InputError
from penalize_cli.data.options import Seeded, option
from penalize_cli.selection.estimates import METHODS
from penalize_cli.terms.shapes import Shape

FITS = ("likelihood", "least-squares")
SEGMENT_MODELS = ("mean", "linear", "meanvar")
COVARIANCES = ("full", "tied", "diag", "spherical")
RIDGE_KERNELS = ("laplacian", "rbf")


@dataclass(frozen=True)
class SlopeOptions(Seeded):
    family: str | None = option(None, "By default it is guessed from the columns.", "F")
    shape: Sequence[str] = option((), "The penalty's shape, in D and n; twice for two.", "EXPR")
    calibration: str = option("consensus", "How λ is read.", "M", choices=METHODS)
    max_dim: int | None = option(None, "The largest candidate.", "N", between=(2, 1_000_000))
    factor: float = option(2.0, "The final penalty over the minimal one.", "F", between=(0.001, 1000))
    n: int | None = option(None, "The sample size behind the table.", "N", between=(2, 10**15))
    validation: Data | None = None
    fit: str = option("likelihood", "histogram: its contrast.", "F", choices=FITS)
    degree: int = option(1, "piecewise-polynomial: of each piece.", "N", between=(0, 5))
    dyadic: bool = option(False, "regressogram: 1, 2, 4, ... bins.")
    segment_model: str = option("mean", "changepoints: what a segment holds.", "M", choices=SEGMENT_MODELS)
    min_size: int | None = option(None, "changepoints: rows in a segment.", "N", between=(1, 10**9))
    keep_outliers: bool = option(False, "changepoints: keep spikes.")
    covariance: str = option("full", "mixture: of each component.", "C", choices=COVARIANCES)
    restarts: int = option(1, "mixture: fresh starts for each size.", "N", between=(0, 1000))
    kernel: str = option("laplacian", "kernel-ridge: its kernel.", "K", choices=RIDGE_KERNELS)

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.shape) > 2:
            raise InputError(f"`shape` is given {len(self.shape)} times; at most two constants can be fitted")
        for text in self.shape:
            Shape.parse(text)
