"""A table's variables as blocks of `Data`, here or part by part in other processes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from penalize_cli.data.dataset import Data
from penalize_cli.data.levels import joined
from penalize_cli.io.blocks import Spellings, blocks, settle
from penalize_cli.io.choose import Positions, Roles
from penalize_cli.io.defaults import default_variables, is_identifier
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
            with_text = bool(roles.all_columns)
            keys = [i for i in rest if i not in table.row_names and is_identifier(shown[i], True, with_text)]
            shown |= _with_repeats(table, {i: spellings[i] for i in keys}, shown)
            x = default_variables(table, {i: shown[i] for i in rest}, bool(positions.y), with_text)
            positions = replace(positions, x=x)
        codes = {i: replace(table.spelling, kind="text") for i in table.unread}
        like = positions.data({i: column.holding(np.empty(0)) for i, column in shown.items()})
        return cls(table, positions, {i: (spellings | codes)[i] for i in positions.used}, like)

    def with_response(self, wanted: bool) -> "Stream":
        """With the last of the variables as y, or with all of them as x."""
        variables = self.positions.x + self.positions.y
        cut = len(variables) - wanted
        return replace(self, positions=replace(self.positions, x=variables[:cut], y=variables[cut:]))

    def columns(self) -> Iterator[Columns]:
        return blocks(self.table, self.spellings)

    def blocks(self) -> Iterator[Data]:
        """Rows know their numbers, and missing values are kept. Text has levels of its own in each block."""
        end = self.table.first_row
        for data in map(self.positions.data, self.columns()):
            yield replace(data, kept=np.arange(end, end + data.n))
            end += data.n

    def parts(self) -> list["Stream"]:
        """Streams that pickle small and hold these rows between them, in order. A pipe has none."""
        return [replace(self, table=part) for part in self.table.parts()]


def _with_repeats(table: Table, spellings: Spellings, shown: Columns) -> Columns:
    """Those of the seeming identifiers whose first values come again, as in a panel, with the block that shows it."""
    first = {i: set(shown[i].levels or shown[i].values.tolist()) for i in spellings}
    met = dict.fromkeys(spellings, 0)
    found = Columns()
    for block in blocks(table, spellings) if spellings else ():
        for i in spellings.keys() - found.keys():
            met[i] += len(first[i].intersection(block[i].levels or block[i].values.tolist()))
            if met[i] > len(first[i]):
                found[i] = joined([shown[i], block[i]])
    return found
