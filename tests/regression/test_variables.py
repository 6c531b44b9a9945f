import numpy as np
import pytest
from sklearn.linear_model import Lasso, LinearRegression, lasso_path
from sklearn.preprocessing import scale

from penalize_cli import slope
from penalize_cli.data.dataset import Data
from penalize_cli.methods.slope import select_model
from penalize_cli.selection.slope_options import SlopeOptions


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
    assert [row["complexity"] for row in slope(columns, random.random(100), shape="D")["table"]] == [1, 4, 5]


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


def test_lasso_against_refits_along_a_fine_grid(random):
    x = random.standard_normal((60, 7)) + random.standard_normal((60, 1))
    y = x[:, 0] - x[:, 1] + random.standard_normal(60)
    least = {0: y.var()}
    for support in np.unique(lasso_path(scale(x), y - y.mean(), alphas=np.geomspace(2, 1e-5, 600))[1] != 0, axis=1).T[
        1:
    ]:
        error = y.var() * (1 - LinearRegression().fit(x[:, support], y).score(x[:, support], y))
        least[support.sum()] = min(error, least.get(support.sum(), np.inf))
    table = slope(x, y, family="lasso", noise="constant")["table"]
    assert {row["complexity"]: row["contrast"] for row in table} == pytest.approx(least)


def test_the_shrunken_lasso_is_sklearns(random):
    x = random.standard_normal((100, 20)) * np.geomspace(0.01, 100, 20)
    y = scale(x)[:, :3].sum(axis=1) + random.standard_normal(100)
    record = slope(x, y, family="lasso", refit=False)
    peer = Lasso(record["selected"]["alpha"], tol=1e-12).fit(scale(x), y)
    assert record.model.predict(x) == pytest.approx(peer.predict(scale(x)))
    assert record["selected"]["complexity"] == np.count_nonzero(peer.coef_) >= 3


@pytest.mark.parametrize("family", ["ridge", "lasso"])
@pytest.mark.parametrize(("columns", "own"), [(200, 1), (70, 1), (40, 1e-3)])
def test_shrinkage_is_near_the_best_with_wide_or_collinear_tables(random, family, columns, own):
    x = own * random.standard_normal((1080, columns)) + random.standard_normal((1080, 3)) @ random.random((3, columns))
    y = x[:, :5].sum(axis=1) + random.standard_normal(1080)
    options = SlopeOptions(family=family, refit=family != "lasso", noise="constant")
    path = select_model(Data.of_arrays(x[:80], y[:80]), options)
    errors = np.mean((path.path.values(x[80:]) - y[80:]) ** 2, axis=1)
    assert errors[path.index] < 1.2 * errors.min()


def test_ridge_shrinks_a_rare_level_most_whatever_its_name(random):
    site, x = np.array(["a"] + ["b", "c"] * 100), random.standard_normal(201)
    y = 0.5 * (site == "c") + 3 * (site == "a") + random.standard_normal(201)
    record, renamed = (slope({"site": s, "x": x}, y, family="ridge") for s in (site, np.char.replace(site, "a", "z")))
    effects = record["selected"]["coefficients"]
    assert effects["site=a"] == pytest.approx(renamed["selected"]["coefficients"]["site=z"])
    assert 0 < effects["site=a"] < 0.5 * y[0]


def test_a_few_far_rows_spoil_only_their_own_leaf(random):
    x = random.standard_normal((200, 4))
    y = 3 * (x[:, 0] > 0) + random.standard_normal(200)
    x[:2, 1:], y[:2] = [[30, -25, 40], [28, -30, 35]], [40, 45]
    errors = slope(x, y, family="tree").model.predict(x) - 3 * (x[:, 0] > 0)
    assert np.sum(np.abs(errors) > 0.5) <= 10


def test_sound_trees_are_seldom_doubted(random):
    samples = [random.random((400, 2)) for _ in range(20)]
    records = [
        slope(x, 3 * x[:, 0] + 2 * (x[:, 1] > 0.5) + random.standard_normal(400), family="tree") for x in samples
    ]
    assert sum(record["verdict"] != "ok" for record in records) <= 2


@pytest.mark.parametrize("options", [{"family": "ridge"}, {"family": "lasso"}, {"family": "nested", "quantile": 0.5}])
def test_an_amount_is_never_predicted_below_zero(random, options):
    x = random.standard_normal((300, 2))
    y = np.exp(x[:, 0] + 0.2 * random.standard_normal(300))
    new = np.array([[-3.0, 0], [1, 0]])
    floored, free = (slope(x, y - shift, **options).model.predict(new) + shift for shift in (0, 1))
    assert free[0] < -0.5
    assert floored == pytest.approx([0, free[1]], rel=0.1)


def test_held_out_rows_are_scored_as_the_model_predicts_them(random):
    x = random.random((1000, 2))
    y = np.maximum(4 * x[:, 0] - 2, 0)
    record = slope(x, y, family="ridge", cv=5, noise="constant")
    assert record["held_out"]["loss"] == pytest.approx(np.mean((record.model.predict(x) - y) ** 2), rel=0.05)


def test_an_interval_keeps_its_reach_above_a_prediction_that_is_held_at_zero(random):
    x = random.random((500, 2))
    y = 20 - 10 * x[:, 0] + random.standard_normal(500)
    columns = slope(x, y, family="ridge").model.predict_columns(np.array([[2.5, 0.5]]), interval=0.95)
    assert columns["fitted"] == columns["new_lower"] == 0
    assert columns["new_upper"] == pytest.approx(2.1, abs=0.4)
