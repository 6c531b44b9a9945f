"""Cells that may not mean what they seem: one level in two spellings, and a number that stands for missing."""

import re
from dataclasses import replace

import numpy as np

from penalize_cli.data.arrays import Array, blocks
from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.data.doubts import Doubt, note, warning
from penalize_cli.data.levels import renumbered, spellings

LEVEL = 0.01  # of the test by which the rows show that two spellings differ
MOST_COLUMNS = 20  # that it takes into account
NINES = re.compile(r"-?9\.?9[9.]*")


def with_one_spelling(data: Data) -> Data:
    """`London` and `london` become one level, unless the response tells them apart; or, for classes, the predictors."""
    x = tuple(_merged(column, data, is_response=False) for column in data.x)
    y = tuple(_merged(column, data, is_response=True) for column in data.y)
    notes = [
        note("levels-merged", column=old.name, levels=sorted(set(old.levels) - set(new.levels)))
        for old, new in zip((*data.x, *data.y), (*x, *y), strict=True)
        if new is not old
    ]
    return replace(data, x=x, y=y).noting(*notes) if notes else data


def _merged(column: Column, data: Data, is_response: bool) -> Column:
    meanings = spellings(column.levels).values()
    alike = [levels for levels in meanings if len(levels) > 1]
    if not alike or len(meanings) == 1:  # as aa, Aa and AA are all that a column of genotypes holds
        return column
    from scipy.special import chdtrc

    known = np.isfinite(column.values) & np.isfinite(data.response.values)
    codes = column.values[known].astype(int)
    rows = np.bincount(codes, minlength=len(column.levels))
    evidence = _evidence(data, known, is_response)
    sums = np.array([np.bincount(codes, values, len(rows)) for values in evidence]).reshape(-1, len(rows))
    means = sums / rows.clip(1)
    variances = np.sum((evidence - means[:, codes]) ** 2, axis=1) / max(len(codes) - np.count_nonzero(rows), 1)
    targets = np.arange(len(rows))
    for levels in alike:
        pooled = means[:, levels] @ rows[levels] / max(rows[levels].sum(), 1)
        between = (means[:, levels] - pooled[:, None]) ** 2 @ rows[levels]
        chances = chdtrc(len(levels) - 1, between / np.maximum(variances, 1e-12))
        if np.all(chances * len(alike) * len(chances) > LEVEL):
            targets[levels] = levels[rows[levels].argmax()]
    kept, codes = np.unique(targets, return_inverse=True)
    return renumbered(column, codes, [column.levels[i] for i in kept]) if len(kept) < len(rows) else column


def _evidence(data: Data, rows: Array, is_response: bool) -> Array:
    """A row for each numeric predictor; or for the response, or each of its classes, less its plane in those."""
    numbers = [_standard(column.values[rows]) for column in data.x if column.kind != "text"][:MOST_COLUMNS]
    plane = np.reshape(numbers, (len(numbers), rows.sum()))
    if is_response:
        return plane
    y = data.response.take(rows)
    classes = np.unique(y.values)[:MOST_COLUMNS] if y.kind == "text" else np.empty(0)
    responses = np.array([_standard(1.0 * (y.values == k)) for k in classes] or [_standard(y.values)])
    plane = plane[: rows.sum() // 10]
    return responses - np.linalg.lstsq(plane.T, responses.T)[0].T @ plane


def _standard(values: Array) -> Array:
    known = np.abs(values) < 1e100
    centred = np.where(known, values - values[known].mean(), 0) if known.any() else np.zeros(len(values))
    return centred / (centred.std() or 1) if len(values) else centred


def sentinels(data: Data) -> list[Doubt]:
    """A warning for each extreme that several rows share, further from the other values than those are spread.

    Zero may be a true value, and so may the ends of a design of few levels, unless they are written in nines.
    """
    doubts = []
    columns = [column for column in (*data.x, *data.y) if column.kind == "number"]
    for some in blocks(len(columns), data.n):
        x = np.array([column.values[:: data.n // 100_000 + 1] for column in columns[some]])
        extremes = np.column_stack([np.fmin.reduce(x, axis=1), np.fmax.reduce(x, axis=1)])
        counts = np.sum(x[:, None] == extremes[:, :, None], axis=2)
        for j, side in np.argwhere((counts >= 3) & np.isfinite(extremes) & (extremes != 0)):
            values = x[j]
            extreme = extremes[j, side]
            others = np.unique(values[np.isfinite(values) & (values != extreme)])
            if len(others) < 2:
                continue
            gap = np.abs(others[[0, -1]] - extreme).min() / np.ptp(others)
            is_code = NINES.fullmatch(f"{extreme:.15g}") and (gap > 0.5 or extreme < -98 < 0 <= others[0])
            if is_code or (gap > 3 and len(others) >= 10):
                share = counts[j, side] / len(values)
                doubts.append(warning("sentinel", column=columns[some][j].name, value=extreme, share=share))
    return doubts
