"""Designed experiments: a few uneven doses, each given to several subjects."""

import numpy as np
import pytest

from penalize_cli import slope

DOSES = np.array([0.02, 0.06, 0.11, 0.22, 0.56, 1.1, 2.2])


def saturation(dose):
    return 200 * dose / (0.08 + dose)


@pytest.mark.parametrize("seed", range(3))
def test_auto_does_not_swing_between_doses(seed):
    x, between = np.tile(DOSES, 8), np.linspace(0.56, 2.2, 50)
    record = slope(x, saturation(x) + 5 * np.random.default_rng(seed).standard_normal(len(x)), family="auto")
    curve = record.model.predict(between)
    assert saturation(0.56) - 5 < curve.min() < curve.max() < saturation(2.2) + 5


def test_a_smoother_takes_its_constant_from_the_pure_error(random):
    x = np.tile(DOSES, 8)
    y = saturation(x) + 5 * random.standard_normal(len(x))
    record = slope(x, y, family="smoothing-spline")
    assert record["verdict"] == "ok"
    assert 56 * record["lambda_hat"] == pytest.approx(y.reshape(8, -1).var(axis=0, ddof=1).mean(), rel=0.01)


@pytest.mark.parametrize("by_dose", [False, True])
def test_subjects_in_order_do_not_erase_the_curve(random, by_dose):
    x, effect = np.tile(DOSES, 12), np.repeat(np.linspace(-25, 25, 12), 7)
    y, rows = saturation(x) + effect + 3 * random.standard_normal(84), np.argsort(x * by_dose, kind="stable")
    record = slope(x[rows], y[rows], family="smoothing-spline")
    assert record.model.predict(DOSES) == pytest.approx(saturation(DOSES), abs=30)
    assert record["calibration"]["inflation"] <= 12.001


def test_a_line_that_one_row_decides_is_doubted(random):
    record = slope(np.r_[[8.0] * 10, 19], np.r_[7 + random.standard_normal(10), 12.5], shape="D")
    assert "on row 11" in record["warnings"][0]["message"]


def test_auto_does_not_swing_across_one_long_gap(random):
    x = np.tile([0, 0.25, 0.5, 1, 2, 3.5, 5, 7, 9, 12, 24], 12) * random.uniform(0.97, 1.03, 132)
    y = 10 * (np.exp(-x / 11) - np.exp(-1.5 * x)) + 0.5 * random.standard_normal(132)
    between = np.linspace(12, 24, 30)
    assert slope(x, y, family="auto").model.predict(between) == pytest.approx(10 * np.exp(-between / 11), abs=1.2)


def test_two_blocks_of_doses_are_no_series(random):
    x = np.tile(np.repeat([0.5, 1, 2], 10), 2)
    record = slope(x, 10 * x + np.repeat([0, 5], 30) + 2 * random.standard_normal(60), shape="D")
    assert "along x" not in str(record["notes"])


def test_an_absurd_response_among_many_predictors(random):
    x = random.random((30_000, 2))
    y = x[:, 0] + random.standard_normal(30_000)
    y[777] = 1e30
    record = slope(x, y, shape="D")
    assert (record["noise"]["outliers"], record["noise"]["sd"]) == ([778], pytest.approx(1, abs=0.02))


def test_an_additive_model_of_few_rows_doubts_its_own_noise(random):
    x = random.random((47, 15))
    record = slope(x, x[:, 0] + 0.3 * random.standard_normal(47), family="additive")
    assert "intervals are too small" in str(record["warnings"])


def test_a_line_that_every_dilution_bears_out_is_not_doubted(random):
    x = 10.0 ** np.arange(-3, 5)
    assert "leverage" not in str(slope(x, x + 3 * random.standard_normal(8), shape="D")["warnings"])


def test_the_unit_of_the_doses_changes_no_average(random):
    x = np.tile([1, 2, 3, 4, 6], 8)  # their range is 2.5 times the widest gap
    y = np.sin(x) + 0.2 * random.standard_normal(40)
    first, second = (slope(x * unit + 0.1, y, family="auto")["selected"]["complexity"] for unit in (1, 0.7))
    assert first == pytest.approx(second)


def test_a_kernel_too_smooth_for_the_curve_is_at_its_edge(random):
    x = np.linspace(0, 1, 400)
    record = slope(x, np.sin(60 * x) + 0.2 * random.standard_normal(400), family="kernel-ridge", kernel="rbf")
    assert "at-edge" in [doubt["code"] for doubt in record["warnings"]]
