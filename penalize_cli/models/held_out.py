"""What a method predicts for rows that it did not see, and how good that is."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from penalize_cli.data.arrays import Array, Indices, stable_order
from penalize_cli.data.copies import originals
from penalize_cli.data.dataset import Data
from penalize_cli.data.datatype import datatype
from penalize_cli.data.folds import Folds
from penalize_cli.losses.response import Response
from penalize_cli.models.function import Function, at_rows
from penalize_cli.models.scores import Scores

FEW_GROUPS = 100  # with fewer, a constant gains over 2% by seeing each, so it too is judged without them


@datatype
class HeldOut:
    """The rows that were held out, which are only some of a long table's, each with its prediction.

    That is `functions[fold]` at the row, on the scale of the link and without any offset. Where the rows were left
    out one at a time by a formula, there are no functions.
    """

    by: str  # rows, blocks or groups
    rows: Data
    predictor: Array
    fold: Indices
    functions: Sequence[Function] = ()

    @classmethod
    def of(cls, by: str, data: Data, held: Sequence[Indices], functions: Sequence[Function]) -> Self:
        values = [at_rows(function, data.take(rows)) for function, rows in zip(functions, held, strict=True)]
        fold = np.repeat(np.arange(len(held)), [len(rows) for rows in held])
        return cls(by, data.take(np.concatenate(held)), np.concatenate(values), fold, functions)

    def take(self, rows: Indices) -> Self:
        return replace(self, rows=self.rows.take(rows), predictor=self.predictor[rows], fold=self.fold[rows])

    def places_of(self, data: Data, with_copies: bool = False) -> tuple[Indices, Indices]:
        """The positions in `data` of the rows that were held out, by their numbers, and their positions here."""
        numbers = self.rows.rows
        order = stable_order(numbers)
        nearest = order[np.searchsorted(numbers[order], data.rows, "right") - 1]
        found = np.where(numbers[nearest] == data.rows, nearest, -1)
        if with_copies:
            found = np.where(found < 0, found[originals(data)], found)
        return np.flatnonzero(found >= 0), found[found >= 0]

    @property
    def mean(self) -> Array:
        offset = self.rows.offset
        return self.rows.loss.mean(self.predictor if offset is None else self.predictor + offset)

    @property
    def contrast(self) -> float:
        """The mean deviance, on the scale of a list's contrasts."""
        return Response.of(self.rows).deviance(self.mean) / self.rows.size

    def freedom(self, contrast: float, n: int) -> float:
        """The degrees of freedom D for which a fit's contrast, times n/(n − D), is the held-out one."""
        held = self.contrast
        return n * float(np.clip(1 - contrast / held, 1 / n, 0.9)) if held else 1.0

    def errors(self) -> tuple[Array, Array, Array]:
        """Of each row: its error, that of the best constant, and its share of the weight."""
        response = Response.of(self.rows)
        constant = np.broadcast_to(response.mean, self.predictor.shape).copy()
        if self.rows.group and 1 < len(folds := Folds.of(self.rows, FEW_GROUPS)) < FEW_GROUPS:
            for seen, held in folds:
                constant[held] = Response.of(self.rows.take(seen)).mean
        loss = response.loss
        shares = response.weights / response.weights.sum()
        return loss.error(response.y, self.mean), loss.error(response.y, constant), shares

    def scores(self) -> dict[str, float | str]:
        response = Response.of(self.rows)
        scores = Scores(response.loss)
        scores.add(response.y, self.mean, response.weights)
        fields = scores.fields()
        if self.rows.group and fields["baseline"]:
            _, constants, shares = self.errors()
            fields["baseline"] = float(shares @ constants)
            fields["explained"] = 1 - fields["loss"] / fields["baseline"]
        return {**fields, "by": self.by}
