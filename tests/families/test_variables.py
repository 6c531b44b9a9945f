import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from penalize_cli import slope


@pytest.mark.parametrize("family", ["stepwise", "lasso"])
def test_more_predictors_than_rows(random, family):
    x = random.standard_normal((80, 300))
    chosen = slope(x, x[:, [4, 40, 200]] @ [3, -2, 2] + random.standard_normal(80), family=family)["selected"]
    assert {"x5", "x41", "x201"} <= set(chosen["variables"])
    assert len(chosen["variables"]) <= 8


@pytest.mark.parametrize("family", ["nested", "stepwise", "lasso"])
def test_coefficients_are_in_the_original_units(random, family):
    x = random.standard_normal((200, 6)) * [1000, 0.001, 1, 1, 1, 1] + 50
    y = x[:, :2] @ [0.003, 2000] + random.standard_normal(200)
    chosen = slope(x, y, family=family)["selected"]
    direct = LinearRegression(tol=1e-14).fit(x[:, [int(name[1:]) - 1 for name in chosen["variables"]]], y)
    assert list(chosen["coefficients"].values()) == pytest.approx(direct.coef_)
    assert chosen["intercept"] == pytest.approx(direct.intercept_)


@pytest.mark.parametrize("family", ["nested", "stepwise", "lasso", "tree"])
def test_constant_duplicated_and_text_columns(random, family, codes):
    a, site = random.standard_normal(300), random.choice(["north", "south", "west"], 300)
    columns = {"same": np.ones(300), "a": a, "twice": 2 * a + 1, "site": site}
    record = slope(columns, 3 * a + 6 * (site == "west") + random.standard_normal(300), family=family)
    assert {name.replace("twice", "a") for name in record["selected"]["variables"]} == {"a", "site"}
    assert "columns-ignored" in codes(record)


def test_a_text_predictor_enters_as_one_block(random):
    columns = {"site": random.choice(list("abcd"), 100), "z": random.random(100)}
    assert [row["complexity"] for row in slope(columns, random.random(100))["table"]] == [1, 4, 5]


def test_stepwise_against_a_greedy_refit(random):
    x, y = random.standard_normal((60, 7)), random.standard_normal(60)
    chosen, expected = [], [y.var()]
    while len(chosen) < 7:
        scores = {j: LinearRegression().fit(x[:, [*chosen, j]], y).score(x[:, [*chosen, j]], y) for j in range(7)}
        chosen.append(max(scores, key=scores.get))
        expected.append(y.var() * (1 - scores[chosen[-1]]))
    assert [row["contrast"] for row in slope(x, y, family="stepwise")["table"]] == pytest.approx(expected)


def test_a_tree_finds_the_cells_of_a_step_function(random):
    x = random.random((800, 3))
    y = 3 * (x[:, 0] > 0.5) + 3 * (x[:, 1] > 0.3) + random.standard_normal(800)
    chosen = slope(x, y, family="tree")["selected"]
    assert (chosen["leaves"], chosen["variables"]) == (4, ["x1", "x2"])
