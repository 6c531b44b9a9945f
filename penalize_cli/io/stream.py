"""A table's variables as blocks of `Data`, here or part by part in other processes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from penalize_cli.data.dataset import Data
from penalize_cli.io.blocks import Spellings, blocks, settle
from penalize_cli.io.choose import Positions, Roles
from penalize_cli.io.defaults import default_variables
from penalize_cli.io.table import Table


@dataclass(frozen=True)
class Stream:
    """It can be read any number of times. The notes on the file are in `table.notes` once it has been."""

    table: Table
    positions: Positions
    spellings: Spellings

    @classmethod
    def of(cls, table: Table, roles: Roles) -> "Stream":
        """The variables of `choose_variables`, judged by the first block in which each has values."""
        positions = Positions.of(table, roles)
        rest = [] if positions.x else positions.rest(table)
        spellings, shown = settle(table, dict.fromkeys([*positions.used, *rest], table.spelling), rest)
        if not positions.x:
            x = default_variables(table, {i: shown[i] for i in rest}, bool(positions.y), roles.all_columns)
            positions = replace(positions, x=x)
        codes = {i: replace(table.spelling, kind="text") for i in table.unread}
        return cls(table, positions, {i: (spellings | codes)[i] for i in positions.used})

    def blocks(self) -> Iterator[Data]:
        """Missing values are kept. Text has levels of its own in each block, so match them by name."""
        return (self.positions.data(columns) for columns in blocks(self.table, self.spellings))

    def parts(self) -> list["Stream"]:
        """Streams that pickle small and hold these rows between them, in order. A pipe has none."""
        return [replace(self, table=part) for part in self.table.parts()]
