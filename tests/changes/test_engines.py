from itertools import combinations, pairwise

import numba
import numpy as np
import pytest

from penalize_cli import InputError
from penalize_cli.changes.segmentation import exact, functional
from penalize_cli.changes.segmentation.costs import Costs, Line, Mean, MeanVariance
from penalize_cli.changes.segmentation.dual import best_partition, one_more_segment
from penalize_cli.changes.segmentation.exact import by_recursion, by_steps
from penalize_cli.changes.segmentation.screening import partitions, segmentations
from penalize_cli.losses import BINOMIAL, POISSON

GAUSSIAN_MODELS = [Mean(1), Mean(3), Line(3), MeanVariance(3, floor=1e-9)]
MODELS = [Mean(1), Mean(7), Line(5), MeanVariance(10, floor=0.01), Mean(3, POISSON), Mean(3, BINOMIAL)]


def deviance(model, y, t):
    """Of one segment, by a direct fit."""
    if model.sloped:
        return sum(np.sum((column - np.polyval(np.polyfit(t, column, 1), t)) ** 2) for column in y)
    return len(t) * np.sum(np.log(y.var(axis=1)) + 1 if model.own_variance else y.var(axis=1))


def exhaustive(model, y, t, count):
    cuts = ((0, *inner, len(t)) for inner in combinations(range(1, len(t)), count - 1))
    allowed = (ends for ends in cuts if np.diff(ends).min() >= model.min_size)
    return min((sum(deviance(model, y[:, a:b], t[a:b]) for a, b in pairwise(ends)), list(ends[1:])) for ends in allowed)


def costs_of(model, random, n, changes):
    levels = np.repeat(random.uniform(0.05, 0.95, changes + 1), n // (changes + 1))
    name = getattr(model, "loss", None) and model.loss.name
    y = {"poisson": random.poisson(4 * levels), "binomial": random.random(n) < levels}.get(name)
    y = 5 * levels + random.standard_normal(n) if y is None else y.astype(float)
    return Costs(model, y, np.ones(n), np.arange(float(n)))


def criterion(costs, ends, price):
    return costs(np.r_[0, ends[:-1]], ends).sum() + price * len(ends)


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("model", GAUSSIAN_MODELS)
def test_dynamic_programming_against_exhaustive_search(random, model, columns):
    y, t = random.standard_normal((columns, 13)), np.cumsum(random.integers(1, 3, 13)) * 1.0
    for count, (least, ends) in enumerate(zip(*by_recursion(model, y, t, 4), strict=True), 1):
        assert exhaustive(model, y, t, count) == (pytest.approx(least), ends.tolist())


@pytest.mark.parametrize("model", GAUSSIAN_MODELS)
def test_optimal_partitioning_against_every_count(random, model):
    y, t, prices = random.standard_normal((1, 60)), np.arange(60.0), np.array([2, 5, 30])
    least, ends = by_recursion(model, y, t, 60 // model.min_size)
    found = partitions(Costs(model, y[0], np.ones(60), t), prices, np.arange(61))
    expected = [ends[np.argmin(least + price * np.arange(len(least)))] for price in prices]
    assert [each.tolist() for each in found] == [each.tolist() for each in expected]


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("model", GAUSSIAN_MODELS[1:])
def test_pruning_for_each_count_agrees_with_the_plain_recursion(random, model, columns):
    y, t = random.standard_normal((columns, 700)) + (np.arange(700) > 300), np.cumsum(random.integers(1, 3, 700)) * 1.0
    costs = Costs(model, y[0] if columns == 1 else y, np.ones(700), t)
    least, ends = by_steps(lambda before: one_more_segment(costs, before), 700, 6)
    expected, expected_ends = by_recursion(model, y, t, 6)
    assert least + model.remainder(y).sum() == pytest.approx(expected)
    assert ends[-1].tolist() == expected_ends[-1].tolist()


@pytest.mark.parametrize("min_size", [1, 7])
@pytest.mark.parametrize("kind", ["noise", "walk", "ties", "huge step", "curve"])
def test_the_compiled_engine_agrees(random, kind, min_size):
    noise, t = random.standard_normal(700), np.arange(700.0)
    y = {"walk": noise.cumsum(), "ties": noise.round(), "huge step": noise + 1e5 * (t > 99), "curve": t**1.5}
    y = y.get(kind, noise)
    least, ends = by_steps(functional.functional_step(y, min_size, 4000), 700, 25)
    assert least == pytest.approx(by_recursion(Mean(min_size), y[None], t, 25)[0], rel=1e-6)
    assert least[-1] == pytest.approx(sum(len(part) * part.var() for part in np.split(y, ends[-1][:-1])), rel=1e-6)


def test_where_pruning_fails_the_plain_recursion_gives_what_it_can(random, monkeypatch):
    monkeypatch.setattr(exact, "MOST_STARTS", 0)
    monkeypatch.setattr(exact, "PLAIN_WORK", 300**2 * (exact.PER_COLUMN + 4))
    y, t = random.standard_normal((1, 300)) + 9 * (np.arange(300) >= 120), np.arange(300.0)
    ends = exact.segmentations(MeanVariance(5), y, t, 8, fewest=3)[1]
    assert (len(ends), ends[1].tolist()) == (4, [120, 300])
    with pytest.raises(InputError, match="long stretches with no change"):
        exact.segmentations(MeanVariance(5), y, t, 8, fewest=8)


def test_compiling_needs_no_place_for_a_cache(monkeypatch):
    def njit(function, cache=False, **options):
        if cache:
            raise RuntimeError("no locator available")
        return function

    monkeypatch.setattr(numba, "njit", njit)
    assert functional._compiled(abs)(-1) == 1


@pytest.mark.parametrize("model", MODELS[1:])
def test_screening_comes_near_the_optimum(random, model):
    costs, price = costs_of(model, random, 1200, 5), np.array([22.0])
    screened, (best,) = segmentations(costs, price)[-1], partitions(costs, price, np.arange(1201))
    assert len(screened) == len(best)
    assert criterion(costs, screened, 22) < criterion(costs, best, 22) + 22


def test_a_short_line_far_along_a_long_series_keeps_its_precision(random):
    n = 400_000
    y, t = random.standard_normal(n) + 1e3 * np.linspace(0, 1, n), np.arange(float(n))
    cost = Costs(Line(3), y, np.ones(n), t)(np.array([n - 5]), np.array([n]))[0] + y[-5:] @ y[-5:]
    assert cost == pytest.approx(deviance(Line(3), y[None, -5:], t[:5]), abs=0.01)


@pytest.mark.parametrize("changes", [0, 14])
@pytest.mark.parametrize("model", MODELS)
def test_pruning_at_one_price_loses_no_optimum(random, model, changes):
    costs, prices = costs_of(model, random, 600, changes), np.array([7, 20])
    for price, ends in zip(prices, partitions(costs, prices, np.arange(601)), strict=True):
        assert criterion(costs, best_partition(costs, price), price) == pytest.approx(criterion(costs, ends, price))
