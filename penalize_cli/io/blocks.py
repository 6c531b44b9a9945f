"""Columns in blocks of rows, in memory that does not grow with the file, and read alike in every block."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np

from penalize_cli.data.errors import InputError
from penalize_cli.io.arrow import Cells
from penalize_cli.io.levels import AmbiguousError
from penalize_cli.io.spelling import Spelling
from penalize_cli.io.table import Columns, Table

Spellings = dict[int, Spelling]


def settle(table: Table, spellings: Spellings, optional: Collection[int] = ()) -> tuple[Spellings, Columns]:
    """Read on until each column shows how it is written, and an `optional` one a value: as a rule, in the first block.

    Also returns, of each column, the block that showed it.
    """
    settled = dict(spellings)
    shown = Columns()
    first_row = 0
    waiting: dict[int, InputError | None] = dict.fromkeys(spellings)
    for block in _cells(table, spellings):
        for i, cells in zip(spellings, block, strict=True):
            if i not in waiting:
                continue
            try:
                shown[i], settled[i] = table.column(i, cells, spellings[i], first_row)
                is_blank = settled[i].kind is None or (i in optional and np.isnan(shown[i].values).all())
                if not is_blank and not (waiting[i] and settled[i] == spellings[i]):
                    del waiting[i]
            except AmbiguousError as error:
                waiting[i] = waiting[i] or error
            except InputError as error:
                shown[i] = table.set_aside(i, error, optional, 1)
                del waiting[i]
        first_row += len(block[0])
        if not waiting:
            break
    shown |= {i: table.set_aside(i, error, optional, 1) for i, error in waiting.items() if error}
    return settled, shown


def blocks(table: Table, spellings: Spellings) -> Iterator[Columns]:
    """The columns whose spellings are settled. Each block of text has levels of its own."""
    spellings = dict(spellings)
    first_row = table.first_row
    for block in _cells(table, spellings):
        columns = {}
        for i, cells in zip(list(spellings), block, strict=True):
            columns[i], spellings[i] = table.column(i, cells, spellings[i], first_row)
        first_row += len(block[0])
        yield columns


def _cells(table: Table, spellings: Spellings) -> Iterable[list[Cells]]:
    alike = (None, table.spelling.decimal or ".")
    numeric = {i for i, spelling in spellings.items() if spelling.kind == "number" and spelling.decimal in alike}
    return table.tracked(list(spellings), numeric) if spellings else ()
