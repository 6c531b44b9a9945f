"""The families of `slope`, by name. A new file of families is one line here."""

from penalize_cli.families import (
    changepoints,
    curves,
    densities,
    fitted,
    mixture,
    neighbours,
    partitions,
    shrinkage,
    tree,
    variables,
)
from penalize_cli.families.family import Family

FAMILIES: dict[str, Family] = {
    **fitted.FAMILIES,
    **curves.FAMILIES,
    **partitions.FAMILIES,
    **densities.FAMILIES,
    **variables.FAMILIES,
    **tree.FAMILIES,
    **shrinkage.FAMILIES,
    **neighbours.FAMILIES,
    **changepoints.FAMILIES,
    **mixture.FAMILIES,
}
