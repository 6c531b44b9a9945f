"""The first pass over a stream: a count of the rows, a sample of them, and those at the ends of each column's range."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import LARGEST, Column, require_ordinary_size
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import note
from penalize_cli.data.levels import joined, renumbered
from penalize_cli.data.missing import lost_rows
from penalize_cli.terms.coding import MAX_LEVELS

LEAST_SAMPLE = 4000  # usable rows; fewer tell little of the noise, and mean that the rest are few enough to hold
MOST_MARKS = 16  # blocks, whose landmarks are sifted together
GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴/φ: its multiples spread evenly, and follow no period of the data
ROLES = ("weights", "counts", "trials", "exposure", "group")


class Statistic(Protocol):
    def update(self, block: Data) -> None: ...
    def merge(self, other: Self) -> None: ...


Scan = Callable[[Any], Any]  # an empty statistic ▶ the same of every row, wherever the parts are read


class NeedsAllRowsError(Exception):
    """Statistics of a bounded size will not do for these data, so they are to be read whole. The message says why."""


@dataclass
class Survey:
    """Which rows are sampled depends on their numbers and groups, and not on how the parts are dealt out."""

    share: float | Callable[[Data], Array]  # the chance of a row
    ends: int = 1  # rows that are kept at each end of each x
    fills: bool = False  # a row with a missing x is usable
    pieces: list[Data] = field(default_factory=list)  # of the sample, which has unusable rows too
    marks: list[Data] = field(default_factory=list)
    n: int = 0  # the usable rows
    lost: int = 0
    first_lost: Sequence[int] = ()
    blanks: int = 0  # the cells of usable rows that are to be filled

    def update(self, block: Data) -> None:
        chances = self.share(block) if callable(self.share) else self.share
        drawn = block.rows.astype(np.uint64) * GOLDEN < chances * 2.0**64
        lost = block.rows[~_is_complete(block, self.fills)]
        rows = usable_rows(block, self.fills)
        own = replace(
            self,
            pieces=[_with_own_levels(block.take(np.flatnonzero(drawn)))],
            marks=[_with_own_levels(landmarks(rows, self.ends))] if rows.n else [],
            n=rows.n,
            lost=len(lost),
            first_lost=lost[:5].tolist(),
            blanks=sum(rows.n - int(np.count_nonzero(np.isfinite(column.values))) for column in rows.x),
        )
        self.merge(own)

    def merge(self, other: "Survey") -> None:
        self.pieces += other.pieces
        self.marks += other.marks
        if len(self.marks) > MOST_MARKS:
            self.marks = self._fewest_marks()
        self.n += other.n
        self.lost += other.lost
        self.blanks += other.blanks
        self.first_lost = [*self.first_lost, *other.first_lost][:5]

    def _fewest_marks(self) -> list[Data]:
        return [_with_own_levels(landmarks(stacked(self.marks), self.ends))] if self.marks else []

    def sample(self, can_fill: bool = False) -> Data:
        """Usable rows with the file's ranges and levels, and the doubts about those that are not usable."""
        drawn = stacked(self.pieces)
        self.pieces.clear()
        if (rows := usable_rows(drawn, self.fills)).n < LEAST_SAMPLE:
            raise NeedsAllRowsError("too few of its rows are complete")
        doubts = [note("rows-dropped.streamed", count=self.lost, first=self.first_lost)] if self.lost else []
        doubts += lost_rows(replace(drawn, x=()) if self.fills else drawn, can_fill)
        return stacked([rows, *self._fewest_marks()]).noting(*doubts)


def _with_own_levels(rows: Data) -> Data:
    """Without the levels of the rest of their block, which over all the blocks would grow with the file."""

    def pruned(column: Column) -> Column:
        if column.kind != "text":
            return column
        own = np.unique(column.values[np.isfinite(column.values)]).astype(int)
        codes = np.searchsorted(own, np.arange(len(column.levels)))
        return renumbered(replace(column, dates=None), codes, [column.levels[i] for i in own])

    return replace(rows, x=tuple(map(pruned, rows.x)), group=rows.group and pruned(rows.group))


def _is_complete(block: Data, fills: bool) -> Array:
    return np.logical_and.reduce([np.isfinite(column.values) for column in block.columns[len(block.x) * fills :]])


def usable_rows(block: Data, fills: bool = False) -> Data:
    """As `complete` and `weighed`, but a block may be left with none."""
    usable = _is_complete(block, fills)
    for column in filter(None, (block.weights, block.counts)):
        faulty = (column.values < 0) | ((column is block.counts) & (np.floor(column.values) < column.values))
        if (faulty & usable).any() or column.kind == "text":
            block.take(np.flatnonzero(usable)).weighed(0)  # raises the error that names the row
        usable &= column.values > 0
    return block if usable.all() else block.take(np.flatnonzero(usable))


def landmarks(rows: Data, ends: int = 1) -> Data:
    """The rows with each column's least and greatest value, `ends` of each for an x; and one in which it is blank.

    Also the first with each level; and, unless it is of an x, the last, since a class needs two rows.
    """
    found = [np.zeros(1, int)]
    for j, column in enumerate(rows.columns):
        values = known = column.values
        is_finite = np.isfinite(values)
        if not is_finite.all():
            found.append(np.flatnonzero(~is_finite)[:1])
            known = values[is_finite]
        if column.kind == "text":
            found.append(np.unique(values, return_index=True)[1][: MAX_LEVELS + 1])
            if j >= len(rows.x):
                found.append(rows.n - 1 - np.unique(values[::-1], return_index=True)[1][: MAX_LEVELS + 1])
        elif len(known):
            count = ends if j < len(rows.x) else 1
            some = np.sort(known[:: 1 + len(known) // 2000])  # whose ends leave few rows to be sorted
            low = np.flatnonzero((values <= some[:count][-1]) & is_finite)
            high = np.flatnonzero((values >= some[-count:][0]) & is_finite)
            found.append(low[np.argsort(values[low], kind="stable")[:count]])
            found.append(high[np.argsort(-values[high], kind="stable")[:count]])
            if max(-values[found[-2][0]], values[found[-1][0]]) > LARGEST:
                require_ordinary_size(column.holding(known))
    return rows.take(np.unique(np.concatenate(found)))


def stacked(parts: Sequence[Data]) -> Data:
    """The parts' rows, each once and in the order of the file, with levels matched by name."""
    x, y = (tuple(map(joined, zip(*(getattr(part, role) for part in parts), strict=True))) for role in "xy")
    others: dict[str, Any] = {r: joined([getattr(part, r) for part in parts]) for r in ROLES if getattr(parts[0], r)}
    data = Data(x, y, **others, kept=np.concatenate([part.rows - 1 for part in parts]), loss=parts[0].loss)
    return data.take(np.unique(data.rows, return_index=True)[1])
