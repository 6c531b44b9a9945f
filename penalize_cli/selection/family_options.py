"""The options that only some families take. They stand apart so that the flags can be made without loading a family."""

from collections.abc import Sequence
from dataclasses import dataclass

from penalize_cli.data.options import option
from penalize_cli.selection.family import FamilyOptions
from penalize_cli.terms.neighbourhoods import RIDGE_KERNELS

OWN = "Options of one family"  # a heading of the help


@dataclass(frozen=True)
class TableOptions(FamilyOptions):
    n: int | None = option(None, "table: the sample size behind it.", "N", between=(2, 10**15), panel=OWN)


@dataclass(frozen=True)
class AutoOptions(FamilyOptions):
    average: bool = option(True, "auto: average the families, or keep the best one alone.", panel=OWN)


@dataclass(frozen=True)
class BinOptions(FamilyOptions):
    dyadic: bool = option(False, "regressogram: 1, 2, 4, ... bins.", panel=OWN)


@dataclass(frozen=True)
class DegreeOptions(FamilyOptions):
    degree: int | None = option(None, "spline (3), piecewise-polynomial (1).", "N", between=(0, 5), panel=OWN)


@dataclass(frozen=True)
class PieceOptions(BinOptions, DegreeOptions):
    """Both."""


@dataclass(frozen=True)
class HistogramOptions(FamilyOptions):
    fit: str = option("likelihood", "histogram: its contrast.", "F", choices=("likelihood", "least-squares"), panel=OWN)


@dataclass(frozen=True)
class LassoOptions(FamilyOptions):
    refit: bool = option(True, "lasso: refit the variables that it picks, or keep their shrinkage.", panel=OWN)


@dataclass(frozen=True)
class AdditiveOptions(FamilyOptions):
    pairs: Sequence[str] = option(
        (), "additive: two predictors that interact, or auto to find them. Repeatable.", "auto|A:B", panel=OWN
    )


@dataclass(frozen=True)
class KernelOptions(FamilyOptions):
    kernel: str = option("laplacian", "kernel-ridge: its kernel.", "K", choices=RIDGE_KERNELS, panel=OWN)


@dataclass(frozen=True)
class SegmentOptions(FamilyOptions):
    segment_model: str = option(
        "mean", "changepoints: what a segment holds.", "M", choices=("mean", "linear", "meanvar"), panel=OWN
    )
    min_size: int | None = option(None, "changepoints: rows in a segment.", "N", between=(1, 10**9), panel=OWN)
    keep_outliers: bool = option(False, "changepoints: keep spikes.", panel=OWN)


@dataclass(frozen=True)
class MixtureOptions(FamilyOptions):
    covariance: str = option(
        "full", "mixture: of each component.", "C", choices=("full", "tied", "diag", "spherical"), panel=OWN
    )
    restarts: int = option(1, "mixture: fresh starts for each size.", "N", between=(0, 1000), panel=OWN)


@dataclass(frozen=True)
class OwnOptions(
    TableOptions,
    AutoOptions,
    PieceOptions,
    HistogramOptions,
    LassoOptions,
    AdditiveOptions,
    KernelOptions,
    SegmentOptions,
    MixtureOptions,
):
    """All of them."""
