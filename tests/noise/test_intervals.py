import numpy as np
import pytest
from scipy import stats

from penalize_cli import pco, slope


@pytest.mark.parametrize(("family", "kind"), [("spline", "dependent"), ("pco", "varying")])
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


def inside(band, y):
    return (band["new_lower"] <= y) & (y <= band["new_upper"])


@pytest.mark.parametrize(
    "options",
    ["--y rate --likelihood poisson", "--y share --likelihood binomial", "--y wins --trials m", "--y y --weights m"],
)
def test_a_new_rows_interval_follows_its_size(run, save, random, options):
    x, m = random.random(1200), np.tile([20, 400], 600)
    columns = {
        "rate": random.poisson(20 + 20 * x) / 1000,
        "share": random.binomial(200, 0.2 + 0.5 * x) / 200,
        "wins": random.binomial(m, 0.2 + 0.5 * x),
        "y": x + random.standard_normal(1200) / np.sqrt(m),
    }
    run(f"slope {save(x=x, m=m, **columns)} --x x {options} --shape D --max-dim 12 --save m.json")
    run("predict m.json data.csv --interval 0.9 --output out.csv")
    band, name = np.genfromtxt("out.csv", delimiter=",", names=True), options.split()[1]
    cover = inside(band, columns[name] / (m if name == "wins" else 1)).reshape(-1, 2).mean(axis=0)
    assert cover == pytest.approx(0.915, abs=0.05)


def test_a_curve_has_no_interval_past_its_end(random, curve):
    x, f = curve
    band = slope(x, f + 0.3 * random.standard_normal(500), shape="D").model.predict_columns([-1, x[0], x[-1], 2], 0.9)
    assert np.isnan(band["lower"]).tolist() == np.isnan(band["new_upper"]).tolist() == [True, False, False, True]


def test_a_band_pays_for_the_search(random):
    covered = []
    for x in random.standard_normal((25, 120, 20)):
        f = x[:, :5] @ [1, 0.6, 0.4, 0.25, 0.2]
        band = slope(x, f + random.standard_normal(120), family="stepwise").model.predict_columns(x, 0.95)
        covered.append((band["lower"] <= f) & (f <= band["upper"]))
    assert 0.92 < np.mean(covered) < 0.99


def test_held_out_rows_set_the_interval_in_narrow_and_wide_rows(random):
    x = random.random((5000, 3))
    mean, spread = np.exp(3 * x[:, 0]), 0.1 + 0.5 * x[:, 1]
    y = mean * random.gamma(spread**-2, spread**2)
    band = slope(x[:1500], y[:1500], family="boosting").model.predict_columns(x[1500:], 0.9)
    order = np.argsort((mean * spread)[1500:])
    assert inside(band, y[1500:])[order].reshape(4, -1).mean(axis=1) == pytest.approx(0.9, abs=0.06)
    assert band["new_lower"].min() >= 0


def test_an_interaction_that_the_fit_finds_is_no_unequal_noise(random):
    x = random.standard_normal((3000, 3)).clip(-2, 2)
    found = slope(x, x[:, 0] * x[:, 1] + random.standard_normal(3000), family="boosting")["noise"]
    assert (found["sd"], found["sd_ratio"]) == (pytest.approx(1.02, abs=0.05), 1)


@pytest.mark.parametrize("spread", [0, 1])
def test_a_table_of_factors_has_intervals_of_the_right_width(random, spread):
    x = random.integers(0, 2, (1500, 2))
    y = x @ [1, 2] + (1 + spread * x[:, 0]) * random.standard_normal(1500)
    bounds = slope(x, y, family="ridge").model.predict_columns(np.array([[0, 1], [1, 0]]), interval=0.9)
    assert bounds["new_upper"] - bounds["new_lower"] == pytest.approx([3.29, 3.29 * (1 + spread)], rel=0.15)


def test_the_band_of_a_rare_event_is_as_wide_as_its_few_events_make_it(random):
    x = random.integers(0, 2, (1000, 2))
    y = random.random(1000) < 0.04
    bounds = slope(x, y, family="boosting").model.predict_columns(x[:1], interval=0.95)
    of_the_mean = 2 * 1.96 / np.sqrt(y.sum())  # in log odds
    assert np.log(bounds["upper"] / bounds["lower"]) > 0.9 * of_the_mean


def test_a_new_row_may_be_zero_wherever_many_are(random):
    x = random.random((1500, 2))
    y = (random.random(1500) < 0.7) * (1 + 3 * x[:, 0]) * random.gamma(20, 1 / 20, 1500)
    bounds = slope(x, y, family="ridge").model.predict_columns(x, interval=0.9)
    assert np.mean(bounds["new_lower"] == 0) > 0.99
