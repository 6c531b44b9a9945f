"""The families of `slope`, by name. A new file of families is one line here."""

from collections.abc import Iterator, Mapping
from importlib import import_module

from penalize_cli.selection.family import Family

FILES = {
    "selection.table": ["table"],
    "regression.members": ["auto"],
    "regression.families.curves": ["polynomial", "cosine", "fourier", "spline"],
    "regression.families.partitions": ["regressogram", "haar", "piecewise-polynomial"],
    "regression.families.wavelet": ["wavelet"],
    "regression.families.free_knot": ["free-knot"],
    "density.histograms": ["histogram", "irregular-histogram", "cosine-density"],
    "regression.families.variables": ["nested", "stepwise", "lasso"],
    "regression.families.best_subset": ["best-subset"],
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


class Catalogue(Mapping[str, Family]):
    """Imports a family's file when it is first asked for: all of them would take a tenth of a short run."""

    def __getitem__(self, name: str) -> Family:
        family: Family = import_module(f"penalize_cli.{FILE_OF[name]}").FAMILIES[name]
        return family

    def __iter__(self) -> Iterator[str]:
        return iter(FILE_OF)

    def __len__(self) -> int:
        return len(FILE_OF)


FAMILIES = Catalogue()
