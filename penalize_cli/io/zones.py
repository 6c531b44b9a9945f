"""Times that a file gives with a zone. They count in UTC, and are shown in that zone."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import SECONDS_PER_DAY, Column
from penalize_cli.io.arrow import Cells, floats
from penalize_cli.io.table import Table

OFFSET = r":[\d.]+(?: ?[AaPp][Mm])? ?(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?\W*$"


@dataclass(frozen=True)
class ZonedColumn(Column):
    """From each of the moments `since`, clocks are `ahead` of UTC by so many minutes."""

    since: Array = field(kw_only=True)
    ahead: Array = field(kw_only=True)

    def _offsets(self) -> Array:
        return self.ahead[np.searchsorted(self.since[1:], self.values, "right")]

    def _local(self) -> Column:
        return Column(self.name, self.values + 60 * self._offsets(), self.kind)

    def as_text(self) -> list[str]:
        zones = (f"{'+-'[m < 0]}{abs(m) // 60:02}:{abs(m) % 60:02}" for m in self._offsets().astype(int).tolist())
        return [time and time + zone for time, zone in zip(self._local().as_text(), zones, strict=True)]

    def as_axis(self) -> Array | None:
        return self._local().as_axis()


def in_its_zone(table: Table, position: int, column: Column) -> Column:
    if column.kind not in ("days", "seconds"):
        return column
    blocks = (cells for (cells,) in table.tracked([position]))
    first = next(blocks)
    if not np.isfinite(_minutes_ahead(first[:1000])).any():
        return column
    ahead = np.nan_to_num(np.concatenate([_minutes_ahead(first), *map(_minutes_ahead, blocks)]))
    seconds = column.values * (SECONDS_PER_DAY if column.kind == "days" else 1)
    order = np.argsort(seconds)[: np.isfinite(seconds).sum()]
    changes = order[np.diff(ahead[order], prepend=np.inf) != 0]
    if not ahead[changes].any():
        return column
    return ZonedColumn(column.name, seconds, "seconds", since=seconds[changes], ahead=ahead[changes])


def _minutes_ahead(cells: Cells) -> Array:
    """NaN where a cell has no zone."""
    import pyarrow.compute as pc

    found = pc.extract_regex(cells.cast(pa.string()), OFFSET)
    hours, minutes = (floats(pc.utf8_lpad(pc.struct_field(found, part), 2, "0")) for part in ("hours", "minutes"))
    return (60 * hours + minutes) * (1 - 2 * floats(pc.starts_with(pc.struct_field(found, "sign"), "-")))
