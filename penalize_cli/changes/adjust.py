"""A level for each value of a column, such as the machine that ran a benchmark."""

import numpy as np

from penalize_cli.data.arrays import Array, evenly, run_starts
from penalize_cli.data.columns import Column
from penalize_cli.data.errors import InputError
from penalize_cli.noise.neighbours import median
from penalize_cli.terms.factor import Factor

LAGS = (1, 2, 4, 8, 16)
MOST_LEVELS = 200
MOST_PAIRS = 20_000
STEPS = 10  # of the reweighting


def adjusted(values: Array, levels: Column) -> Array:
    """As if all had come from the average level. Positive values are divided by a factor, and others shifted.

    The effects are a robust regression of the differences between nearby rows, few of which span a change.
    """
    codes = np.unique(np.nan_to_num(levels.values, nan=-np.inf), return_inverse=True)[1]
    if codes.max() >= MOST_LEVELS:
        raise InputError(f'`adjust` takes up to {MOST_LEVELS} levels, and "{levels.name}" has {codes.max() + 1:,}')
    pairs = np.concatenate(
        [np.column_stack([np.arange(len(codes)) - lag, np.arange(len(codes))])[lag:] for lag in LAGS]
    )
    pairs = pairs[codes[pairs[:, 0]] != codes[pairs[:, 1]]]
    if not len(pairs):
        return values
    earlier, later = pairs[evenly(len(pairs), MOST_PAIRS)].T
    is_positive = values.min() > 0
    y = np.log(values) if is_positive else values
    factor = Factor(0, codes.max() + 1)
    design = factor(codes[later, None]) - factor(codes[earlier, None])
    differences = y[later] - y[earlier]
    weights = np.ones(len(differences))
    for _ in range(STEPS):
        effects = np.linalg.lstsq((design * weights) @ design.T, (design * weights) @ differences)[0]
        errors = np.abs(differences - effects @ design)
        weights = 1 / (1 + (errors / max(3 * median(errors), 1e-9 * errors.max(), 1e-100)) ** 2)  # Cauchy's
    y = y - effects[codes] + effects[codes].mean()
    return np.exp(y) if is_positive else y


def explains(values: Array, levels: Column) -> bool:
    """Whether text that keeps switching among a few levels tells much of the moves between rows, and BIC agrees."""
    if levels.kind != "text":
        return False
    count = len(np.unique(levels.values))
    switches = run_starts(levels.values)[1:]
    if not 1 < count <= MOST_LEVELS or len(switches) < 2 * count:
        return False
    before, after = (np.abs(y[switches] - y[switches - 1]).mean() for y in (values, adjusted(values, levels)))
    return bool(after < before * min(0.8, len(switches) ** (-count / len(switches))))
