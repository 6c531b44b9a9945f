import numpy as np
import pytest

from penalize_cli import lepski, pco, slope
from penalize_cli.data.dataset import Data
from penalize_cli.regression.solvers.local import LocalSmoother
from penalize_cli.regression.solvers.nodes import pooled_nodes

DESIGNS = {
    "even": lambda random: random.random(1500),
    "skewed": lambda random: random.lognormal(size=1500),
    "clustered": lambda random: random.choice([0, 0.3, 1], 1500) + 0.004 * random.standard_normal(1500),
}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("h", [0.004, 0.03, 0.5])
def test_interpolating_between_anchors_agrees_with_the_whole_matrix(random, design, h):
    x = DESIGNS[design](random)
    nodes = pooled_nodes(Data.of_arrays(x[:, None], np.sin(6 * x / x.max()) + 0.3 * random.standard_normal(1500)), 2000)
    smoother, w = LocalSmoother(nodes, 1), nodes.weight
    a, rougher = smoother.weights(h, nodes.x), smoother.weights(0.002, nodes.x)
    fast = smoother.smooth(h, smoother.matrix(0.002))
    assert not smoother.anchors(h).all()
    assert np.mean((fast.fitted - a @ nodes.y) ** 2) < 1e-3 * 0.3**2 * np.trace(a) / 1500  # of the fit's variance
    exact = np.trace(a), w @ a**2 @ (1 / w), w @ (a * rougher) @ (1 / w)
    assert (fast.trace, fast.square, fast.overlap) == pytest.approx(exact, rel=0.01)


@pytest.mark.parametrize(
    ("method", "options"), [(pco, {}), (lepski, {}), (slope, {"family": "nadaraya-watson"}), (pco, {"period": [20]})]
)
def test_a_wide_gap_is_crossed_by_a_chord(random, method, options):
    x = np.r_[np.linspace(0, 4, 200), np.linspace(12, 16, 200)]
    model = method(x, np.sin(3 * x) + 0.1 * random.standard_normal(400), **options).model
    across = model.predict(np.linspace(4, 12, 9))
    assert across == pytest.approx(np.linspace(across[0], across[-1], 9), abs=0.02)
    assert across[[0, -1]] == pytest.approx(np.sin([12, 36]), abs=0.3)
