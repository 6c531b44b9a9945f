"""Reductions of the rows give what all the rows give."""

from dataclasses import replace

import numpy as np
import pytest

from penalize_cli.data.columns import Column
from penalize_cli.data.dataset import Data
from penalize_cli.losses import POISSON
from penalize_cli.losses.response import Response
from penalize_cli.regression.solvers.design import Design
from penalize_cli.solvers import least_squares
from penalize_cli.solvers.least_squares import Triangle
from penalize_cli.terms.coding import ModelMatrix


def test_pooled_nodes_keep_the_residuals_of_any_line(random):
    x, weight = random.random(3000) ** 3, random.exponential(size=3000)
    y = 1e6 + 3 * x + random.standard_normal(3000)
    rows = Design.of(replace(Data.of_arrays(x[:, None], y), weights=Column("w", weight)))
    nodes = rows.pool(20)
    assert len(nodes) <= 80
    assert nodes.response.deviance(1 - 5 * nodes.u) == pytest.approx(rows.response.deviance(1 - 5 * rows.u))


def test_pooled_counts_keep_the_deviance_of_a_curve(random):
    x = random.random(3000)
    rows = Design.of(replace(Data.of_arrays(x[:, None], random.poisson(np.exp(6 + 3 * x))), loss=POISSON))
    nodes = rows.pool(20)
    for figure in Response.deviance, Response.pearson:
        exact = figure(rows.response, np.exp(6 + 3 * rows.u))
        assert figure(nodes.response, np.exp(6 + 3 * nodes.u)) == pytest.approx(exact, rel=0.01)


def test_a_triangle_against_weighted_least_squares(random):
    x, y, weight = random.standard_normal((90_000, 4)), random.standard_normal(90_000), random.exponential(size=90_000)
    matrix = ModelMatrix(replace(Data.of_arrays(x, y), weights=Column("w", weight)))
    triangle, root = Triangle.of(matrix), np.sqrt(matrix.data.mass)
    direct = np.linalg.lstsq(matrix.rows() * root[:, None], (y - matrix.centre) * root)
    for ours, theirs in zip(np.linalg.lstsq(triangle.x, triangle.y)[:2], direct[:2], strict=True):
        assert ours == pytest.approx(theirs)


def test_columns_added_by_panels_are_those_added_singly(random, monkeypatch):
    monkeypatch.setattr(least_squares, "PANEL", 4)
    rows = random.standard_normal((40, 15))
    rows[:, 2], rows[:, 9] = rows[:, 0] - rows[:, 1], rows[:, 3] + rows[:, 8]
    singly, together = (least_squares.GrowingFit(least_squares.Triangle(rows)) for _ in range(2))
    assert list(together.adding(np.arange(14))) == [singly.add(j) for j in range(14)]
    assert together.columns == [j for j in range(14) if j not in (2, 9)]
    assert together.rss == pytest.approx(singly.rss)


def test_sorting_keeps_tied_rows_in_their_order(random):
    x = random.integers(50, size=1000).astype(float)
    assert Data.of_arrays(x[:, None]).sorted().kept.tolist() == np.argsort(x, kind="stable").tolist()
