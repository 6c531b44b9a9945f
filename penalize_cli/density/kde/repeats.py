"""Rows that are copies of one another, told apart from rows that rounding has made equal."""

import numpy as np

from penalize_cli.data.arrays import Array
from penalize_cli.data.frequencies import FrequencyTable

FEW_STEPS = 8  # a density that spans fewer changes so much in one step that neighbours do not foretell its ties


def design_effect(table: FrequencyTable, steps: Array) -> float:
    """How many times the variance of an estimate exceeds that from independent rows.

    Unless every variable is rounded, equal rows are copies. On a lattice they also tie by chance, about as often
    as they lie one step apart; the pairs two steps apart correct that for the density's curvature. Ratings, small
    counts and thin ridges crowd a few steps, and there only a file that is repeated whole can be told from chance.
    """
    tied = table.mass @ table.mass
    square = table.square.sum()
    if not steps.all():
        return float(tied / square)
    n = table.mass.sum() ** 2 / square
    spans = [table.mass.sum() ** 2 / np.sum(table.margin(j)[2] ** 2) for j in range(len(steps))]  # in steps
    finest = int(np.argmax(spans))
    one_apart, two_apart, in_line = _neighbours(table, finest, steps[finest])
    per_cell = max(4 * one_apart - two_apart, 0) / 3 / square
    effect = tied / square - per_cell
    crowded = max(one_apart, two_apart) > square and in_line < FEW_STEPS * tied
    # The estimate has the standard error 2 √(per_cell / n), and a spike adds up to the ties of its own cell.
    # Two errors suffice: copies that are missed collapse the bandwidth, while false ones widen it by a few percent.
    spike = np.max(table.mass**2 - table.square) / square
    if not crowded and effect - 1 > 2 * 2 * np.sqrt(per_cell / n) + spike:
        return float(effect)
    counts = np.rint(table.counts).astype(np.int64).clip(1)
    return float(np.gcd.reduce(counts)) if len(counts) >= 10 else 1.0  # the whole file, several times over


def _neighbours(table: FrequencyTable, j: int, step: float) -> tuple[float, float, float]:
    """The weight of the pairs of rows that differ only in variable j: by one step, by two, and by any number."""
    others = np.delete(table.x, j, axis=0)
    order = np.lexsort([table.x[j], *others[::-1]])
    mass = table.mass[order]
    apart = np.rint(np.diff(table.x[j, order]) / step).clip(1)
    apart[np.diff(others[:, order]).any(axis=0)] = np.inf
    adjacent = mass[1:] * mass[:-1]
    next_but_one = mass[2:] * mass[:-2]
    lines = np.add.reduceat(mass, np.flatnonzero(np.r_[True, np.isinf(apart)]))
    two_apart = adjacent @ (apart == 2) + next_but_one @ (apart[1:] + apart[:-1] == 2)
    return adjacent @ (apart == 1), two_apart, float(lines @ lines)
