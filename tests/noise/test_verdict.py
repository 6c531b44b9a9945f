"""Answers that should not be trusted are doubted, with advice that can be followed."""

import numpy as np
import pytest

from penalize_cli import slope


def warned(record, code):
    return " ".join(warning["message"] for warning in record["warnings"] if warning["code"] == code)


def test_a_fit_that_nearly_interpolates(random):
    x = np.linspace(0, 1, 40)
    record = slope(x, np.sin(45 * x) + 0.01 * random.standard_normal(40), family="smoothing-spline")
    assert "40 rows" in warned(record, "interpolates")


def test_a_fit_that_rests_on_a_few_rows(random):
    x = np.c_[random.standard_normal(200), np.arange(200) < 2]
    assert "rows 1, 2" in warned(slope(x, 30 * x[:, 1] + random.standard_normal(200)), "leverage")


def test_a_polynomial_that_swings_between_sparse_rows(random):
    x = np.r_[random.random(300), 1.15, 1.3, 1.45, 1.6, 1.8]
    assert "swings" in warned(slope(x, np.sin(14 * x) + 0.1 * random.standard_normal(305)), "leverage")


def test_a_random_walk(random):
    assert warned(slope(np.arange(300), random.standard_normal(300).cumsum(), family="spline"), "unexplained-noise")


def test_a_family_that_misses_the_signal(random, curve):
    x, f = curve
    assert "follow" in warned(slope(x, f + 0.3 * random.standard_normal(500), family="nested"), "unexplained-noise")


def test_too_many_outliers(random, curve):
    x, f = curve
    y = f + 0.05 * random.standard_normal(500) + np.resize([0, 0, 0, 5, 0, 0, 0, 0, 0, 0, -5, 0, 0, 0], 500)
    assert "two populations" in warned(slope(x, y), "unexplained-noise")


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
def test_an_option_that_the_family_ignores_gets_a_note(run, flag, value):
    (note,) = run(f"slope sample_data/faithful.csv --x waiting {flag} {value} --format json").record["notes"][-1:]
    assert note == {"code": "option-ignored", "message": f"{flag} is ignored, since histogram has no such option."}
