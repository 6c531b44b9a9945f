"""What a user can ask of any regression."""

from penalize_cli.data.datatype import datatype
from penalize_cli.data.options import Seeded, option
from penalize_cli.data.progress import Map

REGRESSION = "Regression"


@datatype
class NoiseOptions(Seeded):
    noise: str = option(
        "auto",
        "Allow for unequal variance, dependence, outliers and repeated rows, or assume none.",
        "N",
        choices=("auto", "constant"),
        panel=REGRESSION,
    )
    interval: float | None = option(
        None, "A band for the mean at this level, such as 0.95.", "P", between=(0.5, 0.9999), panel=REGRESSION
    )
    stability: int | None = option(
        None, "Select again on this many resamples.", "N", between=(2, 100_000), panel=REGRESSION
    )
    map: Map = map  # runs the resamples
