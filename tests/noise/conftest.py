import numpy as np
import pytest
from scipy.signal import lfilter


@pytest.fixture
def ar1(random):
    """Stationary AR(1) noise of variance 1, along the first axis."""

    def draw(shape, rho):
        white = random.standard_normal((np.ravel(shape)[0] + 200, *np.ravel(shape)[1:]))
        return lfilter([np.sqrt(1 - rho**2)], [1, -rho], white, axis=0)[200:]

    return draw


@pytest.fixture
def curve(random):
    x = np.sort(random.random(500))
    return x, np.cos(7 * x)
