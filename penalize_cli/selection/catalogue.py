"""The families of `slope`, by name. A new file of families is one line here."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import TypeVar

from penalize_cli.selection.family import Family, Method

FILES = {
    "selection.table": ["table"],
    "regression.families.curves": ["polynomial", "cosine", "fourier", "spline"],
    "regression.families.partitions": ["regressogram", "haar", "piecewise-polynomial"],
    "regression.families.wavelet": ["wavelet"],
    "regression.families.free_knot": ["free-knot"],
    "density.histograms": ["histogram", "irregular-histogram", "cosine-density"],
    "regression.families.variables": ["nested", "stepwise", "lasso", "best-subset"],
    "regression.families.tree": ["tree"],
    "regression.families.additive": ["additive"],
    "regression.families.shrinkage": ["ridge", "kernel-ridge", "smoothing-spline"],
    "regression.families.neighbours": ["knn", "nadaraya-watson", "local-linear"],
    "regression.families.gaussian_process": ["gaussian-process"],
    "regression.families.boosting": ["boosting"],
    "changes.changepoints": ["changepoints"],
    "density.mixture": ["mixture"],
}
FILE_OF = {name: file for file, names in FILES.items() for name in names}


Entry = TypeVar("Entry")


class Catalogue(Mapping[str, Entry]):
    """Imports a family's file when it is first asked for: all of them would take a tenth of a short run."""

    def __init__(self, files: Mapping[str, str]) -> None:
        self.files = files

    def __getitem__(self, name: str) -> Entry:
        return import_module(f"penalize_cli.{self.files[name]}").FAMILIES[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)


FAMILIES = Catalogue[Family](FILE_OF)
METHODS = Catalogue[Method]({"auto": "regression.auto", **FILE_OF})  # all that `family` can name
