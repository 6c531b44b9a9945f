"""The columns on which boosted trees split."""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.dataset import Data
from penalize_cli.data.folds import Folds
from penalize_cli.terms.calendar import Cycle
from penalize_cli.terms.coding import DERIVED, NUMERIC, Coding
from penalize_cli.terms.factor import Factor
from penalize_cli.terms.level_means import FOLDS, level_means
from penalize_cli.terms.term import Effect

COMMON = 0.02  # of the rows: a level with so many gets an indicator
FEW_LEVELS = 5  # which two splits on indicators can order as well as their means would


def tree_columns(data: Data) -> tuple[Coding, Array]:
    """Numbers as they are; a date with its calendar; text as its common levels, and two means at each level.

    One is of y, and one of what lines in the numbers leave of it. Returns the coding of new rows, and the
    columns of these, in which no mean holds the row's own response.
    """
    columns: list[tuple[int, int, Array]] = []  # the variable, the coding's level, and the values
    effects: list[Effect] = []

    def add_effect(owner: int, effect: Effect, values: Array) -> None:
        columns.append((owner, DERIVED - len(effects), values))
        effects.append(effect)

    folds = Folds.of(data, FOLDS)
    for j, column in enumerate(data.x):
        if column.kind != "text":
            columns.append((j, NUMERIC, column.values))
            for cycle in Cycle.each_of(column, ("hour", "weekday", "day", "month")):
                steps = Effect(Factor(j, cycle.steps, cycle), np.arange(cycle.steps, dtype=float))
                add_effect(j, steps, np.floor(cycle(column.values)))
            continue
        codes, firsts, counts = np.unique(column.values.astype(int), return_index=True, return_counts=True)
        present = len(codes)
        is_common = counts >= min(COMMON * data.n if present > FEW_LEVELS else 1, counts.max())
        common = codes[is_common][np.argsort(firsts[is_common])]  # as they occur, so that their names change no tree
        for level in common[: 1 if present == 2 else int(1 / COMMON)].tolist():
            columns.append((j, level, column.values == level))
        if present > FEW_LEVELS:
            for _, effect, held_out in (*level_means(data, j, False, folds), *level_means(data, j, True, folds)):
                add_effect(j, effect, held_out)
    owners, levels, values = zip(*columns, strict=True)
    count = len(columns)
    coding = Coding(np.array(owners), np.array(levels), np.zeros(count), np.ones(count), tuple(effects))
    return coding, np.array(values, float).T
