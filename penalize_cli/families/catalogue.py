"""The families of `slope`, by name. A new file of families is one line here."""

from collections.abc import Iterator, Mapping
from importlib import import_module

from penalize_cli.families.family import Family

FILES = {
    "fitted": ["table"],
    "auto": ["auto"],
    "curves": ["polynomial", "cosine", "fourier", "spline"],
    "partitions": ["regressogram", "haar", "piecewise-polynomial"],
    "wavelet": ["wavelet"],
    "free_knot": ["free-knot"],
    "densities": ["histogram", "irregular-histogram", "cosine-density"],
    "variables": ["nested", "stepwise", "lasso"],
    "best_subset": ["best-subset"],
    "tree": ["tree"],
    "additive": ["additive"],
    "shrinkage": ["ridge", "kernel-ridge", "smoothing-spline"],
    "neighbours": ["knn", "nadaraya-watson", "local-linear"],
    "gaussian_process": ["gaussian-process"],
    "changepoints": ["changepoints"],
    "mixture": ["mixture"],
}
FILE_OF = {name: file for file, names in FILES.items() for name in names}


class Catalogue(Mapping[str, Family]):
    """Imports a family's file when it is first asked for: all of them would take a tenth of a short run."""

    def __getitem__(self, name: str) -> Family:
        family: Family = import_module(f"penalize_cli.families.{FILE_OF[name]}").FAMILIES[name]
        return family

    def __iter__(self) -> Iterator[str]:
        return iter(FILE_OF)

    def __len__(self) -> int:
        return len(FILE_OF)


FAMILIES = Catalogue()
