"""The levels of text: which spellings are one level, and the groups that several columns make."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column

UNSEEN = -1  # the index of a level that is not among the known ones
NUMERAL = re.compile(r"[+-]?(\d{1,25}\.?\d{0,25}|\.\d{1,25})(e[+-]\d\d?)?")  # as Arrow spells a large float
MIDNIGHT = re.compile(r"(?<=\d)[ t]00:00:00(\.0+)?$")
TRUTHS = {"true": "1", "false": "0"}


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().casefold()


def meaning(level: str) -> str | Decimal:
    """What `London` shares with ` london.`, `1` with `1.0` and `True`, and a day with its first moment."""
    folded = MIDNIGHT.sub("", fold(level).rstrip(".\0"))
    folded = TRUTHS.get(folded, folded)
    return Decimal(folded) if NUMERAL.fullmatch(folded) else folded


def spellings(levels: Sequence[str]) -> dict[str | Decimal, list[int]]:
    """The indices of the levels that share each meaning."""
    found = defaultdict(list)
    for i, level in enumerate(levels):
        found[meaning(level)].append(i)
    return found


def indices(levels: Sequence[str], known: Sequence[str]) -> Array:
    """Where each level stands among the known ones: as it is written, or else as the only one of its meaning."""
    known = tuple(known)
    places = list(map(_places(known).get, levels))
    if None in places:
        alike = _places_by_meaning(known)
        places = [
            alike.get(meaning(level), UNSEEN) if i is None else i for level, i in zip(levels, places, strict=True)
        ]
    return np.array(places, int)


@lru_cache(16)  # each block of a long file asks for the same levels, of which there may be millions
def _places(known: tuple[str, ...]) -> dict[str, int]:
    return {level: i for i, level in enumerate(known)}


@lru_cache(16)
def _places_by_meaning(known: tuple[str, ...]) -> dict[str | Decimal, int]:
    return {key: found[0] for key, found in spellings(known).items() if len(found) == 1}


def renumbered(column: Column, codes: Array, levels: Sequence[str]) -> Column:
    """With `codes[i]` in place of level i."""
    values = np.append(codes, np.nan)[np.nan_to_num(column.values, nan=-1).astype(int)]
    return replace(column, values=values, levels=levels)


def recoded(column: Column, levels: Sequence[str]) -> Column:
    """Text by the codes of other levels."""
    return renumbered(column, indices(column.levels, levels), levels) if column.kind == "text" else column


def joined(pieces: Sequence[Column]) -> Column:
    """One below the other, with levels matched by name."""
    levels = sorted({level for piece in pieces for level in piece.levels})
    values = np.concatenate([recoded(piece, levels).values for piece in pieces])
    notations = [piece.notation for piece in pieces if piece.notation]
    notation = max(notations, key=lambda notation: notation.zone == "varying", default=None)
    return replace(pieces[0], values=values, levels=levels, notation=notation)


class Group(str):
    """A group's values as one text, which also knows them by column."""

    keys: Mapping[str, str]

    @classmethod
    def of(cls, keys: Mapping[str, str]) -> "Group":
        """Among several values, one that holds a comma is quoted, so that no two groups share a text."""
        quoted = ['"' + text.replace('"', '""') + '"' if re.search('[,"]', text) else text for text in keys.values()]
        group = cls(", ".join(quoted if len(keys) > 1 else keys.values()))
        group.keys = keys
        return group


def crossed(labels: Sequence[Column]) -> Column:
    """A `Group` for each combination of labels that occurs, in order of first appearance."""
    codes = labels[0].values.astype(int)
    for column in labels[1:]:
        codes = np.unique(codes * len(column.levels) + column.values.astype(int), return_inverse=True)[1]
    first = np.full(codes.max(initial=0) + 1, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    starts = np.sort(first[first < len(codes)])
    names = [column.name for column in labels]
    combinations = zip(*(column.take(starts).as_text() for column in labels), strict=True)
    groups = [Group.of(dict(zip(names, values, strict=True))) for values in combinations]
    return Column(", ".join(names), np.searchsorted(starts, first).astype(float)[codes], "text", groups)


def rows_by_level(column: Column) -> Iterator[tuple[str, Array]]:
    codes = column.values.astype(int)
    ends = np.cumsum(np.bincount(codes, minlength=len(column.levels)))
    return zip(column.levels, np.split(np.argsort(codes, kind="stable"), ends)[:-1], strict=True)
