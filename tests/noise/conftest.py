import numpy as np
import pytest


@pytest.fixture
def curve(random):
    x = np.sort(random.random(500))
    return x, np.cos(7 * x)
