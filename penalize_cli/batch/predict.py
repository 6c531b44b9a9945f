"""Saved models applied to a table, a block of rows at a time."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.doubts import Doubt, note
from penalize_cli.data.errors import InputError
from penalize_cli.data.text import listing
from penalize_cli.io.arrow import from_numpy
from penalize_cli.io.blocks import settle
from penalize_cli.io.table import Columns, Table
from penalize_cli.io.write import Block
from penalize_cli.models.file import Models
from penalize_cli.models.model import Model


class Predictor:
    def __init__(self, models: Models, by: str | None, table: Table, interval: float | None) -> None:
        self.models, self.table, self.interval, self.counts = models, table, interval, Counter[str]()
        self.alike = {_plain(group): model for group, model in models.items()}
        variables = {variable.name: variable for model in models.values() for variable in model.variables}
        if absent := [name for name in [*variables, by] if name is not None and not table.matches(name)]:
            raise InputError(
                f"{table.name} lacks what the model needs: {listing(absent)}. Its columns are {listing(table.names)}; "
                "rename them, or check `delimiter` and `header`"
            )
        self.positions = {name: table.find(name) for name in variables}
        self.spellings = {table.find(name): replace(table.spelling, kind=v.kind) for name, v in variables.items()}
        self.by = None if by is None else table.find(by)
        if self.by is not None:
            self.spellings[self.by] = replace(table.spelling, kind="label")
        self.added = {name: kind for model in models.values() for name, kind in self._added_by(model).items()}

    def _added_by(self, model: Model) -> dict[str, np.dtype]:
        """The names and types of a model's columns. Mixtures differ in them from group to group."""
        row = [Column(v.name, np.array([v.low], float), v.kind, v.levels) for v in model.variables]
        return {name: values.dtype for name, values in model.predict(row, self.interval).columns.items()}

    def blocks(self, typed: bool = False) -> Iterator[Block]:
        """The table's cells and the new columns. If `typed`, the numbers that the model reads go on as numbers."""
        table = self.table
        table.every_row = True
        spellings = settle(table, self.spellings)[0]
        table.last_pass()
        for cells in table.tracked(range(len(table.names))):
            columns, rows = Columns(), len(cells[0])
            for i in spellings:
                columns[i], spellings[i] = table.column(i, cells[i], spellings[i], self.counts["rows"])
                if typed and table.holds_text(i) and columns[i].kind == "number":
                    cells[i] = from_numpy(columns[i].values)
            self.counts["rows"] += rows
            added = [from_numpy(values).cast(self.added[name].name) for name, values in self._predict(columns, rows)]
            yield Block(table.headers, cells, list(self.added), added)

    def _predict(self, columns: Columns, count: int) -> Iterator[tuple[str, Array]]:
        added = {name: np.full(count, np.nan) for name in self.added}
        for group, rows in self._groups(columns):
            if (model := self.models.get(group) or self.alike.get(_plain(group))) is None:
                self.counts["unknown-group"] += np.size(rows)  # type: ignore[arg-type]
                continue
            given = [columns[self.positions[v.name]].take(rows) for v in model.variables]
            prediction = model.predict(given, self.interval)
            for name, values in prediction.columns.items():
                added[name][rows] = values
            for case in ("missing", "unseen", "outside"):
                self.counts[case] += int(getattr(prediction, case).sum())
        return iter(added.items())

    def _groups(self, columns: Columns) -> Iterator[tuple[str | None, Array | slice]]:
        if self.by is None:
            return iter([(None, slice(None))])
        codes, levels = columns[self.by].values.astype(int), columns[self.by].levels
        ends = np.cumsum(np.bincount(codes, minlength=len(levels)))
        return zip(levels, np.split(np.argsort(codes, kind="stable"), ends[:-1]), strict=True)

    def doubts(self) -> list[Doubt]:
        """What was met in the rows read so far."""
        cases = [case for case in ("missing", "unknown-group", "unseen", "outside") if self.counts[case]]
        doubts = [note(f"new-rows.{case}", count=self.counts[case], rows=self.counts["rows"]) for case in cases]
        if taken := [name for name in self.added if name in self.table.headers]:
            doubts.append(note("new-rows.renamed", columns=taken))
        return self.table.notes + doubts


def _plain(group: str | None) -> str | None:
    """Programs write one group as 1 or 1.0, and as TRUE or true."""
    return group and re.sub(r"(?i)^(?:(-?\d+)\.0+|(true|false))$", lambda found: found[1] or found[2].lower(), group)
