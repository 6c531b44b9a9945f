"""The families of `slope`, by name. A new file of families is one line here."""

from penalize_cli.families import (
    additive,
    auto,
    best_subset,
    changepoints,
    curves,
    densities,
    fitted,
    free_knot,
    gaussian_process,
    mixture,
    neighbours,
    partitions,
    shrinkage,
    tree,
    variables,
    wavelet,
)
from penalize_cli.families.family import Family

FAMILIES: dict[str, Family] = {
    **fitted.FAMILIES,
    **auto.FAMILIES,
    **curves.FAMILIES,
    **partitions.FAMILIES,
    **wavelet.FAMILIES,
    **free_knot.FAMILIES,
    **densities.FAMILIES,
    **variables.FAMILIES,
    **best_subset.FAMILIES,
    **tree.FAMILIES,
    **additive.FAMILIES,
    **shrinkage.FAMILIES,
    **neighbours.FAMILIES,
    **gaussian_process.FAMILIES,
    **changepoints.FAMILIES,
    **mixture.FAMILIES,
}
