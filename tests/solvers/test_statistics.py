"""Statistics that take in blocks and merge give what all the rows give at once."""

import numpy as np
import pytest

from penalize_cli.data.dataset import Data
from penalize_cli.solvers import least_squares
from penalize_cli.solvers.least_squares import Triangle
from penalize_cli.solvers.moments import BinnedMoments


def test_binned_moments_against_each_cells_own(random):
    u, y, weight = np.sort(random.random(300)), 1e6 + random.standard_normal(300), random.exponential(size=300)
    empty = BinnedMoments.empty(np.array([0, 0.3, 0.3 + 1e-9, 0.8]))
    first, second, third = ((u[k::3], y[k::3], weight[k::3]) for k in range(3))
    merged = empty.update(*first).update(*second).merge(empty.update(*third))
    rows = (u >= 0.3) & (u < 0.8)
    scatter = np.cov(u[rows], y[rows], aweights=weight[rows], bias=True) * weight[rows].sum()
    assert merged.weight[1:3] == pytest.approx([0, weight[rows].sum()])
    assert merged.products[:, 2] == pytest.approx(scatter[np.triu_indices(2)])


def test_a_triangle_against_weighted_least_squares(random):
    x, y, weight = random.standard_normal((90, 4)), random.standard_normal(90), random.exponential(size=90)
    empty = Triangle(np.empty((0, 5)))
    merged = empty.update(x[:3], y[:3], weight[:3]).merge(empty.update(x[3:], y[3:], weight[3:]))
    direct = np.linalg.lstsq(x * np.sqrt(weight)[:, None], y * np.sqrt(weight))
    for ours, theirs in zip(np.linalg.lstsq(merged.x, merged.y)[:2], direct[:2], strict=True):
        assert ours == pytest.approx(theirs)


def test_columns_added_by_panels_are_those_added_singly(random, monkeypatch):
    monkeypatch.setattr(least_squares, "PANEL", 4)
    rows = random.standard_normal((40, 15))
    rows[:, 2], rows[:, 9] = rows[:, 0] - rows[:, 1], rows[:, 3] + rows[:, 8]
    singly, together = (least_squares.GrowingFit(least_squares.Triangle(rows), 14) for _ in range(2))
    assert list(together.adding(np.arange(14))) == [singly.add(j) for j in range(14)]
    assert together.columns == [j for j in range(14) if j not in (2, 9)]
    assert together.rss == pytest.approx(singly.rss)


def test_sorting_keeps_tied_rows_in_their_order(random):
    x = random.integers(50, size=1000).astype(float)
    assert Data.of_arrays(x[:, None]).sorted().kept.tolist() == np.argsort(x, kind="stable").tolist()
