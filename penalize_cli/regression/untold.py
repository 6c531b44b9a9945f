"""Groups that the user did not name: a repeated identifier, predictors that are constant within them, near copies."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from penalize_cli.data.arrays import MAD_TO_SD, Array, Indices, distinct, evenly, run_starts
from penalize_cli.data.columns import Column
from penalize_cli.data.copies import fingerprint, originals
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import note, warning
from penalize_cli.data.folds import is_constant_within, numbered
from penalize_cli.noise.chance import BY_CHANCE
from penalize_cli.noise.neighbours import median

FEWEST_GROUPS = 10  # fewer levels are an ordinary factor
SAMPLE = 6000  # rows
MOST_SCREENED = 40  # columns
PAIRS = 400  # of rows that tie in one column, on which the others are compared
MOST_TRIED = 3  # groupings, each by a pilot
MATERIAL = 0.15  # the correlation of two rows of a group, below which learning it by heart costs little
AGREEMENT = 0.4  # far short of 1, since several groups may share a value
ALONE = 0.15  # of the rows, at most, have no other in their group
NEAR = 0.1  # of the distance between rows that are merely alike in y
UNITS = r"(^|[^a-z])id$|^id[^a-z]|^(subj(ect)?|patient|participant|person|animal|cluster|school|site)[ _.]?(id|no)?$"


class Suspect(NamedTuple):
    identifier: Column | None
    columns: list[str]  # that are constant within the groups
    rows: Data  # some whole groups
    groups: Indices


def with_untold_groups(data: Data) -> Data:
    """With an identifier as its `group`, or else with a warning, if the rows of some grouping share an effect."""
    if data.group:
        return data
    suspects = sorted(_suspects(data), key=lambda suspect: not suspect.identifier)
    tried = [(_correlation(suspect), suspect) for suspect in suspects[:MOST_TRIED]]
    tried.sort(key=lambda pair: -pair[0])
    for correlation, (identifier, columns, _, _) in tried:
        if identifier and (correlation or (identifier.kind == "number" and is_named_as_unit(identifier))):
            found = note("groups.found", column=identifier.name)
            return replace(_without(data, identifier), group=identifier).noting(found)
        if correlation > MATERIAL:
            return data.noting(warning("groups.hidden", columns=columns, correlation=correlation))
    return data.noting(warning("groups.near-copies", column=data.response.name)) if _has_near_copies(data) else data


def _has_near_copies(data: Data) -> bool:
    """Whether rows with the same y are, in most numeric predictors, far nearer than rows whose y is the next.

    Rounding leaves the two kinds of pair alike. Jittered copies do not, and one in each fold gives the other away.
    """
    numbers = [j for j, column in enumerate(data.x) if column.kind != "text" and not column.marks][:MOST_SCREENED]
    if len(numbers) < 2 or not len(chosen := _repeating_rows(data.response.values)):
        return False
    rows = data.take(chosen)
    firsts = np.random.default_rng(0).permutation(distinct(originals(rows)))  # the file's order may follow an x
    rows = rows.take(firsts[np.argsort(rows.response.values[firsts], kind="stable")])
    if not _is_repeated(rows.response.values):
        return False
    tied = np.diff(rows.response.values) == 0
    distances = np.abs(np.diff([rows.x[j].values for j in numbers]))
    is_near = distances[:, tied].mean(axis=1) < NEAR * distances[:, ~tied].mean(axis=1)
    return bool(is_near.mean() > 0.5)


def _without(data: Data, identifier: Column | None) -> Data:
    """A number that is not named as a unit may hold a trend, as a year does, so it stays among the predictors."""
    if identifier is None or (identifier.kind == "number" and not is_named_as_unit(identifier)):
        return data
    return replace(data, x=tuple(column for column in data.x if identifier.name not in (column.name, column.marks)))


def _suspects(data: Data) -> Iterator[Suspect]:
    seen: list[list[str]] = []
    samples = ((j, _repeating_rows(column.values)) for j, column in enumerate(data.x))
    for j, chosen in islice(((j, chosen) for j, chosen in samples if len(chosen)), MOST_SCREENED):
        column = data.x[j]
        chosen = chosen[np.argsort(column.values[chosen], kind="stable")]
        seed = column.values[chosen]
        tied = np.flatnonzero(np.diff(seed) == 0)
        pairs = chosen[tied[evenly(len(tied), PAIRS)] + np.arange(2)[:, None]]
        others = (other for other in data.x[:MOST_SCREENED] if other is not column and not other.marks)
        shared = [column, *(other for other in others if _ties_too(other.values, chosen, pairs))]
        names = sorted(other.name for other in shared)
        has_own = any(is_constant_within(numbered(seed), other.values[chosen]) for other in shared[1:])
        is_whole = column.kind == "text" or (column.kind == "number" and not np.any(seed % 1))
        is_identifier = is_whole and len(data.x) > 1 and (has_own or is_named_as_unit(column) or _is_code(column))
        is_trait = column.kind == "number" and names not in seen
        if not (is_identifier or (is_trait and (len(shared) > 1 or _is_measured(seed)))):
            continue
        seen.append(names)
        rows = data.take(chosen)
        firsts = distinct(originals(rows))
        keys = [other.values[chosen[firsts]] for other in shared]
        groups = numbered(keys[0] if is_identifier or len(keys) == 1 else fingerprint(keys))
        rows = _without(rows.take(firsts), column if is_identifier else None)
        if (
            (is_identifier or _are_alike(groups))
            and _is_repeated(groups)
            and any(np.ptp(other.values) for other in rows.x)
        ):
            yield Suspect(column if is_identifier else None, names, rows, groups)


def _repeating_rows(values: Array) -> Indices:
    """Some rows in which the values repeat, or none: evenly spread ones or, for small groups, all in a narrow range."""
    rows = evenly(len(values), SAMPLE)
    if len(values) > SAMPLE and not _is_repeated(values[rows]):
        some = distinct(values[rows])[SAMPLE // 4 :][: 2 + SAMPLE**2 // len(values)]
        rows = np.flatnonzero((some[0] <= values) & (values < some[-1])) if len(some) > 1 else rows
    return rows if _is_repeated(values[rows]) else rows[:0]


def _is_repeated(values: Array) -> bool:
    """Whether many values occur several times each, and none holds much of the rows."""
    ordered = np.sort(values)
    if 4 * np.count_nonzero(ordered[1:] == ordered[:-1]) <= len(values):  # too few ties, even if all are pairs
        return False
    sizes = np.diff(run_starts(ordered), append=len(values))
    return bool(len(values) ** 2 >= (FEWEST_GROUPS - 1) * (sizes @ sizes) and sizes[sizes > 1].sum() > len(values) / 2)


def _are_alike(groups: Indices) -> bool:
    """In size, as subjects are, and round values or chance ties are not."""
    sizes = np.bincount(groups)
    return bool(sizes.std() < sizes.mean() and np.sum(sizes == 1) < ALONE * len(groups))


def _ties_too(values: Array, rows: Indices, pairs: Indices) -> bool:
    """Whether these pairs agree far more often than any two of the rows, by Cohen's κ."""
    agreement = np.count_nonzero(np.equal(*values[pairs])) / pairs.shape[1]
    if agreement <= AGREEMENT:
        return False
    chance = np.sum((np.bincount(numbered(values[rows])) / len(rows)) ** 2)
    return bool(agreement - chance > AGREEMENT * (1 - chance))


