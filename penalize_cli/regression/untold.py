"""Groups that the user did not name: a repeated identifier, or predictors that are constant within them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import Array, Indices, run_starts
from penalize_cli.data.columns import Column
from penalize_cli.data.copies import fingerprint, originals
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import note, warning
from penalize_cli.data.folds import numbered
from penalize_cli.noise.groups import GroupPilot, is_constant_within

FEWEST_GROUPS = 10  # fewer levels are an ordinary factor
SAMPLE = 6000  # rows, in whole groups
MOST_SCREENED = 40  # columns
MOST_TRIED = 3  # groupings, each by a pilot
MATERIAL = 0.2  # the correlation of two rows of a group, below which learning it by heart costs little
AGREEMENT = 0.8  # short of 1, since two groups may share a value
ALONE = 0.15  # of the rows, at most, have no other in their group
BY_CHANCE = 4  # standard deviations
UNITS = r"(^|[^a-z])id$|^id[^a-z]|^(subj(ect)?|patient|participant|person|animal|cluster|school|site)[ _.]?(id|no)?$"


class Suspect(NamedTuple):
    identifier: Column | None
    columns: list[str]  # that are constant within the groups
    rows: Data  # some whole groups
    groups: Indices


def with_untold_groups(data: Data) -> Data:
    """With an identifier as its `group`, or else with a warning, if the rows of some grouping share an effect."""
    suspects = [] if data.group else sorted(_suspects(data), key=lambda suspect: not suspect.identifier)
    tried = [(_correlation(suspect), suspect) for suspect in suspects[:MOST_TRIED]]
    tried.sort(key=lambda pair: -pair[0] - (MATERIAL if pair[1].identifier else 0))
    for correlation, (identifier, columns, _, _) in tried:
        if identifier and (correlation or (identifier.kind == "number" and _is_named_as_unit(identifier))):
            found = note("groups.found", column=identifier.name)
            return replace(_without(data, identifier), group=identifier).noting(found)
        if correlation > MATERIAL:
            return data.noting(warning("groups.hidden", columns=columns, correlation=correlation))
    return data


def _without(data: Data, identifier: Column | None) -> Data:
    """A number that is not named as a unit may hold a trend, as a year does, so it stays among the predictors."""
    if identifier is None or (identifier.kind == "number" and not _is_named_as_unit(identifier)):
        return data
    return replace(data, x=tuple(column for column in data.x if identifier.name not in (column.name, column.marks)))


def _suspects(data: Data) -> Iterator[Suspect]:
    seen = []
    for j in islice((j for j, column in enumerate(data.x) if _is_repeated(column)), MOST_SCREENED):
        column = data.x[j]
        if len(data.x) == 1 and not (column.kind == "number" and _is_measured(column)):
            continue
        key = numbered(column.values)
        chosen = np.flatnonzero(key % -(-data.n // SAMPLE) == 0)
        rows = data.take(chosen[np.argsort(key[chosen], kind="stable")])
        rows = rows.take(np.unique(originals(rows)))
        seed = rows.x[j].values
        groups = numbered(seed)
        shared = [other for other in rows.x if not other.marks and _follows(other.values, seed)]
        names = [other.name for other in shared]
        if column.name not in names or not _is_repeated(rows.x[j]):
            continue
        has_own = sum(is_constant_within(groups, other.values) for other in shared) > 1
        is_whole = column.kind == "text" or (column.kind == "number" and not np.any(seed % 1))
        is_label = _is_named_as_unit(column) or _is_code(column)
        if is_whole and (has_own or is_label) and any(np.ptp(other.values) for other in _without(rows, column).x):
            yield Suspect(column, names, _without(rows, column), groups)
        elif column.kind == "number" and names not in seen and (len(shared) > 1 or _is_measured(column)):
            seen.append(names)
            groups = numbered(fingerprint([other.values for other in shared]))
            sizes = np.bincount(groups)
            if sizes.std() < sizes.mean() and np.sum(sizes == 1) < ALONE * rows.n:  # unlike round values, and chance
                yield Suspect(None, names, rows, groups)


def _is_repeated(column: Column) -> bool:
    """Whether many values occur several times each, and none holds much of the rows."""
    sizes = np.diff(run_starts(np.sort(column.values)), append=len(column.values))
    return bool(sizes.sum() ** 2 / (sizes @ sizes) >= FEWEST_GROUPS - 1 and sizes[sizes > 1].sum() > sizes.sum() / 2)


def _follows(values: Array, seed: Array) -> bool:
    """Whether successive rows that tie in the seed tie in the values too, by Cohen's κ."""
    ties = (np.diff(values) == 0)[np.diff(seed) == 0]
    chance = np.sum((np.bincount(numbered(values)) / len(values)) ** 2)
    return bool(len(ties) >= FEWEST_GROUPS and ties.mean() - chance > AGREEMENT * (1 - chance))


def _is_named_as_unit(column: Column) -> bool:
    return bool(re.search(UNITS, re.sub(r"(?<=[a-z])I[dD]", "_id", column.name).lower()))


def _is_code(column: Column) -> bool:
    """As are s01, s02."""
    return column.kind == "text" and all(re.fullmatch(r"[^\W\d]{0,8}[-_ ]?\d+", level) for level in column.levels)


def _is_measured(column: Column) -> bool:
    """Whether its distinct values lie as random ones do, where a discrete column's are evenly or smoothly spaced."""
    gaps = np.diff(np.unique(column.values))
    return bool(np.median(np.abs(np.diff(np.log(gaps)))) > np.log(1.5))


def _correlation(suspect: Suspect) -> float:
    """Of two rows of a group, given the predictors; 0 unless it is beyond chance."""
    fit = max(GroupPilot.of(suspect.rows, suspect.groups).fits, key=lambda fit: fit.correlation)
    # The groups' means vary 1/(1 − shrinkage) times as much as chance would have them: an F statistic.
    freedom = np.array([len(fit.effects) - fit.leverage.sum(), suspect.rows.n - len(fit.effects)]).clip(1)
    is_real = -np.log1p(-fit.shrinkage.mean() * (1 - 1e-9)) > BY_CHANCE * np.sqrt(np.sum(2 / freedom))
    return fit.correlation if is_real else 0.0
