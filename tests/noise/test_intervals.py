import numpy as np
import pytest
from scipy import stats

from penalize_cli import pco, slope


@pytest.mark.parametrize(("family", "kind"), [("spline", "constant"), ("spline", "dependent"), ("pco", "varying")])
def test_a_band_covers_the_mean_and_is_not_much_wider(random, ar1, family, kind):
    x, inside, width, error = np.linspace(0, 1, 300), [], 0, 0
    f, sd = np.cos(7 * x), 0.1 + 0.5 * x if kind == "varying" else 0.3
    for _ in range(15):
        y = f + sd * ar1(300, 0.5 * (kind == "dependent"))
        band = (pco(x, y) if family == "pco" else slope(x, y, max_dim=40, family=family)).model.predict_columns(x, 0.95)
        inside.append((band["lower"] <= f) & (f <= band["upper"]))
        width, error = width + np.sum((band["upper"] - band["lower"]) ** 2), error + np.sum((band["fitted"] - f) ** 2)
    assert np.reshape(inside, (15, 2, -1)).mean(axis=(0, 2)).min() > 0.88
    assert np.sqrt(width / error) / 3.92 < 1.7


def test_the_band_of_a_whole_linear_model_is_the_textbooks(random):
    x = random.standard_normal((60, 2))
    y, design = x @ [2, -3] + random.standard_normal(60), np.c_[np.ones(60), x]
    band = slope(x, y, noise="constant", shape="D").model.predict_columns(x, 0.9)
    hat = design @ np.linalg.pinv(design)
    half = stats.t.ppf(0.95, 57) * np.sqrt(np.sum((y - hat @ y) ** 2) / 57)
    assert band["upper"] == pytest.approx(hat @ y + half * np.sqrt(hat.diagonal()))
    assert band["new_lower"] == pytest.approx(hat @ y - half * np.sqrt(1 + hat.diagonal()))


def test_the_interval_for_a_new_row_follows_skewed_and_unequal_noise(random):
    x = np.linspace(0, 1, 4000)
    seen, new = np.cos(7 * x) + (0.1 + 0.3 * x) * (random.exponential(size=(2, 4000)) - 1)
    band = slope(x, seen, shape="D").model.predict_columns(x, 0.9)
    tails = np.reshape([new < band["new_lower"], new > band["new_upper"]], (4, -1)).mean(axis=1)
    assert tails == pytest.approx(0.05, abs=0.03)


def test_the_unit_of_the_weights_changes_no_interval(random):
    x, w = random.random(300), random.uniform(0.2, 5, 300)
    y = np.sin(6 * x) + (0.1 + x) * random.standard_normal(300) / np.sqrt(w)
    first, second = (slope(x, y, weights=unit * w, shape="D").model.predict_columns([0.5], 0.95) for unit in (1, 1000))
    assert first["new_upper"] == pytest.approx(second["new_upper"])
    assert first["new_upper"] - first["fitted"] == pytest.approx(1.96 * 0.6 * np.sqrt(np.mean(1 / w)), rel=0.25)


def test_stability_tells_strong_variables_from_idle_ones(random):
    x = random.standard_normal((200, 5))
    found = slope(x, x[:, 0] + random.standard_normal(200), family="stepwise", stability=40)["stability"]
    assert (found["runs"], found["variables"]["x1"], found["complexity_low"]) == (40, 1, 1)
    assert sum(found["variables"].values()) < 1.5
    assert found["same_model"] > 0.6


def test_resamples_keep_the_dependence_that_the_penalty_pays_for(ar1):
    x = np.linspace(0, 1, 400)
    record = slope(x, np.cos(7 * x) + 0.3 * ar1(400, 0.7), family="smoothing-spline", stability=8)
    assert record["stability"]["complexity_low"] == pytest.approx(record["selected"]["complexity"], rel=0.4)
    assert record["stability"]["complexity_high"] < 25


def test_resamples_are_the_same_on_two_jobs(run):
    line = "slope sample_data/diabetes.csv --family stepwise --stability 6"
    assert run(f"{line} --format json --jobs 2") == run(f"{line} --format json")
    assert "of 6 resamples" in run(line).out


def test_a_fit_that_only_echoes_each_rows_noise_does_not_steer_the_variance():
    random = np.random.default_rng([0, 40, 20, 4])
    x, y = random.standard_normal((2040, 20)) + random.standard_normal((2040, 1)), random.standard_normal(2040)
    assert slope(x[:40], y[:40], family="gaussian-process")["noise"]["sd_ratio"] == 1
