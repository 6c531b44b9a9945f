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
    record = slope(np.r_[[8.0] * 10, 19], np.r_[7 + random.standard_normal(10), 12.5])
    assert "in row 11" in record["warnings"][0]["message"]
