"""The groups of a long table, sorted on disk so that they can be taken up a few at a time."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data, require_few_groups
from penalize_cli.data.datatype import datatype
from penalize_cli.data.errors import InputError
from penalize_cli.data.levels import crossed, joined
from penalize_cli.io.blocks import blocks
from penalize_cli.io.spool import Spool
from penalize_cli.io.stream import Stream
from penalize_cli.io.table import MAX_VALUES, Columns

BUNCH_VALUES = 1 << 22  # 32 MB, which a bunch's last group may double
BLOCK_VALUES = 1 << 19
GROUP = -1  # the place of the groups' indices among a block's columns


@datatype
class Bunch(Stream):
    """The rows of some whole groups, or of one that is too long to share a bunch."""

    names: Sequence[str]
    rows: int
    spool: Spool
    places: list[int]  # of its share of each block, whose GROUP column holds indices into `names`

    def columns(self) -> Iterator[Columns]:
        step = -(-BLOCK_VALUES * len(self.places) // (self.rows * len(self.positions.used)))
        return (self._gathered(self.places[k : k + step]) for k in range(0, len(self.places), step))

    def parts(self) -> list[Stream]:
        return []

    def held(self) -> tuple[Data, Column]:
        """The rows, and the column that groups them."""
        if self.rows * len(self.positions.used) > MAX_VALUES:
            raise InputError(f"it is over the limit of {MAX_VALUES:,} values that a run holds; sample its rows")
        columns = self._gathered(self.places)
        return self.positions.data(columns, self.table.notes), replace(columns[GROUP], kind="text", levels=self.names)

    def _gathered(self, places: list[int]) -> Columns:
        pieces = list(map(self.spool.get, places))
        return {i: joined([piece.pop(i) for piece in pieces]) for i in list(pieces[0])}


def bunches_of(stream: Stream) -> list[Bunch]:
    """In the order in which the groups first appear. One reading counts their rows, and a second deals them out."""
    table = stream.table
    label = dict.fromkeys(stream.positions.by, replace(table.spelling, kind="label"))
    sizes = Counter[str]()
    for block in blocks(table, label):
        labels = crossed(list(block.values()))
        sizes.update(dict(zip(labels.levels, np.bincount(labels.values.astype(int)).tolist(), strict=True)))
        require_few_groups(labels.name, len(sizes))
    names = list(sizes)
    counts = list(sizes.values())
    spool = Spool()
    edges = _edges(counts, BUNCH_VALUES // len(stream.spellings))
    bunches = [
        Bunch(table, stream.positions, stream.spellings, stream.like, names[a:b], sum(counts[a:b]), spool, [])
        for a, b in pairwise(edges)
    ]
    index = {name: k for k, name in enumerate(names)}
    dealt = 0
    for block in blocks(table, stream.spellings | label):
        labels = crossed([block.pop(i) for i in label])
        codes = np.array([index.get(name, -1) for name in labels.levels])[labels.values.astype(int)]
        order = np.argsort(codes, kind="stable")
        shares = np.split(order, np.searchsorted(codes[order], edges))[1:-1]
        for bunch, first, rows in zip(bunches, edges, shares, strict=False):
            if len(rows):
                piece = {i: column.take(rows) for i, column in block.items()}
                bunch.places.append(spool.put(piece | {GROUP: Column(labels.name, codes[rows] - first)}))
                dealt += len(rows)
    if dealt != sizes.total():
        raise InputError(f"{table.name} changed while it was read; run on a copy")
    return bunches


def _edges(counts: Sequence[int], most: int) -> list[int]:
    """Where each bunch starts among the groups, and where the last ends."""
    starts = np.cumsum(counts) - counts
    is_first = (np.diff(starts // most, prepend=-1) > 0) | (np.array(counts) > most)
    return [*np.flatnonzero(is_first).tolist(), len(counts)]
