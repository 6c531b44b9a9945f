"""Saved models applied to a table, a block of rows at a time."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from penalize_cli.data.columns import MISSING_LEVEL, Column
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.data.errors import InputError
from penalize_cli.data.progress import on_threads
from penalize_cli.data.text import listing
from penalize_cli.io.arrow import Cells, from_numpy, from_values
from penalize_cli.io.blocks import Spellings, blocks, settle
from penalize_cli.io.table import Columns, Table
from penalize_cli.io.write import beside
from penalize_cli.models.groups import Models
from penalize_cli.models.model import Prediction, blank
from penalize_cli.models.schema import Variable

LEVELS_NAMED = 8  # of those that are unseen, in each column


class NewRows:
    """A table's columns, found by name and read as the models' own were. It counts what their predictions meet."""

    def __init__(self, models: Models, table: Table, more: Mapping[str, Variable]) -> None:
        needed = {**models.variables, **more}
        if absent := [name for name in [*needed, *models.by] if not table.matches(name)]:
            raise InputError(
                f"{table.name} lacks what the model needs: {listing(absent)}. Its columns are {listing(table.names)}; "
                "rename them, or check `delimiter` and `header`"
            )
        needed |= {name: variable for name, variable in models.optional.items() if table.matches(name)}
        self.table = table
        self.positions = {name: table.find(name) for name in [*needed, *models.by]}
        self.spellings = {table.find(name): table.spelling.as_fitted(variable) for name, variable in needed.items()}
        self.spellings |= {table.find(name): replace(table.spelling, kind="label") for name in models.by}
        self.rows = 0
        self.counts = Counter[str]()
        self.unseen = dict[str, list[str]]()

    def blocks(self) -> Iterator[dict[str, Column]]:
        """The models' columns, by name."""
        for block in blocks(self.table, self._settled()):
            yield self._named(block)

    def with_cells(self) -> Iterator[tuple[dict[str, Column], list[Cells]]]:
        """And the cells of every column, as they are stored."""
        spellings = self._settled()
        for cells in self.table.tracked(range(len(self.table.names))):
            block = {}
            for i in spellings:
                block[i], spellings[i] = self.table.column(i, cells[i], spellings[i], self.rows)
            yield self._named(block), cells

    def _settled(self) -> Spellings:
        """Dates, and numbers whose decimal mark is not known, may need later rows to show how they are written."""
        known = {i for i, s in self.spellings.items() if s.kind in ("text", "label", "number") and s.decimal}
        spellings = self.spellings | settle(self.table, {i: s for i, s in self.spellings.items() if i not in known})[0]
        self.table.last_pass()
        return spellings

    def _named(self, block: Columns) -> dict[str, Column]:
        self.rows += len(next(iter(block.values())).values)
        return {name: block[i] for name, i in self.positions.items()}

    def count(self, prediction: Prediction) -> None:
        self.counts.update({case: int(marked.sum()) for case, marked in prediction.marks.items()})
        for name, levels in prediction.unseen.items():
            met = dict.fromkeys([*self.unseen.get(name, ()), *(level or MISSING_LEVEL for level in levels)])
            self.unseen[name] = list(met)[: LEVELS_NAMED + 1]

    def doubts(self) -> list[Doubt]:
        """What was met in the rows read so far."""
        named = []
        for name, levels in self.unseen.items():
            others = ", …" if len(levels) > LEVELS_NAMED else ""
            named.append(f'"{", ".join(levels[:LEVELS_NAMED])}{others}" in "{name}"')
        met = [(case, count) for case, count in self.counts.items() if count]
        return self.table.notes + [note(f"new-rows.{case}", count=n, rows=self.rows, levels=named) for case, n in met]


def predicted(models: Models, rows: NewRows, interval: float | None, typed: bool) -> Iterator[Any]:
    """The table's cells and the new columns. If `typed`, the numbers that the model reads go on as numbers."""
    table = rows.table
    table.every_row = True
    examples = (model.predict(model.ends(), interval).columns for model in models.members.values())
    kinds = {name: values.dtype for example in examples for name, values in example.items()}
    if taken := [name for name in kinds if name in table.headers]:
        table.remark(note("new-rows.renamed", columns=taken))
    results = on_threads(lambda block: (*block, models.predict(block[0], interval)), rows.with_cells(), 4, ahead=3)
    for columns, cells, prediction in results:
        rows.count(prediction)
        for name, i in rows.positions.items():
            if typed and table.holds_text(i) and columns[name].kind == "number":
                cells[i] = from_numpy(columns[name].values)
        values = {name: blank(len(cells[0]), kinds[name]) for name in kinds.keys() - prediction.columns.keys()}
        values |= prediction.columns
        added = {name: from_values(values[name], kind) for name, kind in kinds.items()}
        yield beside(table.headers, cells, added)
