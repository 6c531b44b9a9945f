"""Every method allows for the noise that it finds, and says so."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest

from penalize_cli import InputError, lepski, pco, slope

FAMILIES = ("polynomial", "spline", "smoothing-spline", "regressogram", "knn", "tree")
METHODS = {family: partial(slope, family=family) for family in FAMILIES} | {"pco": pco, "lepski": lepski}
every_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


def complexity(record):
    return record["selected"]["complexity"]


def loss(record, x, f):
    return np.mean((record.model.predict(x) - f) ** 2)


@every_method
def test_clean_data_give_the_textbook_answer(random, curve, method):
    x, f = curve
    y = f + 0.3 * random.standard_normal(500)
    found = method(x, y)
    assert found == method(x, y, noise="constant")
    assert found["noise"]["sd"] == pytest.approx(0.3, rel=0.12)


@every_method
def test_rows_listed_twice_change_nothing(random, curve, codes, method):
    x, f = curve
    x, y = x[::3], f[::3] + 0.3 * random.standard_normal(167)
    twice = method(np.tile(x, 2), np.tile(y, 2))
    assert twice["selected"]["model"] == method(x, y)["selected"]["model"]
    assert (twice["n"], twice["noise"]["copies"], "repeats" in codes(twice)) == (334, 167, True)


@every_method
def test_outliers_are_as_good_as_deleted(random, curve, codes, method):
    x, f = curve
    y, rows = f + 0.3 * random.standard_normal(500), [30, 200, 333]
    y[rows] += [8, -20, 1e6]
    found = method(x, y)
    assert found["selected"]["model"] == method(np.delete(x, rows), np.delete(y, rows))["selected"]["model"]
    assert (found["noise"]["outliers"], "outliers" in codes(found)) == ([31, 201, 334], True)


@pytest.mark.parametrize("name", ["smoothing-spline", "spline", "knn", "pco", "lepski"])
def test_dependent_noise_is_not_fitted(ar1, curve, codes, name):
    x, f = curve
    y = f + 0.3 * ar1(500, 0.7)
    found = METHODS[name](x, y)
    assert "dependent-noise" in codes(found)
    assert complexity(found) < 22 < 28 < complexity(METHODS[name](x, y, noise="constant"))


def test_under_dependence_the_constant_is_still_the_variance_over_n(ar1):
    x = np.linspace(0, 1, 3000)
    found = slope(x, np.cos(7 * x) + 0.5 * ar1(3000, 0.6), family="cosine", max_dim=600)
    inflation = found["calibration"]["inflation"]
    assert (3000 * found["lambda_hat"], inflation) == pytest.approx((0.25, 4), rel=0.2)
    assert found["lambda_used"] == pytest.approx(2 * inflation * found["lambda_hat"])


@pytest.mark.parametrize("name", ["spline", "pco", "tree"])
@pytest.mark.parametrize("noise", ["auto", "constant"])
def test_counts_repeat_rows(random, name, noise):
    x = np.repeat(np.arange(60.0), 10)
    y = np.round(3 * np.cos(x / 9) + random.standard_normal(600))
    rows, counts = np.unique(np.c_[x, y], axis=0, return_counts=True)
    counted, listed = METHODS[name](*rows.T, counts=counts, noise=noise), METHODS[name](x, y, noise=noise)
    assert (counted["n"], counted["selected"]["model"]) == (600, listed["selected"]["model"])


def test_a_table_of_round_frequencies_keeps_its_signal(codes):
    x, y = np.repeat(np.arange(8.0), 2), np.tile([0, 1], 8)
    counts = [95, 5, 90, 10, 80, 20, 60, 40, 40, 60, 25, 75, 10, 90, 5, 95]
    for found in (
        slope(x, y, counts=counts, likelihood="binomial", shape="D"),
        slope(x.repeat(counts), y.repeat(counts), shape="D"),
    ):
        assert found.model.predict([0, 7]) == pytest.approx([0.05, 0.95], abs=0.07)


def test_tabulated_rows_are_not_dependent(random):
    x = random.integers(8, size=(3000, 2))
    rows, counts = np.unique(np.c_[x, np.round(x[:, 0] + 2 * random.standard_normal(3000))], axis=0, return_counts=True)
    for order in (np.arange(len(rows)), np.argsort(counts)):
        assert slope(rows[order, :2], rows[order, 2], counts=counts[order], shape="D")["noise"]["rho"] == 0
    assert slope(rows[:, :2].repeat(counts, axis=0), rows[:, 2].repeat(counts), shape="D")["noise"]["rho"] == 0


def test_several_readings_a_day_are_still_dependent(ar1):
    t = np.arange(450.0)
    found = pco(t // 3, 3 * np.sin(t / 60) + ar1(450, 0.7))
    assert (found["noise"]["rho"], complexity(found) < 16) == (pytest.approx(0.7, abs=0.15), True)


def test_a_strong_signal_in_counts_is_not_dependence(random):
    x = np.arange(100.0)
    found = slope(x, random.poisson(1e7 * np.exp(-(((x - 50) / 12) ** 2))), likelihood="poisson", max_dim=20, shape="D")
    assert (found["noise"]["rho"], found["selected"]["dispersion"]) == (0, pytest.approx(1, abs=0.5))


def test_rare_ones_are_not_outliers(random):
    x = random.random(1000)
    found = slope(x, 1.0 * (random.random(1000) < 0.05 + 0.9 * x**3), shape="D")
    assert (found["noise"]["outliers"], found.model.predict([0.2])) == ([], pytest.approx([0.057], abs=0.035))


def test_several_far_rows_on_one_line_are_evidence(random):
    x = np.r_[random.random(194), np.linspace(2, 5, 6)]
    assert slope(x, 2 * x + 2 * random.standard_normal(200), shape="D").model.predict([5]) == pytest.approx([10], abs=3)


def test_known_weights_give_weighted_least_squares(random, codes):
    x, sd = random.random(300), random.choice([0.1, 2], 300)
    y = 1 + 2 * x + sd * random.standard_normal(300)
    found = slope(x, y, weights=7 / sd**2, max_dim=30, shape="D")
    direct = np.polyfit(x, y, found["selected"]["degree"], w=1 / sd)
    assert found.model.predict(x) == pytest.approx(np.polyval(direct, x))
    assert (found["noise"]["sd"], codes(found)) == (pytest.approx(np.sqrt(np.mean(sd**2)), rel=0.1), set())
    with pytest.raises(InputError, match="row 1 has -1"):
        slope(x, y, weights=np.arange(300) - 1, shape="D")


@pytest.mark.parametrize("family", ["stepwise", "lasso", "ridge", "tree"])
def test_many_predictors_with_unequal_variance_and_outliers(random, codes, family):
    x = random.uniform(-1, 1, (800, 6))
    f = 3.0 * (x[:, 0] > 0) if family == "tree" else 3 * x[:, 0]
    y = f + 0.3 * np.exp(1.5 * x[:, 3]) * random.standard_normal(800)
    y[[5, 77]] += 60
    found = slope(x, y, family=family)
    assert {"varying-noise", "outliers"} <= codes(found)
    assert {6, 78} <= set(found["noise"]["outliers"])
    assert (len(found["noise"]["outliers"]) <= 4, found["noise"]["sd_ratio"]) == (True, pytest.approx(np.e**3, rel=0.5))
    assert loss(found, x, f) < loss(slope(x, y, family=family, noise="constant"), x, f) / 3


def test_dependence_along_the_rows_selects_no_idle_variable(ar1, codes):
    idle = np.zeros(2)
    for _ in range(5):
        x = ar1((600, 12), 0.9)
        y = 2 * x[:, 0] + ar1(600, 0.85)
        runs = [slope(x, y, family="stepwise", noise=noise) for noise in ("auto", "constant")]
        assert "dependent-noise" in codes(runs[0])
        idle += [len(run["selected"]["variables"]) - 1 for run in runs]
    assert idle[0] <= 6 < 15 <= idle[1]


def test_a_table_sorted_by_y_is_not_dependent(random, codes):
    x = random.standard_normal((300, 3))
    y = x[:, 0] + random.standard_normal(300)
    assert not codes(slope(x[np.argsort(y)], np.sort(y), family="stepwise"))


def test_far_rows_decide_neither_the_degree_nor_the_variables(random, codes):
    x = random.random(150)
    y = 1 + 4 * (x - 0.5) ** 2 + 0.1 * random.standard_normal(150)
    found = slope(np.r_[x, 4, 6], np.r_[y, 9, -3], shape="D")
    assert (found["selected"]["degree"], found["noise"]["far"]) == (
        slope(x, y, shape="D")["selected"]["degree"],
        [151, 152],
    )
    assert "leverage" in codes(found)

    x = random.standard_normal((100, 15))
    y = 2 * x[:, 2] + random.standard_normal(100)
    x[:2], y[:2] = 20 * random.standard_normal((2, 15)), [40, -40]
    assert slope(x, y, family="lasso")["selected"]["variables"] == ["x3"]


def test_a_polynomial_gains_nothing_by_running_through_the_sparse_end_of_a_skewed_x(random):
    degrees = []
    for _ in range(12):
        x = random.lognormal(0, 0.5, 200)
        y = x + 0.15 * x * random.standard_t(6, 200)
        degrees.append(
            [slope(x, y, noise=noise, max_dim=50, shape="D")["selected"]["degree"] for noise in ("auto", "constant")]
        )
    assert np.mean(degrees, axis=0)[0] < 2.5 < 5 < np.mean(degrees, axis=0)[1]


def test_one_absurd_value_among_many_predictors(random):
    x = random.random((3000, 2))
    y = 3 * x[:, 0] + 0.3 * random.standard_normal(3000)
    y[7] = 1e9
    found = slope(x, y, shape="D")
    assert found["noise"]["outliers"] == [8]
    assert found["selected"]["coefficients"]["x1"] == pytest.approx(3, abs=0.1)


def test_a_far_row_that_agrees_with_the_rest_stays(random):
    x = np.r_[random.random((100, 2)), [[6, 0.5]]]
    assert slope(x, 3 * x[:, 0] + 0.1 * random.standard_normal(101), family="stepwise")["noise"]["far"] == []


def test_units_and_origin_change_nothing(random, ar1, curve):
    x, f = curve
    y = f + (0.1 + 0.4 * x) * (ar1(500, 0.6) + 12 * (np.arange(500) % 83 == 40))
    before, after = slope(x, y, family="spline"), slope(3e7 * (x + 1000), 2e-9 * (y - 500), family="spline")
    assert after["selected"]["model"] == before["selected"]["model"]
    assert after["noise"] == before["noise"] | {
        "sd": pytest.approx(2e-9 * before["noise"]["sd"], rel=1e-4),
        "sd_ratio": pytest.approx(before["noise"]["sd_ratio"], rel=1e-4),
    }


def test_the_output_and_the_figure_show_the_noise(run, save, random, curve):
    x, f = curve
    y = f + (0.1 + 0.5 * x) * random.standard_normal(500)
    y[99] = 30
    assert run(f"slope --shape D {save(x=x, y=y)} --interval 0.9 --output out.csv --plot out.svg").code == 0
    out = np.genfromtxt("out.csv", delimiter=",", names=True)
    assert np.flatnonzero(out["outlier"]).tolist() == np.flatnonzero(out["weight"] == 0).tolist() == [99]
    assert out["sd"] == pytest.approx(0.1 + 0.5 * x, rel=0.4)
    figure = Path("out.svg").read_text()
    assert [words in figure for words in ("set aside", "90% band", "2 sd of the noise")] == [True] * 3


@pytest.mark.parametrize(("beyond", "error", "set_aside"), [(False, 10, [1]), (True, 10, []), (True, 1000, [1])])
def test_the_only_row_at_an_end_of_a_predictor_stays_unless_it_is_absurd(random, beyond, error, set_aside):
    x = random.random((300, 3))
    x[0] = [1.05 if beyond else 0.5, 0.5, 0.5]
    y = x.sum(axis=1) + random.standard_normal(300)
    y[0] = x[0].sum() + error
    assert slope(x, y, family="additive")["noise"]["outliers"] == set_aside


@pytest.mark.parametrize("varies", [False, True])
def test_an_interaction_is_not_taken_for_unequal_noise(random, codes, varies):
    x = random.random((500, 2))
    sd = 0.1 + 0.8 * x[:, 0] if varies else 0.3
    y = np.sin(2 * np.pi * x[:, 0]) * np.cos(np.pi * x[:, 1]) + sd * random.standard_normal(500)
    assert ("varying-noise" in codes(slope(x, y, family="knn"))) == varies


def test_codes_scattered_over_many_predictors_are_all_set_aside(random):
    x = random.standard_normal((200, 8))
    y = x.sum(axis=1) + random.standard_normal(200)
    coded = x.copy()
    coded[np.arange(24), np.arange(24) % 8] = random.uniform(1000, 2000, 24)
    assert np.mean((slope(coded, y, family="ridge").model.predict(x) - x.sum(axis=1)) ** 2) < 0.2
