"""A table's variables as blocks of `Data`, here or part by part in other processes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from penalize_cli.data.dataset import Data
from penalize_cli.io.blocks import Spellings, blocks, settle
from penalize_cli.io.choose import Positions, Roles
from penalize_cli.io.defaults import default_variables
from penalize_cli.io.table import Columns, Table


@dataclass(frozen=True)
class Stream:
    """It can be read any number of times. The notes on the file are in `table.notes` once it has been."""

    table: Table
    positions: Positions
    spellings: Spellings
    like: Data  # the columns, with no rows

    @classmethod
    def of(cls, table: Table, roles: Roles) -> "Stream":
        """The variables of `choose_variables`, judged by the first block in which each has values."""
        positions = Positions.of(table, roles)
        rest = [] if positions.x else positions.rest(table)
        spellings, shown = settle(table, {i: table.spelling_of(i) for i in [*positions.used, *rest]}, rest)
        if not positions.x:
            x = default_variables(table, {i: shown[i] for i in rest}, bool(positions.y), bool(roles.all_columns))
            positions = replace(positions, x=x)
        codes = {i: replace(table.spelling, kind="text") for i in table.unread}
        like = positions.data({i: column.holding(np.empty(0)) for i, column in shown.items()})
        return cls(table, positions, {i: (spellings | codes)[i] for i in positions.used}, like)

    def with_response(self, wanted: bool) -> "Stream":
        """With the last of the variables as y, or with all of them as x."""
        variables = self.positions.x + self.positions.y
        x, y = (variables[:-1], variables[-1:]) if wanted else (variables, [])
        return replace(self, positions=replace(self.positions, x=x, y=y))

    def columns(self) -> Iterator[Columns]:
        return blocks(self.table, self.spellings)

    def blocks(self) -> Iterator[Data]:
        """Rows know their numbers, and missing values are kept. Text has levels of its own in each block."""
        end = self.table.first_row
        for data in map(self.positions.data, self.columns()):
            yield replace(data, kept=np.arange(end, end := end + data.n))

    def parts(self) -> list["Stream"]:
        """Streams that pickle small and hold these rows between them, in order. A pipe has none."""
        return [replace(self, table=part) for part in self.table.parts()]
