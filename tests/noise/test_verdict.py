"""Answers that should not be trusted are doubted, with advice that can be followed."""

import numpy as np
import pytest

from penalize_cli import lepski, pco, slope


def warned(record, code):
    return " ".join(warning["message"] for warning in record["warnings"] if warning["code"] == code)


def test_a_fit_that_nearly_interpolates(random):
    x = np.linspace(0, 1, 40)
    record = slope(x, np.sin(45 * x) + 0.01 * random.standard_normal(40), family="smoothing-spline")
    assert "40 rows" in warned(record, "interpolates")


def test_a_fit_that_rests_on_a_few_rows(random):
    x = np.c_[random.standard_normal(200), np.arange(200) < 2]
    assert "rows 1, 2" in warned(slope(x, 30 * x[:, 1] + random.standard_normal(200), shape="D"), "leverage")


def test_a_polynomial_that_swings_between_sparse_rows(random):
    x = np.r_[random.random(300), 1.15, 1.3, 1.45, 1.6, 1.8]
    assert "swings" in warned(slope(x, np.sin(14 * x) + 0.1 * random.standard_normal(305), shape="D"), "leverage")


def test_a_random_walk(random):
    assert warned(slope(np.arange(300), random.standard_normal(300).cumsum(), family="spline"), "unexplained-noise")


def test_a_family_that_misses_the_signal(random, curve):
    x, f = curve
    assert "follow" in warned(slope(x, f + 0.3 * random.standard_normal(500), family="nested"), "unexplained-noise")


def test_too_many_outliers(random, curve):
    x, f = curve
    y = f + 0.05 * random.standard_normal(500) + np.resize([0, 0, 0, 5, 0, 0, 0, 0, 0, 0, -5, 0, 0, 0], 500)
    assert "two populations" in warned(slope(x, y, shape="D"), "unexplained-noise")


def test_a_table_whose_estimates_differ_severalfold(random):
    """As with autoregressions of high order, the last models gain far less than chance would give."""
    gains = np.r_[np.full(8, 40.0), np.full(22, 1.3), np.full(11, 0.25)] * random.chisquare(4, 41) / 4
    record = slope(contrast=-np.cumsum(gains), complexity=np.arange(1, 42))
    assert "-fold" in warned(record, "estimates-disagree")


@pytest.mark.parametrize(("n", "advice"), [(10_000, "Add larger models"), (100, "allow no larger model")])
def test_larger_models_are_advised_only_where_the_rows_allow_them(n, advice):
    sizes = np.arange(1, 61)
    assert advice in warned(slope(contrast=100 / np.sqrt(sizes), complexity=sizes, n=n), "no-linear-tail")


@pytest.mark.parametrize(("flag", "value"), [("--covariance", "diag"), ("--no-refit", "")])
def test_an_option_that_cannot_act_is_refused(run, flag, value):
    ran = run(f"slope sample_data/faithful.csv --x waiting {flag} {value}")
    assert ran.code == 2
    assert f"{flag} does not apply to histogram" in ran.err


@pytest.mark.parametrize("size", [1e6, 1e7, 1e10])
@pytest.mark.parametrize("family", ["tree", "nested", "stepwise", "ridge"])
def test_a_huge_step_hides_no_other_effect(random, family, size):
    x = np.c_[np.arange(1000) % 40 == 0, random.integers(2, size=1000), random.random(1000)]
    record = slope(x, x @ [size, 3, 0] + random.standard_normal(1000), family=family)
    assert (record["verdict"], record["noise"]["outliers"]) == ("ok", [])
    low, high, top = record.model.predict([[0, 0, 0.5], [0, 1, 0.5], [1, 1, 0.5]])
    assert (low, high, top - size) == pytest.approx((0, 3, 3), abs=1.6 if family == "tree" else 0.6)
    assert record["noise"]["sd"] == pytest.approx(1, rel=0.1)


@pytest.mark.parametrize("family", ["nested", "knn"])
def test_outliers_that_a_predictor_explains(random, family):
    x, noise = random.random((500, 2)), random.standard_normal(500)
    y = x[:, 0] + noise + np.resize([1e9, *[0] * 49, -1e9, *[0] * 49], 500)
    corner = slope(x, noise + 1e9 * (x.min(axis=1) > 0.8), family=family)
    assert corner["noise"]["outliers"] == []
    scattered = slope(x, y, family=family)
    assert (scattered["verdict"], len(scattered["noise"]["outliers"])) == ("ok", 10)
    assert (scattered["noise"]["sd"], scattered["noise"]["sd_ratio"]) == pytest.approx((1, 1), rel=0.1)


@pytest.mark.parametrize("method", [slope, pco, lepski])
@pytest.mark.parametrize(("n", "sd"), [(15, 0.1), (60, 0.1), (60, 0)])
def test_one_absurd_response_is_named(random, method, n, sd):
    y = 1 + sd * random.standard_normal(n)
    y[6] = 1e12
    record = method(random.random(n), y)
    assert record["noise"]["outliers"] == [7] or "rests on row 7" in warned(record, "leverage")


def test_a_polynomial_that_dips_between_doses(random):
    x = np.repeat(2.0 ** np.arange(8), 20)
    y = x / (30 + x) + 0.01 * random.standard_normal(160)
    assert "between 64 and 128" in warned(slope(x, y, shape="D"), "leverage")
    assert "between" in warned(slope(1e6 - 1e-3 * x, 5 - 1e8 * y, shape="D"), "leverage")
    assert slope(x, y, family="smoothing-spline")["verdict"] == "ok"


def test_the_missing_vertex_of_a_parabola_is_no_dip(random):
    x = np.r_[np.linspace(-1, -0.4, 100), np.linspace(0.4, 1, 100)]
    record = slope(x, x**2 + 0.01 * random.standard_normal(200), shape="D")
    assert (record["verdict"], *record.model.predict([0])) == ("ok", pytest.approx(0, abs=0.02))


@pytest.mark.parametrize("method", [pco, lepski])
def test_a_bandwidth_is_doubted_where_subjects_share_their_x(random, method):
    x = np.repeat(random.uniform(20, 70, 60), 8)
    y = x / 20 + np.repeat(random.standard_normal(60), 8) + 0.3 * random.standard_normal(480)
    assert warned(method(x, y), "groups")


def test_a_weekend_within_a_gap_is_no_swing(random):
    days = np.sort(random.choice(3000, 900, replace=False))
    y = 100 - 25 * (days % 7 < 2) + 2 * random.standard_normal(900)
    record = slope({"date": days.astype("datetime64[D]")}, y, family="additive")
    assert (record["noise"]["sd"], record["warnings"]) == (pytest.approx(2, rel=0.1), [])
