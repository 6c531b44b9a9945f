"""What a model file holds, and the one `predict` behind the command and Python: a model for each group of `--by`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.columns import Column
from penalize_cli.data.datatype import datatype
from penalize_cli.data.levels import UNSEEN, Group, crossed, indices, rows_by_level
from penalize_cli.models.model import Model, Prediction, blank
from penalize_cli.models.schema import Variable


@datatype
class Models:
    members: Mapping[tuple[str, ...], Model]  # by the group's value in each column of `by`
    by: tuple[str, ...] = ()

    @classmethod
    def single(cls, model: Model) -> "Models":
        return cls({(): model})

    @cached_property
    def variables(self) -> dict[str, Variable]:
        """The columns that new rows must bring, beside those of `by`."""
        return {variable.name: variable for model in self.members.values() for variable in model.variables}

    @cached_property
    def optional(self) -> dict[str, Variable]:
        return {variable.name: variable for model in self.members.values() for variable in model.optional}

    def split(self, columns: Mapping[str, Column]) -> Iterator[tuple[tuple[str, ...] | None, Array]]:
        """The rows of each group, with its key among the members, or None if it has no model."""
        if not self.by:
            yield (), np.arange(len(next(iter(columns.values())).values))
            return
        matched = []
        for j, name in enumerate(self.by):
            known = list(dict.fromkeys(key[j] for key in self.members))
            pairs = zip(columns[name].levels, indices(columns[name].levels, known), strict=True)
            matched.append({level: known[i] for level, i in pairs if i != UNSEEN})
        for group, rows in rows_by_level(crossed([columns[name] for name in self.by])):
            assert isinstance(group, Group)
            values = zip(matched, group.keys.values(), strict=True)
            key = tuple(names[value] for names, value in values if value in names)
            yield key if key in self.members else None, rows

    def predict(self, columns: Mapping[str, Column], interval: float | None = None) -> Prediction:
        """From columns by name. A row whose group has no model is left blank."""
        if not self.by:
            return self.members[()].predict(columns, interval)
        count = len(columns[self.by[0]].values)
        first = next(iter(self.members.values()))
        added = {name: blank(count, like.dtype) for name, like in first.predict(first.ends(), interval).columns.items()}
        marks = defaultdict[str, Array](lambda: np.zeros(count, bool))
        unseen = dict[str, dict[str, None]]()
        for key, rows in self.split(columns):
            if key is None:
                marks["unknown-group"][rows] = True
                continue
            part = self.members[key].predict({name: column.take(rows) for name, column in columns.items()}, interval)
            for name, values in part.columns.items():
                if name not in added:  # mixtures and classes differ from group to group
                    added[name] = blank(count, values.dtype)
                added[name][rows] = values
            for case, marked in part.marks.items():
                marks[case][rows] = marked
            for name, levels in part.unseen.items():
                unseen.setdefault(name, {}).update(dict.fromkeys(levels))
        return Prediction(added, dict(marks), {name: list(levels) for name, levels in unseen.items()})
