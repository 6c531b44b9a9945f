"""`auto` on a table: its weights, its score on held-out rows, and its saved model."""

import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import penalize_cli as penalize
from penalize_cli.data.dataset import Data
from penalize_cli.methods.slope import select_model
from penalize_cli.models.held_out import HeldOut
from penalize_cli.models.process import matern
from penalize_cli.regression.auto import tables
from penalize_cli.regression.families import shrinkage
from penalize_cli.regression.solvers import gaussian_process
from penalize_cli.selection.ensemble import greedy_weights
from penalize_cli.selection.slope_options import SlopeOptions


def weights(record):
    return {part["family"]: part["weight"] for part in record["selected"]["parts"]}


def test_greedy_weights_find_a_mixture(random):
    predictors = random.standard_normal((4, 500))
    target = [0.25, 0, 0.6, 0.15] @ predictors
    assert greedy_weights(predictors, lambda mean: np.sum((mean - target) ** 2)).tolist() == [0.25, 0, 0.6, 0.15]


def test_weights_that_are_fitted_to_noise_do_not_flatter_the_score(random):
    data = Data.of_arrays(random.random((100, 1)), random.standard_normal(100))
    members = [HeldOut("rows", data, random.standard_normal(100), np.arange(100) % 5, [None] * 5) for _ in range(200)]
    shares = tables._weights(members, np.arange(100), 20)
    assert np.mean((shares @ [member.predictor for member in members] - data.response.values) ** 2) < 0.8 * np.var(
        data.response.values
    )
    assert tables._cross_weighted(members, shares, 20).contrast > np.var(data.response.values)


@pytest.mark.parametrize("exact_rows", [1000, 119])
def test_a_process_leaves_each_row_out_as_a_fresh_fit_would(random, monkeypatch, exact_rows):
    monkeypatch.setattr(gaussian_process, "EXACT_ROWS", exact_rows)
    x, z = random.standard_normal((2, 120, 2))
    w = random.uniform(0.5, 2, 120)
    fit = gaussian_process.one_fit(x, z, w, 0.3)
    kernel = matern(x, fit.points) @ np.linalg.solve(matern(fit.points, fit.points), matern(fit.points, x))
    kernel += exact_rows > 120
    fresh = kernel[0, 1:] @ np.linalg.solve(kernel[1:, 1:] + np.diag(0.3 / w[1:]), z[1:])
    assert fit.left_out[0] == pytest.approx(fresh, abs=1e-4)
    fitted = kernel @ np.linalg.solve(kernel + np.diag(0.3 / w), z)
    assert matern(x, fit.points) @ fit.duals + fit.level == pytest.approx(fitted, abs=1e-4)


def test_an_interaction_goes_to_the_process_and_neither_threads_nor_saving_change_it(random, tmp_path):
    x, new = random.standard_normal((2, 150, 3))
    y = x[:, 0] * x[:, 1] + 0.3 * random.standard_normal(150)
    record = penalize.slope(x, y)
    assert weights(record)["gaussian-process"] > 0.7
    assert np.mean((record.model.predict(new) - new[:, 0] * new[:, 1]) ** 2) < 0.2
    assert penalize.slope(x, y, jobs=2) == record
    record.model.save(tmp_path / "m.json")
    assert penalize.load(tmp_path / "m.json").predict(new) == pytest.approx(record.model.predict(new))


def test_the_folds_can_be_sent_to_workers(random):
    def far_away(function, tasks):
        return [pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(partial(function, task)))())) for task in tasks]

    data = Data.of_arrays(random.random((60, 2)), random.random(60))
    here, there = (select_model(data, SlopeOptions(map_folds=shared_out)) for shared_out in (map, far_away))
    assert there.regression.held_out == here.regression.held_out
    assert not there.ensemble.notes


def test_a_family_that_is_far_behind_drops_out(random):
    x = random.uniform(-1, 1, (300, 2))
    record = penalize.slope(x, x[:, 0] * x[:, 1] + 0.05 * random.standard_normal(300))
    assert {row["model"].partition(":")[0] for row in record["table"][1:]} <= {
        "gaussian-process",
        "boosting",
        "constant",
    }


