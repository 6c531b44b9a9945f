"""A table's variables as blocks of `Data`, here or part by part in other processes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from penalize_cli.data.columns import Column
from penalize_cli.data.copies import hashes
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.levels import joined, renumbered
from penalize_cli.io.blocks import Spellings, blocks, settle
from penalize_cli.io.choose import Positions, Roles
from penalize_cli.io.defaults import default_variables, is_identifier
from penalize_cli.io.levels import CellError
from penalize_cli.io.spelling import is_value
from penalize_cli.io.table import Columns, Table

MOST_HASHES = 1 << 20  # of 50 million values, 200 that repeat are then noticed 98 times in 100


@datatype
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
            _require_text(table, {i: spellings[i] for i in rest if _may_hold_values(table, i, shown[i])})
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


def _may_hold_values(table: Table, position: int, first: Column) -> bool:
    """Whether a first block of text leaves it open: it has some numbers or dates, or one word such as "pending"."""
    spelling = table.spelling_of(position)
    is_guessed = first.kind == "text" and not (spelling.kind or spelling.literal or position in table.unread)
    return is_guessed and (len(first.levels) == 1 or any(map(is_value, first.levels)))


def _require_text(table: Table, spellings: Spellings) -> None:
    """Most cells of these columns, in the whole file, must be no numbers or dates."""
    excess = dict.fromkeys(spellings, 0.0)
    for block in blocks(table, spellings):
        for i, column in block.items():
            signs = np.where(list(map(is_value, column.levels)), 1, -1)
            excess[i] += np.nansum(renumbered(column, signs, ()).values)
    if max(excess.values(), default=-1) >= 0:
        raise CellError("a column that starts as text holds numbers or dates")


def _with_repeats(table: Table, spellings: Spellings, shown: Columns) -> Columns:
    """Those of the seeming identifiers in which a value comes again, each with its rows twice to show it.

    Only the least hashes are kept. They are a sample of the values, with every row that holds one of them.
    """
    least = dict.fromkeys(spellings, np.empty(0, np.uint64))
    for block in blocks(table, spellings):
        for i in list(least):
            least[i] = np.sort(np.r_[least[i], hashes(block[i])[np.isfinite(block[i].values)]])[:MOST_HASHES]
            if np.any(least[i][1:] == least[i][:-1]):
                del least[i]
    return {i: joined([shown[i], shown[i]]) for i in spellings.keys() - least.keys()}
