"""Text with too many levels for an indicator each, as one number: the shrunken mean of the response at its level."""

from collections.abc import Iterator

import numpy as np

from penalize_cli.data.arrays import Array, Indices, evenly
from penalize_cli.data.dataset import Data
from penalize_cli.data.folds import Folds
from penalize_cli.terms.factor import Factor
from penalize_cli.terms.term import Effect

FOLDS = 10
SAMPLE = 20_000  # the lines only quieten y, so they need not be exact
MOST_LINES = 100


def level_means(
    data: Data, variable: int, plain: bool = False, folds: Folds | None = None
) -> Iterator[tuple[str, Effect, Array]]:
    """For the response, or for each class but the first: its name, the means, and each row's from the other folds.

    A mean that held a row's own response would give it away. Levels that differ no more than by chance give nothing.
    Unless `plain`, the means are of what the numeric predictors leave.
    """
    response = data.response
    column = data.x[variable]
    codes = column.values.astype(np.intp)
    count = len(column.levels)
    weights = np.ones(data.n) if data.mass is None else data.mass
    targets = {response.name: response.values}
    if data.loss.width > 1:
        targets = {response.levels[k]: 1.0 * (response.values == k) for k in range(1, data.loss.width)}
    for name, y in targets.items():
        y = y - np.average(y, weights=weights) if plain else _beyond_lines(data, y, weights)
        strength = _variance_ratio(codes, y, weights)
        totals = np.bincount(codes, weights * y, count)
        sizes = np.bincount(codes, weights, count)
        held_out = np.zeros(data.n)
        for _, held in folds or Folds.of(data, FOLDS):
            other_totals = totals - np.bincount(codes[held], (weights * y)[held], count)
            other_sizes = sizes - np.bincount(codes[held], weights[held], count)
            held_out[held] = (other_totals / (other_sizes + strength))[codes[held]]
        if held_out @ (weights * y) > 1e-9 * (weights @ y**2):
            yield name, Effect(Factor(variable, count), totals / (sizes + strength)), held_out


def _beyond_lines(data: Data, y: Array, weights: Array) -> Array:
    """What lines in the numeric predictors leave of y, as many as the rows can bear. It has a mean of 0."""
    numbers = [column.values for column in data.x if column.kind != "text" and np.ptp(column.values)]
    some = evenly(data.n, SAMPLE)
    lines = [(values - values.mean()) / values.std() for values in numbers[: min(len(some) // 20, MOST_LINES)]]
    x = np.column_stack([np.ones(data.n), *lines])
    residuals = y - x @ np.linalg.lstsq(x[some], y[some])[0]
    return residuals - np.average(residuals, weights=weights)


def _variance_ratio(codes: Indices, y: Array, weights: Array) -> float:
    """The variance within levels over that between them, by the moments of a one-way analysis of a centred y."""
    sizes = np.bincount(codes, weights)
    present = np.count_nonzero(sizes)
    between = np.sum(np.bincount(codes, weights * y)[sizes > 0] ** 2 / sizes[sizes > 0])
    noise = (weights @ y**2 - between) / max(len(y) - present, 1)
    signal = (between - (present - 1) * noise) / (sizes.sum() - sizes @ sizes / sizes.sum())
    return max(noise / signal, 1e-3) if signal > 0 else np.inf
