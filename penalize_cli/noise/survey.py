"""The first pass: a count of the rows, a sample of them, and those at the ends of each column's range."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import LARGEST, require_ordinary_size
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.data.levels import joined
from penalize_cli.data.missing import lost_rows
from penalize_cli.terms.coding import MAX_LEVELS

SAMPLE_ROWS = 1 << 18  # they place a quantile to 0.1%
SAMPLE_VALUES = 1 << 21  # 16 MB, which limits the sample of a wide table
LEAST_SAMPLE = 4000  # complete rows; fewer tell little of the noise, and mean that the rest are few enough to hold
GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴/φ: its multiples spread evenly, and follow no period of the data
OTHERS = ("weights", "counts")


class Statistic(Protocol):
    def update(self, block: Data) -> None: ...
    def merge(self, other: Self) -> None: ...


Scan = Callable[[Any], Any]  # an empty statistic ▶ the same of every row, wherever the parts are read


class NeedsAllRowsError(Exception):
    """Statistics of a bounded size will not do for these data, so they are to be read whole. The message says why."""


@dataclass
class Survey:
    """Which rows are sampled depends on their numbers alone, and not on how the parts are dealt out."""

    share: float
    pieces: list[Data] = field(default_factory=list)  # of the sample, which has incomplete rows too
    marks: list[Data] = field(default_factory=list)
    n: int = 0  # the usable rows
    lost: int = 0
    first_lost: Sequence[int] = ()

    @classmethod
    def for_table(cls, rows: int, columns: int) -> Self:
        return cls(min(SAMPLE_ROWS, SAMPLE_VALUES // columns) / rows)

    def update(self, block: Data) -> None:
        drawn = block.rows.astype(np.uint64) * GOLDEN < min(self.share, 0.999) * 2.0**64
        self.pieces.append(block.take(np.flatnonzero(drawn)))
        lost, rows = block.rows[~is_complete(block)], usable_rows(block)
        marks = [landmarks(rows)] if rows.n else []
        self.merge(Survey(self.share, [], marks, rows.n, len(lost), lost[:5].tolist()))

    def merge(self, other: "Survey") -> None:
        self.pieces += other.pieces
        self.marks = [landmarks(stacked(self.marks + other.marks))] if other.marks else self.marks
        self.n, self.lost = self.n + other.n, self.lost + other.lost
        self.first_lost = [*self.first_lost, *other.first_lost][:5]

    def sample(self, can_fill: bool = False) -> Data:
        """Usable rows with the file's ranges and levels, and the doubts about those that are not usable."""
        drawn = stacked(self.pieces)
        if (rows := usable_rows(drawn)).n < LEAST_SAMPLE:
            raise NeedsAllRowsError("too few of its rows are complete")
        doubts: list[Doubt] = [note("streamed", sample=rows.n)]
        if self.lost:
            doubts += [note("rows-dropped.streamed", count=self.lost, first=self.first_lost)]
        return stacked([rows, *self.marks]).noting(*doubts, *lost_rows(drawn, can_fill))


def is_complete(block: Data) -> Array:
    return np.logical_and.reduce([np.isfinite(column.values) for column in block.columns])


def usable_rows(block: Data) -> Data:
    """As `complete` and `weighed`, but a block may be left with none."""
    usable = is_complete(block)
    for column in filter(None, (block.weights, block.counts)):
        faulty = (column.values < 0) | ((column is block.counts) & (np.floor(column.values) < column.values))
        if (faulty & usable).any() or column.kind == "text":
            block.take(np.flatnonzero(usable)).weighed(0)  # raises the error that names the row
        usable &= column.values > 0
    return block if usable.all() else block.take(np.flatnonzero(usable))


def landmarks(rows: Data) -> Data:
    """The rows with each column's least and greatest value, and one with each level."""
    found: list[Any] = []
    for column in rows.columns:
        if column.kind == "text":
            found += (firsts := np.unique(column.values, return_index=True)[1]).tolist()
            if len(firsts) > MAX_LEVELS or len(column.levels) > 100 * MAX_LEVELS:  # the latter count unusable rows too
                raise NeedsAllRowsError("a column has too many levels")
        else:
            found += (ends := [column.values.argmin(), column.values.argmax()])
            if np.abs(column.values[ends]).max() > LARGEST:
                require_ordinary_size(column)
    return rows.take(np.unique(found))


def stacked(parts: Sequence[Data]) -> Data:
    """The parts' rows, each once and in the order of the file, with levels matched by name."""
    x, y = (tuple(map(joined, zip(*(getattr(part, role) for part in parts), strict=True))) for role in "xy")
    others: dict[str, Any] = {r: joined([getattr(part, r) for part in parts]) for r in OTHERS if getattr(parts[0], r)}
    data = Data(x, y, **others, kept=np.concatenate([part.rows - 1 for part in parts]))
    return data.take(np.unique(data.rows, return_index=True)[1])
