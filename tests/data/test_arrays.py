import numpy as np
import pytest

from penalize_cli.data.arrays import stable_order


@pytest.mark.parametrize("decimals", [0, 2, 15])
@pytest.mark.parametrize("n", [0, 1, 5000])
@pytest.mark.parametrize("origin", [0, -1e12])
def test_the_stable_order_is_that_of_numpy(n, decimals, origin):
    values = np.random.default_rng(0).standard_normal(n).round(decimals) - origin
    assert np.array_equal(stable_order(values), np.argsort(values, kind="stable"))