def is_named_as_unit(column: Column) -> bool:
    return bool(re.search(UNITS, re.sub(r"(?<=[a-z])I[dD]", "_id", column.name).lower()))


def _is_code(column: Column) -> bool:
    """As are s01, s02."""
    return column.kind == "text" and all(re.fullmatch(r"[^\W\d]{0,8}[-_ ]?\d+", level) for level in column.levels)


def _is_measured(values: Array) -> bool:
    """Whether its distinct values lie as random ones do, where a discrete column's are evenly or smoothly spaced."""
    return bool(median(np.abs(np.diff(np.log(np.diff(distinct(values)))))) > np.log(1.5))


def _correlation(suspect: Suspect) -> float:
    """Of two rows of a group, given the predictors; 0 unless it is beyond chance."""
    from penalize_cli.regression.groups import GroupPilot

    fit = max(GroupPilot.of(suspect.rows, suspect.groups).fits, key=lambda fit: fit.shrinkage.mean())
    ratio = 1 / (1 - fit.shrinkage.mean() * (1 - 1e-9))  # of the variance of the groups' means to chance's: an F
    if not suspect.identifier and len(suspect.columns) == 1:
        # What the pilot misses of a rough curve is local, or alike in neighbours.
        typical = MAD_TO_SD * median(np.abs(np.diff(fit.effects)))
        ratio *= min(typical**2 / 2 / (np.mean(fit.effects**2) or 1), 1)
    count = len(fit.effects)
    freedom = np.array([count - fit.leverage.sum(), suspect.rows.n - count]).clip(1)
    score = np.log(max(ratio, 1)) / np.sqrt(np.sum(2 / freedom))
    return (ratio - 1) / (ratio - 1 + suspect.rows.n / count) if score > BY_CHANCE else 0.0
