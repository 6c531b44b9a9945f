"""`family=boosting`: its trees against the library's, its penalty, and its held-out score."""

import os
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import xgboost

import penalize_cli as penalize
from penalize_cli.data.dataset import Data
from penalize_cli.regression.solvers import boosting
from penalize_cli.terms.tree_columns import tree_columns


@pytest.mark.parametrize(("width", "leaves"), [(1, 2), (1, 32), (3, 20), (1, 64)])
def test_our_arrays_predict_what_the_library_does(random, width, leaves):
    x, new = np.round(random.standard_normal((2, 800, 6)) * [1, 1, 0.4, 0.4, 10, 100])
    y = np.sin(x[:, :width]) * x[:, [2]] + x[:, [5]] / 100
    coding, columns = tree_columns(Data.of_arrays(x, y[:, 0]))
    cuts = [boosting._cuts(column) for column in columns.T]
    settings = {"max_depth": 0, "max_leaves": leaves, "grow_policy": "lossguide", "base_score": 0, "nthread": 1}
    booster = xgboost.train(settings, xgboost.DMatrix(boosting._binned(cuts, x), y), 12)
    trees = replace(boosting._as_arrays(booster, coding, cuts), start=np.zeros(width))
    assert trees.is_sound(6)
    assert trees.sizes.max() == leaves
    for rounds in (5, 12):
        theirs = booster.predict(xgboost.DMatrix(boosting._binned(cuts, new)), iteration_range=(0, rounds))
        assert trees.first(rounds)(new) == pytest.approx(theirs, abs=1e-5)


def test_waiting_threads_do_not_spin():
    line = "from penalize_cli.regression.solvers.boosting import library; library()"
    settings = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    settings |= {"OMP_DISPLAY_ENV": "verbose", "PENALIZE_COMMAND": "1"}
    shown = subprocess.run([sys.executable, "-c", line], env=settings, capture_output=True, text=True, check=True)
    assert re.search(r"GOMP_SPINCOUNT = '0'|KMP_BLOCKTIME='0", shown.stderr)


@pytest.mark.parametrize("many_rows", [0, 3000])
def test_threads_change_no_tree(random, monkeypatch, many_rows):
    monkeypatch.setattr(boosting, "MANY_ROWS", many_rows)
    x = random.random((3000, 4))
    data = Data.of_arrays(x, x[:, 0] * x[:, 1] + 0.1 * random.standard_normal(3000))
    one, two = (boosting.boost(data, data, 5, 0, threads).trees for threads in (1, 2))
    assert np.array_equal(one.values, two.values)


def test_the_criterion_is_the_error_on_new_rows_and_the_model_survives_saving(random, tmp_path):
    x, new = random.uniform(-1, 1, (2, 1000, 3))
    y, later = (np.sign(rows[:, 0]) * rows[:, 1] + 0.3 * random.standard_normal(1000) for rows in (x, new))
    record = penalize.slope(x, y, family="boosting")
    error = np.mean((record.model.predict(new) - later) ** 2)
    assert record["calibration"]["method"] == "v-fold"
    assert error < 0.13
    assert record["held_out"]["loss"] == pytest.approx(error, rel=0.2)
    assert record["held_out"]["loss"] == pytest.approx(min(row["criterion"] for row in record["table"]), rel=0.05)
    record.model.save(tmp_path / "m.json")
    assert np.array_equal(penalize.load(tmp_path / "m.json").predict(new), record.model.predict(new))


def test_units_and_origin_change_nothing(random):
    x = random.random((200, 3))
    y = np.sin(5 * x[:, 0]) + 0.2 * random.standard_normal(200)
    plain = penalize.slope(x, y, family="boosting", noise="constant").model.predict(x)
    moved = penalize.slope(1e9 + 1e3 * x, 1e-5 + 1e-8 * y, family="boosting", noise="constant")
    assert (moved.model.predict(1e9 + 1e3 * x) - 1e-5) * 1e8 == pytest.approx(plain, abs=0.01)


@pytest.mark.parametrize("options", [{"likelihood": name} for name in ("poisson", "gamma", "tweedie")])
def test_a_log_link_finds_both_means(random, options):
    x = np.c_[np.arange(600) % 2, random.random(600)]
    y = 1e4 * random.gamma(4, (1 + 9 * x[:, 0]) / 4)
    model = penalize.slope(x, y, family="boosting", **options).model
    assert np.bincount(x[:, 0].astype(int), model.predict(x)) / 300 == pytest.approx([1e4, 1e5], rel=0.2)


def test_text_that_only_names_the_rows_gives_no_response_away(random, codes):
    names = np.array([f"n{k}" for k in random.integers(200, size=400)])
    record = penalize.slope({"name": names, "x": random.random(400)}, random.standard_normal(400), family="boosting")
    assert record["held_out"]["explained"] < 0.02
    assert "no-gain" in codes(record)


def test_the_names_of_levels_change_no_tree(random):
    x = random.standard_normal(150)
    level = random.integers(0, 8, 150)
    y = x * (level % 2) + np.sin(level) + 0.3 * random.standard_normal(150)
    first, second = (
        penalize.slope({"x": x, "level": np.array(list(names))[level]}, y, family="boosting")["held_out"]
        for names in ("abcdefgh", "hcgaebfd")
    )
    assert first["loss"] == pytest.approx(second["loss"])


@pytest.mark.parametrize("options", [{}, {"quantile": 0.5}])
def test_many_exact_zeros_do_not_stall_the_trees(random, options):
    x = random.standard_normal(300)
    y = np.maximum(x + 0.2 * random.standard_normal(300), 0)
    model = penalize.slope(x, y, family="boosting", **options).model
    assert model.predict(np.array([-1, 0.7, 1.3])) == pytest.approx([0, 0.7, 1.3], abs=0.2)


@pytest.mark.parametrize(("family", "expected"), [("boosting", [1]), ("additive", [1, 2])])
def test_trees_keep_a_surprising_y_of_a_usual_size(random, family, expected):
    x = random.uniform(-1, 1, (200, 2))
    x[1] = [-0.8, -0.8]
    y = x.sum(axis=1) + 0.1 * random.standard_normal(200)
    y[:2] = [-50, 1]
    assert penalize.slope(x, y, family=family)["noise"]["outliers"] == expected
