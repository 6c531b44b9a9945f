from itertools import combinations, pairwise

import numpy as np
import pytest

from penalize_cli.solvers.segmentation import dynamic, pruned


def cost(model, y, t):
    """Of one segment, by a direct fit."""
    if model == "linear":
        return sum(np.sum((column - np.polyval(np.polyfit(t, column, 1), t)) ** 2) for column in y)
    variances = y.var(axis=1)
    return len(t) * np.sum(variances if model == "mean" else 0.5 * (np.log(2 * np.pi * variances) + 1))


def exhaustive(model, y, t, count, min_size):
    cuts = ((0, *inner, len(t)) for inner in combinations(range(1, len(t)), count - 1))
    allowed = (ends for ends in cuts if np.diff(ends).min() >= min_size)
    return min((sum(cost(model, y[:, a:b], t[a:b]) for a, b in pairwise(ends)), list(ends[1:])) for ends in allowed)


def by_numpy(model, y, t, most, min_size):
    return dynamic.best_segmentations(dynamic.segment_costs(model, y, t, np.full(len(y), 1e-9)), len(t), most, min_size)


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize(("model", "min_size"), [("mean", 1), ("mean", 3), ("linear", 3), ("meanvar", 3)])
def test_dynamic_programming_against_exhaustive_search(random, model, min_size, columns):
    y, t = random.standard_normal((columns, 14)), np.cumsum(random.integers(1, 3, 14)) * 1.0
    for count, (least, ends) in enumerate(zip(*by_numpy(model, y, t, 4, min_size), strict=True), 1):
        assert exhaustive(model, y, t, count, min_size) == (pytest.approx(least), ends.tolist())


@pytest.mark.parametrize("min_size", [1, 3])
def test_pruning_against_exhaustive_search(random, min_size):
    y = random.standard_normal(14)
    for count, (least, ends) in enumerate(zip(*pruned.best_segmentations(y, 4, min_size), strict=True), 1):
        assert exhaustive("mean", y[None], np.arange(14), count, min_size) == (pytest.approx(least), ends.tolist())


@pytest.mark.parametrize("min_size", [1, 7])
@pytest.mark.parametrize("kind", ["noise", "walk", "ties", "huge step", "curve"])
def test_the_engines_agree(random, kind, min_size):
    noise, t = random.standard_normal(700), np.arange(700.0)
    y = {"walk": noise.cumsum(), "ties": noise.round(), "huge step": noise + 1e5 * (t > 99), "curve": t**1.5}
    y = y.get(kind, noise)
    least, ends = pruned.best_segmentations(y, 25, min_size)
    assert least == pytest.approx(by_numpy("mean", y[None], t, 25, min_size)[0], rel=1e-6)
    assert least[-1] == pytest.approx(sum(len(part) * part.var() for part in np.split(y, ends[-1][:-1])), rel=1e-6)
