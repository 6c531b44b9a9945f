import numpy as np
import pytest

from penalize_cli import slope


@pytest.mark.parametrize("likelihood", ["gaussian", "binomial"])
@pytest.mark.parametrize("family", ["ridge", "stepwise"])
def test_a_code_for_missing_does_not_flatten_its_column(family, likelihood, random):
    x = random.random((300, 3))
    y = 6 * x[:, 0] - 3 + random.logistic(size=300)
    x[0, 0], y[0] = 9999, -1
    record = slope(x, y if likelihood == "gaussian" else 1.0 * (y > 0), family=family, likelihood=likelihood)
    assert record["selected"]["coefficients"]["x1"] == pytest.approx(6, abs=2)
    assert np.array_equal(record["noise"]["far"], [1])
