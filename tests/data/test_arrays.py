import numpy as np
import pytest
from scipy.special import stdtrit

from penalize_cli.data.arrays import stable_order
from penalize_cli.data.scales import student_quantile


@pytest.mark.parametrize("decimals", [0, 2, 15])
@pytest.mark.parametrize("n", [0, 1, 5000])
@pytest.mark.parametrize("origin", [0, -1e12])
def test_the_stable_order_is_that_of_numpy(n, decimals, origin):
    values = np.random.default_rng(0).standard_normal(n).round(decimals) - origin
    assert np.array_equal(stable_order(values), np.argsort(values, kind="stable"))


@pytest.mark.parametrize("level", [0.6, 0.975, 0.99995])
def test_students_quantile_is_that_of_scipy(level):
    freedoms = [1, 7.5, 20.1, 34, 77, 10**6, np.inf]
    assert [student_quantile(df, level) for df in freedoms] == pytest.approx(stdtrit(freedoms, level), rel=2e-6)