def test_a_sparse_truth_among_more_columns_than_rows_is_not_overfitted(random):
    x, new = random.standard_normal((2, 60, 80))
    record = penalize.slope(x, 2 * x[:, 0] - 2 * x[:, 1] + random.standard_normal(60))
    assert np.mean((record.model.predict(new) - 2 * new[:, 0] + 2 * new[:, 1]) ** 2) < 1


def test_noise_in_many_columns_is_not_announced_as_a_gain(random, codes):
    record = penalize.slope(random.standard_normal((80, 100)), random.integers(2, size=80))
    assert record["held_out"]["explained"] < 0.05
    assert "no-gain" in codes(record)


def test_amounts_are_fitted_on_the_log_scale_and_keep_their_mean_and_sign(random):
    x, new = random.standard_normal((2, 300, 3))
    y = np.exp(x @ [0.8, 0.5, 0] + 0.3 * random.standard_normal(300))
    record = penalize.slope(x, y)
    assert sum(weight for family, weight in weights(record).items() if family.endswith("on logs")) > 0.6
    assert record.model.predict(new).mean() == pytest.approx(np.exp(new @ [0.8, 0.5, 0] + 0.045).mean(), rel=0.05)
    assert record.model.predict(5 * new).min() >= 0


def test_several_classes_get_their_true_chances(random, tmp_path):
    x = random.standard_normal((400, 2))
    logits = np.c_[x, np.zeros(400)] * 2
    chances = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    y = np.array(list("abc"))[(logits + random.gumbel(size=(400, 3))).argmax(axis=1)]
    penalize.slope(x, y).model.save(tmp_path / "m.json")
    found = penalize.load(tmp_path / "m.json").predict_columns(x)
    assert np.abs(np.array([found[f"probability_{name}"] for name in "abc"]).T - chances).mean() < 0.05


def test_a_family_that_fails_is_named_and_one_model_alone_gives_its_formula(random, monkeypatch):
    def fail(*_):
        raise np.linalg.LinAlgError("no convergence")

    monkeypatch.setitem(shrinkage.FAMILIES, "ridge", replace(shrinkage.FAMILIES["ridge"], build=fail))
    monkeypatch.setattr(tables, "_members", lambda rows: ["constant", "ridge", "lasso"])
    x = random.standard_normal((100, 30))
    record = penalize.slope(x, 3 * x[:, 0] + 0.1 * random.standard_normal(100), average=False)
    assert "ridge" in next(note["message"] for note in record["notes"] if note["code"] == "family-failed")
    assert record["selected"]["coefficients"]["x1"] == pytest.approx(3, abs=0.1)


def test_a_long_table_holds_out_one_fold(random, monkeypatch):
    monkeypatch.setattr("penalize_cli.regression.held_out.ENOUGH_ROWS", 100)
    monkeypatch.setattr(tables, "_members", lambda rows: ["constant", "additive"])
    x = random.standard_normal((1000, 2))
    record = penalize.slope(x, x[:, 0] + random.standard_normal(1000))
    assert record["held_out"]["loss"] == pytest.approx(1, abs=0.4)


def test_cv_scores_any_family_and_doubts_one_that_loses_to_a_constant(random):
    x = random.standard_normal((60, 25))
    y = random.standard_normal(60)
    record = penalize.slope(x, y, family="nested", cv=3, factor=0.001, noise="constant")
    assert record["held_out"]["explained"] < -0.5
    assert "no-gain" in [doubt["code"] for doubt in record["warnings"]]


@pytest.mark.parametrize("family", ["auto", "boosting"])
def test_one_constant_predictor_is_refused(random, family):
    with pytest.raises(penalize.InputError, match="is constant"):
        penalize.slope(np.full(50, 3.0), random.standard_normal(50), family=family)


def test_a_response_that_numbers_the_customers_is_refused(run, save, random):
    ran = run(f"slope {save(x=random.random(50), customer_id=1000 + random.permutation(50))} --y customer_id")
    assert ran.code == 2
    assert "identifier" in ran.err


def test_a_groups_effect_takes_no_fitted_amount_below_zero(run, save, random):
    x, other = random.standard_normal((2, 150))
    site = np.arange(150) % 15
    y = np.maximum(x + 0.2 * random.standard_normal(150), 0) * np.exp(random.standard_normal(15))[site]
    run(f"slope {save(x=x, other=other, site=site, y=y)} --group site --family boosting --output fitted.csv")
    assert np.genfromtxt("fitted.csv", delimiter=",", names=True)["fitted"].min() == 0
